"""Names for a metric's variables that are the same under Keras 2 and Keras 3."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import tensorflow as tf

from harness.compat.functions import not_converted
from harness.compat.keras import backend_variable, is_metric


@not_converted
def metric_state(metric: Any) -> dict[str, tf.Tensor]:
    """The values of a metric's variables, by name. This is the form to store: their order is not stable."""
    if not is_metric(metric):
        raise TypeError(f"Got a {type(metric).__name__}. Pass the Keras metric whose state you want.")
    names = variable_names(metric)
    require_distinct(names)
    return {name: backend_variable(each).read_value() for name, each in zip(names, metric.variables, strict=True)}


def variable_names(metric: Any) -> list[str]:
    """One for each of `metric.variables`. Those of an inner metric start with its attribute: `recall/count`."""
    paths: dict[int, tuple[str, str]] = {}
    for owner, attribute, variable in _attributes(metric, "", {id(metric)}):
        paths.setdefault(id(variable), (owner, attribute))
    return [_name(variable, *paths.get(id(variable), ("", ""))) for variable in metric.variables]


def require_distinct(names: list[str]) -> None:
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"Several variables are named {repeated[0]}. Give each its own name, or use a list.")


def _name(variable: Any, owner: str, attribute: str) -> str:
    name = variable.name.rpartition("/")[2].partition(":")[0]
    # TensorFlow and Keras number the names that they make up or find taken, differently each time.
    is_made_up = attribute and re.fullmatch(rf"([Vv]ariable|{re.escape(attribute)})(_\d+)?", name)
    return owner + (attribute if is_made_up else name)


def _attributes(metric: Any, owner: str, seen: set[int]) -> Iterator[tuple[str, str, Any]]:
    # Public attributes come first: Keras also keeps everything in private lists.
    for attribute, value in sorted(vars(metric).items(), key=lambda item: item[0].startswith("_")):
        if attribute.startswith("_") and re.search(r"(^_self_|^_metrics$|variables$|weights$)", attribute):
            continue
        for path, leaf in _leaves(attribute, value):
            if not is_metric(leaf):
                yield owner, path, leaf
            elif id(leaf) not in seen:
                seen.add(id(leaf))
                yield from _attributes(leaf, f"{owner}{path}/", seen)


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(f"{path}/{key}", item)
    elif not isinstance(value, float):
        yield path, value
