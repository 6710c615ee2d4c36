"""What a `model_fn` returns."""

import collections
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator.export.outputs.by_mode import export_outputs_for_mode
from harness.reference.estimator.metrics.ops import as_pair

_REQUIRED = {ModeKeys.TRAIN: ("train_op", "loss"), ModeKeys.EVAL: ("loss",), ModeKeys.PREDICT: ("predictions",)}
_Fields = collections.namedtuple(
    "_Fields",
    "mode predictions loss train_op eval_metric_ops export_outputs "
    "training_chief_hooks training_hooks scaffold evaluation_hooks prediction_hooks",
)


class EstimatorSpec(_Fields):
    """The ops of one mode. Train needs `loss` and `train_op`, eval `loss`, and predict `predictions`."""

    def __new__(
        cls,
        mode: str,
        predictions: Any = None,
        loss: Any = None,
        train_op: Any = None,
        eval_metric_ops: Any = None,
        export_outputs: Any = None,
        training_chief_hooks: Any = None,
        training_hooks: Any = None,
        scaffold: Any = None,
        evaluation_hooks: Any = None,
        prediction_hooks: Any = None,
    ) -> "EstimatorSpec":
        given = {"train_op": train_op, "loss": loss, "predictions": predictions}
        for name in _REQUIRED.get(mode, ()):
            if given[name] is None:
                raise ValueError(f"An EstimatorSpec for the mode {mode!r} needs `{name}`. Pass it.")
        predictions = _predictions(predictions)
        if mode == ModeKeys.PREDICT:
            export_outputs = export_outputs_for_mode(mode, export_outputs, predictions)
        return super().__new__(
            cls,
            mode=mode,
            predictions=predictions,
            loss=None if loss is None else _loss(loss),
            train_op=None if train_op is None else _train_op(train_op),
            eval_metric_ops={} if eval_metric_ops is None else _metrics(eval_metric_ops),
            export_outputs=export_outputs,
            training_chief_hooks=checked_hooks(training_chief_hooks),
            training_hooks=checked_hooks(training_hooks),
            scaffold=_scaffold(scaffold),
            evaluation_hooks=checked_hooks(evaluation_hooks),
            prediction_hooks=checked_hooks(prediction_hooks),
        )

    def _replace(self, **changes: Any) -> "EstimatorSpec":
        """A copy with these changes, checked again."""
        if changes.get("mode", self.mode) != self.mode:
            raise ValueError(f"This spec was built for the mode {self.mode!r}. Build a new one for another mode.")
        return EstimatorSpec(**{**self._asdict(), **changes})


def checked_hooks(hooks: Iterable[Any] | None, kind: type = tf.compat.v1.train.SessionRunHook) -> tuple[Any, ...]:
    hooks = tuple(hooks or ())
    for hook in hooks:
        if not isinstance(hook, kind):
            raise TypeError(f"{hook!r} is not a {kind.__name__}. Pass instances of that class.")
    return hooks


def _in_this_graph(name: str, value: Any) -> Any:
    if not tf.executing_eagerly() and getattr(value, "graph", None) is not tf.compat.v1.get_default_graph():
        raise ValueError(f"{name} belongs to another graph. Each call of a model_fn gets a new one: build it inside.")
    return value


def _tensor(name: str, value: Any) -> Any:
    if not isinstance(value, tf.__internal__.types.Tensor):
        raise TypeError(f"{name} is a {type(value).__name__}. Give a dense tensor.")
    return _in_this_graph(name, value)


def _predictions(predictions: Any) -> Any:
    if predictions is None or isinstance(predictions, dict):
        return {key: _tensor(f"predictions[{key!r}]", value) for key, value in (predictions or {}).items()}
    return _tensor("predictions", predictions)


def _loss(loss: Any) -> Any:
    if _tensor("loss", loss).shape.num_elements() not in (None, 1):
        raise ValueError(f"The loss has the shape {loss.shape}. Reduce it to one number.")
    return loss if loss.shape.is_compatible_with([]) else tf.reshape(loss, [])


def _train_op(train_op: Any) -> Any:
    if isinstance(train_op, tf.Variable) and not tf.executing_eagerly():
        train_op = train_op.op
    return (_in_this_graph if isinstance(train_op, tf.Operation) else _tensor)("train_op", train_op)


def _metrics(metrics: Any) -> dict[Any, tuple[Any, Any]]:
    if not isinstance(metrics, dict):
        raise TypeError(f"eval_metric_ops is a {type(metrics).__name__}. Give a dict from names to metrics.")
    pairs = {name: as_pair(name, metric) for name, metric in metrics.items()}
    for name, pair in pairs.items():
        for part in tf.nest.flatten(pair):
            _in_this_graph(f"The metric {name!r}", part)
    return pairs


def _scaffold(scaffold: Any) -> tf.compat.v1.train.Scaffold:
    if scaffold and not isinstance(scaffold, tf.compat.v1.train.Scaffold):
        raise TypeError(f"`scaffold` is a {type(scaffold).__name__}. Give a tf.compat.v1.train.Scaffold.")
    return scaffold or tf.compat.v1.train.Scaffold()
