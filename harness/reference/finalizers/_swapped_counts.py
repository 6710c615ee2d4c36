"""The check for a list whose counts are in the other Keras's order.

The variables of a curve such as AUC are TP, TN, FP, FN in Keras 2, and TP, FP, TN, FN in Keras 3. No score is above
the last threshold, so every negative is a true one there: a state in which every negative is false has them swapped.
"""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from harness.compat.types import KerasMetric
from harness.reference.finalizers._variable_names import variable_names

_CURVE_CLASSES = {"AUC", "SensitivitySpecificityBase"}
_MESSAGE = (
    "This list has true_negatives and false_positives swapped, as one stored under the other Keras does. "
    "Store the state by name, with metric_state."
)


class NegativeCounts(NamedTuple):
    """The positions, among a curve's variables, of the two that count its negative examples."""

    true_negatives: int
    false_positives: int


def negative_counts(metric: KerasMetric) -> NegativeCounts | None:
    """Return where a curve counts its negatives, or None for a metric in which a swap cannot be seen."""
    is_curve = any(base.__name__ in _CURVE_CLASSES for base in type(metric).__mro__)
    if not is_curve or metric.thresholds[-1] < 1:
        return None
    names = variable_names(metric)
    return NegativeCounts(names.index("true_negatives"), names.index("false_positives"))


def assert_not_swapped(state: Sequence[tf.Tensor], positions: NegativeCounts, threshold_axis: int) -> tf.Operation:
    """Return an op that fails if the true negatives and false positives of any state have changed places."""
    true_first, true_last = _at_outer_thresholds(state[positions.true_negatives], threshold_axis)
    false_first, false_last = _at_outer_thresholds(state[positions.false_positives], threshold_axis)
    all_negatives_are_false = tf.abs(true_first + false_first - false_last) < 1e-3 * false_last
    swapped = tf.reduce_any(all_negatives_are_false & tf.equal(true_last, 0))
    return tf.raw_ops.Assert(condition=~swapped, data=[_MESSAGE])


def _at_outer_thresholds(counts: tf.Tensor, axis: int) -> list[tf.Tensor]:
    """Return the counts at the first threshold and at the last."""
    return tf.unstack(tf.gather(counts, [0, counts.shape[axis] - 1], axis=axis), axis=axis)
