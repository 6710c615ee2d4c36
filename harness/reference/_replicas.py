"""What a `model_fn` needs to be right on each of a strategy's replicas. With no strategy, there is one replica."""

from collections.abc import Callable
from typing import TypeVar

import tensorflow as tf

_Result = TypeVar("_Result")


def replica_count() -> int:
    """Return how many replicas take each step together, in all processes."""
    return tf.distribute.get_strategy().num_replicas_in_sync


def once_for_all_replicas(function: Callable[[], _Result]) -> _Result:
    """Call the first replica's `function` outside the replicas, where a metric's variable reads as their sum."""
    if not tf.distribute.has_strategy() or tf.distribute.in_cross_replica_context():
        return function()
    return tf.distribute.get_replica_context().merge_call(lambda _: function())
