"""Small Keras models of each kind, their data and their optimizers."""

import numpy as np
import tensorflow as tf

RANDOM = np.random.default_rng(0)
X, Z = RANDOM.normal(size=(2, 6, 2)).astype("float32")
Y = np.float32([[0], [1], [1], [0], [1], [0]])
WORDS = np.array([[b"b"], [b"a"], [b"z"], [b"b"], [b"a"], [b"a"]], object)


def adam(keras):
    return keras.optimizers.Adam(0.05)


def sgd(keras, rate):
    return (keras.optimizers.legacy if hasattr(keras.layers.Layer, "updates") else keras.optimizers).SGD(rate)


def dense(keras, units=1, seed=1, **options):
    initializer = keras.initializers.RandomNormal(stddev=0.5, seed=seed)
    return keras.layers.Dense(units, kernel_initializer=initializer, **options)


def sequential(keras):
    layers = [dense(keras, 3, kernel_regularizer="l2", activity_regularizer="l1"), dense(keras, name="y")]
    return keras.Sequential([keras.Input((2,)), *layers]), X, Y


def batch_norm(keras):
    x = keras.Input((2,), name="x")
    return keras.Model(x, dense(keras, name="y")(keras.layers.BatchNormalization(momentum=0.5)(x))), {"x": X}, Y


def list_ends(keras):
    z, x = keras.Input((2,), name="z"), keras.Input((2,), name="x")
    outputs = [dense(keras, name="y")(z - x), dense(keras, 2, name="a")(x)]
    return keras.Model([z, x], outputs), {"x": X, "z": Z}, {"y": Y, "a": Z}


def dict_ends(keras):
    inputs = {name: keras.Input((2,), name=name) for name in "zx"}
    outputs = {"y": dense(keras, name="y")(inputs["z"] - inputs["x"]), "a": dense(keras, 2, name="a")(inputs["x"])}
    return keras.Model(inputs, outputs), {"x": X, "z": Z}, {"y": Y, "a": Z}


def subclassed(keras):
    class Model(keras.Model):
        def __init__(self):
            super().__init__()
            self.last = dense(keras)

        def call(self, inputs, training=False):
            return {"y": self.last(inputs["x"] * (2.0 if training else 1.0))}

    return Model(), {"x": X}, {"y": Y}


def preprocessing(keras):
    words, x = keras.Input((1,), dtype="string", name="words"), keras.Input((2,), name="x")
    normalize = keras.layers.Normalization()
    normalize.adapt(X * 3 + 1)
    ids = keras.layers.StringLookup(vocabulary=["a", "b"])(words)
    embedded = keras.layers.Embedding(3, 2, embeddings_initializer=keras.initializers.RandomNormal(seed=1))(ids)
    joined = keras.layers.Concatenate()(
        [keras.layers.Flatten()(embedded), keras.layers.Lambda(lambda t: t * 2)(normalize(x))]
    )
    return keras.Model({"words": words, "x": x}, dense(keras, name="y")(joined)), {"words": WORDS, "x": X}, Y


KINDS = {kind.__name__: kind for kind in (sequential, batch_norm, list_ends, dict_ends, subclassed, preprocessing)}


def batches(*data, size=6, count=1):
    return lambda: tf.data.Dataset.from_tensor_slices(data if len(data) > 1 else data[0]).batch(size).repeat(count)


def predictions(estimator, features):
    (batch,) = estimator.predict(batches(features), yield_single_examples=False)
    return batch


def receiver(module, features):
    return module.export.build_raw_serving_input_receiver_fn(tf.nest.map_structure(tf.constant, features))
