"""The v1 head that picks one of three or more classes."""

from collections.abc import Sequence

import tensorflow as tf

from harness.compat.types import TensorLike
from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.heads import class_labels
from harness.reference.estimator.heads.base import Predictions
from harness.reference.estimator.heads.multi_class import MultiClassTask
from harness.reference.estimator.heads.task import LossFn
from harness.reference.estimator.heads.v1.base import MetricPairs
from harness.reference.estimator.heads.v1.single_task import SUM, SingleTaskHead


class MultiClassHead(MultiClassTask, SingleTaskHead):
    """A v1 head for three or more classes, with a logit for each and softmax cross-entropy."""

    def __init__(
        self,
        n_classes: int,
        weight_column: str | FeatureColumn | None = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = SUM,
        loss_fn: LossFn | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(n_classes, weight_column, label_vocabulary, loss_reduction, loss_fn, name)

    def _all_predictions(self, logits: tf.Tensor) -> Predictions:
        """Return the task's predictions, built in the order that names `class_ids` ExpandDims_2 in a v1 export."""
        listed = class_labels.listed_classes(logits, self._n_classes, self._label_vocabulary)
        chosen = class_labels.chosen_classes(logits, self._label_vocabulary)
        return {"logits": logits, **chosen, **listed}

    def _predictions_for_metrics(self, predictions: Predictions) -> dict[str, tf.Tensor]:
        return {"class_ids": predictions["class_ids"]}

    def _eval_metric_ops(
        self,
        labels: tf.Tensor,
        class_ids: tf.Tensor,
        weights: TensorLike,
        unreduced_loss: tf.Tensor,
        regularization_loss: tf.Tensor | None,
    ) -> MetricPairs:
        metrics = {"accuracy": tf.compat.v1.metrics.accuracy(labels, class_ids, weights)}
        return self._with_loss_metrics(metrics, unreduced_loss, weights, regularization_loss)
