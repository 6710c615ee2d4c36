"""From the values of a Keras metric's variables to its result."""

from harness.reference.finalizers._aggregation import sum_then_finalize
from harness.reference.finalizers._constructors import create_keras_metric
from harness.reference.finalizers._finalizer import create_batch_finalizer, create_keras_metric_finalizer
from harness.reference.finalizers._variable_names import metric_state

__all__ = [
    "create_batch_finalizer",
    "create_keras_metric",
    "create_keras_metric_finalizer",
    "metric_state",
    "sum_then_finalize",
]
