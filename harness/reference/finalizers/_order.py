"""Catching a list that was stored under the other Keras.

The variables of a curve such as AUC are TP, TN, FP, FN in Keras 2, and TP, FP, TN, FN in Keras 3. No score is above
the last threshold, so every negative is a true one there: a state in which every negative is false has them swapped.
"""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from harness.reference.finalizers._names import variable_names

_CURVES = {"AUC", "SensitivitySpecificityBase"}
_MESSAGE = (
    "This list has true_negatives and false_positives swapped, as one stored under the other Keras does. "
    "Store the state by name, with metric_state."
)


def negative_counts(metric: Any) -> tuple[int, int] | None:
    """The places of a curve's true negatives and false positives; None for any other metric."""
    if not _CURVES & {base.__name__ for base in type(metric).__mro__} or metric.thresholds[-1] < 1:
        return None
    names = variable_names(metric)
    return names.index("true_negatives"), names.index("false_positives")


def assert_not_swapped(state: Sequence[tf.Tensor], places: tuple[int, int], threshold_axis: int) -> tf.Operation:
    ends = [0, state[places[0]].shape[threshold_axis] - 1]
    (true_first, true_last), (false_first, false_last) = (
        tf.unstack(tf.gather(state[place], ends, axis=threshold_axis), axis=threshold_axis) for place in places
    )
    has_all_negatives = tf.abs(true_first + false_first - false_last) < 1e-3 * false_last
    swapped = tf.reduce_any(has_all_negatives & tf.equal(true_last, 0))
    return tf.raw_ops.Assert(condition=~swapped, data=[_MESSAGE])
