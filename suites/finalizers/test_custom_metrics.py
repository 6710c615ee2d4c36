import contextlib

import pytest
import tensorflow as tf

from .metrics import (
    double_in_place,
    fed,
    halve_if_large,
    in_graph,
    nested_with_dict_result,
    scalars,
    state_of,
    with_extra_variable,
    with_result,
)


def test_extra_variable(finalizers, keras, assert_matches):
    kind = with_extra_variable(keras)
    metric = fed(fed(kind(), [1, 2]), [6])
    assert_matches(in_graph(finalizers.create_keras_metric_finalizer(kind()), state_of(metric)), 3.0 + 2)


def test_nested_metrics_with_a_dict_result(finalizers, keras, assert_matches):
    kind = nested_with_dict_result(keras)
    metric = fed(kind(), [1, 1, 1, 1, 0], [1, 0, 0, 0, 1])
    result = in_graph(finalizers.create_keras_metric_finalizer(kind), state_of(metric))
    assert_matches(result, {"precision": 1 / 2, "recall": 1 / 4})


def test_result_that_branches_in_python(finalizers, keras, assert_matches):
    finalizer = finalizers.create_keras_metric_finalizer(with_result(keras, halve_if_large))
    assert_matches([in_graph(finalizer, scalars(4)), in_graph(finalizer, scalars(40))], [4.0, 20.0])


def test_result_that_writes_to_its_variable(finalizers, keras, assert_matches):
    finalizer = finalizers.create_keras_metric_finalizer(with_result(keras, double_in_place))
    assert_matches(in_graph(lambda state: [finalizer(state), finalizer(state)], scalars(4)), [8.0, 8.0])


def test_result_that_adds_to_and_gathers_from_its_variable(finalizers, keras, assert_matches):
    class Last(keras.metrics.TruePositives):
        def result(self):
            self.accumulator.assign_add([5.0, 5.0])
            self.accumulator.assign_sub([1.0, 2.0])
            return tf.gather(self.accumulator, 1) + 100 * tf.gather_nd(self.accumulator, [0])

    finalizer = finalizers.create_keras_metric_finalizer(lambda: Last(thresholds=[0.1, 0.9]))
    assert_matches(in_graph(finalizer, scalars([1, 20])), 523.0)


def test_result_that_writes_inside_a_branch_is_right_or_refused(finalizers, keras, assert_matches):
    def result(metric):
        tf.cond(metric.total > 10, lambda: double_in_place(metric), lambda: 0.0)
        return tf.convert_to_tensor(metric.total)

    with contextlib.suppress(ValueError):
        assert_matches(in_graph(finalizers.create_keras_metric_finalizer(with_result(keras, result)), scalars(4)), 4.0)


def test_result_that_writes_an_outer_value_inside_a_branch_is_right_or_refused(finalizers, keras, assert_matches):
    def result(metric):
        cap = tf.constant(10.0)
        tf.cond(metric.total > cap, lambda: tf.identity(metric.total.assign(cap)), lambda: cap)
        return tf.convert_to_tensor(metric.total)

    with contextlib.suppress(ValueError):
        assert_matches(in_graph(finalizers.create_keras_metric_finalizer(with_result(keras, result)), scalars(4)), 4.0)


def test_result_that_uses_an_eager_constant(finalizers, keras, assert_matches):
    weights = tf.range(1000.0)
    kind = with_result(keras, lambda metric: tf.reduce_sum(weights * metric.total))
    assert_matches(in_graph(finalizers.create_keras_metric_finalizer(kind), scalars(2)), 999_000.0)


def test_result_that_uses_an_eager_table(finalizers, keras, assert_matches):
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1, 2], [10.0, 20.0]), -1.0)
    kind = with_result(keras, lambda metric: table.lookup(tf.cast(metric.total, tf.int32)))
    assert_matches(finalizers.create_keras_metric_finalizer(kind)(scalars(2)), 20.0)


def test_result_that_reads_a_variable_outside_the_state_is_refused(finalizers, keras):
    outside = tf.Variable(1.0, name="stray")
    finalizer = finalizers.create_keras_metric_finalizer(with_result(keras, lambda metric: metric.total * outside))
    with pytest.raises(ValueError, match="stray"):
        finalizer(scalars(2))
