"""Dense layers, embeddings, normalization, merging, reshaping and noise."""

import numpy as np

from ..entry import connected, layer, numbers, variants_of
from .inputs import (
    GRIDS,
    IDS,
    OTHER_ROWS,
    OTHER_STEPS,
    RAGGED_IDS,
    RAGGED_STEPS,
    ROWS,
    SCALARS,
    SPARSE_IDS,
    SPARSE_ROWS,
    STEPS,
)

MERGES = ("Add", "Average", "Maximum", "Minimum", "Multiply", "Subtract")
_FIRST = {"data_format": "channels_first"}
_TINY = ROWS * np.array([[0], [2**-22]], "float32")  # Here an epsilon decides the answer.
_TABLE = {"input_dim": 5, "output_dim": 2}


def _embedding_with_weights(keras, ids):
    return keras.layers.Embedding(5, 2, weights=[numbers(5, 2)], trainable=False)(ids)


def _spectral(wrapped):
    return lambda keras, x: keras.layers.SpectralNormalization(wrapped(keras.layers))(x)


DENSE = [
    *layer("Dense", ROWS, {"activation": "relu"}, {"use_bias": False}, {"input_dim": 4}, units=3),
    *variants_of("Dense", ROWS, {"batch_input_shape": (None, 4)}, units=3),
    *variants_of("Dense", ROWS, {"kernel_regularizer": "l2", "kernel_constraint": "non_neg"}, units=3),
    *variants_of("Dense", ROWS, {"lora_rank": 2}, added=True, units=3),
    *variants_of("Dense", STEPS, {}, on="rank3", units=2),
    *variants_of("Dense", IDS, {}, on="integers", units=2),
    *variants_of("Dense", ROWS.astype("float64"), {}, {"dtype": "float64"}, on="float64", units=2),
    *variants_of("Dense", SPARSE_ROWS, {}, on="sparse", units=2),
    *variants_of("Dense", RAGGED_STEPS, {}, on="ragged", units=2),
    *layer("TernaryDense", ROWS, {"threshold": 0.25}, added=True, units=3),
    *layer(
        "EinsumDense",
        STEPS,
        {"bias_axes": "d", "activation": "relu"},
        {"equation": "...c,cd->...d", "output_shape": 2},
        equation="abc,cd->abd",
        output_shape=(None, 2),
    ),
    *layer("Embedding", IDS, {"mask_zero": True}, {"input_length": 4}, {"sparse": True}, **_TABLE),
    *variants_of("Embedding", IDS.astype("float32"), {}, on="floats", **_TABLE),
    *variants_of("Embedding", RAGGED_IDS, {}, on="ragged", **_TABLE),
    *variants_of("Embedding", SPARSE_IDS, {}, on="sparse", **_TABLE),
    connected("Embedding", "weights", [IDS], _embedding_with_weights),
    *layer("ReversibleEmbedding", IDS, added=True, **_TABLE),
    *layer("Identity", ROWS),
    *layer("ActivityRegularization", ROWS, {"l1": 0.1, "l2": 0.2}),
    *layer("Masking", STEPS, {"mask_value": 1.0}),
]

NORMALIZATION = [
    *layer(
        "BatchNormalization",
        STEPS,
        {"axis": 1},
        {"axis": [1, 2]},
        {"epsilon": 0.1},
        {"center": False, "scale": False},
        {"trainable": False},
        {"synchronized": True},
        {"renorm": True},
        {"virtual_batch_size": 2},
    ),
    *variants_of("BatchNormalization", GRIDS[2], {}, {"fused": False}, {"epsilon": 1e-7}, on="rank4"),
    *layer(
        "LayerNormalization",
        STEPS,
        {"axis": 1},
        {"axis": [1, 2]},
        {"axis": [2, 1]},
        {"epsilon": 1e-12},
        {"center": False},
        {"scale": False},
    ),
    *variants_of("LayerNormalization", _TINY, {"epsilon": 1e-12}, on="tiny"),
    *layer(
        "GroupNormalization",
        numbers(2, 4, 4),
        {"groups": 1},
        {"groups": -1},
        {"axis": 1},
        {"epsilon": 0.1},
        {"center": False, "scale": False},
        groups=2,
    ),
    *layer("UnitNormalization", STEPS, {"axis": 1}, {"axis": [1, 2]}),
    *variants_of("UnitNormalization", _TINY, {}, on="tiny"),
    *layer("RMSNormalization", STEPS, {"epsilon": 0.1}, added=True),
    connected("SpectralNormalization", "Dense", [ROWS], _spectral(lambda layers: layers.Dense(3))),
    connected("SpectralNormalization", "Conv2D", [GRIDS[2]], _spectral(lambda layers: layers.Conv2D(2, 3))),
]

