"""Real kinds of Keras model, each with a batch, and every way to export one."""

import os

import numpy as np
import pytest
import tensorflow as tf

from harness.compat.keras import keras_major

RANDOM = np.random.default_rng(0)


def numbers(*shape):
    return RANDOM.normal(size=shape).astype("float32")


def stack(keras, batch, *layers):
    """A model from `x` to `y`."""
    x = y = keras.Input(batch.shape[1:], dtype="string" if batch.dtype == object else batch.dtype.name, name="x")
    for layer in layers:
        y = layer(y)
    return keras.Model(x, y), {"x": batch}


def convolution(keras):
    layers = keras.layers
    normalize = layers.BatchNormalization(moving_mean_initializer="ones")
    return stack(keras, numbers(2, 4, 4, 1), layers.Conv2D(2, 3), normalize, layers.Dropout(0.5), layers.Flatten())


def lstm(keras):
    return stack(keras, numbers(2, 3, 2), keras.layers.LSTM(2))


def attention(keras):
    return stack(keras, numbers(2, 3, 2), lambda x: keras.layers.MultiHeadAttention(2, 2)(x, x))


def lookup(keras):
    words = np.array([[b"b", b"z"], [b"a", b"b"]], object)
    return stack(keras, words, keras.layers.StringLookup(vocabulary=["a", "b"]), keras.layers.Embedding(3, 2))


def several_ends(keras):
    inputs = {name: keras.Input((2,), name=name) for name in "ab"}
    outputs = {name: keras.layers.Dense(1, name=name)(inputs["a"] - inputs["b"]) for name in "pq"}
    return keras.Model(inputs, outputs), {name: numbers(2, 2) for name in "ab"}


KINDS = {kind.__name__: kind for kind in (convolution, lstm, attention, lookup, several_ends)}


def as_input(model, batch):
    return batch["x"] if list(batch) == ["x"] else batch


def by_export(keras, model, batch, folder, systems):
    if not hasattr(model, "export"):
        pytest.skip("this Keras has no model.export")
    model.export(folder)
    return folder


def by_archive(keras, model, batch, folder, systems):
    if not hasattr(keras, "export"):
        pytest.skip("this Keras has no ExportArchive")
    specs = {
        name: tf.TensorSpec([None, *value.shape[1:]], tf.constant(value).dtype, name) for name, value in batch.items()
    }
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", lambda x: model(x, training=False), [as_input(model, specs)])
    archive.write_out(folder)
    return folder


def by_saved_model(keras, model, batch, folder, systems):
    tf.saved_model.save(model, folder)
    return folder


def by_save(keras, model, batch, folder, systems):
    if keras_major(model) == 3:
        pytest.skip("Keras 3's model.save writes no SavedModel")
    model.save(folder)
    return folder


def by_conversion(keras, model, batch, folder, systems):
    estimator, conversion = systems
    model.compile("sgd", "mse")
    receiver = estimator.export.build_raw_serving_input_receiver_fn({name: tf.constant(v) for name, v in batch.items()})
    return os.fsdecode(
        conversion.model_to_estimator(model, model_dir=f"{folder}-model").export_saved_model(folder, receiver)
    )


PATHS = {
    path.__name__.removeprefix("by_"): path for path in (by_export, by_archive, by_saved_model, by_save, by_conversion)
}
