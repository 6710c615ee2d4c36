"""The head that picks one of three or more classes."""

from collections.abc import Sequence

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.export import ClassificationOutput, ExportOutput, PredictOutput
from harness.reference.estimator.export.outputs.by_mode import DEFAULT_SIGNATURE
from harness.reference.estimator.heads.base import Metrics, Predictions
from harness.reference.estimator.heads.class_labels import ClassLabels, most_likely_class
from harness.reference.estimator.heads.single_task import (
    SUM_OVER_BATCH_SIZE,
    Batch,
    LossFn,
    MetricArguments,
    SingleTaskHead,
)
from harness.reference.estimator.metrics.streaming import Mean


class MultiClassHead(SingleTaskHead):
    """A head for three or more classes, with a logit for each and softmax cross-entropy.

    Args:
        n_classes: The count of classes.
        weight_column: The name or the numeric column of the feature that weights each example.
        label_vocabulary: The names of the classes, if the labels are strings.
        loss_reduction: `sum_over_batch_size` or `sum`.
        loss_fn: A function of `labels`, `logits` and perhaps `features` that returns each example's loss.
        name: The suffix of the metrics and summaries. A MultiHead needs it.

    Raises:
        ValueError: There are fewer than 3 classes, or the vocabulary, the reduction or `loss_fn` is invalid.
    """

    def __init__(
        self,
        n_classes: int,
        weight_column: str | FeatureColumn | None = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        loss_fn: LossFn | None = None,
        name: str | None = None,
    ) -> None:
        if n_classes is None or n_classes < 3:
            raise ValueError(f"n_classes is {n_classes}. Give 3 or more, or use BinaryClassHead.")
        super().__init__(n_classes, 1, weight_column, loss_reduction, loss_fn, name)
        self._class_labels = ClassLabels(n_classes, label_vocabulary)

    def _predictions(self, logits: tf.Tensor) -> Predictions:
        return {"logits": logits, **self._class_labels.predictions(logits)}

    def _numeric_labels(self, labels: tf.Tensor) -> tf.Tensor:
        if labels.dtype.is_floating:
            raise ValueError(f"The labels are {labels.dtype.name}. Cast the class ids to integers.")
        return self._class_labels.ids_of(labels)

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        ids = tf.cast(tf.squeeze(labels, -1), tf.int64)
        return tf.expand_dims(tf.nn.sparse_softmax_cross_entropy_with_logits(ids, logits), -1)

    def _metrics(self) -> Metrics:
        return {"accuracy": Mean()}

    def _metric_arguments(self, batch: Batch) -> MetricArguments:
        is_correct = tf.equal(most_likely_class(batch.logits), tf.cast(batch.labels, tf.int64))
        return {"accuracy": (is_correct, batch.weights)}

    def _export_outputs(self, features: Tensors, logits: Tensors, predictions: Predictions) -> dict[str, ExportOutput]:
        classification = ClassificationOutput(predictions["probabilities"], predictions["all_classes"])
        return {
            DEFAULT_SIGNATURE: classification,
            "classification": classification,
            "predict": PredictOutput(predictions),
        }
