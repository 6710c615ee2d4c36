"""The arguments of `train_and_evaluate`."""

import collections
from collections.abc import Iterable

from harness.reference.estimator._checks import checked_hooks, checked_instances, checked_listeners, require_positive
from harness.reference.estimator._types import Hook, InputFn, Listener
from harness.reference.estimator.export.exporters import Exporter

_TrainFields = collections.namedtuple("_TrainFields", "input_fn max_steps hooks saving_listeners")
_EvalFields = collections.namedtuple(
    "_EvalFields", "input_fn steps name hooks exporters start_delay_secs throttle_secs"
)


class TrainSpec(_TrainFields):
    """How `train_and_evaluate` trains, as a named tuple.

    Args:
        input_fn, max_steps, hooks, saving_listeners: As for `Estimator.train`.

    Raises:
        ValueError: `max_steps` is not above 0.
        TypeError: `input_fn` is not a function, or a hook or a listener has the wrong class.
    """

    def __new__(
        cls,
        input_fn: InputFn,
        max_steps: int | None = None,
        hooks: Iterable[Hook] | None = None,
        saving_listeners: Iterable[Listener] | None = None,
    ) -> "TrainSpec":
        require_positive(max_steps=max_steps)
        _require_function(input_fn)
        return super().__new__(cls, input_fn, max_steps, checked_hooks(hooks), checked_listeners(saving_listeners))


class EvalSpec(_EvalFields):
    """How `train_and_evaluate` evaluates and exports, as a named tuple.

    Args:
        input_fn, steps, name, hooks: As for `Estimator.evaluate`.
        exporters: One Exporter, or several with different names, to call after each evaluation.
        start_delay_secs: How long an evaluator task waits before its first evaluation.
        throttle_secs: The least time between evaluations.

    Raises:
        ValueError: `steps` is not above 0, a time is negative, or an exporter has no name of its own.
        TypeError: An argument has the wrong type.
    """

    def __new__(
        cls,
        input_fn: InputFn,
        steps: int | None = 100,
        name: str | None = None,
        hooks: Iterable[Hook] | None = None,
        exporters: Exporter | Iterable[Exporter] | None = None,
        start_delay_secs: float = 120,
        throttle_secs: float = 600,
    ) -> "EvalSpec":
        require_positive(steps=steps)
        if not isinstance(name, str | None):
            raise TypeError(f"name is {name!r}. Give a string.")
        if min(start_delay_secs, throttle_secs) < 0:
            raise ValueError("start_delay_secs or throttle_secs is negative. Give 0 or more.")
        hooks = checked_hooks(hooks)
        exporters = _checked_exporters(exporters)
        _require_function(input_fn)
        return super().__new__(cls, input_fn, steps, name, hooks, exporters, start_delay_secs, throttle_secs)


def _require_function(input_fn: object) -> None:
    if not callable(input_fn):
        raise TypeError(f"input_fn is a {type(input_fn).__name__}. Give a function that returns the input.")


def _checked_exporters(exporters: Exporter | Iterable[Exporter] | None) -> tuple[Exporter, ...]:
    if isinstance(exporters, Exporter):
        exporters = [exporters]
    exporters = checked_instances(exporters, Exporter)
    names = [exporter.name for exporter in exporters]
    all_are_named = all(isinstance(name, str) and name for name in names)
    if not all_are_named or len(set(names)) < len(names):
        raise ValueError(f"The exporters are named {names}. Give each a name of its own: it becomes a folder.")
    return exporters
