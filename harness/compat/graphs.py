"""The private parts of v1 graphs, their variables and their hooks."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.feature_column import feature_column_v2
from tensorflow.python.training import training_util
from tensorflow.python.training.saving import saveable_object_util

NumericColumn = feature_column_v2.NumericColumn
_READS = {
    "ReadVariableOp",
    "VarIsInitializedOp",
    "IsVariableInitialized",
    "ResourceGather",
    "Identity",
    "VariableShape",
}


def create_global_step_read() -> None:
    """The read of the global step that TensorFlow's hooks share."""
    training_util._get_or_create_global_step_read()


def writers_of(variable: tf.Variable) -> list[tf.Operation]:
    """The ops that may change `variable`, its initializer aside. A branch or a call that is handed it counts."""
    consumers = dict.fromkeys(variable.op.outputs[0].consumers())
    return [op for op in consumers if op.type not in _READS and op is not variable.initializer]


def column_values(column: Any, features: Any) -> tf.Tensor:
    """What a numeric feature column makes of `features`."""
    return column.get_dense_tensor(feature_column_v2.FeatureTransformationCache(features), None)


@contextlib.contextmanager
def listening(hook: tf.compat.v1.train.CheckpointSaverHook, listeners: Sequence[Any]) -> Iterator[None]:
    """Give a hook that is already made more listeners for one graph, and then have it forget that graph's saver."""
    own, saver = hook._listeners, hook._saver
    hook._listeners = [*own, *(listener for listener in listeners if listener not in own)]
    try:
        yield
    finally:
        hook._listeners, hook._saver = own, saver


def saveables_by_name(variables: Sequence[Any]) -> dict[str, Any]:
    """By the name in a checkpoint. The parts of a partitioned variable share one."""
    return saveable_object_util.op_list_to_dict(list(variables), convert_variable_to_tensor=False)
