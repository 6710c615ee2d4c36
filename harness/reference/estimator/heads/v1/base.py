"""The interface of a v1 head."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import tensorflow as tf

from harness.compat.types import Optimizer, TensorLike, Tensors
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator._types import MetricPair
from harness.reference.estimator.heads.base import Losses
from harness.reference.estimator.heads.train_op import TrainOpFn
from harness.reference.estimator.tpu._spec import TPUEstimatorSpec

MetricPairs: TypeAlias = Mapping[str, MetricPair]


class LossSpec(NamedTuple):
    """The loss of a batch, and what it was made from."""

    training_loss: tf.Tensor
    unreduced_loss: tf.Tensor
    weights: TensorLike
    processed_labels: tf.Tensor


class Head:
    """The part of a v1 model that follows the logits.

    A subclass defines the properties, `create_loss`, and `create_estimator_spec` or `_create_tpu_estimator_spec`.
    """

    @property
    def name(self) -> str | None:
        """The suffix of the head's metrics and summaries."""
        raise NotImplementedError(f"{type(self).__name__} must define `name`.")

    @property
    def logits_dimension(self) -> int:
        """The size that the last axis of the logits must have."""
        raise NotImplementedError(f"{type(self).__name__} must define `logits_dimension`.")

    def create_loss(self, features: Tensors, mode: str, logits: Tensors, labels: Tensors) -> LossSpec:
        """Return the loss to train on, with each example's loss, weight and label."""
        raise NotImplementedError(f"{type(self).__name__} must define `create_loss`.")

    def create_estimator_spec(
        self,
        features: Tensors,
        mode: str,
        logits: Tensors,
        labels: Tensors | None = None,
        optimizer: Optimizer | None = None,
        train_op_fn: TrainOpFn | None = None,
        regularization_losses: Losses | None = None,
    ) -> EstimatorSpec:
        """Return the spec for a `model_fn` to return. Training also runs the ops in the UPDATE_OPS collection.

        Args:
            features, mode, labels: What the `model_fn` was given.
            logits: The model's logits, with the shape [batch, ..., logits_dimension].
            optimizer: An optimizer of `tf.compat.v1.train`, which trains every trainable variable.
            train_op_fn: In the place of an optimizer, a function from the loss to the train op.
            regularization_losses: Numbers to add to the loss.

        Raises:
            ValueError: The mode is unknown, a shape is wrong, or training has not exactly one of `optimizer` and
                `train_op_fn`.
        """
        spec = self._create_tpu_estimator_spec(
            features, mode, logits, labels, optimizer, train_op_fn, regularization_losses
        )
        return spec.as_estimator_spec()

    def _create_tpu_estimator_spec(
        self,
        features: Tensors,
        mode: str,
        logits: Tensors,
        labels: Tensors | None = None,
        optimizer: Optimizer | None = None,
        train_op_fn: TrainOpFn | None = None,
        regularization_losses: Losses | None = None,
    ) -> TPUEstimatorSpec:
        """Return the same spec, with its metrics still to be made."""
        raise NotImplementedError(
            f"{type(self).__name__} has no `_create_tpu_estimator_spec`. Define it, or define and call "
            "`create_estimator_spec`."
        )
