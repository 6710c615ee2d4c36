"""A converted model's steps where several replicas, or several tasks, share its variables.

A trace changes variables in place, knowing nothing of other replicas. So it gets scratch copies of whatever it changes
outside the optimizer, and what it leaves in them is then combined.
"""

import tensorflow as tf

from harness.compat.functions import written_variables
from harness.compat.types import Nest, TensorLike
from harness.reference._replicas import once_for_all_replicas
from harness.reference._unsupported import refuse
from harness.reference.keras_conversion import _steps
from harness.reference.keras_conversion._graph_model import GraphModel
from harness.reference.keras_conversion._split_step import SPLIT_REMEDY, SplitStep
from harness.reference.keras_conversion._traced_model import Step


def call_on_own_metrics(graph_model: GraphModel, step: Step, batch: _steps.Batch) -> Nest:
    """Call a step that resets the metrics to find one batch's loss, on metrics that no other call shares."""
    return graph_model.call(step, batch, stand_ins=_fresh_metrics(graph_model, step, batch))


def summed_results(graph_model: GraphModel, metric_set: str) -> dict[str, tf.Tensor]:
    """Return the values of a set of metrics over all the replicas."""

    def results() -> dict[str, tf.Tensor]:
        totals = {
            key: _scratch(variable.read_value()) for key, variable in graph_model.metric_copies(metric_set).items()
        }
        return graph_model.call(_steps.results, (), metric_set, stand_ins=totals)

    return once_for_all_replicas(results)


def train_together(graph_model: GraphModel, split: SplitStep, batch: _steps.Batch) -> tuple[tf.Tensor, tf.Operation]:
    """Return this replica's share of the loss, and the op that trains on the batches of all the replicas."""
    graph_model.traced.trace(_steps.train, batch)  # That builds the optimizer, whose loss scale the gradients may need.
    metrics = _fresh_metrics(graph_model, split.gradients, batch)
    state = _changed_state(graph_model, split, batch, metrics)
    scratch_state = {key: _scratch(variable.read_value()) for key, variable in state.items()}
    loss, gradients = graph_model.call(split.gradients, batch, stand_ins=metrics | scratch_state)
    with tf.control_dependencies([loss]):
        new_values = [tf.raw_ops.ReadVariableOp(resource=scratch_state[key], dtype=state[key].dtype) for key in state]

    def update_all(strategy: tf.distribute.Strategy, losses: Nest, gradients: Nest, new_values: Nest) -> tf.Operation:
        with tf.control_dependencies(strategy.experimental_local_results(losses)):  # Every replica has read them.
            applied = _apply(strategy, graph_model, split, gradients)
            assigned = [_assign_mean(strategy, *pair) for pair in zip(state.values(), new_values, strict=True)]
        return tf.group(applied, assigned)

    context = tf.distribute.get_replica_context()
    train_op = context.merge_call(update_all, args=(loss, gradients, new_values))
    if split.reduction == tf.distribute.ReduceOp.MEAN:
        loss /= context.num_replicas_in_sync
    return loss, train_op


def _changed_state(
    graph_model: GraphModel, split: SplitStep, batch: _steps.Batch, metrics: dict[int, tf.Tensor]
) -> dict[int, tf.Variable]:
    """Return the graph's copy of each variable that the step changes itself, such as a moving mean or a seed."""
    trace = graph_model.traced.trace(split.gradients, batch)
    changed = [variable for variable in written_variables(trace) if id(variable.handle) not in metrics]
    for variable in changed:
        if variable.trainable:
            refuse(f"On several replicas, a train_step that changes {variable.name} by itself", SPLIT_REMEDY)
    copies = graph_model.copy_variables(trace, stand_ins=metrics)
    return {id(variable.handle): copies[id(variable.handle)] for variable in changed}


def _apply(
    strategy: tf.distribute.Strategy, graph_model: GraphModel, split: SplitStep, gradients: Nest
) -> list[tf.Tensor]:
    """Apply the combined gradients to each copy of the variables, which is on the device of a global step's copy."""
    global_step = tf.compat.v1.train.get_global_step()
    combined = [
        strategy.extended.batch_reduce_to(split.reduction, [(gradient, global_step) for gradient in of_one_call])
        for of_one_call in gradients
    ]
    graph_model.copy_variables(graph_model.traced.trace(split.apply, strategy.experimental_local_results(combined)[0]))
    return strategy.extended.update(
        global_step,
        lambda _, own_gradients: graph_model.call(split.apply, own_gradients),
        args=(combined,),
        group=False,
    )


def _assign_mean(strategy: tf.distribute.Strategy, variable: tf.Variable, values: Nest) -> tf.Operation:
    """Set a variable to the mean of the replicas' values. A count or a seed is the same on all, and takes the first."""
    if variable.dtype.is_floating:
        return tf.group(variable.assign(strategy.reduce("MEAN", values, axis=None)))
    return tf.group(variable.assign(strategy.experimental_local_results(values)[0]))


def _fresh_metrics(graph_model: GraphModel, step: Step, batch: _steps.Batch) -> dict[int, tf.Tensor]:
    traced = graph_model.traced
    traced.trace(step, batch)  # Keras builds its metrics at their first use.
    return {id(variable.handle): _scratch(traced.initial_value(variable)) for variable in traced.metric_variables()}


def _scratch(value: TensorLike) -> tf.Tensor:
    """Return the handle of a variable that gets this value in each run, and that only the current replica has."""
    value = tf.convert_to_tensor(value)
    name = tf.compat.v1.get_default_graph().unique_name(f"scratch_{value.dtype.name}")
    with tf.device(tf.no_op().device):  # Where this task computes. Left alone, a variable goes to a parameter server.
        handle = tf.raw_ops.VarHandleOp(dtype=value.dtype, shape=value.shape, shared_name=name)
        with tf.control_dependencies([tf.raw_ops.AssignVariableOp(resource=handle, value=value)]):
            return tf.identity(handle)
