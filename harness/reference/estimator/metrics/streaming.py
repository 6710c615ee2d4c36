"""The metrics of the heads. They have a Keras metric's methods, and behave the same whichever Keras is installed."""

import abc
from typing import Literal

import tensorflow as tf

from harness.compat.types import TensorLike
from harness.reference._replicas import once_for_all_replicas

_AUC_THRESHOLD_COUNT = 200  # As in Keras. They are evenly spaced from 0 to 1.


class StreamingMetric(abc.ABC):
    """Sums over batches, kept in one local variable.

    Attributes:
        variables: That variable.
        updates: In a graph, the op of each call of `update_state`.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        collections = [tf.compat.v1.GraphKeys.LOCAL_VARIABLES, tf.compat.v1.GraphKeys.METRIC_VARIABLES]
        self._sums = tf.compat.v1.Variable(
            lambda: tf.zeros(shape),
            trainable=False,
            collections=collections,
            name="sums",
            use_resource=True,
            synchronization=tf.VariableSynchronization.ON_READ,
            aggregation=tf.VariableAggregation.SUM,
        )
        self.variables = [self._sums]
        self.updates: list[tf.Operation] = []

    def result(self) -> tf.Tensor:
        """Return the metric's value over the batches so far, on all replicas."""
        return once_for_all_replicas(lambda: self._result_of(*tf.unstack(self._sums)))

    def reset_state(self) -> None:
        """Forget the batches so far."""
        self._sums.assign(tf.zeros_like(self._sums))

    reset_states = reset_state

    @abc.abstractmethod
    def _result_of(self, first_sums: tf.Tensor, second_sums: tf.Tensor, /) -> tf.Tensor:
        """Return the value that follows from the variable's two rows."""

    def _add(self, sums: TensorLike) -> None:
        update = self._sums.assign_add(tf.convert_to_tensor(sums), read_value=False)
        if update is not None:
            self.updates.append(update)


class Mean(StreamingMetric):
    """The weighted mean of all values."""

    def __init__(self) -> None:
        super().__init__((2,))

    def update_state(self, values: TensorLike, sample_weight: TensorLike | None = None) -> None:
        """Add a batch of values, with weights that broadcast to them."""
        values, weights = _values_and_weights(values, sample_weight)
        self._add([tf.reduce_sum(values * weights), tf.reduce_sum(weights)])

    def _result_of(self, total: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        return tf.math.divide_no_nan(total, count)


class MajorityShare(Mean):
    """The accuracy of always answering with the commoner of the labels 0 and 1."""

    def _result_of(self, total: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        return tf.math.divide_no_nan(tf.maximum(total, count - total), count)


class Auc(StreamingMetric):
    """The area under the ROC or the precision-recall curve. It sums the true and false positives at each threshold."""

    def __init__(self, curve: Literal["ROC", "PR"]) -> None:
        super().__init__((2, _AUC_THRESHOLD_COUNT))
        self._curve = curve

    def update_state(self, y_true: TensorLike, y_pred: TensorLike, sample_weight: TensorLike | None = None) -> None:
        """Add a batch of labels and of scores from 0 to 1, with weights that broadcast to the scores."""
        scores, weights = _values_and_weights(y_pred, sample_weight)
        scores = tf.reshape(scores, [-1])
        weights = tf.reshape(weights, [-1])
        labels = tf.reshape(tf.cast(tf.cast(y_true, tf.bool), tf.float32), [-1])
        highest_threshold_below = tf.cast(tf.nn.relu(tf.math.ceil(scores * (_AUC_THRESHOLD_COUNT - 1)) - 1), tf.int32)
        weights_by_label = tf.stack([labels * weights, (1 - labels) * weights], axis=1)
        histogram = tf.math.unsorted_segment_sum(weights_by_label, highest_threshold_below, _AUC_THRESHOLD_COUNT)
        self._add(tf.transpose(tf.cumsum(histogram, reverse=True)))

    def _result_of(self, true_positives: tf.Tensor, false_positives: tf.Tensor) -> tf.Tensor:
        if self._curve == "ROC":
            return _roc_area(true_positives, false_positives)
        return _precision_recall_area(true_positives, false_positives)


def _roc_area(true_positives: tf.Tensor, false_positives: tf.Tensor) -> tf.Tensor:
    # At the lowest threshold every example counts as positive, so the first counts are the totals.
    recall = tf.math.divide_no_nan(true_positives, true_positives[0])
    fallout = tf.math.divide_no_nan(false_positives, false_positives[0])
    return tf.reduce_sum((fallout[:-1] - fallout[1:]) * (recall[:-1] + recall[1:]) / 2)


def _precision_recall_area(true_positives: tf.Tensor, false_positives: tf.Tensor) -> tf.Tensor:
    # Precision is not linear between thresholds, but the counts are (Davis and Goadrich, 2006).
    positives = true_positives + false_positives
    gained = true_positives[:-1] - true_positives[1:]
    slope = tf.math.divide_no_nan(gained, tf.maximum(positives[:-1] - positives[1:], 0))
    intercept = true_positives[1:] - slope * positives[1:]
    growth = tf.where(positives[1:] > 0, tf.math.divide_no_nan(positives[:-1], positives[1:]), 1.0)
    areas = slope * (gained + intercept * tf.math.log(growth))
    return tf.reduce_sum(tf.math.divide_no_nan(areas, true_positives[0]))


def _values_and_weights(values: TensorLike, sample_weight: TensorLike | None) -> tuple[tf.Tensor, tf.Tensor]:
    """Return both as floats of the same shape."""
    if sample_weight is None:
        sample_weight = 1
    values = tf.cast(values, tf.float32)
    weights = tf.broadcast_to(tf.cast(sample_weight, tf.float32), tf.shape(values))
    return values, weights
