"""Writes the models that `scale` measures. It runs in a runtime's Python.

usage: scale_models.py FOLDER NAME...
"""

import sys
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf

_ROWS = tf.TensorSpec([None, 16], name="x")


def logits(folder: Path, count: int) -> None:
    """Write a model with no weights, whose answer has `count` numbers in each row."""
    _save(folder, [], lambda x: tf.sin(tf.reduce_sum(x, 1, keepdims=True) + tf.range(float(count))))


def weights(folder: Path, megabytes: int) -> None:
    """Write a model whose weights are that large, in 16 variables."""
    kernels = [tf.Variable(tf.random.normal([16, megabytes * 1024])) for _ in range(16)]
    _save(folder, kernels, lambda x: tf.add_n([x @ kernel[:, :4] for kernel in kernels]))


def small(folder: Path, count: int) -> None:
    """Write that many models of three dense layers, each with its own weights."""
    kernels = [tf.Variable(tf.zeros([16, 16])) for _ in range(3)]
    biases = [tf.Variable(tf.zeros([16])) for _ in range(3)]

    def network(x: tf.Tensor) -> tf.Tensor:
        for kernel, bias in zip(kernels, biases, strict=True):
            x = tf.nn.relu(x @ kernel + bias)
        return tf.nn.softmax(x)

    for number in range(count):
        for variable in (*kernels, *biases):
            variable.assign(tf.random.normal(variable.shape, stddev=0.3))
        _save(folder / f"model_{number}", [*kernels, *biases], network)


def resnet(folder: Path, changed: int) -> None:
    """Write ResNet-50 with seeded weights. If `changed`, one activation near its end is another."""
    tf.keras.utils.set_random_seed(0)
    network = tf.keras.applications.ResNet50(weights=None, classifier_activation=None)
    if changed:
        network.get_layer("conv5_block2_1_relu").activation = tf.nn.elu
    _save(folder, list(network.variables), network, tf.TensorSpec([None, 224, 224, 3], name="x"))


def residual(folder: Path, depth: int) -> None:
    """Write two networks of that many residual layers, `old` and `new`. One activation near the inputs differs."""
    kernels = tf.Variable(tf.random.normal([depth, 16, 16], stddev=0.1))

    def network(x: tf.Tensor, second_activation: Callable[[tf.Tensor], tf.Tensor]) -> tf.Tensor:
        for layer in range(depth):
            activation = second_activation if layer == 1 else tf.tanh
            x += 0.2 * activation(x @ kernels[layer])
        return x

    _save(folder / "old", [kernels], lambda x: network(x, tf.tanh))
    _save(folder / "new", [kernels], lambda x: network(x, tf.nn.elu))


def nchw(folder: Path, depth: int) -> None:
    """Write a network of that many residual convolutions, with the channels first."""
    kernels = tf.Variable(tf.random.normal([depth, 3, 3, 4, 4], stddev=0.02))

    def network(x: tf.Tensor) -> tf.Tensor:
        for kernel in tf.unstack(kernels):
            x += 0.2 * tf.tanh(tf.nn.conv2d(x, kernel, 1, "SAME", data_format="NCHW"))
        return x

    _save(folder, [kernels], network, tf.TensorSpec([None, 4, 8, 8], name="x"))


def _save(
    folder: Path, variables: list[tf.Variable], function: Callable[[tf.Tensor], tf.Tensor], spec: tf.TensorSpec = _ROWS
) -> None:
    root = tf.Module()
    root.held = variables
    tf.saved_model.save(root, str(folder), tf.function(function, autograph=False).get_concrete_function(spec))


_WRITERS = {writer.__name__: writer for writer in (logits, weights, small, resnet, residual, nchw)}

if __name__ == "__main__":
    tf.random.set_seed(0)
    for name in sys.argv[2:]:
        kind, size = name.split("_")
        _WRITERS[kind](Path(sys.argv[1], name), int(size))
