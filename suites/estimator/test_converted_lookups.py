"""Converted models that look their features up in a vocabulary: lookup layers, and DenseFeatures."""

import os
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from ..loaders import LOADERS
from .keras_models import WORDS, X, Y, batches, dense, predictions, receiver

columns = tf.feature_column
NUMBERS = np.int64([[20], [10], [99], [20], [10], [10]])


@pytest.fixture
def vocabulary(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("a\nb\n")
    return str(path)


@pytest.fixture
def assert_converts(keras_conversion, estimator, tmp_path, vocabulary, assert_matches):
    """Check that a model trains, evaluates, predicts and exports as another does in Keras. Return the assets."""

    def check(make_model, features):
        model, judge = make_model(), make_model()
        tensors = tf.nest.map_structure(tf.constant, features)
        judge.train_on_batch(tensors, Y)
        outputs = np.array(judge(tensors))

        converted = keras_conversion.model_to_estimator(model, model_dir=str(tmp_path / "model"))
        converted.train(batches(features, Y))
        assert_matches(converted.evaluate(batches(features, Y))["loss"], np.mean(np.square(outputs - Y)))
        assert_matches(list(predictions(converted, features).values()), [outputs])
        export = converted.export_saved_model(str(tmp_path / "export"), receiver(estimator, features))
        Path(vocabulary).unlink()
        for loader in LOADERS.values():
            with loader(export) as call:
                assert_matches(list(call(**features).values()), [outputs])
        return [path.name for path in Path(os.fsdecode(export)).glob("assets/*")]

    return check


def compiled(model):
    model.compile("sgd", "mse")
    return model


def test_lookup_layers_keep_their_vocabularies(keras, vocabulary, assert_converts):
    def make_model():
        layers = keras.layers
        inputs = {
            "words": keras.Input((1,), dtype="string", name="words"),
            "numbers": keras.Input((1,), dtype="int64", name="numbers"),
        }
        encoded = [
            layers.CategoryEncoding(3, "multi_hot")(layers.StringLookup(vocabulary=vocabulary)(inputs["words"])),
            layers.CategoryEncoding(3, "multi_hot")(layers.IntegerLookup(vocabulary=[10, 20])(inputs["numbers"])),
        ]
        joined = layers.Concatenate()([layers.Flatten()(counts) for counts in encoded])
        return compiled(keras.Model(inputs, dense(keras, name="y")(joined)))

    assert assert_converts(make_model, {"words": WORDS, "numbers": NUMBERS}) == ["words.txt"]


@pytest.mark.full
@pytest.mark.usefixtures("only_the_reference")
def test_layers_that_count_their_own_words_keep_their_vocabularies(keras, vocabulary, assert_converts):
    def make_model():
        layers = keras.layers
        words = keras.Input((1,), dtype="string", name="words")
        encoded = [
            layers.StringLookup(vocabulary=vocabulary, output_mode="multi_hot")(words),
            layers.TextVectorization(vocabulary=["z", "b"], output_mode="count")(words),
        ]
        joined = layers.Concatenate()([layers.Flatten()(counts) for counts in encoded])
        return compiled(keras.Model({"words": words}, dense(keras, name="y")(joined)))

    assert assert_converts(make_model, {"words": WORDS}) == ["words.txt"]


@pytest.mark.usefixtures("only_the_reference")
def test_an_adapted_layer_keeps_its_vocabulary_in_a_model_that_is_not_built(keras, keras_conversion, assert_matches):
    vectorize = keras.layers.TextVectorization(output_mode="tf_idf")
    vectorize.adapt(tf.constant(WORDS[:, 0]))
    model = compiled(keras.Sequential([vectorize, keras.layers.Dense(1, kernel_initializer="ones")]))
    converted = keras_conversion.model_to_estimator(model, checkpoint_format="saver")
    assert_matches(list(predictions(converted, WORDS).values()), [np.sum(vectorize(WORDS), 1, keepdims=True)])


@pytest.mark.usefixtures("only_the_reference")
def test_a_subclass_that_is_not_built_is_refused_if_its_copy_would_forget(keras, keras_conversion):
    class Words(keras.Model):
        def __init__(self):
            super().__init__()
            self.lookup = keras.layers.StringLookup()

        def call(self, inputs):
            return self.lookup(inputs)

    model = compiled(Words())
    model.lookup.adapt(tf.constant(WORDS))
    with pytest.raises(ValueError, match="Call the model on a batch"):
        keras_conversion.model_to_estimator(model)


def dense_features(vocabulary):
    listed = columns.categorical_column_with_vocabulary_list("words", ["b"], num_oov_buckets=2)
    from_file = columns.categorical_column_with_vocabulary_file("words", vocabulary, 2)
    return load_keras(2).layers.DenseFeatures(
        [
            columns.embedding_column(listed, 2, initializer=tf.constant_initializer([1, 2, 3, -1, -2, 0])),
            columns.indicator_column(from_file),
            columns.numeric_column("x", shape=2),
        ]
    )


@pytest.mark.full
def test_dense_features_keep_their_vocabularies(vocabulary, assert_converts):
    keras = load_keras(2)

    def make_model():
        inputs = {"words": keras.Input((1,), dtype="string", name="words"), "x": keras.Input((2,), name="x")}
        return compiled(keras.Model(inputs, dense(keras, name="y")(dense_features(vocabulary)(inputs))))

    assert assert_converts(make_model, {"words": WORDS, "x": X}) == ["words.txt"]


@pytest.mark.full
@pytest.mark.usefixtures("only_the_reference")
def test_dense_features_start_a_sequential_model_that_is_not_built(vocabulary, assert_converts):
    keras = load_keras(2)
    assert_converts(
        lambda: compiled(keras.Sequential([dense_features(vocabulary), dense(keras)])), {"words": WORDS, "x": X}
    )
