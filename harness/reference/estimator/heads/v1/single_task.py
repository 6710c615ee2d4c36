"""What the v1 heads share: the loss, the train op, the summaries, and the metrics of the loss."""

import abc
from collections.abc import Callable
from typing import Final

import tensorflow as tf

from harness.compat.types import Optimizer, TensorLike, Tensors
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._types import MetricPair
from harness.reference.estimator.heads import checks
from harness.reference.estimator.heads.base import (
    Losses,
    Predictions,
    add_summaries,
    deferred_metrics,
    sum_of,
    summary_key,
)
from harness.reference.estimator.heads.task import Task
from harness.reference.estimator.heads.train_op import TrainOpFn, check_one_way_to_train
from harness.reference.estimator.heads.v1.base import Head, LossSpec, MetricPairs
from harness.reference.estimator.tpu._spec import TPUEstimatorSpec

Reduction = tf.compat.v1.losses.Reduction
SUM: Final = "weighted_sum"


class SingleTaskHead(Task, Head):
    """The v1 head of a task. A subclass derives from that task too, and adds its metrics.

    It makes them in `_eval_metric_ops`, whose name and parameters are Estimator's, as libraries call and override it.
    """

    _eval_metric_ops: Callable[..., MetricPairs]

    @abc.abstractmethod
    def _predictions_for_metrics(self, predictions: Predictions) -> dict[str, tf.Tensor]:
        """Return the arguments of `_eval_metric_ops` that come from the predictions."""

    def create_loss(self, features: Tensors, mode: str, logits: Tensors, labels: Tensors) -> LossSpec:
        logits = tf.cast(logits, tf.float32)
        labels = self._processed_labels(logits, labels)
        losses, weights = self._unweighted_loss_and_weights(logits, labels, features)
        loss = tf.compat.v1.losses.compute_weighted_loss(losses, weights, reduction=self._loss_reduction)
        return LossSpec(loss, losses, weights, labels)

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
        with tf.compat.v1.name_scope(self._name, "head"):
            logits = checks.checked_logits(logits, self.logits_dimension)
            predictions = self._scoped_predictions(logits)
            if mode == ModeKeys.PREDICT:
                export_outputs = self._export_outputs(features, logits, predictions)
                return TPUEstimatorSpec(mode, predictions, export_outputs=export_outputs)

            loss_spec = LossSpec(*self.create_loss(features=features, mode=mode, logits=logits, labels=labels))
            loss = loss_spec.training_loss
            regularization_loss = None
            if regularization_losses:
                regularization_loss = sum_of(regularization_losses)
                loss += regularization_loss
            if mode == ModeKeys.EVAL:
                arguments = {
                    "labels": loss_spec.processed_labels,
                    "weights": loss_spec.weights,
                    "unreduced_loss": loss_spec.unreduced_loss,
                    "regularization_loss": regularization_loss,
                    **self._predictions_for_metrics(predictions),
                }
                eval_metrics = deferred_metrics(self._eval_metric_ops, arguments)
                return TPUEstimatorSpec(mode, predictions, loss, eval_metrics=eval_metrics)

            checks.check_mode_is_train(mode)
            train_op = with_update_ops(_train_op(loss, optimizer, train_op_fn))
        self._add_training_summaries(loss, loss_spec, regularization_loss)
        return TPUEstimatorSpec(mode, predictions, loss, train_op)

    def _scoped_predictions(self, logits: tf.Tensor) -> Predictions:
        with tf.name_scope("predictions"):
            return self._all_predictions(logits)

    def _check_reduction(self, loss_reduction: str) -> None:
        if loss_reduction not in Reduction.all():
            raise ValueError(f"loss_reduction is {loss_reduction!r}. Use one of tf.compat.v1.losses.Reduction.")

    def _add_training_summaries(
        self, loss: tf.Tensor, loss_spec: LossSpec, regularization_loss: tf.Tensor | None
    ) -> None:
        scalars = {"loss": loss}
        if self._loss_reduction == SUM:
            total_weight = tf.reduce_sum(loss_spec.weights * tf.ones_like(loss_spec.unreduced_loss))
            scalars["average_loss"] = loss_spec.training_loss / total_weight
        if regularization_loss is not None:
            scalars["regularization_loss"] = regularization_loss
        add_summaries({summary_key(self._name, key): scalar for key, scalar in scalars.items()})

    def _with_loss_metrics(
        self, metrics: MetricPairs, losses: tf.Tensor, weights: TensorLike, regularization_loss: tf.Tensor | None
    ) -> dict[str, MetricPair]:
        """Return the task's metrics and those of the loss, with the head's name on each."""
        metrics = {"average_loss": tf.compat.v1.metrics.mean(losses, weights), **metrics}
        if regularization_loss is not None:
            metrics["regularization_loss"] = tf.compat.v1.metrics.mean(regularization_loss)
        return {summary_key(self._name, key): metric for key, metric in metrics.items()}


def with_update_ops(train_op: tf.Operation) -> tf.Operation:
    """Return an op that runs `train_op` and the UPDATE_OPS collection, where v1 batch normalization puts its own."""
    update_ops = tf.compat.v1.get_collection(tf.compat.v1.GraphKeys.UPDATE_OPS)
    if not update_ops:
        return train_op
    return tf.group(train_op, *update_ops)


def _train_op(loss: tf.Tensor, optimizer: Optimizer, train_op_fn: TrainOpFn | None) -> tf.Operation:
    check_one_way_to_train(optimizer, train_op_fn)
    if train_op_fn is not None:
        return train_op_fn(loss)
    return optimizer.minimize(loss, global_step=tf.compat.v1.train.get_global_step())
