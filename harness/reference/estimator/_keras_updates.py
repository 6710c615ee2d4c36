"""Keras objects that change their state in a v1 graph as they would eagerly.

Keras writes a variable and goes on, trusting that the write will run. A session runs only what its fetches need. So
while a `model_fn` is called, what a layer returns is made to wait for what the layer writes, and an optimizer returns
an op that takes its whole step. A layer that writes nothing adds no op and no dependency.
"""

import contextlib
import functools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import tensorflow as tf

from harness.compat import graphs
from harness.compat.keras import backend_variable, is_metric
from harness.compat.keras_methods import Replacements, Role, copy_keras_attributes
from harness.compat.optimizers import GradientPairs, step_op, variables_built_for
from harness.compat.strategies import copies_of
from harness.compat.types import KerasVariable, Nest, Optimizer, TensorLike
from harness.reference.estimator._dependencies import AccessOrder, assigns_a_constant, ops_needed_for

_v1 = tf.compat.v1
_RECORD_KEY = ("keras_updates",)  # A collection whose key is not a string is left out of meta graphs.
_Method = Callable[..., Any]


class _Call(NamedTuple):
    """A call of a Keras 2 layer that writes variables."""

    ops: list[tf.Operation]
    writes: list[tf.Operation]
    outputs: list[tf.Tensor]


@dataclass
class KerasUpdates:
    """What Keras objects have done in one graph.

    Attributes:
        has_optimizer: Whether a Keras optimizer has applied gradients.
        optimizer_steps: The results of those that are not legacy, whose callers need not keep them in eager code.
        default_seeds: The source of the seeds of Keras 3 objects that are given none, if the graph has a seed.
    """

    has_optimizer: bool = False
    optimizer_steps: list[tf.Tensor] = field(default_factory=list)
    default_seeds: random.Random | None = None
    open_model_fns: int = 0
    order: AccessOrder = field(default_factory=AccessOrder)
    keras_2_calls: list[_Call] = field(default_factory=list)
    settled_writes: set[tf.Operation] = field(default_factory=set)


def keras_updates() -> KerasUpdates:
    """Return the record of the current graph."""
    records: list[KerasUpdates] = graphs.outermost_graph().get_collection_ref(_RECORD_KEY)
    if not records:
        records.append(KerasUpdates())
    return records[0]


@contextlib.contextmanager
def running_keras_updates() -> Iterator[None]:
    """Enter the block in which a `model_fn` is called."""
    record = keras_updates()
    record.open_model_fns += 1
    try:
        with _REPLACEMENTS.applied():
            yield
    finally:
        record.open_model_fns -= 1
    if not record.open_model_fns:
        _run_forgotten_keras_2_updates(record)


def _needs_help() -> bool:
    """Return whether ops are being added to a model_fn's graph, and not to a `tf.function` or another thread's."""
    if tf.executing_eagerly() or graphs.orders_its_own_ops(_v1.get_default_graph()):
        return False
    return keras_updates().open_model_fns > 0


def _call(method: _Method, layer: object, /, *args: Any, is_keras_2: bool, **kwargs: Any) -> Nest:
    """Call a layer, and return outputs that wait for its writes."""
    if not _needs_help():
        return method(layer, *args, **kwargs)
    graph = _v1.get_default_graph()
    record = keras_updates()
    version = graph.version
    outputs = method(layer, *args, **kwargs)
    ops = graphs.ops_since(graph, version)
    writes = [op for op in _writes_among(ops) if op not in record.settled_writes]
    record.settled_writes.update(writes)
    # A metric of Keras 2 is a layer too. It orders its own updates, and only eval_metric_ops initializes it.
    if not writes or (is_keras_2 and is_metric(layer)):
        return outputs

    if is_keras_2 and not graph.building_function:
        # The model_fn may yet take the layer's `updates`, to run them when it chooses.
        tensors = [output for output in tf.nest.flatten(outputs) if isinstance(output, tf.Tensor)]
        record.keras_2_calls.append(_Call(ops, writes, tensors))
        return outputs
    record.order.add(_accesses(ops, writes))
    with tf.control_dependencies(writes):
        return tf.nest.map_structure(_identity, outputs)


def _writes_among(ops: Sequence[tf.Operation]) -> list[tf.Operation]:
    """Return the ops of one call that change variables at each step, as opposed to giving new ones a first value."""
    writes = []
    new_variables = {op for op in ops if op.type in ("VarHandleOp", "VariableV2")}
    initialized: set[tf.Operation] = set()
    for op in ops:
        written = {handle for handle, is_written in graphs.variables_used_by(op).items() if is_written}
        if op.type in ("Assign", "AssignAdd", "AssignSub"):  # These write the reference variables of TF 1.
            written = {op.inputs[0].op}
        if written and written <= new_variables and (written.isdisjoint(initialized) or assigns_a_constant(op)):
            initialized |= written
        elif graphs.is_in_current_branch(op) and (written or _ends_an_unused_cond(op)):
            writes.append(op)
    return writes


def _ends_an_unused_cond(op: tf.Operation) -> bool:
    """Return whether `op` ends a v1 `cond` that is there for its writes, which cannot be waited for from outside."""
    return op.type == "Merge" and not op.outputs[0].consumers()


def _accesses(ops: Sequence[tf.Operation], writes: Sequence[tf.Operation]) -> list[tf.Operation]:
    """Return `writes`, and the ops of the same call that read what they write, in the order of the code."""
    written = {handle for op in writes for handle, is_written in graphs.variables_used_by(op).items() if is_written}
    accesses = []
    for op in ops:
        used = graphs.variables_used_by(op)
        if op in writes or (op.type != "VarIsInitializedOp" and not any(used.values()) and written & used.keys()):
            accesses.append(op)
    return accesses


