"""The v1 head that predicts numbers."""

import tensorflow as tf

from harness.compat.types import TensorLike
from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.heads.base import Predictions
from harness.reference.estimator.heads.regression import InverseLinkFn, RegressionTask
from harness.reference.estimator.heads.task import LossFn
from harness.reference.estimator.heads.v1.base import MetricPairs
from harness.reference.estimator.heads.v1.single_task import SUM, SingleTaskHead


class RegressionHead(RegressionTask, SingleTaskHead):
    """A v1 head that predicts numbers, with squared error."""

    def __init__(
        self,
        label_dimension: int,
        weight_column: str | FeatureColumn | None = None,
        loss_reduction: str = SUM,
        loss_fn: LossFn | None = None,
        inverse_link_fn: InverseLinkFn | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(label_dimension, weight_column, loss_reduction, loss_fn, inverse_link_fn, name)

    def _scoped_predictions(self, logits: tf.Tensor) -> Predictions:
        """Return the predictions. In this head's exports, their names have no scope but the head's."""
        return self._all_predictions(logits)

    def _predictions_for_metrics(self, predictions: Predictions) -> dict[str, tf.Tensor]:
        return {"predicted_value": predictions["predictions"]}

    def _eval_metric_ops(
        self,
        predicted_value: tf.Tensor,
        labels: tf.Tensor,
        weights: TensorLike,
        unreduced_loss: tf.Tensor,
        regularization_loss: tf.Tensor | None,
    ) -> MetricPairs:
        metrics = {
            "prediction/mean": tf.compat.v1.metrics.mean(predicted_value, weights),
            "label/mean": tf.compat.v1.metrics.mean(labels, weights),
        }
        return self._with_loss_metrics(metrics, unreduced_loss, weights, regularization_loss)
