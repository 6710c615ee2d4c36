"""What a TPUEstimator's `model_fn` returns."""

import collections
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

import tensorflow as tf

from harness.compat.types import Nest, Tensors
from harness.reference._arguments import parameter_names
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator._types import Hook, Scaffold
from harness.reference.estimator.export.outputs.base import ExportOutput
from harness.reference.estimator.tpu._hooks import HostCallHook

HostCall: TypeAlias = tuple[Callable[..., Nest], Sequence[Tensors] | dict[str, Tensors]]
"""A function that a TPU leaves to its host, and its arguments, by position or by name."""

_Fields = collections.namedtuple(
    "_Fields",
    "mode predictions loss train_op eval_metrics export_outputs scaffold_fn host_call "
    "training_hooks evaluation_hooks prediction_hooks",
)


class TPUEstimatorSpec(_Fields):
    """The ops of one mode, as a named tuple. What a TPU could not run is given as functions to call later.

    Args:
        mode, predictions, loss, train_op, export_outputs: As in an EstimatorSpec.
        eval_metrics: A function that returns metrics by name, and a list or a dict of its arguments.
        scaffold_fn: A function of no arguments that returns the Scaffold.
        host_call: A function that returns ops to run at each step, and a list or a dict of its arguments.
        training_hooks, evaluation_hooks, prediction_hooks: As in an EstimatorSpec.

    Raises:
        ValueError: As for an EstimatorSpec, or `eval_metrics` or `host_call` is not such a pair.
        TypeError: A field has the wrong type.
        RuntimeError: A function is given more or fewer arguments than it takes.
    """

    def __new__(
        cls,
        mode: str,
        predictions: Tensors | None = None,
        loss: tf.Tensor | None = None,
        train_op: tf.Operation | tf.Tensor | None = None,
        eval_metrics: HostCall | None = None,
        export_outputs: Mapping[str, ExportOutput] | None = None,
        scaffold_fn: Callable[[], Scaffold] | None = None,
        host_call: HostCall | None = None,
        training_hooks: Iterable[Hook] | None = None,
        evaluation_hooks: Iterable[Hook] | None = None,
        prediction_hooks: Iterable[Hook] | None = None,
    ) -> "TPUEstimatorSpec":
        if eval_metrics is not None:
            _check_host_call("eval_metrics", eval_metrics)
        if host_call is not None:
            _check_host_call("host_call", host_call)
        checked = EstimatorSpec(
            mode,
            predictions,
            loss,
            train_op,
            export_outputs=export_outputs,
            training_hooks=training_hooks,
            evaluation_hooks=evaluation_hooks,
            prediction_hooks=prediction_hooks,
        )
        return super().__new__(
            cls,
            mode=mode,
            predictions=checked.predictions,
            loss=checked.loss,
            train_op=checked.train_op,
            eval_metrics=eval_metrics,
            export_outputs=checked.export_outputs,
            scaffold_fn=scaffold_fn,
            host_call=host_call,
            training_hooks=checked.training_hooks,
            evaluation_hooks=checked.evaluation_hooks,
            prediction_hooks=checked.prediction_hooks,
        )

    def as_estimator_spec(self) -> EstimatorSpec:
        """Call the functions in the current graph, and return the same model as an EstimatorSpec."""
        metrics = None
        if self.eval_metrics is not None:
            metrics = _call(self.eval_metrics)
        added_hooks = []
        if self.host_call is not None:
            added_hooks.append(HostCallHook(_call(self.host_call)))
        scaffold = None
        if self.scaffold_fn:
            scaffold = self.scaffold_fn()
        return EstimatorSpec(
            self.mode,
            self.predictions,
            self.loss,
            self.train_op,
            eval_metric_ops=metrics,
            export_outputs=self.export_outputs,
            scaffold=scaffold,
            training_hooks=[*self.training_hooks, *added_hooks],
            evaluation_hooks=[*self.evaluation_hooks, *added_hooks],
            prediction_hooks=[*self.prediction_hooks, *added_hooks],
        )


def _call(host_call: HostCall) -> Nest:
    function, arguments = host_call
    if isinstance(arguments, dict):
        return function(**arguments)
    return function(*arguments)


def _check_host_call(name: str, host_call: HostCall) -> None:
    if not isinstance(host_call, tuple | list) or len(host_call) != 2:
        raise ValueError(f"`{name}` is not a pair. Give (function, tensors).")
    function, arguments = host_call
    if not callable(function):
        raise TypeError(f"`{name}` starts with a {type(function).__name__}. Give (function, tensors).")
    if isinstance(arguments, dict):
        return
    if not isinstance(arguments, tuple | list):
        raise ValueError(f"The tensors of `{name}` are a {type(arguments).__name__}. Give a list or a dict of them.")
    parameters = inspect.signature(function).parameters.values()
    takes_any_number = any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters)
    wanted = parameter_names(function)
    if len(arguments) != len(wanted) and not takes_any_number:
        raise RuntimeError(f"`{name}` has {len(arguments)} tensors for a function of {wanted}. Give one for each.")
