"""What a finalizer takes."""

import functools

import numpy as np
import pytest
import tensorflow as tf

from .metrics import fed, in_graph, nested_with_dict_result, scalars, state_of

LABELS, SCORES = [0, 0, 0, 1, 1], [0.1, 0.3, 0.6, 0.4, 0.9]
# At the thresholds 0, 0.35, 0.5 and 1. Of six (negative, positive) pairs, four are in order and one ties.
AUC_STATE = {
    "true_positives": [2, 2, 1, 0],
    "true_negatives": [0, 2, 2, 3],
    "false_positives": [3, 1, 1, 0],
    "false_negatives": [0, 0, 1, 2],
}
AUC = 4.5 / 6


@pytest.fixture
def mean(finalizers, keras):
    return functools.partial(in_graph, finalizers.create_keras_metric_finalizer(keras.metrics.Mean))


def tensors(state):
    return {name: tf.constant(values, tf.float32) for name, values in state.items()}


def test_a_list_of_tensors(mean, assert_matches):
    assert_matches(mean(scalars(3, 2)), 1.5)


def test_arrays_stand_for_tensors(mean, assert_matches):
    assert_matches(mean([np.float32(3), np.array(2, "f4")]), 1.5)


@pytest.mark.parametrize(
    "state",
    [
        lambda: tf.constant([3.0, 2.0]),
        lambda: tuple(scalars(3, 2)),
        lambda: [3.0, 2.0],
        lambda: [tf.constant(3.0), None],
    ],
    ids=["tensor", "tuple", "floats", "none"],
)
def test_anything_but_a_list_of_tensors_is_a_type_error(mean, state):
    with pytest.raises(TypeError):
        mean(state())


@pytest.mark.parametrize(
    ("state", "both_sides"),
    [
        pytest.param(lambda: scalars(3), ["2", "1"], id="too_few"),
        pytest.param(lambda: scalars(3, 2, 1), ["2", "3"], id="too_many"),
        pytest.param(lambda: scalars([3, 3], 2), ["()", "(2,)"], id="shape"),
        pytest.param(lambda: [tf.constant(3.0), tf.constant(2)], ["float32", "int32"], id="dtype"),
    ],
)
def test_a_state_that_does_not_fit_is_a_value_error_with_both_sides(mean, state, both_sides):
    with pytest.raises(ValueError) as raised:
        mean(state())
    message = str(raised.value).rpartition("ValueError:")[2]
    assert [side for side in both_sides if side not in message] == []


def test_a_shape_unknown_when_traced_is_checked_when_run(finalizers, keras, assert_matches):
    finalizer = finalizers.create_keras_metric_finalizer(keras.metrics.Precision)
    traced = tf.function(finalizer, input_signature=[[tf.TensorSpec([None])] * 2])
    assert_matches(traced(scalars([1], [3])), 0.25)
    with pytest.raises(tf.errors.InvalidArgumentError):
        traced(scalars([1, 1], [3, 3]))


def test_a_list_in_the_order_of_the_other_keras_is_refused(finalizers, keras, assert_matches):
    finalizer = finalizers.create_keras_metric_finalizer(lambda: keras.metrics.AUC(thresholds=[0.35, 0.5]))
    state = state_of(fed(keras.metrics.AUC(thresholds=[0.35, 0.5]), LABELS, SCORES))
    assert_matches(in_graph(finalizer, state), AUC)
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError)):
        in_graph(finalizer, [state[0], state[2], state[1], state[3]])


def test_one_list_in_the_order_of_the_other_keras_is_refused_in_a_batch(finalizers, keras):
    finalizer = finalizers.create_batch_finalizer(lambda: keras.metrics.PrecisionAtRecall(0.5))
    state = state_of(fed(keras.metrics.PrecisionAtRecall(0.5), LABELS, SCORES))
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError)):
        finalizer([tf.stack([state[right], state[wrong]]) for right, wrong in enumerate([0, 2, 1, 3])])


