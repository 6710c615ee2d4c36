"""From the values of a Keras metric's variables to its result."""

import tensorflow as tf

from harness.compat.types import KerasMetric
from harness.reference.finalizers._aggregation import sum_then_finalize
from harness.reference.finalizers._constructors import create_keras_metric
from harness.reference.finalizers._counters import counter_classes as _counter_classes
from harness.reference.finalizers._finalizer import create_batch_finalizer, create_keras_metric_finalizer
from harness.reference.finalizers._functional import create_functional_metric_fns
from harness.reference.finalizers._variable_names import metric_state

NumBatchesCounter: type[KerasMetric]
NumExamplesCounter: type[KerasMetric]

__all__ = [
    "NumBatchesCounter",
    "NumExamplesCounter",
    "create_batch_finalizer",
    "create_functional_metric_fns",
    "create_keras_metric",
    "create_keras_metric_finalizer",
    "metric_state",
    "sum_then_finalize",
]


def __getattr__(name: str) -> type[KerasMetric]:
    """Return a counter for `tf.keras`. To look that up at import would settle which Keras it means."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _counter_classes(tf.keras.metrics.Sum)[name]


def __dir__() -> list[str]:
    return __all__
