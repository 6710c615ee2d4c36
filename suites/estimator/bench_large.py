"""Exports of the sizes that users have. The whole call is timed, with the user's layers and TensorFlow's kernels."""

import shutil

import numpy as np
import pytest
import tensorflow as tf

from ..loaders import session_loader
from ..timing import bytes_in

v1 = tf.compat.v1
pytestmark = [pytest.mark.host, pytest.mark.full]


def convolution(x, filters, size, stride=1):
    """With batch normalization, as at inference."""
    with v1.variable_scope(None, "convolution"):
        kernel = v1.get_variable("kernel", [size, size, x.shape[-1], filters])
        scale, variance = (v1.get_variable(name, initializer=tf.ones(filters)) for name in ("scale", "variance"))
        offset, mean = (v1.get_variable(name, initializer=tf.zeros(filters)) for name in ("offset", "mean"))
        x = tf.nn.conv2d(x, kernel, stride, "SAME")
        return v1.nn.fused_batch_norm(x, scale, offset, mean, variance, is_training=False)[0]


def resnet50(images):
    """53 convolutions and 25.6 million weights."""
    x = tf.nn.max_pool2d(tf.nn.relu(convolution(images, 64, 7, stride=2)), 3, 2, "SAME")
    for filters, blocks, stride in [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)]:
        shortcut = convolution(x, 4 * filters, 1, stride)
        for block in range(blocks):
            x = tf.nn.relu(convolution(x, filters, 1, stride if block == 0 else 1))
            x = tf.nn.relu(convolution(x, filters, 3))
            x = shortcut = tf.nn.relu(convolution(x, 4 * filters, 1) + shortcut)
    return tf.nn.softmax(tf.reduce_mean(x, [1, 2]) @ v1.get_variable("classes", [2048, 1000]))


def embedding(ids):
    """A million rows of 64, in 256 MB. Each row sums to 1."""
    return tf.gather(v1.get_variable("table", [1_000_000, 64], initializer=v1.constant_initializer(1 / 64)), ids)


NETWORKS = {"resnet50": (resnet50, np.ones([1, 32, 32, 3], np.float32)), "embedding": (embedding, np.array([999_999]))}


def trained(estimator, name, folder):
    """Return one of NETWORKS after a step, and its receiver."""
    network, example = NETWORKS[name]

    def model_fn(features, mode):
        step = v1.train.get_or_create_global_step().assign_add(1)
        return estimator.EstimatorSpec(mode, {"y": network(features["x"])}, tf.zeros([]), step)

    model = estimator.Estimator(model_fn, folder).train(lambda: {"x": tf.constant(example)}, steps=1)
    return model, estimator.export.build_raw_serving_input_receiver_fn({"x": tf.constant(example)})


def remove_exports(folder):
    shutil.rmtree(folder / "exports", ignore_errors=True)


@pytest.mark.parametrize("name", NETWORKS)
def test_exporting_a_large_model(benchmark, estimator, name, tmp_path):
    model, receiver = trained(estimator, name, tmp_path)
    _, example = NETWORKS[name]
    arguments = str(tmp_path / "exports"), receiver
    folder = benchmark.pedantic(model.export_saved_model, arguments, setup=lambda: remove_exports(tmp_path), rounds=4)
    benchmark.extra_info["counts"] = {"bytes": bytes_in(folder)}
    with session_loader(folder) as call:
        assert call(x=example)["y"].sum() == pytest.approx(1, rel=1e-4)
