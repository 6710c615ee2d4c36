"""Upstream's result is kept, and the user is told its cause and remedy once."""

import contextlib
import warnings

import numpy as np
import pytest
import tensorflow as tf

from ..loaders import signatures_of
from . import line

v1 = tf.compat.v1


@contextlib.contextmanager
def told(times, *words):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    assert sum(all(word in str(warning.message) for word in words) for warning in caught) == times


def sgd(keras, rate):
    return (keras.optimizers.legacy if hasattr(keras.layers.Layer, "updates") else keras.optimizers).SGD(rate)


def with_keras_optimizer(estimator, keras, folder, share_step):
    def model_fn(features, labels, mode):
        weight, optimizer = v1.get_variable("w", initializer=0.0), sgd(keras, 0.1)
        spec = estimator.RegressionHead().create_estimator_spec(
            features, mode, features["x"] * weight, labels, optimizer, [weight]
        )
        with tf.control_dependencies([spec.train_op]):
            return spec._replace(train_op=v1.train.get_global_step().assign_add(int(share_step)))

    return estimator.Estimator(model_fn, folder)


def test_a_keras_optimizer_trains_through_a_head(estimator, keras, tmp_path, assert_matches):
    with told(0, "global step"):
        model = with_keras_optimizer(estimator, keras, tmp_path, share_step=True).train(line.batches(20), steps=3)
    assert_matches(model.get_variable_value("w"), line.weight_after(3))


def test_told_of_a_step_that_never_advances(estimator, keras, tmp_path):
    with told(1, "global step", "optimizer.iterations"):
        model = with_keras_optimizer(estimator, keras, tmp_path, share_step=False).train(line.batches(20), steps=3)
        assert (model.get_variable_value("global_step"), model.get_variable_value("w")) == (0, 0)


def test_told_of_a_step_that_never_advances_while_an_endless_input_runs(estimator, keras, tmp_path):
    class Interrupt(v1.train.SessionRunHook):
        runs = 0

        def after_run(self, run_context, run_values):
            self.runs += 1
            if self.runs > 200:
                raise OSError

    with told(1, "global step"), pytest.raises(OSError):
        with_keras_optimizer(estimator, keras, tmp_path, share_step=False).train(line.batches(), [Interrupt()], steps=3)


def moving_mean_after_training(estimator, keras, folder, run_updates):
    def model_fn(features, mode):
        layer = keras.layers.BatchNormalization(momentum=0.0)
        layer.build(features.shape)
        is_keras_3 = not hasattr(layer, "updates")
        normalize = tf.function(layer) if run_updates and is_keras_3 else layer
        loss = tf.reduce_mean(normalize(features, training=True))
        updates = layer.updates if run_updates and not is_keras_3 else []
        return estimator.EstimatorSpec(
            mode, loss=loss, train_op=tf.group(loss, updates, v1.train.get_global_step().assign_add(1))
        )

    model = estimator.Estimator(model_fn, folder)
    for _ in range(2):
        model.train(lambda: tf.constant([[9.0], [11.0]]), steps=1)
    return model.get_variable_value(next(name for name in model.get_variable_names() if "moving_mean" in name))


def test_told_of_batch_norm_that_never_updates(estimator, keras, tmp_path):
    with told(1, "moving_mean", "updates"):
        assert moving_mean_after_training(estimator, keras, tmp_path, run_updates=False) == [0]


def test_batch_norm_that_updates_brings_no_warning(estimator, keras, tmp_path):
    with told(0, "moving_mean"):
        assert moving_mean_after_training(estimator, keras, tmp_path, run_updates=True) == [10]


def test_told_of_signatures_that_a_raw_receiver_drops(estimator, tmp_path):
    def model_fn(features, labels, mode):
        logits = features["x"] * v1.get_variable("w", initializer=1.0)
        step = v1.train.get_global_step()
        return estimator.BinaryClassHead().create_estimator_spec(
            features, mode, logits, labels, train_op_fn=lambda _: step.assign_add(1)
        )

    model = estimator.Estimator(model_fn, tmp_path).train(lambda: ({"x": tf.ones([1, 1])}, np.int32([[1]])), steps=1)
    with told(1, "serving_default", "classification", "regression", "build_parsing_serving_input_receiver_fn"):
        exports = [model.export_saved_model(str(tmp_path / name), line.raw_receiver(estimator)) for name in "ab"]
        assert list(signatures_of(exports[0])) == ["predict"]


@pytest.mark.parametrize("method", ["train", "evaluate"])
def test_told_of_an_input_with_no_batch(estimator, tmp_path, method):
    with told(1, "no batch"):
        getattr(line.model(estimator, tmp_path), method)(line.batches(0))


def test_told_of_predictions_from_an_untrained_model(estimator, tmp_path):
    with told(1, "no checkpoint"):
        list(line.model(estimator, tmp_path).predict(line.batches(1)))
