"""The interface of a head, and the EstimatorSpec that follows from it."""

import abc
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import tensorflow as tf

from harness.compat.types import KerasMetric, Optimizer, Tensors
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator._types import Metric
from harness.reference.estimator.export.outputs.base import ExportOutput
from harness.reference.estimator.heads import checks
from harness.reference.estimator.heads.train_op import TrainOpFn, create_train_op
from harness.reference.estimator.tpu._spec import TPUEstimatorSpec

Losses: TypeAlias = Sequence[tf.Tensor]
Metrics: TypeAlias = dict[str, KerasMetric]
"""Metric objects by name. Ours are StreamingMetrics, which have the same methods as those of Keras."""
Predictions: TypeAlias = dict[Any, tf.Tensor]
"""Tensors by name, or in a MultiHead by (head, name)."""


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
        spec = self._create_tpu_estimator_spec(
            features=features,
            mode=mode,
            logits=logits,
            labels=labels,
            optimizer=optimizer,
            trainable_variables=trainable_variables,
            train_op_fn=train_op_fn,
            update_ops=update_ops,
            regularization_losses=regularization_losses,
        )
        return spec.as_estimator_spec()

    def _create_tpu_estimator_spec(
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
    ) -> TPUEstimatorSpec:
        """Return the same spec, with its metrics still to be updated. Libraries call and override this name."""
        batch = {"features": features, "logits": logits, "labels": labels}
        with tf.compat.v1.name_scope(self.name, "head"):
            predictions = self.predictions(logits)
            if mode == ModeKeys.PREDICT:
                export_outputs = self._export_outputs(features, logits, predictions)
                return TPUEstimatorSpec(mode, predictions, export_outputs=export_outputs)
            loss = self.loss(labels, logits, features, mode, regularization_losses)
            if mode == ModeKeys.EVAL:
                metrics = self.metrics(regularization_losses)
                update = functools.partial(self.update_metrics, metrics, regularization_losses=regularization_losses)
                return TPUEstimatorSpec(mode, predictions, loss, eval_metrics=deferred_metrics(update, batch))
        checks.check_mode_is_train(mode)
        self._add_summaries(features, logits, labels, loss, regularization_losses)
        train_op = create_train_op(
            loss, optimizer, trainable_variables, train_op_fn, update_ops, lambda: self.loss_reduction
        )
        return TPUEstimatorSpec(mode, predictions, loss, train_op)

    def _export_outputs(
        self, features: Tensors, logits: Tensors, predictions: Predictions
    ) -> dict[str, ExportOutput] | None:
        """Return the outputs to serve, by signature name. None serves the predictions."""
        return None

    def _summary_key(self, key: str) -> str:
        """Return the name of one of this head's metrics or summaries."""
        return summary_key(self.name, key)

    def _add_summaries(
        self,
        features: Tensors,
        logits: Tensors,
        labels: Tensors,
        loss: tf.Tensor,
        regularization_losses: Losses | None,
    ) -> None:
        """Add the summaries of a training step."""
        add_loss_summaries(loss, regularization_losses, self._summary_key)


def sum_of(losses: Losses) -> tf.Tensor:
    """Return the sum of the losses, which is 0 if there are none."""
    if not losses:
        return tf.constant(0.0)
    return tf.add_n(list(losses))


def summary_key(head_name: str | None, val: str) -> str:
    """Return the name that the metric or summary `val` has under a head of this name."""
    if head_name:
        return f"{val}/{head_name}"
    return val


def add_summaries(scalars: Mapping[str, tf.Tensor]) -> None:
    """Add a summary of each scalar, whose tag is its key whatever the name scope."""
    with tf.compat.v1.name_scope(""):
        for tag, scalar in scalars.items():
            tf.compat.v1.summary.scalar(tag, scalar)


def add_loss_summaries(
    regularized_training_loss: tf.Tensor,
    regularization_losses: Losses | None = None,
    summary_key_fn: Callable[[str], str] | None = None,
) -> None:
    """Add the summaries `loss` and `regularization_loss`, under the tags that `summary_key_fn` makes of those."""
    scalars = {"loss": regularized_training_loss}
    if regularization_losses is not None:
        scalars["regularization_loss"] = sum_of(regularization_losses)
    if summary_key_fn:
        scalars = {summary_key_fn(key): scalar for key, scalar in scalars.items()}
    add_summaries(scalars)


def deferred_metrics(
    fn: Callable[..., Mapping[str, Metric]], kwargs: Mapping[str, object]
) -> tuple[Callable[..., Mapping[str, Metric]], dict[str, tf.Tensor]]:
    """Return the call `fn(**kwargs)` as a TPUEstimatorSpec's `eval_metrics`: a function of tensors, and those."""
    tensors = {name: value for name, value in kwargs.items() if tf.is_tensor(value)}
    others = {name: value for name, value in kwargs.items() if name not in tensors}

    def metric_fn(**given_tensors: tf.Tensor) -> Mapping[str, Metric]:
        return fn(**others, **given_tensors)

    return metric_fn, tensors
