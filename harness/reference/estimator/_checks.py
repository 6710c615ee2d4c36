"""Checks of the arguments that several classes take."""

from collections.abc import Iterable
from typing import TypeVar

from harness.reference.estimator._types import Hook, Listener

_T = TypeVar("_T")


def check_limits(steps: int | None, max_steps: int | None) -> None:
    """Raise ValueError unless training has at most one limit, and that limit is above 0."""
    if steps is not None and max_steps is not None:
        raise ValueError("Training has two limits. Give `steps` or `max_steps`.")
    require_positive(steps=steps, max_steps=max_steps)


def require_positive(**counts: float | None) -> None:
    """Raise ValueError, naming the argument, if a count is 0 or less. None passes."""
    for name, count in counts.items():
        if count is not None and count <= 0:
            raise ValueError(f"{name} is {count}. Give a number above 0, or None.")


def checked_instances(values: Iterable[_T] | None, kind: type) -> tuple[_T, ...]:
    """Return the values as a tuple, or raise TypeError if one is not a `kind`. None means no values."""
    instances = tuple(values or ())
    for instance in instances:
        if not isinstance(instance, kind):
            raise TypeError(f"{instance!r} is not a {kind.__name__}. Pass instances of that class.")
    return instances


def checked_hooks(hooks: Iterable[Hook] | None) -> tuple[Hook, ...]:
    """Return the hooks as a tuple, or raise TypeError if one is not a SessionRunHook."""
    return checked_instances(hooks, Hook)


def checked_listeners(listeners: Iterable[Listener] | None) -> tuple[Listener, ...]:
    """Return the listeners as a tuple, or raise TypeError if one is not a CheckpointSaverListener."""
    return checked_instances(listeners, Listener)
