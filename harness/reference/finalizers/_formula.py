"""A metric's `result()` as a pure function of values, so that its calls share nothing.

`result()` is traced once, while each of the metric's variables answers with one of the function's arguments.
"""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Sequence

import tensorflow as tf

from harness.compat.functions import Trace, call_flat, converted, not_converted
from harness.compat.keras import backend_variable, make_result_traceable
from harness.compat.types import KerasMetric, Nest, TensorLike


class Formula:
    """A function from the values of a metric's variables, in their order, to its result.

    Attributes:
        output_specs: The structure of the result, with a spec in the place of each tensor.
        can_vectorize: Whether `tf.vectorized_map` can run it on many states at once.
    """

    def __init__(self, metric: KerasMetric) -> None:
        make_result_traceable(metric)
        self._metric = metric  # Keeps alive the tables that the trace may use.
        self._variables = [backend_variable(variable) for variable in metric.variables]
        self._specs = [tf.TensorSpec(variable.shape, variable.dtype) for variable in self._variables]
        self._trace = self._trace_result()
        if self._trace.variables:
            raise ValueError(
                f"{type(metric).__name__}.result() needs the variable {self._trace.variables[0].name} itself, and "
                "not a value from the state. Make it with add_weight, and read it with tf.convert_to_tensor."
            )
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
        captures = [_in_current_graph(capture) for capture in self._trace.captured_inputs]
        return call_flat(self._trace, values, captures)

    def _trace_result(self) -> Trace:
        try:
            return self._trace_with(converted(lambda metric: metric.result()))
        except tf.errors.OperatorNotAllowedInGraphError:
            # AutoGraph passes over Keras's own code, and an adjusted R2Score branches on a variable.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # It warns in the branches that are traced but not taken.
                return self._trace_with(tf.autograph.to_graph(type(self._metric).result, recursive=False))

    def _trace_with(self, result_of: Callable[[KerasMetric], Nest]) -> Trace:
        def result(*values: tf.Tensor) -> Nest:
            with contextlib.ExitStack() as stack:
                for variable, value in zip(self._variables, values, strict=True):
                    stack.enter_context(_substituting(variable, value))
                return tf.nest.map_structure(tf.convert_to_tensor, result_of(self._metric))

        return tf.function(result, autograph=False).get_concrete_function(*self._specs)


def _in_current_graph(capture: tf.Tensor) -> tf.Tensor:
    """Return a handle as it is, and a copy of any other eager tensor, which a v1 graph cannot refer to."""
    if capture.dtype == tf.resource:
        return capture
    return tf.constant(capture.numpy())


@contextlib.contextmanager
def _substituting(variable: tf.Variable, value: tf.Tensor) -> Iterator[None]:
    """Make reads of `variable` give `value`, and writes change only what later reads give."""
    graph = value.graph

    def assign(new_value: TensorLike, *_: object, **__: object) -> tf.Tensor:
        nonlocal value
        if tf.compat.v1.get_default_graph() is not graph:
            raise ValueError(
                f"result() writes to {variable.name} inside a branch, a loop or a tf.function, which a finalizer "
                "cannot follow. Keep that value in a local instead."
            )
        value = tf.convert_to_tensor(new_value, variable.dtype)
        return value

    methods: dict[str, Callable[..., tf.Tensor]] = {
        "value": lambda: value,
        "read_value": lambda: value,
        "sparse_read": lambda indices, name=None: tf.gather(value, indices),
        "gather_nd": lambda indices, name=None: tf.gather_nd(value, indices),
        "assign": assign,
        "assign_add": lambda delta, *_, **__: assign(value + delta),
        "assign_sub": lambda delta, *_, **__: assign(value - delta),
    }
    vars(variable).update({name: not_converted(method) for name, method in methods.items()})
    try:
        yield
    finally:
        for name in methods:
            del vars(variable)[name]


def _has_fixed_shapes(op: tf.Operation) -> bool:
    """Return whether an op calls no function, and the shapes of its outputs are known.

    Only such ops can run on many states at once: `tf.where`, for one, gives each state a length of its own.
    """
    has_body = any(attribute.HasField("func") or attribute.list.func for attribute in op.node_def.attr.values())
    return not has_body and all(output.shape.is_fully_defined() for output in op.outputs)
