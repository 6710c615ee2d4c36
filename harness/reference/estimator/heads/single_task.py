"""What the heads of one task share: a weighted loss for each example, and its mean as a metric."""

import abc
from collections.abc import Callable, Sequence
from typing import Final, NamedTuple, TypeAlias

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference._arguments import call_with, check_parameters
from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.heads import checks
from harness.reference.estimator.heads.base import Head, Losses, Metrics, Predictions, sum_of
from harness.reference.estimator.metrics.streaming import Mean

SUM_OVER_BATCH_SIZE: Final = "sum_over_batch_size"

LossFn: TypeAlias = Callable[..., tf.Tensor]
"""A function of `labels`, `logits` and perhaps `features` that returns the loss of each example."""

MetricArguments: TypeAlias = dict[str, tuple[tf.Tensor, ...]]
"""The arguments of `update_state`, by the name of the metric."""


class Batch(NamedTuple):
    """A batch once it has been checked. The labels are numbers, and the losses are not yet weighted."""

    logits: tf.Tensor
    labels: tf.Tensor
    losses: tf.Tensor
    weights: tf.Tensor


class SingleTaskHead(Head):
    """A head with one tensor of logits and one of labels.

    A subclass defines the five abstract methods, and `_export_outputs` if it serves more than its predictions.
    """

    def __init__(
        self,
        logits_dimension: int,
        label_dimension: int,
        weight_column: str | FeatureColumn | None,
        loss_reduction: str,
        loss_fn: LossFn | None,
        name: str | None,
    ) -> None:
        if loss_reduction not in (SUM_OVER_BATCH_SIZE, "sum", "auto"):
            raise ValueError(f"loss_reduction is {loss_reduction!r}. Use {SUM_OVER_BATCH_SIZE!r} or 'sum'.")
        if loss_fn:
            check_parameters(loss_fn, "The loss_fn", ["labels", "logits"], ["features", "loss_reduction"])
        self._logits_dimension = logits_dimension
        self._label_dimension = label_dimension
        self._weight_column = weight_column
        self._loss_reduction = loss_reduction
        self._loss_fn = loss_fn
        self._name = name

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
    def _predictions(self, logits: tf.Tensor) -> Predictions:
        """Return all the predictions, from logits that have been checked."""

    @abc.abstractmethod
    def _numeric_labels(self, labels: tf.Tensor) -> tf.Tensor:
        """Return the labels as the numbers that the loss takes."""

    @abc.abstractmethod
    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        """Return the loss of each example, in the shape of the labels. A `loss_fn` takes its place."""

    @abc.abstractmethod
    def _metrics(self) -> Metrics:
        """Return new metrics, other than those of the loss."""

    @abc.abstractmethod
    def _metric_arguments(self, batch: Batch) -> MetricArguments:
        """Return the arguments of `update_state`, for each of `_metrics`."""

    def predictions(self, logits: tf.Tensor, keys: Sequence[str] | None = None) -> Predictions:
        with tf.name_scope("predictions"):
            predictions = self._predictions(checks.checked_logits(logits, self.logits_dimension))
        if not keys:
            return predictions
        for key in keys:
            if key not in predictions:
                raise ValueError(f"{key!r} is not a prediction of this head. It has {list(predictions)}.")
        return {key: predictions[key] for key in keys}

    def loss(
        self,
        labels: tf.Tensor,
        logits: tf.Tensor,
        features: Tensors | None = None,
        mode: str | None = None,
        regularization_losses: Losses | None = None,
    ) -> tf.Tensor:
        with tf.name_scope("losses"):
            batch = self._checked_batch(features, logits, labels)
            loss = tf.reduce_sum(batch.losses * batch.weights)
            if self.loss_reduction != "sum":  # By the count of losses, and not by the sum of their weights.
                loss = tf.math.divide_no_nan(loss, tf.cast(tf.size(batch.losses), loss.dtype))
            if regularization_losses:
                loss += sum_of(regularization_losses)
            return loss

    def metrics(self, regularization_losses: Losses | None = None) -> Metrics:
        with tf.name_scope("metrics"):
            metrics: Metrics = {"average_loss": Mean(), **self._metrics()}
            if regularization_losses is not None:
                metrics["regularization_loss"] = Mean()
        return {self._summary_key(name): metric for name, metric in metrics.items()}

    def update_metrics(
        self,
        eval_metrics: Metrics,
        features: Tensors,
        logits: tf.Tensor,
        labels: tf.Tensor,
        regularization_losses: Losses | None = None,
    ) -> Metrics:
        batch = self._checked_batch(features, logits, labels)
        arguments: MetricArguments = {"average_loss": (batch.losses, batch.weights), **self._metric_arguments(batch)}
        if regularization_losses is not None:
            arguments["regularization_loss"] = (sum_of(regularization_losses),)
        for name in arguments:
            eval_metrics[self._summary_key(name)].update_state(*arguments[name])
        return eval_metrics

    def _checked_batch(self, features: Tensors | None, logits: tf.Tensor, labels: tf.Tensor) -> Batch:
        logits = checks.checked_logits(logits, self.logits_dimension)
        labels = checks.shaped_like_logits("labels", labels, logits, [self._label_dimension])
        labels = self._numeric_labels(labels)
        if self._loss_fn:
            losses = call_with(self._loss_fn, labels=labels, logits=logits, features=features)
            losses = checks.shaped_like_logits("losses from the loss_fn", losses, logits, [self._label_dimension])
        else:
            losses = self._losses(labels, logits)
        weights = checks.checked_weights(features, self._weight_column, logits, self._label_dimension)
        return Batch(logits, labels, tf.cast(losses, tf.float32), weights)
