"""Metrics of the kinds that users write, for either Keras."""

import collections

import pytest
import tensorflow as tf

Counters = collections.namedtuple("Counters", "examples batches")


def counters_of(finalizers, keras):
    """The two counter classes for `keras`. Upstream's are loaded once for each Keras."""
    kinds = Counters(finalizers.NumExamplesCounter, finalizers.NumBatchesCounter)
    if issubclass(kinds.examples, keras.metrics.Metric):
        return kinds
    if not hasattr(kinds.examples, "for_keras"):
        pytest.skip("the counters are for the other Keras")
    return Counters(*(kind.for_keras(keras) for kind in kinds))


def in_graph(finalizer, state):
    """Finalize in a v1 graph, as TFF does. It is the one place where upstream's finalizer can be called."""
    arrays = tf.nest.map_structure(lambda value: value.numpy() if tf.is_tensor(value) else value, state)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        is_tensor = tf.nest.map_structure(tf.is_tensor, state)
        state = tf.nest.map_structure(lambda value, wrap: tf.constant(value) if wrap else value, arrays, is_tensor)
        return session.run(finalizer(state))


def state_of(metric):
    return [tf.convert_to_tensor(variable) for variable in metric.variables]


def fed(metric, *data):
    metric.update_state(*(tf.constant(each, tf.float32) for each in data))
    return metric


def scalars(*values):
    return [tf.constant(value, tf.float32) for value in values]


def with_extra_variable(keras):
    class MeanPlusBatches(keras.metrics.Mean):
        def __init__(self, name="mean_plus_batches", dtype=None):
            super().__init__(name=name, dtype=dtype)
            self.batches = self.add_weight(name="batches", shape=(), initializer="zeros", dtype="int64")

        def update_state(self, values, sample_weight=None):
            super().update_state(values)
            self.batches.assign_add(1)

        def result(self):
            return super().result() + tf.cast(self.batches, tf.float32)

    return MeanPlusBatches


def nested_with_dict_result(keras):
    class Both(keras.metrics.Metric):
        def __init__(self, name="both", dtype=None):
            super().__init__(name=name, dtype=dtype)
            self.precision = keras.metrics.Precision()
            self.recall = keras.metrics.Recall()

        def update_state(self, y_true, y_pred, sample_weight=None):
            self.precision.update_state(y_true, y_pred)
            self.recall.update_state(y_true, y_pred)

        def result(self):
            return {"precision": self.precision.result(), "recall": self.recall.result()}

    return Both


def with_result(keras, result):
    """A metric of one variable, `total`, whose result is `result(metric)`."""

    class Custom(keras.metrics.Metric):
        def __init__(self, name="custom", dtype=None):
            super().__init__(name=name, dtype=dtype)
            self.total = self.add_weight(name="total", shape=(), initializer="zeros")

        def update_state(self, values, sample_weight=None):
            self.total.assign_add(tf.reduce_sum(values))

        def result(self):
            return result(self)

    return Custom


def halve_if_large(metric):
    if tf.convert_to_tensor(metric.total) > 10:
        return metric.total / 2
    return metric.total + 0


def double_in_place(metric):
    metric.total.assign(metric.total * 2)
    return tf.convert_to_tensor(metric.total)
