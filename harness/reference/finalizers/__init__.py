"""From the values of a Keras metric's variables to its result."""

from harness.reference.finalizers._finalizer import create_batch_finalizer, create_keras_metric_finalizer
from harness.reference.finalizers._metrics import create_keras_metric
from harness.reference.finalizers._names import metric_state
from harness.reference.finalizers._sums import sum_then_finalize

__all__ = [
    "create_batch_finalizer",
    "create_keras_metric",
    "create_keras_metric_finalizer",
    "metric_state",
    "sum_then_finalize",
]
