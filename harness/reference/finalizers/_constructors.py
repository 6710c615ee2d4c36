"""Constructors of fresh metrics, from an instance or from the user's own constructor."""

import inspect
import threading
from collections.abc import Callable
from typing import TypeAlias

from harness.compat.functions import not_converted
from harness.compat.keras import is_metric, metric_config
from harness.compat.types import KerasMetric

MetricConstructor: TypeAlias = Callable[[], KerasMetric]
"""A metric class, or any other function of no arguments that makes a metric."""

BUILD_LOCK = threading.RLock()
"""Held while a metric is built or traced, as Keras is not safe to build in from several threads at once."""

_REMEDIES = "Return every argument of __init__ from get_config, or pass a constructor such as `lambda: {0}(...)`."


@not_converted
def create_keras_metric(metric: KerasMetric | MetricConstructor) -> KerasMetric:
    """Return a new metric that has seen no data.

    Args:
        metric: A metric of either Keras, which is rebuilt from its config and left as it is; or a function of no
            arguments that makes one.

    Raises:
        TypeError: `metric` is neither, or its config lacks an argument of its `__init__`.
    """
    construct = constructor_of(metric)
    return construct()


def constructor_of(metric: KerasMetric | MetricConstructor) -> MetricConstructor:
    """Return a function that makes a metric like `metric`, and raises TypeError if it cannot."""
    if is_metric(metric):
        return _constructor_from_config(metric)
    if not callable(metric):
        raise TypeError(f"Got a {type(metric).__name__}. Pass a Keras metric, or a function that makes one.")

    def construct() -> KerasMetric:
        new_metric = metric()
        if not is_metric(new_metric):
            raise TypeError(f"The constructor returned a {type(new_metric).__name__}. It must return a Keras metric.")
        return new_metric

    return construct


def _constructor_from_config(metric: KerasMetric) -> MetricConstructor:
    metric_class = type(metric)
    class_name = metric_class.__name__
    remedies = _REMEDIES.format(class_name)
    config = metric_config(metric)
    omitted = [name for name in _named_parameters(metric_class.__init__) if name not in config]
    if omitted:
        raise TypeError(f"{class_name} cannot be rebuilt: its get_config omits {', '.join(omitted)}. {remedies}")

    def construct() -> KerasMetric:
        try:
            return metric_class.from_config(dict(config))
        except (TypeError, ValueError) as error:
            raise TypeError(f"{class_name} cannot be rebuilt from its config ({error}). {remedies}") from error

    return construct


def _named_parameters(method: Callable[..., None]) -> list[str]:
    """Return the names of a method's parameters, without `self`, `*args` and `**kwargs`."""
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    parameters = list(inspect.signature(method).parameters.values())[1:]
    return [parameter.name for parameter in parameters if parameter.kind not in variadic]
