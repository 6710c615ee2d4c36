"""The v1 head that picks one of two classes, from one logit."""

from collections.abc import Sequence

import tensorflow as tf

from harness.compat.types import TensorLike
from harness.reference.estimator._types import FeatureColumn, MetricPair
from harness.reference.estimator.heads.base import Predictions
from harness.reference.estimator.heads.binary import BinaryTask
from harness.reference.estimator.heads.decisions import threshold_suffix
from harness.reference.estimator.heads.task import LossFn
from harness.reference.estimator.heads.v1.base import MetricPairs
from harness.reference.estimator.heads.v1.single_task import SUM, SingleTaskHead

_metrics = tf.compat.v1.metrics


class BinaryHead(BinaryTask, SingleTaskHead):
    """A v1 head for two classes, with one logit and sigmoid cross-entropy."""

    def __init__(
        self,
        weight_column: str | FeatureColumn | None = None,
        thresholds: Sequence[float] | None = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = SUM,
        loss_fn: LossFn | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(weight_column, thresholds, label_vocabulary, loss_reduction, loss_fn, name)

    def _predictions_for_metrics(self, predictions: Predictions) -> dict[str, tf.Tensor]:
        return {key: predictions[key] for key in ("logits", "logistic", "class_ids")}

    def _eval_metric_ops(
        self,
        labels: tf.Tensor,
        logits: tf.Tensor,
        logistic: tf.Tensor,
        class_ids: tf.Tensor,
        weights: TensorLike,
        unreduced_loss: tf.Tensor,
        regularization_loss: tf.Tensor | None,
    ) -> MetricPairs:
        label_mean = _metrics.mean(labels, weights)
        metrics = {
            "accuracy": _metrics.accuracy(labels, class_ids, weights),
            "precision": _metrics.precision(labels, class_ids, weights),
            "recall": _metrics.recall(labels, class_ids, weights),
            "prediction/mean": _metrics.mean(logistic, weights),
            "label/mean": label_mean,
            "accuracy_baseline": majority_share(label_mean),
            "auc": _metrics.auc(labels, logistic, weights),
            "auc_precision_recall": _metrics.auc(labels, logistic, weights, curve="PR"),
        }
        for threshold in self._thresholds:
            suffix = threshold_suffix(threshold)
            metrics[f"accuracy{suffix}"] = accuracy_at(labels, logistic, weights, threshold)
            metrics[f"precision{suffix}"] = precision_at(labels, logistic, weights, threshold)
            metrics[f"recall{suffix}"] = recall_at(labels, logistic, weights, threshold)
        return self._with_loss_metrics(metrics, unreduced_loss, weights, regularization_loss)


def majority_share(labels_mean: MetricPair) -> MetricPair:
    """Return the accuracy of always answering with the commoner of the labels 0 and 1, from their mean."""
    return tf.nest.map_structure(lambda mean: tf.maximum(mean, 1 - mean), labels_mean)


def accuracy_at(
    labels: tf.Tensor, predictions: tf.Tensor, weights: TensorLike, threshold: float, name: str | None = None
) -> MetricPair:
    """Return the accuracy of answering 1 for a probability of `threshold` or more."""
    return _metrics.accuracy(labels, tf.cast(predictions >= threshold, tf.float32), weights, name=name)


def precision_at(
    labels: tf.Tensor, predictions: tf.Tensor, weights: TensorLike, threshold: float, name: str | None = None
) -> MetricPair:
    """Return the precision of answering 1 for a probability above `threshold`."""
    value, update = _metrics.precision_at_thresholds(labels, predictions, [threshold], weights, name=name)
    return value[0], update[0]


def recall_at(
    labels: tf.Tensor, predictions: tf.Tensor, weights: TensorLike, threshold: float, name: str | None = None
) -> MetricPair:
    """Return the recall of answering 1 for a probability above `threshold`."""
    value, update = _metrics.recall_at_thresholds(labels, predictions, [threshold], weights, name=name)
    return value[0], update[0]
