"""A metric's `result()` as a pure function of values, so that its calls share nothing."""

import warnings
from collections.abc import Sequence

import tensorflow as tf

from harness.compat.functions import Trace, converted
from harness.compat.keras import backend_variable, make_result_traceable
from harness.compat.types import KerasMetric, Nest
from harness.reference.finalizers._substitution import call_in_current_graph, trace_on_values


class Formula:
    """A function from the values of a metric's variables, in their order, to its result.

    Attributes:
        output_specs: The structure of the result, with a spec in the place of each tensor.
        can_vectorize: Whether `tf.vectorized_map` can run it on many states at once.
    """

    def __init__(self, metric: KerasMetric) -> None:
        make_result_traceable(metric)
        self._metric = metric  # Keeps alive the tables that the trace may use.
        variables = [backend_variable(variable) for variable in metric.variables]
        self._specs = [tf.TensorSpec(variable.shape, variable.dtype) for variable in variables]
        self._trace = self._trace_result()
        outputs = self._trace.structured_outputs
        self.output_specs = tf.nest.map_structure(lambda output: tf.TensorSpec(output.shape, output.dtype), outputs)
        self.can_vectorize = all(map(_has_fixed_shapes, self._trace.graph.get_operations()))

    def conform(self, state: Sequence[tf.Tensor], batch_rank: int) -> list[tf.Tensor]:
        """Return `state` in the variables' dtypes, with any size that is still unknown checked when it runs."""
        batch_shape = tf.TensorShape([None] * batch_rank)
        return [
            tf.ensure_shape(tf.cast(value, spec.dtype), batch_shape + spec.shape)
            for value, spec in zip(state, self._specs, strict=True)
        ]

    def __call__(self, values: Sequence[tf.Tensor]) -> Nest:
        """Add the result for `values` to the current graph."""
        return call_in_current_graph(self._trace, values)

    def _trace_result(self) -> Trace:
        try:
            return trace_on_values(self._metric, "result", converted(lambda metric: metric.result()))
        except tf.errors.OperatorNotAllowedInGraphError:
            # AutoGraph passes over Keras's own code, and an adjusted R2Score branches on a variable.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # It warns in the branches that are traced but not taken.
                result = tf.autograph.to_graph(type(self._metric).result, recursive=False)
                return trace_on_values(self._metric, "result", result)


def _has_fixed_shapes(op: tf.Operation) -> bool:
    """Return whether an op calls no function, and the shapes of its outputs are known.

    Only such ops can run on many states at once: `tf.where`, for one, gives each state a length of its own.
    """
    has_body = any(attribute.HasField("func") or attribute.list.func for attribute in op.node_def.attr.values())
    return not has_body and all(output.shape.is_fully_defined() for output in op.outputs)
