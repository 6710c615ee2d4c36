"""Heads that predict numbers."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from harness.reference.estimator.export.outputs.by_mode import DEFAULT_KEY
from harness.reference.estimator.export.outputs.predict import PredictOutput
from harness.reference.estimator.export.outputs.regression import RegressionOutput
from harness.reference.estimator.heads import shapes
from harness.reference.estimator.heads.single import BY_BATCH_SIZE, Batch, SingleHead
from harness.reference.estimator.metrics.streaming import Mean


class RegressionHead(SingleHead):
    """Squared error, unless there is a `loss_fn`."""

    def __init__(
        self,
        label_dimension: int = 1,
        weight_column: Any = None,
        loss_reduction: str = BY_BATCH_SIZE,
        loss_fn: Callable[..., tf.Tensor] | None = None,
        inverse_link_fn: Callable[[tf.Tensor], tf.Tensor] | None = None,
        name: str | None = None,
    ) -> None:
        if label_dimension < 1:
            raise ValueError(f"label_dimension is {label_dimension}. Give the count of numbers in each label.")
        super().__init__(label_dimension, label_dimension, weight_column, loss_reduction, loss_fn, name)
        self._inverse_link_fn = inverse_link_fn

    def _predictions(self, logits: tf.Tensor) -> dict[str, tf.Tensor]:
        if self._inverse_link_fn is None:
            return {"predictions": logits}
        return {"predictions": self._inverse_link_fn(logits), "logits": logits}

    def _numeric_labels(self, labels: tf.Tensor) -> tf.Tensor:
        return tf.cast(labels, tf.float32)

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.math.squared_difference(logits, labels)

    def _metrics(self) -> dict[str, Any]:
        return {"prediction/mean": Mean(), "label/mean": Mean()}

    def _observations(self, batch: Batch) -> dict[str, tuple[Any, ...]]:
        predicted = self._predictions(batch.logits)["predictions"]
        return {"prediction/mean": (predicted, batch.weights), "label/mean": (batch.labels, batch.weights)}

    def _export_outputs(self, features: Any, logits: Any, predictions: dict[Any, tf.Tensor]) -> dict[str, Any]:
        regression = RegressionOutput(predictions["predictions"])
        return {DEFAULT_KEY: regression, "regression": regression, "predict": PredictOutput(predictions)}


class PoissonRegressionHead(RegressionHead):
    """Counts. The logits are the log of the rate."""

    def __init__(
        self,
        label_dimension: int = 1,
        weight_column: Any = None,
        loss_reduction: str = BY_BATCH_SIZE,
        compute_full_loss: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(label_dimension, weight_column, loss_reduction, inverse_link_fn=tf.exp, name=name)
        self._compute_full_loss = compute_full_loss

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.log_poisson_loss(labels, logits, self._compute_full_loss)


class LogisticRegressionHead(RegressionHead):
    """A share, from 0 to 1."""

    def __init__(self, weight_column: Any = None, loss_reduction: str = BY_BATCH_SIZE, name: str | None = None) -> None:
        super().__init__(1, weight_column, loss_reduction, inverse_link_fn=tf.sigmoid, name=name)

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.sigmoid_cross_entropy_with_logits(shapes.within_classes(labels, 2), logits)
