"""What the heads of one task share: a weighted loss for each example, and its mean as a metric."""

import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from harness.reference._arguments import call_with, check_parameters
from harness.reference.estimator.heads import shapes
from harness.reference.estimator.heads.base import Head, Losses, total
from harness.reference.estimator.metrics.streaming import Mean

BY_BATCH_SIZE = "sum_over_batch_size"


class Batch(NamedTuple):
    logits: tf.Tensor
    labels: tf.Tensor
    losses: tf.Tensor
    weights: tf.Tensor


class SingleHead(Head):
    def __init__(
        self,
        logits_dimension: int,
        label_dimension: int,
        weight_column: Any,
        loss_reduction: str,
        loss_fn: Callable[..., tf.Tensor] | None,
        name: str | None,
    ) -> None:
        if loss_reduction not in (BY_BATCH_SIZE, "sum", "auto"):
            raise ValueError(f"loss_reduction is {loss_reduction!r}. Use {BY_BATCH_SIZE!r} or 'sum'.")
        if loss_fn:
            check_parameters(loss_fn, "The loss_fn", ["labels", "logits"], ["features", "loss_reduction"])
        self._logits_dimension, self._label_dimension = logits_dimension, label_dimension
        self._weight_column, self._name = weight_column, name
        self._loss_reduction, self._loss_fn = loss_reduction, loss_fn

    @property
    def name(self) -> str | None:
        return self._name

    @property
    def logits_dimension(self) -> int:
        return self._logits_dimension

    @property
    def loss_reduction(self) -> str:
        return self._loss_reduction

    @abc.abstractmethod
    def _predictions(self, logits: tf.Tensor) -> dict[str, tf.Tensor]: ...

    @abc.abstractmethod
    def _numeric_labels(self, labels: tf.Tensor) -> tf.Tensor: ...

    @abc.abstractmethod
    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor: ...

    @abc.abstractmethod
    def _metrics(self) -> dict[str, Any]: ...

    @abc.abstractmethod
    def _observations(self, batch: Batch) -> dict[str, tuple[Any, ...]]:
        """The arguments of `update_state`, for each of `_metrics`."""

    def predictions(self, logits: Any, keys: Sequence[str] | None = None) -> dict[Any, tf.Tensor]:
        with tf.name_scope("predictions"):
            predictions = self._predictions(shapes.checked_logits(logits, self.logits_dimension))
        if unknown := [key for key in keys or () if key not in predictions]:
            raise ValueError(f"{unknown[0]!r} is not a prediction of this head. It has {list(predictions)}.")
        return {key: predictions[key] for key in keys or predictions}

    def loss(
        self,
        labels: Any,
        logits: Any,
        features: Any = None,
        mode: str | None = None,
        regularization_losses: Losses = None,
    ) -> tf.Tensor:
        with tf.name_scope("losses"):
            batch = self._batch(features, logits, labels)
            loss = tf.reduce_sum(batch.losses * batch.weights)
            if self.loss_reduction != "sum":  # By the count of losses, and not by the sum of their weights.
                loss = tf.math.divide_no_nan(loss, tf.cast(tf.size(batch.losses), loss.dtype))
            return loss + total(regularization_losses) if regularization_losses else loss

    def metrics(self, regularization_losses: Losses = None) -> dict[str, Any]:
        with tf.name_scope("metrics"):
            metrics = {"average_loss": Mean(), **self._metrics()}
            if regularization_losses is not None:
                metrics["regularization_loss"] = Mean()
        return {self._summary_key(name): metric for name, metric in metrics.items()}

    def update_metrics(
        self,
        eval_metrics: dict[str, Any],
        features: Any,
        logits: Any,
        labels: Any,
        regularization_losses: Losses = None,
    ) -> dict[str, Any]:
        batch = self._batch(features, logits, labels)
        observations = {"average_loss": (batch.losses, batch.weights), **self._observations(batch)}
        if regularization_losses is not None:
            observations["regularization_loss"] = (total(regularization_losses),)
        for name, arguments in observations.items():
            eval_metrics[self._summary_key(name)].update_state(*arguments)
        return eval_metrics

    def _batch(self, features: Any, logits: Any, labels: Any) -> Batch:
        logits = shapes.checked_logits(logits, self.logits_dimension)
        labels = self._numeric_labels(shapes.like_logits("labels", labels, logits, self._label_dimension))
        if self._loss_fn:
            losses = call_with(self._loss_fn, labels=labels, logits=logits, features=features)
            losses = shapes.like_logits("losses from the loss_fn", losses, logits, self._label_dimension)
        else:
            losses = self._losses(labels, logits)
        weights = shapes.weights_of(features, self._weight_column, logits, *{1, self._label_dimension})
        return Batch(logits, labels, tf.cast(losses, tf.float32), tf.constant(1.0) if weights is None else weights)
