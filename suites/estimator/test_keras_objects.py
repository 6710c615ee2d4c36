"""Keras layers, metrics and optimizers in a model_fn change their state as they would eagerly."""

import numpy as np
import pytest
import tensorflow as tf

from . import line, two_cpus

v1 = tf.compat.v1


def value_of(model, part):
    return model.get_variable_value(next(name for name in model.get_variable_names() if part in name))


def counting(estimator, mode, loss, **more):
    with tf.control_dependencies([loss]):
        train_op = v1.train.get_global_step().assign_add(1)
    return estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, **more)


def test_a_metric_counts_each_batch_once(estimator, keras, tmp_path, assert_matches):
    def model_fn(features, labels, mode):
        once, twice = keras.metrics.Mean(), keras.metrics.Mean()
        once.update_state(labels)
        twice.update_state(labels)
        twice.update_state(features["x"])
        return estimator.EstimatorSpec(mode, loss=tf.constant(0.0), eval_metric_ops={"once": once, "twice": twice})

    result = estimator.Estimator(model_fn, str(tmp_path)).evaluate(line.batches(3))
    assert_matches([result["once"], result["twice"]], [3.0, 2.25])


def test_random_layers_draw_afresh_at_each_call_and_step(estimator, keras, tmp_path):
    def model_fn(features, mode):
        layers, ones = keras.layers, tf.ones([1, 64]) * features["x"][0]
        shared = layers.Dropout(0.5, seed=1)
        drawn = [
            shared(ones, training=True),
            shared(ones * 2, training=True),
            layers.GaussianNoise(1.0)(ones, training=True),
            layers.SimpleRNN(2, dropout=0.5, kernel_initializer="ones", recurrent_initializer="zeros", activation=None)(
                (ones * tf.sqrt(tf.range(64.0)))[None], training=True
            ),
        ]
        return estimator.EstimatorSpec(mode, dict(zip("abcd", drawn, strict=True)))

    steps = list(estimator.Estimator(model_fn, str(tmp_path)).predict(line.batches(4)))
    assert [len({step[key].tobytes() for step in steps}) for key in "abcd"] == [4] * 4


def test_unseeded_layers_follow_the_configs_seed(estimator, keras, tmp_path):
    def model_fn(features, mode):
        ones = tf.ones([1, 64]) * features["x"][0]
        drawn = {name: keras.layers.Dropout(0.5)(ones, training=True) for name in "ab"}
        return estimator.EstimatorSpec(mode, drawn)

    def draws(seed):
        model = estimator.Estimator(model_fn, str(tmp_path), estimator.RunConfig(tf_random_seed=seed))
        return [step[name].tobytes() for step in model.predict(line.batches(2)) for name in "ab"]

    first = draws(1)
    assert draws(1) == first
    assert len({*first, *draws(2), *draws(None), *draws(None)}) == 16


def test_a_stateful_rnn_carries_its_state_from_batch_to_batch(estimator, keras, tmp_path, assert_matches):
    def model_fn(features, mode):
        ones = {"kernel_initializer": "ones", "recurrent_initializer": "ones"}
        layer = keras.layers.SimpleRNN(1, activation=None, stateful=True, **ones)
        return estimator.EstimatorSpec(mode, layer(tf.reshape(features["x"], [1, 2, 1])))

    sums = list(estimator.Estimator(model_fn, str(tmp_path)).predict(line.batches(3)))
    assert_matches(sums, [[3.0], [6.0], [9.0]])


@pytest.mark.parametrize("strategy", [None, "mirrored"])
def test_batch_norm_in_a_functional_model_updates_once_a_step(estimator, keras, tmp_path, assert_matches, strategy):
    def model_fn(features, labels, mode):
        inputs = keras.Input([1])
        model = keras.Model(inputs, keras.layers.BatchNormalization(momentum=0.5)(inputs))
        return counting(estimator, mode, tf.reduce_mean(model(labels, training=True)))

    config = estimator.RunConfig(**two_cpus.settings(strategy) if strategy else {})
    model = estimator.Estimator(model_fn, str(tmp_path), config).train(line.batches(), steps=2)
    assert_matches(value_of(model, "moving_mean"), [2.25])


def test_update_ops_run_though_the_train_op_leaves_them_out(estimator, tmp_path):
    def model_fn(features, labels, mode):
        total = v1.get_variable("total", initializer=0.0, trainable=False)
        v1.add_to_collection(v1.GraphKeys.UPDATE_OPS, total.assign_add(tf.reduce_sum(labels), read_value=False))
        return counting(estimator, mode, tf.reduce_sum(labels))

    assert value_of(estimator.Estimator(model_fn, str(tmp_path)).train(line.batches(), steps=2), "total") == 12


@pytest.mark.parametrize(
    ("counted_by", "strategy"),
    [("nobody", None), ("train_op", None), ("optimizer", None), ("train_op_alone", None), ("nobody", "mirrored")],
)
def test_an_optimizer_trains_and_resumes(estimator, keras, tmp_path, assert_matches, counted_by, strategy):
    def model_fn(features, labels, mode):
        weight, step = v1.get_variable("w", initializer=0.0), v1.train.get_global_step()
        loss = tf.reduce_mean(tf.square(features["x"] * weight - labels)) / (2 if strategy else 1)
        optimizer = keras.optimizers.SGD(0.1, momentum=0.5)
        if counted_by == "optimizer":
            optimizer.iterations = step
        train_op = optimizer.apply_gradients([(tf.gradients(loss, weight)[0], weight)])
        if counted_by == "train_op":
            train_op = tf.group(train_op, step.assign_add(1))
        if counted_by == "train_op_alone":
            train_op = step.assign_add(1)
        return estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)

    model = estimator.Estimator(
        model_fn, str(tmp_path), estimator.RunConfig(**two_cpus.settings(strategy) if strategy else {})
    )
    model.train(line.batches(20), steps=1).train(line.batches(20), steps=2)
    # The velocity is 1, 1 and 0.5.
    assert_matches([model.get_variable_value("global_step"), model.get_variable_value("w")], [3, 2.5])


def test_weights_that_are_set_in_the_model_fn_are_the_initial_ones(estimator, keras, tmp_path, assert_matches):
    if hasattr(keras.layers.Layer, "updates"):
        pytest.skip("Keras 2 sets weights in a session of its own.")

    def model_fn(features, mode):
        layer = keras.layers.Dense(1, use_bias=False)
        layer.build([None, 1])
        layer.set_weights([np.float32([[3]])])
        return estimator.EstimatorSpec(mode, layer(features["x"]))

    assert_matches(list(estimator.Estimator(model_fn, str(tmp_path)).predict(line.batches(1))), [[3.0], [6.0]])
