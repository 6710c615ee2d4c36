"""Work that ends on the device. Each returns a tensor that was made there, which `bench --device gpu` checks."""

import math

import pytest
import tensorflow as tf

from ..timing import sizes


@sizes(5)
def test_building_a_graph_and_its_first_step(benchmark, estimator, size):
    """The first step places the graph, optimizes it and makes its kernels."""

    def predict():
        x = tf.ones([256, 256])
        for _ in range(size):
            x = tf.nn.relu(x @ tf.eye(256))
        return estimator.BinaryClassHead().create_estimator_spec({"x": x}, "infer", x[:, :1]).predictions["logistic"]

    probabilities = benchmark(lambda: tf.compat.v1.wrap_function(predict, [])())
    assert probabilities.numpy() == pytest.approx(1 / (1 + math.exp(-1)))


@sizes(16, 1000)
def test_saving_and_restoring_megabytes(benchmark, serialization, size, tmp_path):
    """The weights are copied off the device and back."""
    root = tf.Module()
    root.weights = tf.Variable(tf.ones([size, 250_000]))
    root.serve = tf.function(lambda: tf.reduce_max(root.weights), [])

    def save_and_restore():
        serialization.save(root, str(tmp_path), root.serve)
        loaded = tf.saved_model.load(str(tmp_path))
        return loaded.serve()

    assert benchmark(save_and_restore).numpy() == 1
