"""Getting a metric whose variables fit a state. Some metrics make theirs only when they first see data."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from harness.reference.finalizers._state import Layout


def metric_for(state: Layout, construct: Callable[[], Any]) -> tuple[Any, list[int]]:
    """A fresh metric, and the place of each of its variables in the state."""
    unbuilt = construct()
    closest = Layout.of_metric(unbuilt)
    may_grow = len(closest.specs) < len(state.specs)
    for metric in itertools.chain([unbuilt], _built_on_dummies(state, construct, unbuilt) if may_grow else ()):
        variables = Layout.of_metric(metric)
        if (places := state.places_of(variables)) is not None:
            return metric, places
        closest = max(closest, variables, key=lambda layout: len(layout.specs))
    late = " If the metric builds late, pass a constructor that returns it built." if may_grow else ""
    raise ValueError(
        f"The state does not fit {type(unbuilt).__name__}.\n  variables: {closest}\n  state:     {state}\n"
        f"Pass the value of each of the metric's variables, in order or by name.{late}"
    )


def _built_on_dummies(state: Layout, construct: Callable[[], Any], unbuilt: Any) -> Iterator[Any]:
    """Metrics that have each seen one batch, of a shape that the state suggests."""
    known = [tuple(spec.shape) for spec in state.specs if spec.shape.is_fully_defined()]
    shapes = dict.fromkeys(guess for shape in known for guess in ((1, *shape[-1:]), shape, (1, *shape), (1, 1)))
    for shape, argument_count in itertools.product(shapes, (2, 1)):
        metric = construct()
        if metric is unbuilt:  # The constructor hands out its caller's own metric.
            return
        # A wrong guess can fail in any way, and then its variables do not fit.
        with contextlib.suppress(Exception):
            metric.update_state(*[tf.ones(shape)] * argument_count)
        yield metric
