"""Users' functions get just the arguments that they name."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import TypeVar

_Result = TypeVar("_Result")


def parameter_names(function: Callable[..., object]) -> list[str]:
    """Return the parameters that can be given by position, without those that a partial has filled."""
    if isinstance(function, functools.partial):
        after_positional = parameter_names(function.func)[len(function.args) :]
        return [name for name in after_positional if name not in function.keywords]
    parameters = inspect.signature(function).parameters.values()
    return [parameter.name for parameter in parameters if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]


def call_with(function: Callable[..., _Result], /, **offered: object) -> _Result:
    """Call `function` with those of the `offered` arguments that it has a parameter for."""
    wanted = parameter_names(function)
    return function(**{name: value for name, value in offered.items() if name in wanted})


def check_parameters(
    function: Callable[..., object], role: str, required: Collection[str] = (), optional: Collection[str] = ()
) -> None:
    """Raise ValueError unless `function` has every `required` parameter, and no others but the `optional` ones.

    `role` names the function at the start of the message, as in "The metric_fn".
    """
    names = parameter_names(function)
    if missing := [name for name in required if name not in names]:
        raise ValueError(f"{role} has no parameter named {missing[0]}. Add it.")
    if unknown := [name for name in names if name not in (*required, *optional)]:
        raise ValueError(f"{role} asks for {unknown[0]}, and can be given only {', '.join([*required, *optional])}.")
