"""What a program does with a SavedModel of Keras 2's that it has loaded as a layer.

Each use is a function of Keras and of `saved`, which is `SavedByKeras2.folder`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf

from harness.compat.keras import keras_major, load_keras

from .entry import set_fixed_weights
from .tables.inputs import IDS, PADDED, ROWS, WORDS

USES = []


def use(function):
    USES.append(function)
    return function


@dataclass
class SavedByKeras2:
    """The SavedModels that one worker has written so far."""

    new_folder: Callable
    _folders: dict = field(default_factory=dict)

    def folder(self, make_layer, example):
        """Return a SavedModel of one layer, from `x`, which is like `example`, to `y`."""
        if make_layer not in self._folders:
            keras = load_keras(2)
            x = keras.Input(example.shape[1:], dtype=tf.as_dtype(example.dtype).name, name="x")
            model = keras.Model(x, make_layer(keras.layers, name="y")(x))
            set_fixed_weights(model)
            self._folders[make_layer] = str(self.new_folder())
            model.save(self._folders[make_layer])
        return self._folders[make_layer]


def as_layer(keras, folder):
    """Load a SavedModel in the one way that each Keras has."""
    if keras_major(keras.Model) == 2:
        return keras.models.load_model(folder, compile=False)
    return keras.layers.TFSMLayer(folder, call_endpoint="serving_default")


def only(outputs):
    (output,) = tf.nest.flatten(outputs)
    return output


def dense(layers, name):
    return layers.Dense(2, kernel_regularizer="l2", name=name)


def normalized(layers, name):
    return layers.BatchNormalization(name=name)


def embedded(layers, name):
    return layers.Embedding(5, 3, mask_zero=True, name=name)


def averaged(layers, name):
    return layers.GlobalAveragePooling1D(name=name)


def looked_up(layers, name):
    return layers.StringLookup(vocabulary=["a", "b", "c"], name=name)


@use
def structure_of_the_output(keras, saved):
    return as_layer(keras, saved(dense, ROWS))(tf.constant(ROWS))


@use
def in_a_functional_model(keras, saved):
    x = keras.Input(ROWS.shape[1:])
    return keras.Model(x, only(as_layer(keras, saved(dense, ROWS))(x))).predict(ROWS, verbose=0)


@use
def strings(keras, saved):
    return only(as_layer(keras, saved(looked_up, WORDS))(tf.constant(WORDS)))


@use
def mask_out(keras, saved):
    return keras.layers.GlobalAveragePooling1D()(only(as_layer(keras, saved(embedded, IDS))(tf.constant(IDS))))


@use
def mask_in(keras, saved):
    return only(as_layer(keras, saved(averaged, PADDED))(keras.layers.Masking()(tf.constant(PADDED))))


@use
def input_of_another_dtype(keras, saved):
    return only(as_layer(keras, saved(embedded, IDS))(tf.constant(np.int32(IDS))))


@use
def training(keras, saved):
    return only(as_layer(keras, saved(normalized, ROWS))(tf.constant(ROWS), training=True))


@use
def regularizer(keras, saved):
    layer = as_layer(keras, saved(dense, ROWS))
    layer(tf.constant(ROWS))
    return layer.losses


@use
def gradients(keras, saved):
    layer = as_layer(keras, saved(dense, ROWS))
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(only(layer(tf.constant(ROWS))) ** 2)
    return sorted(tape.gradient(total, layer.trainable_weights), key=lambda gradient: gradient.shape.rank)


@use
def frozen(keras, saved):
    layer = as_layer(keras, saved(normalized, ROWS))
    counts = [len(layer.trainable_weights), len(layer.weights)]
    layer.trainable = False
    return [*counts, len(layer.trainable_weights)]


@use
def load_model(keras, saved):
    return keras.models.load_model(saved(dense, ROWS), compile=False)(tf.constant(ROWS))
