"""The private parts of v1 graphs, their variables and their hooks."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import config_pb2
from tensorflow.python.feature_column import feature_column_v2
from tensorflow.python.framework import meta_graph
from tensorflow.python.training import training_util
from tensorflow.python.training.saving import saveable_object_util

# On 2.20, tf.io.write_graph passes an argument that protobuf 7 has dropped.
_CAN_WRITE_GRAPHS = not tf.__version__.startswith("2.20.")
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
    own = hook._listeners, hook._saver, hook._save_graph_def
    hook._listeners = [*hook._listeners, *(listener for listener in listeners if listener not in hook._listeners)]
    if hook._save_graph_def and not _CAN_WRITE_GRAPHS:
        write_graph_text(tf.compat.v1.get_default_graph(), hook._checkpoint_dir)
        hook._save_graph_def = False
    try:
        yield
    finally:
        hook._listeners, hook._saver, hook._save_graph_def = own


def write_graph_text(graph: tf.Graph, folder: str) -> None:
    path = tf.io.gfile.join(folder, "graph.pbtxt")
    tf.io.gfile.makedirs(folder)
    with tf.io.gfile.GFile(f"{path}.tmp", "w") as file:
        file.write(text_format.MessageToString(graph.as_graph_def(add_shapes=True)))
    tf.io.gfile.rename(f"{path}.tmp", path, overwrite=True)


def saveables_by_name(variables: Sequence[Any]) -> dict[str, Any]:
    """By the name in a checkpoint. The parts of a partitioned variable share one."""
    return saveable_object_util.op_list_to_dict(list(variables), convert_variable_to_tensor=False)


def strip_defaults(graph: Any) -> None:
    """Drop the attributes that have their default value, which an older server may not know."""
    meta_graph.strip_graph_default_valued_attrs(graph)


def quick_callable(session: tf.compat.v1.Session, fetches: Any) -> Callable[[], Any]:
    """Like `make_callable`. For a list of tensors, the session works out only once what to run."""
    if not isinstance(fetches, list) or not all(isinstance(each, tf.Tensor) for each in fetches):
        return session.make_callable(fetches)
    return session._make_callable_from_options(config_pb2.CallableOptions(fetch=[each.name for each in fetches]))
