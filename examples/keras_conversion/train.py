"""Converts, trains and exports a Keras 3 model: `tfharness run --keras 3 train.py OUT`."""

import sys

import keras
import numpy as np
import tensorflow as tf


def points(seed):
    """Made-up points, labelled 1 inside a circle."""
    xy = np.random.default_rng(seed).uniform(-1, 1, (1024, 2)).astype("float32")
    return tf.data.Dataset.from_tensor_slices(({"xy": xy}, np.float32(np.hypot(*xy.T) < 0.8)[:, None]))


def main(model_dir):
    keras.utils.set_random_seed(0)
    xy = keras.Input((2,), name="xy")
    hidden = keras.layers.BatchNormalization(momentum=0.9)(keras.layers.Dense(32, activation="relu")(xy))
    model = keras.Model(xy, keras.layers.Dense(1, activation="sigmoid", name="inside")(hidden))
    model.compile(keras.optimizers.Adam(0.02), "binary_crossentropy", metrics=["accuracy"])

    estimator = tf.keras.estimator.model_to_estimator(model, model_dir=model_dir)
    estimator.train(lambda: points(0).repeat().batch(128), max_steps=300)
    print(f"accuracy {estimator.evaluate(lambda: points(1).batch(128))['accuracy']:.3f}")
    receiver = tf.estimator.export.build_raw_serving_input_receiver_fn({"xy": tf.zeros([1, 2])})
    print(f"exported {estimator.export_saved_model(f'{model_dir}/export', receiver).decode()}")


if __name__ == "__main__":
    main(sys.argv[1])
