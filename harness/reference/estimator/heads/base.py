"""The interface of a head, and the EstimatorSpec that follows from it."""

import abc
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from harness.compat.optimizers import is_keras_optimizer, minimize
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._spec import EstimatorSpec

Losses = Sequence[tf.Tensor] | None


class Head:
    """A subclass defines the properties and the four abstract methods."""

    @property
    def name(self) -> str | None:
        raise NotImplementedError

    @property
    def logits_dimension(self) -> int:
        raise NotImplementedError

    @property
    def loss_reduction(self) -> str:
        raise NotImplementedError

    @abc.abstractmethod
    def loss(
        self,
        labels: Any,
        logits: Any,
        features: Any = None,
        mode: str | None = None,
        regularization_losses: Losses = None,
    ) -> tf.Tensor:
        raise NotImplementedError

    @abc.abstractmethod
    def predictions(self, logits: Any, keys: Sequence[str] | None = None) -> dict[Any, tf.Tensor]:
        raise NotImplementedError

    @abc.abstractmethod
    def metrics(self, regularization_losses: Losses = None) -> dict[str, Any]:
        """Fresh metrics, by name."""
        raise NotImplementedError

    @abc.abstractmethod
    def update_metrics(
        self,
        eval_metrics: dict[str, Any],
        features: Any,
        logits: Any,
        labels: Any,
        regularization_losses: Losses = None,
    ) -> dict[str, Any]:
        raise NotImplementedError

    def create_estimator_spec(
        self,
        features: Any,
        mode: str,
        logits: Any,
        labels: Any = None,
        optimizer: Any = None,
        trainable_variables: Sequence[Any] | None = None,
        train_op_fn: Callable[[tf.Tensor], Any] | None = None,
        update_ops: Sequence[Any] | None = None,
        regularization_losses: Losses = None,
    ) -> EstimatorSpec:
        """To train, give a Keras `optimizer` with `trainable_variables`, or a `train_op_fn` of the loss."""
        with tf.compat.v1.name_scope(self.name, "head"):
            predictions = self.predictions(logits)
            if mode == ModeKeys.PREDICT:
                return EstimatorSpec(
                    mode, predictions, export_outputs=self._export_outputs(features, logits, predictions)
                )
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
            self._summarize(loss, regularization_losses)
            with tf.name_scope("training"):  # It is in the names of the optimizer's variables, and so in checkpoints.
                train_op = _train_op(loss, optimizer, trainable_variables, train_op_fn, update_ops)
        return EstimatorSpec(mode, predictions, loss, train_op)

    def _export_outputs(self, features: Any, logits: Any, predictions: dict[Any, tf.Tensor]) -> dict[str, Any] | None:
        return None

    def _summary_key(self, key: str) -> str:
        return f"{key}/{self.name}" if self.name else key

    def _summarize(self, loss: tf.Tensor, regularization_losses: Losses) -> None:
        tf.compat.v1.summary.scalar(self._summary_key("loss"), loss)
        if regularization_losses is not None:
            tf.compat.v1.summary.scalar(self._summary_key("regularization_loss"), total(regularization_losses))


def total(losses: Losses) -> tf.Tensor:
    return tf.add_n(list(losses)) if losses else tf.constant(0.0)


def _train_op(loss: tf.Tensor, optimizer: Any, variables: Any, train_op_fn: Any, update_ops: Any) -> Any:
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
    return train_op if update_ops is None else tf.group(train_op, *update_ops)