def _identity(output: object) -> object:
    if not isinstance(output, tf.Tensor):
        return output
    copy = tf.identity(output)
    copy_keras_attributes(output, copy)
    return copy


def _run_forgotten_keras_2_updates(record: KerasUpdates) -> None:
    """Make the outputs of Keras 2 layers wait for the writes that the model_fn has not arranged to run."""
    calls, record.keras_2_calls = record.keras_2_calls, []
    if not calls:
        return
    layers_ops = {op for call in calls for op in call.ops}
    arranged = ops_needed_for(
        op for op in calls[0].ops[0].graph.get_operations() if op not in layers_ops and op.type != "ReadVariableOp"
    )
    for call in calls:
        forgotten = [op for op in call.writes if op not in arranged]
        if not forgotten:
            continue
        # Each call has its own order, since a functional model's first call is on placeholders, and never runs.
        AccessOrder().add(_accesses(call.ops, forgotten))
        # Keras 2 knows a layer's outputs by their identity, so no op can be put in their place.
        own_ops = set(call.ops)
        makers = {output.op for output in call.outputs} & own_ops
        users = {user for output in call.outputs for user in output.consumers()} - own_ops
        for op in (makers | users) - ops_needed_for(forgotten):
            graphs.run_after(op, forgotten)


def _set_weights(method: _Method, layer: Any, /, *args: Any, **kwargs: Any) -> object:
    """Make the values that a Keras 3 layer is given its initial values, so that a checkpoint still replaces them."""
    if not _needs_help():
        return method(layer, *args, **kwargs)
    graph = _v1.get_default_graph()
    version = graph.version
    result = method(layer, *args, **kwargs)
    variables = {copy.op: copy for weight in layer.weights for copy in copies_of(backend_variable(weight))}
    for op in graphs.ops_since(graph, version):
        if op.type == "AssignVariableOp" and op.inputs[0].op in variables:
            graphs.initialize_with(variables[op.inputs[0].op], op)
            keras_updates().settled_writes.add(op)
    return result


def _legacy_apply_gradients(method: _Method, /, *args: Any, **kwargs: Any) -> tf.Operation:
    keras_updates().has_optimizer = True
    return method(*args, **kwargs)


def _apply_gradients(
    method: _Method, optimizer: Optimizer, /, grads_and_vars: Iterable[Nest], *args: Any, **kwargs: Any
) -> Nest:
    return _step(optimizer, lambda pairs: method(optimizer, pairs, *args, **kwargs), list(grads_and_vars))


def _apply(
    method: _Method,
    optimizer: Optimizer,
    /,
    grads: Sequence[TensorLike],
    trainable_variables: Sequence[KerasVariable] | None = None,
) -> Nest:
    if not _needs_help() or not len(grads):
        return method(optimizer, grads, trainable_variables)
    variables = trainable_variables or variables_built_for(optimizer)
    pairs = list(zip(grads, variables, strict=True))
    return _step(optimizer, lambda given: method(optimizer, *map(list, zip(*given, strict=True))), pairs)


def _step(optimizer: Optimizer, apply: Callable[[GradientPairs], Nest], pairs: GradientPairs) -> Nest:
    """Return the optimizer's count of iterations, as a tensor that takes the step."""
    record = keras_updates()
    record.has_optimizer = True
    with_gradients = [(gradient, variable) for gradient, variable in pairs if gradient is not None]
    if not _needs_help() or not with_gradients:
        return apply(pairs)
    with tf.control_dependencies([step_op(optimizer, apply, with_gradients)]):
        iterations = tf.identity(tf.convert_to_tensor(optimizer.iterations))
    if graphs.is_unconditional(iterations.op):
        record.optimizer_steps.append(iterations)
    return iterations


def _minimize(
    method: _Method,
    optimizer: Optimizer,
    /,
    loss: tf.Tensor | Callable[[], tf.Tensor],
    var_list: Sequence[tf.Variable],
    tape: tf.GradientTape | None = None,
) -> tf.Tensor | None:
    """Return the step, as the legacy optimizers do. The newer ones of Keras 2 return None."""
    if not _needs_help():
        return method(optimizer, loss, var_list, tape)
    if tape is None and not callable(loss):
        return optimizer.apply_gradients(zip(tf.gradients(loss, list(var_list)), var_list, strict=True))
    return optimizer.apply_gradients(optimizer.compute_gradients(loss, var_list, tape))


def _default_seed(randint: Callable[[int, int], int], low: int, high: int) -> int:
    """Return a seed that follows from the graph's, as Keras 2's draws do. Keras 3 takes Python's global generator."""
    graph_seed = graphs.outermost_graph().seed
    if graph_seed is None or not keras_updates().open_model_fns:
        return randint(low, high)
    record = keras_updates()
    record.default_seeds = record.default_seeds or random.Random(int(graph_seed))
    return record.default_seeds.randint(low, high)


_REPLACEMENTS = Replacements(
    {
        Role.KERAS_2_CALL: functools.partial(_call, is_keras_2=True),
        Role.KERAS_3_CALL: functools.partial(_call, is_keras_2=False),
        Role.SET_WEIGHTS: _set_weights,
        Role.LEGACY_APPLY_GRADIENTS: _legacy_apply_gradients,
        Role.APPLY_GRADIENTS: _apply_gradients,
        Role.APPLY: _apply,
        Role.MINIMIZE: _minimize,
        Role.DEFAULT_SEED: _default_seed,
    }
)
