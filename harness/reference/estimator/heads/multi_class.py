"""The head that picks one of three or more classes."""

from collections.abc import Sequence

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.export import ExportOutput
from harness.reference.estimator.heads import checks, class_labels
from harness.reference.estimator.heads.base import Metrics, Predictions
from harness.reference.estimator.heads.overrides import refuse_overrides
from harness.reference.estimator.heads.single_task import SUM_OVER_BATCH_SIZE, Batch, MetricArguments, SingleTaskHead
from harness.reference.estimator.heads.task import LossFn, Task
from harness.reference.estimator.metrics.streaming import Mean


class MultiClassTask(Task):
    """Three or more classes, with a logit for each and softmax cross-entropy."""

    def __init__(
        self,
        n_classes: int,
        weight_column: str | FeatureColumn | None = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        loss_fn: LossFn | None = None,
        name: str | None = None,
    ) -> None:
        refuse_overrides(self, "_class_id_table", "_class_string_table", "_label_ids")
        self._n_classes = checked_class_count(n_classes)
        class_labels.check_vocabulary(label_vocabulary, self._n_classes)
        super().__init__(weight_column, loss_reduction, loss_fn, name)
        self._label_vocabulary = label_vocabulary

    @property
    def logits_dimension(self) -> int:
        return self._n_classes

    def _all_predictions(self, logits: tf.Tensor) -> Predictions:
        chosen = class_labels.chosen_classes(logits, self._label_vocabulary)
        listed = class_labels.listed_classes(logits, self._n_classes, self._label_vocabulary)
        return {"logits": logits, **chosen, **listed}

    def _export_outputs(self, features: Tensors, logits: Tensors, predictions: Predictions) -> dict[str, ExportOutput]:
        return class_labels.classifier_outputs(predictions, self._n_classes, self._label_vocabulary)

    def _processed_labels(self, logits: tf.Tensor, labels: Tensors) -> tf.Tensor:
        labels = checks.checked_labels(labels, logits, 1)
        if labels.dtype.is_floating:
            raise ValueError(f"The labels are {labels.dtype.name}. Cast the class ids to integers.")
        return class_labels.class_ids_of(labels, self._n_classes, self._label_vocabulary)

    def _default_losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        ids = tf.cast(tf.squeeze(labels, -1), tf.int64)
        return tf.expand_dims(tf.nn.sparse_softmax_cross_entropy_with_logits(ids, logits), -1)


class MultiClassHead(MultiClassTask, SingleTaskHead):
    """A head for three or more classes, with a logit for each and softmax cross-entropy.

    Args:
        n_classes: The count of classes, as a number or a tensor.
        weight_column: The name or the numeric column of the feature that weights each example.
        label_vocabulary: The names of the classes, if the labels are strings.
        loss_reduction: `sum_over_batch_size` or `sum`.
        loss_fn: A function of `labels`, `logits` and perhaps `features` that returns each example's loss.
        name: The suffix of the metrics and summaries. A MultiHead needs it.

    Raises:
        ValueError: There are fewer than 3 classes, or the vocabulary, the reduction or `loss_fn` is invalid.
    """

    def _new_metrics(self) -> Metrics:
        return {"accuracy": Mean()}

    def _metric_arguments(self, batch: Batch) -> MetricArguments:
        is_correct = tf.equal(self.predictions(batch.logits)["class_ids"], tf.cast(batch.labels, tf.int64))
        return {"accuracy": (is_correct, batch.weights)}


def checked_class_count(n_classes: int) -> int:
    """Return the count, which may be a tensor. If its value is known, that must be 3 or more."""
    known = tf.get_static_value(n_classes)
    if n_classes is None or (known is not None and known < 3):
        raise ValueError(f"n_classes is {known}. Give 3 or more, or use BinaryClassHead.")
    return n_classes
