"""What one kind of task computes, whichever interface its head has."""

import abc
from collections.abc import Callable
from typing import TypeAlias

import tensorflow as tf

from harness.compat.types import TensorLike, Tensors
from harness.reference._arguments import call_with, check_parameters
from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.export import ExportOutput
from harness.reference.estimator.heads import checks
from harness.reference.estimator.heads.base import Predictions

LossFn: TypeAlias = Callable[..., tf.Tensor]
"""A function of `labels`, `logits` and perhaps `features` that returns the loss of each example."""


class Task(abc.ABC):
    """The settings and the arithmetic of a head with one tensor of logits and one of labels.

    Libraries subclass heads. They read these attributes, and call or override `_processed_labels` and
    `_unweighted_loss_and_weights`, so all of these keep Estimator's names.
    """

    def __init__(
        self, weight_column: str | FeatureColumn | None, loss_reduction: str, loss_fn: LossFn | None, name: str | None
    ) -> None:
        self._check_reduction(loss_reduction)
        if loss_fn:
            check_loss_fn(loss_fn)
        self._weight_column = weight_column
        self._loss_reduction = loss_reduction
        self._loss_fn = loss_fn
        self._name = name

    @property
    def name(self) -> str | None:
        """The suffix of the head's metrics and summaries, and its key in a MultiHead."""
        return self._name

    @property
    @abc.abstractmethod
    def logits_dimension(self) -> int:
        """The size that the last axis of the logits must have."""

    @property
    def _losses_per_example(self) -> int:
        return 1

    @abc.abstractmethod
    def _check_reduction(self, loss_reduction: str) -> None:
        """Raise ValueError unless the head's interface has this way to make one loss of many."""

    @abc.abstractmethod
    def _all_predictions(self, logits: tf.Tensor) -> Predictions:
        """Return all the predictions, from logits that have been checked."""

    @abc.abstractmethod
    def _export_outputs(
        self, features: Tensors, logits: Tensors, predictions: Predictions
    ) -> dict[str, ExportOutput] | None:
        """Return the outputs to serve, by signature name."""

    @abc.abstractmethod
    def _processed_labels(self, logits: tf.Tensor, labels: Tensors) -> tf.Tensor:
        """Return the labels, checked, as the numbers that the loss takes."""

    @abc.abstractmethod
    def _default_losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        """Return the losses of each example. A `loss_fn` takes its place."""

    def _unweighted_loss_and_weights(
        self, logits: tf.Tensor, labels: tf.Tensor, features: Tensors | None
    ) -> tuple[tf.Tensor, TensorLike]:
        """Return the losses of each example and their weights, from labels that have been processed."""
        if self._loss_fn:
            losses = call_loss_fn(self._loss_fn, labels, logits, features, self._losses_per_example)
        else:
            losses = self._default_losses(labels, logits)
        weights = checks.checked_weights(features, self._weight_column, logits, self._losses_per_example)
        return tf.cast(losses, tf.float32), weights


def check_loss_fn(loss_fn: LossFn) -> None:
    """Raise ValueError unless a head can call `loss_fn`."""
    check_parameters(loss_fn, "The loss_fn", ["labels", "logits"], ["features", "loss_reduction"])


def call_loss_fn(
    loss_fn: LossFn, labels: tf.Tensor, logits: tf.Tensor, features: Tensors | None, expected_loss_dim: int = 1
) -> tf.Tensor:
    """Return what `loss_fn` returns, which must be `expected_loss_dim` losses for each example."""
    losses = call_with(loss_fn, labels=labels, logits=logits, features=features)
    return checks.shaped_like_logits("losses from the loss_fn", losses, logits, [expected_loss_dim])