def test_state_by_name_is_right_under_either_keras(finalizers, keras, assert_matches):
    finalizer = finalizers.create_keras_metric_finalizer(lambda: keras.metrics.AUC(thresholds=[0.35, 0.5]))
    assert_matches(in_graph(finalizer, tensors(AUC_STATE)), AUC)


def test_metric_state_has_the_same_names_under_either_keras(finalizers, keras, assert_matches):
    metric = fed(keras.metrics.AUC(thresholds=[0.35, 0.5]), LABELS, SCORES)
    assert_matches(finalizers.metric_state(metric), AUC_STATE)


def test_state_by_name_may_change_its_order_between_calls(finalizers, keras, assert_matches):
    finalizer = finalizers.create_keras_metric_finalizer(keras.metrics.Mean)
    states = [tensors({"total": 3, "count": 2}), tensors({"count": 2, "total": 3})]
    assert_matches([finalizer(state) for state in states], [1.5, 1.5])


def test_metric_state_takes_only_a_metric(finalizers, keras):
    with pytest.raises(TypeError):
        finalizers.metric_state(keras.metrics.Mean)


def test_metric_state_is_a_snapshot(finalizers, keras, assert_matches):
    metric = fed(keras.metrics.Mean(), [1, 2])
    state = finalizers.metric_state(metric)
    fed(metric, [5])
    assert_matches(state, {"total": 3.0, "count": 2.0})


def test_state_by_name_may_use_the_variables_names_as_they_stand(finalizers, keras, assert_matches):
    metric = fed(keras.metrics.Mean(), [1, 2])
    state = {variable.name: value for variable, value in zip(metric.variables, state_of(metric), strict=True)}
    assert_matches(in_graph(finalizers.create_keras_metric_finalizer(metric), state), 1.5)


def test_inner_metrics_are_named_by_their_attribute(finalizers, keras, assert_matches):
    kind = nested_with_dict_result(keras)
    state = finalizers.metric_state(fed(kind(), [1, 1, 1, 1, 0], [1, 0, 0, 0, 1]))
    names = ["precision/true_positives", "precision/false_positives", "recall/true_positives", "recall/false_negatives"]
    assert_matches(state, dict(zip(names, [[1], [1], [1], [3]], strict=True)))
    assert_matches(finalizers.create_keras_metric_finalizer(kind)(state), {"precision": 1 / 2, "recall": 1 / 4})


@pytest.mark.parametrize("count_dtype", ["int32", "float32"])
def test_state_by_name_of_r2_from_either_keras(finalizers, keras, count_dtype, assert_matches):
    if not hasattr(keras.metrics, "R2Score"):
        pytest.skip("this Keras has no R2Score")
    state = tensors({"squared_sum": [14], "sum": [6], "residual": [0.5], "count": [3]})
    state["num_samples"] = tf.constant(3, count_dtype)
    finalizer = finalizers.create_keras_metric_finalizer(lambda: keras.metrics.R2Score(num_regressors=1))
    assert_matches(in_graph(finalizer, state), 1 - 0.5 / (14 - 6 * 6 / 3) * (3 - 1) / (3 - 1 - 1))


def test_state_by_name_with_a_wrong_name_is_a_value_error(mean):
    with pytest.raises(ValueError, match=r"(?s)(?=.*count)(?=.*weight)"):
        mean(tensors({"total": 3, "weight": 2}))


def test_variables_of_one_name_cannot_be_stored_by_name(finalizers, keras):
    class Twins(keras.metrics.Metric):
        def __init__(self):
            super().__init__()
            self.pair = [self.add_weight(name="twin", shape=(), initializer="zeros") for _ in range(2)]

        def update_state(self, values): ...

        def result(self):
            return self.pair[0] - self.pair[1]

    with pytest.raises(ValueError, match="twin"):
        finalizers.metric_state(Twins())
