"""The head that picks any number of classes for each example."""

from collections.abc import Sequence

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.export import ExportOutput
from harness.reference.estimator.heads import checks, class_labels, decisions
from harness.reference.estimator.heads.base import Metrics, Predictions
from harness.reference.estimator.heads.overrides import refuse_overrides
from harness.reference.estimator.heads.single_task import SUM_OVER_BATCH_SIZE, Batch, MetricArguments, SingleTaskHead
from harness.reference.estimator.heads.task import LossFn
from harness.reference.estimator.metrics.streaming import Auc, Mean


class MultiLabelHead(SingleTaskHead):
    """A head for classes that do not exclude each other. An example's loss is its mean sigmoid cross-entropy.

    The labels are a dense tensor with a 0 or a 1 for each class, or a sparse tensor of each example's classes.

    Args:
        n_classes: The count of classes.
        weight_column: The name or the numeric column of the feature that weights each example.
        thresholds: Probabilities, each of which adds an accuracy, a precision and a recall to the metrics.
        label_vocabulary: The names of the classes, which sparse labels may then use in the place of ids.
        loss_reduction: `sum_over_batch_size` or `sum`.
        loss_fn: A function of `labels`, `logits` and perhaps `features` that returns each example's loss.
        classes_for_class_based_metrics: The ids or names of the classes that get a mean probability and areas under
            the curves of their own.
        name: The suffix of the metrics and summaries. A MultiHead needs it.

    Raises:
        ValueError: There are fewer than 2 classes, a threshold is not between 0 and 1, a class is unknown, or the
            vocabulary, the reduction or `loss_fn` is invalid.
    """

    def __init__(
        self,
        n_classes: int,
        weight_column: str | FeatureColumn | None = None,
        thresholds: Sequence[float] | None = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        loss_fn: LossFn | None = None,
        classes_for_class_based_metrics: Sequence[int | str] | None = None,
        name: str | None = None,
    ) -> None:
        refuse_overrides(self, "_class_id_table")
        if n_classes is None or n_classes < 2:
            raise ValueError(f"n_classes is {n_classes}. Give 2 or more, or use BinaryClassHead.")
        class_labels.check_vocabulary(label_vocabulary, n_classes)
        super().__init__(weight_column, loss_reduction, loss_fn, name)
        self._n_classes = n_classes
        self._thresholds = decisions.checked_thresholds(thresholds)
        self._label_vocabulary = label_vocabulary
        self._classes_for_class_based_metrics = tuple(map(self._class_id, classes_for_class_based_metrics or ()))

    @property
    def logits_dimension(self) -> int:
        return self._n_classes

    def _all_predictions(self, logits: tf.Tensor) -> Predictions:
        return {
            "logits": logits,
            "probabilities": tf.sigmoid(logits, name="probabilities"),
            "classes": class_labels.all_classes(logits, self._n_classes, self._label_vocabulary),
        }

    def _export_outputs(self, features: Tensors, logits: Tensors, predictions: Predictions) -> dict[str, ExportOutput]:
        return class_labels.classifier_outputs(predictions, self._n_classes, self._label_vocabulary)

    def _processed_labels(self, logits: tf.Tensor, labels: Tensors) -> tf.Tensor:
        if isinstance(labels, tf.SparseTensor | tf.compat.v1.SparseTensorValue):
            labels = self._indicators(tf.SparseTensor.from_value(labels))
        labels = checks.checked_labels(labels, logits, self._n_classes)
        if labels.dtype == tf.string:
            raise ValueError("The labels are a dense tensor of names. Give them as a sparse tensor.")
        return class_labels.class_ids_of(labels, 2, None)

    def _default_losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        loss_by_class = tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(labels, logits.dtype), logits)
        return tf.reduce_mean(loss_by_class, axis=-1, keepdims=True)

    def _new_metrics(self) -> Metrics:
        metrics: Metrics = {"auc": Auc("ROC"), "auc_precision_recall": Auc("PR")}
        for threshold in self._thresholds:
            metrics |= decisions.decision_metrics(decisions.threshold_suffix(threshold))
        for class_name in map(self._class_name, self._classes_for_class_based_metrics):
            metrics[f"probability_mean/{class_name}"] = Mean()
            metrics[f"auc/{class_name}"] = Auc("ROC")
            metrics[f"auc_precision_recall/{class_name}"] = Auc("PR")
        return metrics

    def _metric_arguments(self, batch: Batch) -> MetricArguments:
        probabilities = self.predictions(batch.logits, ["probabilities"])["probabilities"]
        curve = (batch.labels, probabilities, batch.weights)
        arguments: MetricArguments = {"auc": curve, "auc_precision_recall": curve}
        for threshold in self._thresholds:
            suffix = decisions.threshold_suffix(threshold)
            arguments |= decisions.decision_arguments(probabilities > threshold, batch, suffix)
        for class_id in self._classes_for_class_based_metrics:
            class_name = self._class_name(class_id)
            class_probabilities = probabilities[..., class_id : class_id + 1]
            class_curve = (batch.labels[..., class_id : class_id + 1], class_probabilities, batch.weights)
            arguments[f"probability_mean/{class_name}"] = (class_probabilities, batch.weights)
            arguments[f"auc/{class_name}"] = class_curve
            arguments[f"auc_precision_recall/{class_name}"] = class_curve
        return arguments

    def _indicators(self, labels: tf.SparseTensor) -> tf.Tensor:
        """Return a 0 or a 1 for each class, from each example's list of ids or names."""
        if labels.dtype == tf.string:
            ids = class_labels.class_ids_of(labels.values, self._n_classes, self._label_vocabulary)
        elif labels.dtype.is_integer:
            ids = checks.checked_label_range(labels.values, self._n_classes)
        else:
            raise ValueError(f"The sparse labels are {labels.dtype.name}. Cast the class ids to integers.")
        sparse_ids = labels.with_values(tf.cast(ids, tf.int64))
        return tf.cast(tf.sparse.to_indicator(sparse_ids, self._n_classes), tf.int64)

    def _class_id(self, id_or_name: int | str) -> int:
        if not isinstance(id_or_name, str) and 0 <= id_or_name < self._n_classes:
            return id_or_name
        if isinstance(id_or_name, str) and self._label_vocabulary and id_or_name in self._label_vocabulary:
            return self._label_vocabulary.index(id_or_name)
        raise ValueError(
            f"classes_for_class_based_metrics has {id_or_name!r}. "
            f"Give ids from 0 to {self._n_classes - 1}, or names from the label_vocabulary."
        )

    def _class_name(self, class_id: int) -> str:
        if self._label_vocabulary:
            return self._label_vocabulary[class_id]
        return f"class{class_id}"
