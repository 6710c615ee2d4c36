"""Names for a metric's variables that are the same under Keras 2 and Keras 3."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import tensorflow as tf

from harness.compat.functions import not_converted
from harness.compat.keras import backend_variable, is_metric
from harness.compat.types import KerasMetric, KerasVariable, Nest

# The private lists in which Keras keeps a second reference to everything.
_KERAS_BOOKKEEPING = re.compile(r"(^_self_|^_metrics$|variables$|weights$)")


class _Location(NamedTuple):
    """Where a metric keeps a value: the path of the inner metric that owns it, such as `recall/`, and the attribute."""

    parent_path: str = ""
    attribute: str = ""


@not_converted
def metric_state(metric: KerasMetric) -> dict[str, tf.Tensor]:
    """Return the current values of a metric's variables, by name.

    This is the form to store: the names are the same under Keras 2 and Keras 3, and the variables' order is not.

    Args:
        metric: A metric of either Keras.

    Raises:
        TypeError: `metric` is no Keras metric.
        ValueError: Two of its variables have the same name.

    Example:
        >>> sorted(metric_state(keras.metrics.Mean()))
        ['count', 'total']
    """
    if not is_metric(metric):
        raise TypeError(f"Got a {type(metric).__name__}. Pass the Keras metric whose state you want.")
    names = variable_names(metric)
    require_distinct(names)
    values = [backend_variable(variable).read_value() for variable in metric.variables]
    return dict(zip(names, values, strict=True))


def variable_names(metric: KerasMetric) -> list[str]:
    """Return a name for each of `metric.variables`. An inner metric's start with its attribute: `recall/count`."""
    locations: dict[int, _Location] = {}
    for location, value in _walk_attributes(metric, parent_path="", visited={id(metric)}):
        locations.setdefault(id(value), location)
    return [_stable_name(variable, locations.get(id(variable), _Location())) for variable in metric.variables]


def require_distinct(names: list[str]) -> None:
    """Raise ValueError if two variables have the same name."""
    repeated = sorted({name for name in names if names.count(name) > 1})
    if repeated:
        raise ValueError(f"Several variables are named {repeated[0]}. Give each its own name, or use a list.")


def _stable_name(variable: KerasVariable, location: _Location) -> str:
    parent_path, attribute = location
    name = variable.name.rpartition("/")[2].partition(":")[0]
    # TensorFlow and Keras number the names that they make up or find taken, differently each time.
    is_made_up = attribute and re.fullmatch(rf"([Vv]ariable|{re.escape(attribute)})(_\d+)?", name)
    if is_made_up:
        return parent_path + attribute
    return parent_path + name


def _walk_attributes(metric: KerasMetric, parent_path: str, visited: set[int]) -> Iterator[tuple[_Location, object]]:
    """Yield every value that a metric or one of its inner metrics holds, those in public attributes first."""
    public_first = sorted(vars(metric).items(), key=lambda item: item[0].startswith("_"))
    for attribute, value in public_first:
        if attribute.startswith("_") and _KERAS_BOOKKEEPING.search(attribute):
            continue
        for path, leaf in _leaves(attribute, value):
            if not is_metric(leaf):
                yield _Location(parent_path, path), leaf
            elif id(leaf) not in visited:
                visited.add(id(leaf))
                yield from _walk_attributes(leaf, f"{parent_path}{path}/", visited)


def _leaves(path: str, value: Nest) -> Iterator[tuple[str, object]]:
    """Yield the leaves of a structure with their paths, without the floats, of which a curve has hundreds."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(f"{path}/{key}", item)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _leaves(f"{path}/{index}", item)
    elif not isinstance(value, float):
        yield path, value
