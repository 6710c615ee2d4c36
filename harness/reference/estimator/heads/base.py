"""The interface of a head, and the EstimatorSpec that follows from it."""

import abc
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import tensorflow as tf

from harness.compat.optimizers import is_keras_optimizer, minimize
from harness.compat.types import KerasMetric, Optimizer, Tensors
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator.export.outputs.base import ExportOutput

Losses: TypeAlias = Sequence[tf.Tensor]
Metrics: TypeAlias = dict[str, KerasMetric]
"""Metric objects by name. Ours are StreamingMetrics, which have the same methods as those of Keras."""
Predictions: TypeAlias = dict[Any, tf.Tensor]
"""Tensors by name, or in a MultiHead by (head, name)."""
TrainOpFn: TypeAlias = Callable[[tf.Tensor], tf.Operation]


class Head:
    """The part of a model that follows the logits. A subclass defines the properties and the four abstract methods.

    Example:
        def model_fn(features, labels, mode):
            layer = keras.layers.Dense(head.logits_dimension)
            logits = layer(features["x"])
            return head.create_estimator_spec(features, mode, logits, labels, optimizer, layer.trainable_variables)
    """

    @property
    def name(self) -> str | None:
        """The suffix of the head's metrics and summaries, and its key in a MultiHead."""
        raise NotImplementedError

    @property
    def logits_dimension(self) -> int:
        """The size that the last axis of the logits must have."""
        raise NotImplementedError

    @property
    def loss_reduction(self) -> str:
        """How the losses of a batch become one: `sum_over_batch_size` or `sum`."""
        raise NotImplementedError

    @abc.abstractmethod
    def loss(
        self,
        labels: Tensors,
        logits: Tensors,
        features: Tensors | None = None,
        mode: str | None = None,
        regularization_losses: Losses | None = None,
    ) -> tf.Tensor:
        """Return the loss to train on, as one number.

        Args:
            labels: The labels of a batch.
            logits: Its logits, with the shape [batch, ..., logits_dimension].
            features: Its features, which hold the examples' weights if the head has a weight column.
            mode: One of the ModeKeys.
            regularization_losses: Numbers to add to the loss.

        Raises:
            ValueError: The labels, logits or weights have the wrong shape or dtype.
        """
        raise NotImplementedError

    @abc.abstractmethod
    def predictions(self, logits: Tensors, keys: Sequence[str] | None = None) -> Predictions:
        """Return the predictions, by name.

        Args:
            logits: The logits of a batch.
            keys: The names of the predictions to return. By default, all of them.

        Raises:
            ValueError: The logits have the wrong shape, or a key is unknown.
        """
        raise NotImplementedError

    @abc.abstractmethod
    def metrics(self, regularization_losses: Losses | None = None) -> Metrics:
        """Return new metric objects, by name.

        Args:
            regularization_losses: If it is not None, there is a metric for their sum too.
        """
        raise NotImplementedError

    @abc.abstractmethod
    def update_metrics(
        self,
        eval_metrics: Metrics,
        features: Tensors,
        logits: Tensors,
        labels: Tensors,
        regularization_losses: Losses | None = None,
    ) -> Metrics:
        """Add a batch to the metrics, and return them.

        Args:
            eval_metrics: What `metrics` returned.
            features, logits, labels, regularization_losses: As for `loss`, whose errors it also raises.
        """
        raise NotImplementedError

    def create_estimator_spec(
        self,
        features: Tensors,
        mode: str,
        logits: Tensors,
        labels: Tensors | None = None,
        optimizer: Optimizer | None = None,
        trainable_variables: Sequence[tf.Variable] | None = None,
        train_op_fn: TrainOpFn | None = None,
        update_ops: Sequence[tf.Operation] | None = None,
        regularization_losses: Losses | None = None,
    ) -> EstimatorSpec:
        """Return the spec for a `model_fn` to return.

        Args:
            features, mode, labels: What the `model_fn` was given.
            logits: The model's logits, with the shape [batch, ..., logits_dimension].
            optimizer: A Keras optimizer to train with.
            trainable_variables: The variables that `optimizer` trains.
            train_op_fn: In the place of an optimizer, a function from the loss to the train op.
            update_ops: More ops to run at each training step, such as batch normalization's.
            regularization_losses: Numbers to add to the loss.

        Raises:
            ValueError: The mode is unknown, a shape is wrong, or training has not exactly one of `optimizer` and
                `train_op_fn`.
        """
        with tf.compat.v1.name_scope(self.name, "head"):
            predictions = self.predictions(logits)
            if mode == ModeKeys.PREDICT:
                export_outputs = self._export_outputs(features, logits, predictions)
                return EstimatorSpec(mode, predictions, export_outputs=export_outputs)
            loss = self.loss(labels, logits, features, mode, regularization_losses)
            if mode == ModeKeys.EVAL:
                metrics = self.metrics(regularization_losses)
                metrics = self.update_metrics(
                    metrics, features, logits, labels, regularization_losses=regularization_losses
                )
                return EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics)
        if mode != ModeKeys.TRAIN:
            raise ValueError(f"{mode!r} is not a mode. Pass on the one that the model_fn was given.")
        with tf.compat.v1.name_scope(""):
            self._add_summaries(loss, regularization_losses)
            with tf.name_scope("training"):  # It is in the names of the optimizer's variables, and so in checkpoints.
                train_op = _train_op(loss, optimizer, trainable_variables, train_op_fn, update_ops)
        return EstimatorSpec(mode, predictions, loss, train_op)

    def _export_outputs(
        self, features: Tensors, logits: Tensors, predictions: Predictions
    ) -> dict[str, ExportOutput] | None:
        """Return the outputs to serve, by signature name. None serves the predictions."""
        return None

    def _summary_key(self, key: str) -> str:
        """Return the name of one of this head's metrics or summaries."""
        if self.name:
            return f"{key}/{self.name}"
        return key

    def _add_summaries(self, loss: tf.Tensor, regularization_losses: Losses | None) -> None:
        tf.compat.v1.summary.scalar(self._summary_key("loss"), loss)
        if regularization_losses is not None:
            tf.compat.v1.summary.scalar(self._summary_key("regularization_loss"), sum_of(regularization_losses))


def sum_of(losses: Losses) -> tf.Tensor:
    """Return the sum of the losses, which is 0 if there are none."""
    if not losses:
        return tf.constant(0.0)
    return tf.add_n(list(losses))


def _train_op(
    loss: tf.Tensor,
    optimizer: Optimizer | None,
    variables: Sequence[tf.Variable] | None,
    train_op_fn: TrainOpFn | None,
    update_ops: Sequence[tf.Operation] | None,
) -> tf.Operation:
    if (optimizer is None) == (train_op_fn is None):
        raise ValueError("A head trains in one way. Give it either `optimizer` or `train_op_fn`.")
    if not isinstance(update_ops, list | tuple | None):
        raise ValueError(f"update_ops is {update_ops!r}. Give a list of ops.")
    if train_op_fn is not None:
        train_op = train_op_fn(loss)
    elif not is_keras_optimizer(optimizer):
        raise ValueError(f"{optimizer!r} is not a Keras optimizer. Call its `minimize` in a train_op_fn.")
    elif not isinstance(variables, list | tuple):
        raise ValueError("An optimizer needs `trainable_variables`. Give the list of those to train.")
    else:
        train_op = minimize(optimizer, loss, variables)
    if update_ops is None:
        return train_op
    return tf.group(train_op, *update_ops)
