"""The head that picks one of two classes, from one logit."""

from collections.abc import Sequence

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.export import ClassificationOutput, ExportOutput, PredictOutput, RegressionOutput
from harness.reference.estimator.export.outputs.by_mode import DEFAULT_SIGNATURE
from harness.reference.estimator.heads.base import Metrics, Predictions
from harness.reference.estimator.heads.class_labels import ClassLabels
from harness.reference.estimator.heads.single_task import (
    SUM_OVER_BATCH_SIZE,
    Batch,
    LossFn,
    MetricArguments,
    SingleTaskHead,
)
from harness.reference.estimator.metrics.streaming import Auc, MajorityShare, Mean


class BinaryClassHead(SingleTaskHead):
    """A head for two classes, with one logit and sigmoid cross-entropy.

    Args:
        weight_column: The name or the numeric column of the feature that weights each example.
        thresholds: Probabilities, each of which adds an accuracy, a precision and a recall to the metrics.
        label_vocabulary: The names of the two classes, if the labels are strings.
        loss_reduction: `sum_over_batch_size` or `sum`.
        loss_fn: A function of `labels`, `logits` and perhaps `features` that returns each example's loss.
        name: The suffix of the metrics and summaries. A MultiHead needs it.

    Raises:
        ValueError: A threshold is not between 0 and 1, or the vocabulary, the reduction or `loss_fn` is invalid.
    """

    def __init__(
        self,
        weight_column: str | FeatureColumn | None = None,
        thresholds: Sequence[float] | None = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        loss_fn: LossFn | None = None,
        name: str | None = None,
    ) -> None:
        thresholds = thresholds or ()
        if not all(0 < threshold < 1 for threshold in thresholds):
            raise ValueError(f"thresholds is {thresholds}. Give probabilities between 0 and 1.")
        super().__init__(1, 1, weight_column, loss_reduction, loss_fn, name)
        self._threshold_by_suffix = {f"/positive_threshold_{threshold:g}": threshold for threshold in thresholds}
        self._class_labels = ClassLabels(2, label_vocabulary)

    def _predictions(self, logits: tf.Tensor) -> Predictions:
        class_logits = tf.concat([tf.zeros_like(logits), logits], axis=-1)
        class_predictions = self._class_labels.predictions(class_logits)
        return {"logits": logits, "logistic": tf.sigmoid(logits, name="logistic"), **class_predictions}

    def _numeric_labels(self, labels: tf.Tensor) -> tf.Tensor:
        return tf.cast(self._class_labels.ids_of(labels), tf.float32)

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)

    def _metrics(self) -> Metrics:
        metrics: Metrics = {}
        for suffix in ("", *self._threshold_by_suffix):
            for name in ("accuracy", "precision", "recall"):
                metrics[name + suffix] = Mean()
        return metrics | {
            "prediction/mean": Mean(),
            "label/mean": Mean(),
            "accuracy_baseline": MajorityShare(),
            "auc": Auc("ROC"),
            "auc_precision_recall": Auc("PR"),
        }

    def _metric_arguments(self, batch: Batch) -> MetricArguments:
        logits, labels, _, weights = batch
        probabilities = tf.sigmoid(logits)
        arguments: MetricArguments = {
            "prediction/mean": (probabilities, weights),
            "label/mean": (labels, weights),
            "accuracy_baseline": (labels, weights),
            "auc": (labels, probabilities, weights),
            "auc_precision_recall": (labels, probabilities, weights),
        }
        decision_by_suffix = {"": logits > 0}
        for suffix, threshold in self._threshold_by_suffix.items():
            decision_by_suffix[suffix] = probabilities > threshold
        # Precision is the mean of `actual` where `predicted` is 1, and recall the reverse.
        actual = tf.cast(labels > 0, tf.float32)
        for suffix, decision in decision_by_suffix.items():
            predicted = tf.cast(decision, tf.float32)
            arguments[f"accuracy{suffix}"] = (tf.equal(predicted, labels), weights)
            arguments[f"precision{suffix}"] = (actual, weights * predicted)
            arguments[f"recall{suffix}"] = (predicted, weights * actual)
        return arguments

    def _export_outputs(self, features: Tensors, logits: Tensors, predictions: Predictions) -> dict[str, ExportOutput]:
        classification = ClassificationOutput(predictions["probabilities"], predictions["all_classes"])
        return {
            DEFAULT_SIGNATURE: classification,
            "classification": classification,
            "regression": RegressionOutput(predictions["logistic"]),
            "predict": PredictOutput(predictions),
        }
