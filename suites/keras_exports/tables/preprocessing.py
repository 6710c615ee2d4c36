"""Preprocessing of numbers, categories and text, given its state or adapted to data."""

import numpy as np
import tensorflow as tf

from ..entry import connected, label, layer, numbers, variants_of
from .inputs import IDS, RAGGED_IDS, RAGGED_WORDS, ROWS, SCALARS, SPARSE_IDS, SPARSE_WORDS, STEPS, WORDS

_SENTENCES = np.array([["The cat, the DOG!"], ["Élan: a dog's  life"]], object)
_CORPUS = np.array(["the cat sat", "the dog sat", "The end, Élan!"], object)
_TERMS = ["the", "cat", "dog", "a"]
_COLUMN = IDS[:, :1]
_BOUNDS = {"bin_boundaries": [-1.0, 0.0, 0.5]}
_MODES = [{"output_mode": mode} for mode in ("one_hot", "multi_hot", "count")]
_SPARSE = {"output_mode": "multi_hot", "sparse": True}


def _adapted(name, data, inputs, on="adapted", **arguments):
    def connect(keras, x):
        adapted = getattr(keras.layers, name)(**arguments)
        adapted.adapt(data)
        return adapted(x)

    return connected(name, "-".join(filter(None, [label(arguments), on])), [inputs], connect)


def _lookups(name, values, ragged, sparse, vocabulary, mask_token):
    return [
        *layer(
            name,
            values,
            {"num_oov_indices": 2},
            {"mask_token": mask_token},
            {"mask_token": mask_token, "num_oov_indices": 3},
            *_MODES[1:],
            _SPARSE,
            {"output_mode": "multi_hot", "mask_token": mask_token},
            {"output_mode": "count", "max_tokens": 6, "pad_to_max_tokens": True},
            {"output_mode": "tf_idf", "idf_weights": [0.5, 1.0, 2.0]},
            vocabulary=vocabulary,
        ),
        *variants_of(name, values[:, :1], _MODES[0], on="column", vocabulary=vocabulary),
        *variants_of(name, values[0], {}, *_MODES[:2], on="rank1", vocabulary=vocabulary),
        *variants_of(name, IDS, {"invert": True}, vocabulary=vocabulary),
        *variants_of(name, ragged, {}, _MODES[1], on="ragged", vocabulary=vocabulary),
        *variants_of(name, sparse, {}, on="sparse", vocabulary=vocabulary),
        _adapted(name, values, values),
        _adapted(name, values, values, max_tokens=3),
        _adapted(name, values.reshape(-1, 1), values, output_mode="tf_idf"),
    ]


def _dense_features(keras, x):
    return keras.layers.DenseFeatures([tf.feature_column.numeric_column("x", (4,))])({"x": x})


ENTRIES = [
    *layer("Normalization", ROWS, {"invert": True}, {"axis": None}, {"variance": 0.0}, mean=0.5, variance=2.0),
    *variants_of("Normalization", IDS, {}, on="integers", mean=0.5, variance=2.0),
    _adapted("Normalization", numbers(40, 4), ROWS),
    _adapted("Normalization", numbers(40, 4), ROWS, axis=None),
    _adapted("Normalization", numbers(40, 4), ROWS, invert=True),
    _adapted("Normalization", numbers(5, 4, 3), STEPS, axis=(1, 2)),
    _adapted("Normalization", numbers(40), SCALARS, "adapted-rank1", axis=None),
    *layer("Discretization", ROWS, *_MODES[1:], _SPARSE, **_BOUNDS),
    *variants_of("Discretization", ROWS[:, :1], _MODES[0], on="column", **_BOUNDS),
    *variants_of("Discretization", IDS, {}, on="integers", bin_boundaries=[1.0, 3.0]),
    *variants_of("Discretization", RAGGED_IDS, {}, on="ragged", bin_boundaries=[1.0, 3.0]),
    _adapted("Discretization", numbers(100, 1), numbers(8, 4), num_bins=4),
    *layer("CategoryEncoding", IDS, _MODES[2], _SPARSE, num_tokens=5),
    *variants_of("CategoryEncoding", _COLUMN, *_MODES[:2], on="column", num_tokens=5),
    *variants_of("CategoryEncoding", IDS[0], *_MODES, on="rank1", num_tokens=5),
    *variants_of("CategoryEncoding", RAGGED_IDS, {}, on="ragged", num_tokens=5),
    *variants_of("CategoryEncoding", SPARSE_IDS, {}, on="sparse", num_tokens=5),
    connected(
        "CategoryEncoding",
        "count_weights",
        [IDS, ROWS],
        lambda keras, ids, weights: keras.layers.CategoryEncoding(5, "count")(ids, count_weights=weights),
    ),
    *layer("Hashing", WORDS, {"salt": 7}, {"salt": [7, 9]}, {"mask_value": ""}, *_MODES[1:], _SPARSE, num_bins=5),
    *variants_of("Hashing", WORDS[:, :1], _MODES[0], on="column", num_bins=5),
    *variants_of("Hashing", IDS, {}, {"mask_value": 0}, on="integers", num_bins=5),
    *variants_of("Hashing", RAGGED_WORDS, {}, on="ragged", num_bins=5),
    *variants_of("Hashing", SPARSE_WORDS, {}, on="sparse", num_bins=5),
    *layer(
        "HashedCrossing", [WORDS[:, :1], _COLUMN], _MODES[0], {"output_mode": "one_hot", "sparse": True}, num_bins=5
    ),
    *variants_of("HashedCrossing", [WORDS[0], IDS[0]], {}, on="rank1", num_bins=5),
    *_lookups("StringLookup", WORDS, RAGGED_WORDS, SPARSE_WORDS, ["a", "b", "c"], ""),
    *_lookups("IntegerLookup", IDS, RAGGED_IDS, SPARSE_IDS, [3, 1, 7], 0),
    *variants_of("IntegerLookup", IDS.astype("int32"), {}, on="int32", vocabulary=[3, 1, 7]),
    *layer(
        "TextVectorization",
        _SENTENCES,
        *[{"standardize": way} for way in (None, "lower", "strip_punctuation")],
        {"split": "character"},
        {"split": None},
        {"ngrams": 2},
        {"output_sequence_length": 3},
        {"output_sequence_length": 6},
        {"ragged": True},
        *_MODES[1:],
        _SPARSE,
        {"output_mode": "tf_idf", "idf_weights": [0.5, 1.0, 2.0, 3.0]},
        vocabulary=_TERMS,
    ),
    *variants_of("TextVectorization", _SENTENCES[:, 0], {}, on="rank1", vocabulary=_TERMS),
    _adapted("TextVectorization", _CORPUS, _SENTENCES),
    _adapted("TextVectorization", _CORPUS, _SENTENCES, ngrams=2, max_tokens=8, output_mode="tf_idf"),
    connected("DenseFeatures", "default", [ROWS], _dense_features),
]
