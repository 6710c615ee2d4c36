"""Mistakes that upstream lets pass in silence. Each gives the right result, an error or a warning."""

import numpy as np
import pytest
import tensorflow as tf

from ..loaders import signatures_of
from ..warned import warned
from . import line
from .keras_models import sgd

v1 = tf.compat.v1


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
    with warned(0, "global step"):
        model = with_keras_optimizer(estimator, keras, tmp_path, share_step=True).train(line.batches(20), steps=3)
    assert_matches(model.get_variable_value("w"), line.weight_after(3))


def without_a_step(estimator, folder):
    def model_fn(features, labels, mode):
        loss = tf.reduce_mean(tf.square(features["x"] * v1.get_variable("w", initializer=0.0) - labels))
        return estimator.EstimatorSpec(mode, loss=loss, train_op=v1.train.GradientDescentOptimizer(0.1).minimize(loss))

    return estimator.Estimator(model_fn, folder)


def test_told_of_a_step_that_never_advances(estimator, keras, tmp_path, assert_matches):
    with warned(1, "global step"):
        model = without_a_step(estimator, tmp_path).train(line.batches(3))
    assert_matches(model.get_variable_value("w"), line.weight_after(3))


def test_told_of_a_step_that_never_advances_while_an_endless_input_runs(estimator, keras, tmp_path):
    with pytest.raises(ValueError, match="global step"):
        without_a_step(estimator, tmp_path).train(line.batches(200), steps=3)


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
    assert moving_mean_after_training(estimator, keras, tmp_path, run_updates=False) == [10]


def test_batch_norm_that_updates_brings_no_warning(estimator, keras, tmp_path):
    with warned(0, "moving_mean"):
        assert moving_mean_after_training(estimator, keras, tmp_path, run_updates=True) == [10]


def test_told_of_signatures_that_a_raw_receiver_drops(estimator, tmp_path):
    def model_fn(features, labels, mode):
        logits = features["x"] * v1.get_variable("w", initializer=1.0)
        step = v1.train.get_global_step()
        return estimator.BinaryClassHead().create_estimator_spec(
            features, mode, logits, labels, train_op_fn=lambda _: step.assign_add(1)
        )

    model = estimator.Estimator(model_fn, tmp_path).train(lambda: ({"x": tf.ones([1, 1])}, np.int32([[1]])), steps=1)
    with warned(1, "serving_default", "classification", "regression", "build_parsing_serving_input_receiver_fn"):
        exports = [model.export_saved_model(str(tmp_path / name), line.raw_receiver(estimator)) for name in "ab"]
        assert list(signatures_of(exports[0])) == ["predict"]


@pytest.mark.parametrize("method", ["train", "evaluate"])
def test_told_of_an_input_with_no_batch(estimator, tmp_path, method):
    with pytest.raises(ValueError, match="no batch"):
        getattr(line.model(estimator, tmp_path), method)(line.batches(0))


def test_told_of_predictions_from_an_untrained_model(estimator, tmp_path):
    with warned(1, "no checkpoint"):
        list(line.model(estimator, tmp_path).predict(line.batches(1)))


def with_random_weight(estimator, folder, load=None):
    def model_fn(features, mode):
        weight = v1.get_variable("w", [], initializer=v1.random_normal_initializer())
        predicted = features["x"] * weight
        scaffold = v1.train.Scaffold(init_fn=load and (lambda _, session: load(weight, session)))
        return estimator.EstimatorSpec(mode, predicted, tf.reduce_sum(predicted), scaffold=scaffold)

    return estimator.Estimator(model_fn, str(folder))


@pytest.mark.parametrize("load", [None, lambda *_: None], ids=["no_init_fn", "idle_init_fn"])
def test_random_weights_give_no_answers(estimator, tmp_path, load):
    model = with_random_weight(estimator, tmp_path, load)
    with pytest.raises(ValueError, match="no checkpoint"):
        next(model.predict(line.batches(1)))
    with pytest.raises(ValueError, match="no checkpoint"):
        model.evaluate(lambda: {"x": tf.ones([1])}, steps=1)


def test_weights_that_a_scaffold_loads_need_no_checkpoint(estimator, tmp_path, assert_matches):
    model = with_random_weight(estimator, tmp_path, lambda weight, session: weight.load(3.0, session))
    assert_matches(list(model.predict(line.batches(1))), [[3.0], [6.0]])


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_diverged_weights_do_not_replace_the_last_sound_checkpoint(estimator, tmp_path, value):
    def model_fn(features, mode):
        weight = v1.get_variable("w", initializer=0.0)
        with tf.control_dependencies([weight.assign(features)]):
            train_op = v1.train.get_global_step().assign_add(1)
        return estimator.EstimatorSpec(mode, loss=tf.constant(1.0), train_op=train_op)

    config = estimator.RunConfig(save_checkpoints_steps=1, keep_checkpoint_max=1)
    model = estimator.Estimator(model_fn, str(tmp_path), config)
    with pytest.raises(estimator.NanLossDuringTrainingError):
        model.train(lambda: tf.data.Dataset.from_tensor_slices([7.0, value]))
    assert model.get_variable_value("w") == 7


def test_a_model_trains_and_exports_on_another_file_system(estimator, tmp_path, assert_matches):
    root = f"ram://{tmp_path.parent.name}/{tmp_path.name}"
    model = line.model(estimator, f"{root}/model").train(line.batches(), steps=1)
    assert_matches(model.evaluate(line.batches(1))["loss"], line.loss_after(1))
    extra = {"state": f"{root}/model/checkpoint"}
    folder = model.export_saved_model(f"{root}/export", line.raw_receiver(estimator), extra).decode()
    assert tf.io.gfile.exists(f"{folder}/assets.extra/state"), "the export is incomplete"
    warm = line.model(estimator, f"{root}/warm", warm_start_from=f"{root}/model").train(line.batches(), steps=1)
    assert_matches(warm.get_variable_value("w"), line.weight_after(2))
