"""Users' functions get just the arguments that they name."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any


def parameter_names(function: Callable[..., Any]) -> list[str]:
    """The parameters that can be given by position, less those that a partial has filled."""
    if isinstance(function, functools.partial):
        return [name for name in parameter_names(function.func)[len(function.args) :] if name not in function.keywords]
    parameters = inspect.signature(function).parameters.values()
    return [parameter.name for parameter in parameters if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]


def call_with(function: Callable[..., Any], /, **offered: Any) -> Any:
    wanted = parameter_names(function)
    return function(**{name: value for name, value in offered.items() if name in wanted})


def check_parameters(
    function: Callable[..., Any], role: str, required: Collection[str] = (), optional: Collection[str] = ()
) -> None:
    names = parameter_names(function)
    if missing := [name for name in required if name not in names]:
        raise ValueError(f"{role} has no parameter named {missing[0]}. Add it.")
    if unknown := [name for name in names if name not in (*required, *optional)]:
        raise ValueError(f"{role} asks for {unknown[0]}, and can be given only {', '.join([*required, *optional])}.")
