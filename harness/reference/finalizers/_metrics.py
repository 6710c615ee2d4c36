"""Fresh metrics, from an instance or a constructor."""

import inspect
from collections.abc import Callable
from typing import Any

from harness.compat.functions import not_converted
from harness.compat.keras import is_metric, metric_config

_REMEDIES = "Return every argument of __init__ from get_config, or pass a constructor such as `lambda: {0}(...)`."


@not_converted
def create_keras_metric(metric: Any) -> Any:
    """A new metric with no state, from a metric or from a constructor that takes no arguments."""
    return constructor_of(metric)()


def constructor_of(metric: Any) -> Callable[[], Any]:
    if is_metric(metric):
        return _from_config(metric)
    if not callable(metric):
        raise TypeError(f"Got a {type(metric).__name__}. Pass a Keras metric, or a function that makes one.")

    def construct() -> Any:
        made = metric()
        if not is_metric(made):
            raise TypeError(f"The constructor returned a {type(made).__name__}. It must return a Keras metric.")
        return made

    return construct


def _from_config(metric: Any) -> Callable[[], Any]:
    kind = type(metric)
    remedies = _REMEDIES.format(kind.__name__)
    config = metric_config(metric)
    parameters = list(inspect.signature(kind.__init__).parameters.values())[1:]
    named = [item.name for item in parameters if item.kind not in (item.VAR_POSITIONAL, item.VAR_KEYWORD)]
    if omitted := [name for name in named if name not in config]:
        raise TypeError(f"{kind.__name__} cannot be rebuilt: its get_config omits {', '.join(omitted)}. {remedies}")

    def construct() -> Any:
        try:
            return kind.from_config(dict(config))
        except (TypeError, ValueError) as error:
            raise TypeError(f"{kind.__name__} cannot be rebuilt from its config ({error}). {remedies}") from error

    return construct
