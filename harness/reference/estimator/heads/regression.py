"""The head that predicts numbers."""

from collections.abc import Callable
from typing import TypeAlias

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.export import ExportOutput, PredictOutput, RegressionOutput
from harness.reference.estimator.export.outputs.by_mode import DEFAULT_SIGNATURE
from harness.reference.estimator.heads import checks
from harness.reference.estimator.heads.base import Metrics, Predictions
from harness.reference.estimator.heads.single_task import SUM_OVER_BATCH_SIZE, Batch, MetricArguments, SingleTaskHead
from harness.reference.estimator.heads.task import LossFn, Task
from harness.reference.estimator.metrics.streaming import Mean

InverseLinkFn: TypeAlias = Callable[[tf.Tensor], tf.Tensor]
"""A function from the logits to the predictions."""


class RegressionTask(Task):
    """Numbers, with squared error."""

    def __init__(
        self,
        label_dimension: int = 1,
        weight_column: str | FeatureColumn | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        loss_fn: LossFn | None = None,
        inverse_link_fn: InverseLinkFn | None = None,
        name: str | None = None,
    ) -> None:
        if label_dimension < 1:
            raise ValueError(f"label_dimension is {label_dimension}. Give the count of numbers in each label.")
        super().__init__(weight_column, loss_reduction, loss_fn, name)
        self._logits_dimension = label_dimension
        self._inverse_link_fn = inverse_link_fn

    @property
    def logits_dimension(self) -> int:
        return self._logits_dimension

    @property
    def _losses_per_example(self) -> int:
        return self._logits_dimension

    def _all_predictions(self, logits: tf.Tensor) -> Predictions:
        if self._inverse_link_fn is None:
            return {"predictions": logits}
        return {"predictions": self._inverse_link_fn(logits), "logits": logits}

    def _export_outputs(self, features: Tensors, logits: Tensors, predictions: Predictions) -> dict[str, ExportOutput]:
        regression = RegressionOutput(predictions["predictions"])
        return {DEFAULT_SIGNATURE: regression, "regression": regression, "predict": PredictOutput(predictions)}

    def _processed_labels(self, logits: tf.Tensor, labels: Tensors) -> tf.Tensor:
        return tf.cast(checks.checked_labels(labels, logits, self._logits_dimension), tf.float32)

    def _default_losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.math.squared_difference(logits, labels)


class RegressionHead(RegressionTask, SingleTaskHead):
    """A head that predicts numbers, with squared error.

    Args:
        label_dimension: The count of numbers in each label.
        weight_column: The name or the numeric column of the feature that weights each example.
        loss_reduction: `sum_over_batch_size` or `sum`.
        loss_fn: A function of `labels`, `logits` and perhaps `features` that returns each example's loss.
        inverse_link_fn: A function from the logits to the predictions. By default, they are the same.
        name: The suffix of the metrics and summaries. A MultiHead needs it.

    Raises:
        ValueError: `label_dimension` is below 1, or the reduction or `loss_fn` is invalid.
    """

    def _new_metrics(self) -> Metrics:
        return {"prediction/mean": Mean(), "label/mean": Mean()}

    def _metric_arguments(self, batch: Batch) -> MetricArguments:
        predicted = self.predictions(batch.logits)["predictions"]
        return {"prediction/mean": (predicted, batch.weights), "label/mean": (batch.labels, batch.weights)}
