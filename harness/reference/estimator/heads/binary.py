"""The head that picks one of two classes, from one logit."""

from collections.abc import Sequence

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.export import ExportOutput, RegressionOutput
from harness.reference.estimator.heads import checks, class_labels, decisions
from harness.reference.estimator.heads.base import Metrics, Predictions
from harness.reference.estimator.heads.overrides import refuse_overrides
from harness.reference.estimator.heads.single_task import SUM_OVER_BATCH_SIZE, Batch, MetricArguments, SingleTaskHead
from harness.reference.estimator.heads.task import LossFn, Task
from harness.reference.estimator.metrics.streaming import Auc, MajorityShare, Mean


class BinaryTask(Task):
    """Two classes, with one logit and sigmoid cross-entropy."""

    def __init__(
        self,
        weight_column: str | FeatureColumn | None = None,
        thresholds: Sequence[float] | None = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        loss_fn: LossFn | None = None,
        name: str | None = None,
    ) -> None:
        refuse_overrides(self, "_class_id_table", "_class_string_table", "_update_auc", "_update_accuracy_baseline")
        class_labels.check_vocabulary(label_vocabulary, 2)
        super().__init__(weight_column, loss_reduction, loss_fn, name)
        self._thresholds = decisions.checked_thresholds(thresholds)
        self._label_vocabulary = label_vocabulary

    @property
    def logits_dimension(self) -> int:
        return 1

    def _all_predictions(self, logits: tf.Tensor) -> Predictions:
        class_logits = tf.concat([tf.zeros_like(logits), logits], axis=-1, name="two_class_logits")
        chosen = class_labels.chosen_classes(class_logits, self._label_vocabulary)
        listed = class_labels.listed_classes(logits, 2, self._label_vocabulary)
        return {"logits": logits, "logistic": tf.sigmoid(logits, name="logistic"), **chosen, **listed}

    def _export_outputs(self, features: Tensors, logits: Tensors, predictions: Predictions) -> dict[str, ExportOutput]:
        outputs = class_labels.classifier_outputs(predictions, 2, self._label_vocabulary)
        return outputs | {"regression": RegressionOutput(predictions["logistic"])}

    def _processed_labels(self, logits: tf.Tensor, labels: Tensors) -> tf.Tensor:
        labels = checks.checked_labels(labels, logits, 1)
        return tf.cast(class_labels.class_ids_of(labels, 2, self._label_vocabulary), tf.float32)

    def _default_losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)


class BinaryClassHead(BinaryTask, SingleTaskHead):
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

    def _new_metrics(self) -> Metrics:
        metrics = decisions.decision_metrics()
        for threshold in self._thresholds:
            metrics |= decisions.decision_metrics(decisions.threshold_suffix(threshold))
        return metrics | {
            "prediction/mean": Mean(),
            "label/mean": Mean(),
            "accuracy_baseline": MajorityShare(),
            "auc": Auc("ROC"),
            "auc_precision_recall": Auc("PR"),
        }

    def _metric_arguments(self, batch: Batch) -> MetricArguments:
        logits, labels, _, weights = batch
        predictions = self.predictions(logits)
        probabilities = predictions["logistic"]
        arguments = decisions.decision_arguments(predictions["class_ids"], batch)
        for threshold in self._thresholds:
            suffix = decisions.threshold_suffix(threshold)
            arguments |= decisions.decision_arguments(probabilities > threshold, batch, suffix)
        return arguments | {
            "prediction/mean": (probabilities, weights),
            "label/mean": (labels, weights),
            "accuracy_baseline": (labels, weights),
            "auc": (labels, probabilities, weights),
            "auc_precision_recall": (labels, probabilities, weights),
        }
