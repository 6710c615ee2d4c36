"""What a `model_fn` returns."""

import collections
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference.estimator._checks import checked_hooks
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._types import Hook, Metric, MetricPair, Scaffold
from harness.reference.estimator.export.outputs.base import ExportOutput
from harness.reference.estimator.export.outputs.by_mode import export_outputs_for_mode
from harness.reference.estimator.metrics.ops import as_pair

_REQUIRED_FIELDS: dict[str, tuple[str, ...]] = {
    ModeKeys.TRAIN: ("train_op", "loss"),
    ModeKeys.EVAL: ("loss",),
    ModeKeys.PREDICT: ("predictions",),
}
_Fields = collections.namedtuple(
    "_Fields",
    "mode predictions loss train_op eval_metric_ops export_outputs "
    "training_chief_hooks training_hooks scaffold evaluation_hooks prediction_hooks",
)


class EstimatorSpec(_Fields):
    """The ops of one mode, as a named tuple.

    Args:
        mode: The mode that the `model_fn` was given.
        predictions: A tensor, or a dict of them. Predict needs it.
        loss: A tensor of one number. Train and eval need it.
        train_op: The op that trains one step, and advances the global step. Train needs it.
        eval_metric_ops: Metrics by name, each a (value, update) pair or a Keras metric that has been updated.
        export_outputs: The ExportOutputs to serve, by signature name. By default the predictions are served.
        training_chief_hooks, training_hooks: Hooks to run while training.
        scaffold: How to initialize and save the variables.
        evaluation_hooks: Hooks to run while evaluating.
        prediction_hooks: Hooks to run while predicting.

    Raises:
        ValueError: A field that the mode needs is missing, the loss is not one number, or a tensor belongs to
            another graph.
        TypeError: A field has the wrong type.
    """

    def __new__(
        cls,
        mode: str,
        predictions: Tensors | None = None,
        loss: tf.Tensor | None = None,
        train_op: tf.Operation | tf.Tensor | None = None,
        eval_metric_ops: Mapping[str, Metric] | None = None,
        export_outputs: Mapping[str, ExportOutput] | None = None,
        training_chief_hooks: Iterable[Hook] | None = None,
        training_hooks: Iterable[Hook] | None = None,
        scaffold: Scaffold | None = None,
        evaluation_hooks: Iterable[Hook] | None = None,
        prediction_hooks: Iterable[Hook] | None = None,
    ) -> "EstimatorSpec":
        fields = {"train_op": train_op, "loss": loss, "predictions": predictions}
        for name in _REQUIRED_FIELDS.get(mode, ()):
            if fields[name] is None:
                raise ValueError(f"An EstimatorSpec for the mode {mode!r} needs `{name}`. Pass it.")
        predictions = _checked_predictions(predictions)
        if mode == ModeKeys.PREDICT:
            export_outputs = export_outputs_for_mode(mode, export_outputs, predictions)
        return super().__new__(
            cls,
            mode=mode,
            predictions=predictions,
            loss=_scalar_loss(loss),
            train_op=_checked_train_op(train_op),
            eval_metric_ops=_metric_pairs(eval_metric_ops),
            export_outputs=export_outputs,
            training_chief_hooks=checked_hooks(training_chief_hooks),
            training_hooks=checked_hooks(training_hooks),
            scaffold=_checked_scaffold(scaffold),
            evaluation_hooks=checked_hooks(evaluation_hooks),
            prediction_hooks=checked_hooks(prediction_hooks),
        )

    def _replace(self, **changes: Any) -> "EstimatorSpec":
        """Return a copy with these changes, checked again. Changing the mode raises ValueError."""
        if changes.get("mode", self.mode) != self.mode:
            raise ValueError(f"This spec was built for the mode {self.mode!r}. Build a new one for another mode.")
        return EstimatorSpec(**{**self._asdict(), **changes})


ModelFn: TypeAlias = Callable[..., EstimatorSpec]
"""A function of `features`, and of any of `labels`, `mode`, `params` and `config`, that builds a model."""


def _require_current_graph(name: str, value: tf.Tensor | tf.Operation) -> None:
    if not tf.executing_eagerly() and getattr(value, "graph", None) is not tf.compat.v1.get_default_graph():
        raise ValueError(f"{name} belongs to another graph. Each call of a model_fn gets a new one: build it inside.")


def _require_tensor(name: str, value: object) -> None:
    if not isinstance(value, tf.__internal__.types.Tensor):
        raise TypeError(f"{name} is a {type(value).__name__}. Give a dense tensor.")
    _require_current_graph(name, value)


def _checked_predictions(predictions: Tensors | None) -> Tensors:
    if predictions is None:
        return {}
    if not isinstance(predictions, dict):
        _require_tensor("predictions", predictions)
        return predictions
    for key, tensor in predictions.items():
        _require_tensor(f"predictions[{key!r}]", tensor)
    return dict(predictions)


def _scalar_loss(loss: tf.Tensor | None) -> tf.Tensor | None:
    if loss is None:
        return None
    _require_tensor("loss", loss)
    if loss.shape.num_elements() not in (None, 1):
        raise ValueError(f"The loss has the shape {loss.shape}. Reduce it to one number.")
    if loss.shape.is_compatible_with([]):
        return loss
    return tf.reshape(loss, [])


def _checked_train_op(train_op: tf.Operation | tf.Tensor | None) -> tf.Operation | tf.Tensor | None:
    if train_op is None:
        return None
    if isinstance(train_op, tf.Variable) and not tf.executing_eagerly():
        train_op = train_op.op
    if isinstance(train_op, tf.Operation):
        _require_current_graph("train_op", train_op)
    else:
        _require_tensor("train_op", train_op)
    return train_op


def _metric_pairs(metrics: Mapping[str, Metric] | None) -> dict[str, MetricPair]:
    if metrics is None:
        return {}
    if not isinstance(metrics, dict):
        raise TypeError(f"eval_metric_ops is a {type(metrics).__name__}. Give a dict from names to metrics.")
    pairs = {name: as_pair(name, metric) for name, metric in metrics.items()}
    for name, pair in pairs.items():
        for part in tf.nest.flatten(pair):
            _require_current_graph(f"The metric {name!r}", part)
    return pairs


def _checked_scaffold(scaffold: Scaffold | None) -> Scaffold:
    if not scaffold:
        return Scaffold()
    if not isinstance(scaffold, tf.compat.v1.train.Scaffold):
        raise TypeError(f"`scaffold` is a {type(scaffold).__name__}. Give a tf.compat.v1.train.Scaffold.")
    return scaffold
