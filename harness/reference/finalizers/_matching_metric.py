"""A metric whose variables match a state. Some metrics make their variables only when they first see data."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import tensorflow as tf

from harness.compat.types import KerasMetric
from harness.reference.finalizers._constructors import MetricConstructor
from harness.reference.finalizers._state import Layout


class MatchingMetric(NamedTuple):
    """A fresh metric, and the position of each of its variables in the state."""

    metric: KerasMetric
    positions: list[int]


def matching_metric(state: Layout, construct: MetricConstructor) -> MatchingMetric:
    """Return a fresh metric whose variables fit `state`, or raise ValueError with the closest that was tried."""
    unbuilt = construct()
    closest = Layout.of_metric(unbuilt)
    may_build_late = len(closest.specs) < len(state.specs)
    candidates: Iterable[KerasMetric] = [unbuilt]
    if may_build_late:
        candidates = itertools.chain(candidates, _built_on_dummy_data(state, construct, unbuilt))

    for metric in candidates:
        variables = Layout.of_metric(metric)
        positions = state.positions_of(variables)
        if positions is not None:
            return MatchingMetric(metric, positions)
        if len(variables.specs) > len(closest.specs):
            closest = variables

    remedy = "Pass the value of each of the metric's variables, in order or by name."
    if may_build_late:
        remedy += " If the metric builds late, pass a constructor that returns it built."
    raise ValueError(
        f"The state does not fit {type(unbuilt).__name__}.\n  variables: {closest}\n  state:     {state}\n{remedy}"
    )


def _built_on_dummy_data(state: Layout, construct: MetricConstructor, unbuilt: KerasMetric) -> Iterator[KerasMetric]:
    """Yield metrics that have each seen one batch, of a shape that the state suggests."""
    for shape, argument_count in itertools.product(_likely_batch_shapes(state), (2, 1)):
        metric = construct()
        if metric is unbuilt:  # The constructor hands out its caller's own metric.
            return
        # A wrong guess can fail in any way, and then its variables do not fit.
        with contextlib.suppress(Exception):
            metric.update_state(*[tf.ones(shape)] * argument_count)
        yield metric


def _likely_batch_shapes(state: Layout) -> list[tuple[int, ...]]:
    """Return the shapes of data that could have given a metric the state's variables, each once."""
    guesses: list[tuple[int, ...]] = []
    for spec in state.specs:
        if spec.shape.is_fully_defined():
            shape = tuple(spec.shape)
            guesses += [(1, *shape[-1:]), shape, (1, *shape), (1, 1)]
    return list(dict.fromkeys(guesses))
