"""What the heads of one task share: a weighted loss for each example, and its mean as a metric."""

import abc
from collections.abc import Collection, Sequence
from typing import Final, NamedTuple, TypeAlias

import tensorflow as tf

from harness.compat.strategies import note_loss_reduction
from harness.compat.types import TensorLike, Tensors
from harness.reference.estimator.heads import checks
from harness.reference.estimator.heads.base import Head, Losses, Metrics, Predictions, sum_of
from harness.reference.estimator.heads.task import Task
from harness.reference.estimator.metrics.streaming import Mean

SUM_OVER_BATCH_SIZE: Final = "sum_over_batch_size"

MetricArguments: TypeAlias = dict[str, tuple[TensorLike, ...]]
"""The arguments of `update_state`, by the name of the metric."""


class Batch(NamedTuple):
    """A batch once it has been checked. The labels are numbers, and the losses are not yet weighted."""

    logits: tf.Tensor
    labels: tf.Tensor
    losses: tf.Tensor
    weights: TensorLike


class SingleTaskHead(Task, Head):
    """The head of a task. A subclass derives from that task too, and adds its metrics."""

    @property
    def loss_reduction(self) -> str:
        return self._loss_reduction

    @abc.abstractmethod
    def _new_metrics(self) -> Metrics:
        """Return new metrics, other than those of the loss."""

    @abc.abstractmethod
    def _metric_arguments(self, batch: Batch) -> MetricArguments:
        """Return the arguments of `update_state`, for each of `_new_metrics`."""

    def predictions(self, logits: tf.Tensor, keys: Sequence[str] | None = None) -> Predictions:
        logits = checks.checked_logits(logits, self.logits_dimension)
        with tf.name_scope("predictions"):
            predictions = self._all_predictions(logits)
        if not keys:
            return predictions
        check_prediction_keys(keys, predictions)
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
            note_loss_reduction(self.loss_reduction)
            loss = tf.reduce_sum(batch.losses * batch.weights)
            if self.loss_reduction != "sum":  # By the count of losses, and not by the sum of their weights.
                loss = tf.math.divide_no_nan(loss, tf.cast(tf.size(batch.losses), loss.dtype))
            if regularization_losses:
                loss += sum_of(regularization_losses)
            return loss

    def metrics(self, regularization_losses: Losses | None = None) -> Metrics:
        with tf.name_scope("metrics"):
            metrics: Metrics = {"average_loss": Mean(), **self._new_metrics()}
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

    def _check_reduction(self, loss_reduction: str) -> None:
        check_reduction(loss_reduction)

    def _checked_batch(self, features: Tensors | None, logits: tf.Tensor, labels: tf.Tensor) -> Batch:
        logits = checks.checked_logits(logits, self.logits_dimension)
        labels = self._processed_labels(logits, labels)
        losses, weights = self._unweighted_loss_and_weights(logits, labels, features)
        return Batch(logits, labels, losses, weights)


def check_reduction(loss_reduction: str) -> None:
    """Raise ValueError unless this is a reduction of Keras that gives one number."""
    if loss_reduction not in (SUM_OVER_BATCH_SIZE, "sum", "auto"):
        raise ValueError(f"loss_reduction is {loss_reduction!r}. Use {SUM_OVER_BATCH_SIZE!r} or 'sum'.")


def check_prediction_keys(pred_keys: Sequence[str], valid_keys: Collection[str]) -> None:
    """Raise ValueError unless each of `pred_keys` is one of the `valid_keys`."""
    for key in pred_keys:
        if key not in valid_keys:
            raise ValueError(f"{key!r} is not a prediction of this head. It has {list(valid_keys)}.")