MERGING = [
    *[entry for name in MERGES for entry in layer(name, [ROWS, OTHER_ROWS])],
    *variants_of("Add", [STEPS, numbers(2, 3)], {}, on="other_ranks"),
    *variants_of("Add", [IDS, IDS], {}, on="integers"),
    *variants_of("Average", [ROWS, OTHER_ROWS, ROWS], {}, on="three"),
    *variants_of("Average", [IDS, IDS + 1], {}, on="integers"),
    *variants_of("Multiply", [STEPS, numbers(2, 4, 1)], {}, on="broadcast"),
    *layer("Concatenate", [STEPS, OTHER_STEPS], {"axis": 1}),
    *variants_of("Concatenate", [IDS, IDS], {}, on="integers"),
    *variants_of("Concatenate", [RAGGED_STEPS, RAGGED_STEPS], {}, on="ragged"),
    *layer("Dot", [ROWS, OTHER_ROWS], {"normalize": True}, axes=1),
    *variants_of("Dot", [STEPS, OTHER_STEPS], {"axes": 2}, {"axes": (1, 1)}, {"axes": -1, "normalize": True}),
    *variants_of("Dot", [_TINY, ROWS], {"normalize": True}, on="tiny", axes=1),
]

RESHAPING = [
    *layer("Flatten", GRIDS[2], _FIRST),
    *variants_of("Flatten", SCALARS, {}, on="rank1"),
    *variants_of("Flatten", IDS, {}, on="integers"),
    *layer("Reshape", STEPS, {"target_shape": (-1, 2)}, target_shape=(3, 4)),
    *layer("Permute", STEPS, dims=(2, 1)),
    *layer("RepeatVector", ROWS, n=2),
    *layer("Cropping1D", GRIDS[1], {"cropping": (0, 2)}),
    *layer("Cropping2D", GRIDS[2], {"cropping": ((1, 0), (0, 2))}, dict(cropping=((1, 0), (0, 1)), **_FIRST)),
    *layer("Cropping3D", GRIDS[3], dict(cropping=((0, 1), (1, 0), (0, 0)), **_FIRST)),
    *layer("ZeroPadding1D", GRIDS[1], {"padding": (0, 2)}),
    *layer("ZeroPadding2D", GRIDS[2], {"padding": ((1, 0), (0, 2))}, _FIRST),
    *layer("ZeroPadding3D", numbers(1, 1, 2, 1, 2), {"padding": (1, 0, 2)}, _FIRST),
    *layer("UpSampling1D", GRIDS[1], {"size": 3}),
    *layer(
        "UpSampling2D",
        numbers(1, 3, 2, 2),
        {"size": (1, 3)},
        _FIRST,
        dict(interpolation="bilinear", **_FIRST),
        *[
            {"interpolation": method}
            for method in ("area", "bicubic", "bilinear", "gaussian", "lanczos3", "lanczos5", "mitchellcubic")
        ],
    ),
    *layer("UpSampling3D", numbers(1, 1, 2, 2, 2), {"size": (1, 2, 3)}, _FIRST),
]

NOISE = [
    *layer("Dropout", STEPS, {"noise_shape": (None, 1, 3)}, rate=0.5),
    *layer("AlphaDropout", ROWS, rate=0.5),
    *layer("GaussianDropout", ROWS, rate=0.5),
    *layer("GaussianNoise", ROWS, {"stddev": 2.0}, stddev=0.5),
    *[entry for rank, grid in GRIDS.items() for entry in layer(f"SpatialDropout{rank}D", grid, rate=0.5)],
]

ENTRIES = DENSE + NORMALIZATION + MERGING + RESHAPING + NOISE
