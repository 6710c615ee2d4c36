"""The metrics of the heads. They have a Keras metric's methods, and behave the same whichever Keras is installed."""

import abc
from typing import Any

import tensorflow as tf

_AUC_THRESHOLDS = [-1e-7, *((index + 1) / 199 for index in range(198)), 1 + 1e-7]


class StreamingMetric(abc.ABC):
    """Sums over batches, kept in one local variable."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        keys = tf.compat.v1.GraphKeys
        collections = [keys.LOCAL_VARIABLES, keys.METRIC_VARIABLES]
        self._sums = tf.compat.v1.Variable(
            tf.zeros(shape), trainable=False, collections=collections, name="sums", use_resource=True
        )
        self.variables = [self._sums]
        self.updates: list[tf.Tensor] = []

    @abc.abstractmethod
    def result(self) -> tf.Tensor: ...

    def reset_state(self) -> None:
        self._sums.assign(tf.zeros_like(self._sums))

    reset_states = reset_state

    def _add(self, sums: Any) -> None:
        update = self._sums.assign_add(sums, read_value=False)
        if update is not None:
            self.updates.append(update)


def _floats(values: Any, sample_weight: Any) -> tuple[tf.Tensor, tf.Tensor]:
    values = tf.cast(values, tf.float32)
    return values, tf.broadcast_to(tf.cast(1 if sample_weight is None else sample_weight, tf.float32), tf.shape(values))


class Mean(StreamingMetric):
    def __init__(self) -> None:
        super().__init__((2,))

    def update_state(self, values: Any, sample_weight: Any = None) -> None:
        values, weights = _floats(values, sample_weight)
        self._add([tf.reduce_sum(values * weights), tf.reduce_sum(weights)])

    def result(self) -> tf.Tensor:
        return tf.math.divide_no_nan(*tf.unstack(self._sums))


class MajorityShare(Mean):
    """The accuracy of always answering with the commoner of the labels 0 and 1."""

    def result(self) -> tf.Tensor:
        total, count = tf.unstack(self._sums)
        return tf.math.divide_no_nan(tf.maximum(total, count - total), count)


class Auc(StreamingMetric):
    """The area under the ROC or the precision-recall curve, at Keras's 200 thresholds."""

    def __init__(self, curve: str) -> None:
        super().__init__((2, len(_AUC_THRESHOLDS)))
        self._curve = curve

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        scores, weights = (tf.reshape(each, [-1]) for each in _floats(y_pred, sample_weight))
        labels = tf.reshape(tf.cast(tf.cast(y_true, tf.bool), tf.float32), [-1])
        count = len(_AUC_THRESHOLDS)
        highest_below = tf.cast(tf.nn.relu(tf.math.ceil(scores * (count - 1)) - 1), tf.int32)
        by_label = tf.stack([labels * weights, (1 - labels) * weights], axis=1)
        self._add(tf.transpose(tf.cumsum(tf.math.unsorted_segment_sum(by_label, highest_below, count), reverse=True)))

    def result(self) -> tf.Tensor:
        true, false = tf.unstack(self._sums)  # The positives at each threshold. At the lowest, that is everything.
        divide = tf.math.divide_no_nan
        if self._curve == "ROC":
            recall, fallout = divide(true, true[0]), divide(false, false[0])
            return tf.reduce_sum((fallout[:-1] - fallout[1:]) * (recall[:-1] + recall[1:]) / 2)
        # Precision is not linear between thresholds, but the counts are (Davis and Goadrich, 2006).
        chosen, gained = true + false, true[:-1] - true[1:]
        slope = divide(gained, tf.maximum(chosen[:-1] - chosen[1:], 0))
        intercept = true[1:] - slope * chosen[1:]
        growth = tf.where(chosen[1:] > 0, divide(chosen[:-1], chosen[1:]), 1.0)
        return tf.reduce_sum(divide(slope * (gained + intercept * tf.math.log(growth)), true[0]))
