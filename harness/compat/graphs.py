"""The private parts of v1 graphs, their variables and their hooks."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence

import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import config_pb2
from tensorflow.python.checkpoint import graph_view
from tensorflow.python.feature_column import feature_column_v2
from tensorflow.python.framework import meta_graph
from tensorflow.python.training import training_util
from tensorflow.python.training.saving import saveable_object_util

from harness.compat.files import write_atomically
from harness.compat.strategies import own_copy_of
from harness.compat.types import FeatureColumn, Nest, Proto, Saveable

# On 2.20, tf.io.write_graph passes an argument that protobuf 7 has dropped.
_CAN_WRITE_GRAPHS = not tf.__version__.startswith("2.20.")
NumericColumn = feature_column_v2.NumericColumn
_READING_OPS = {
    "ReadVariableOp",
    "VarIsInitializedOp",
    "IsVariableInitialized",
    "ResourceGather",
    "ResourceGatherNd",
    "Identity",
    "VariableShape",
}


def create_global_step_read() -> None:
    """Create the read of the global step that TensorFlow's hooks share."""
    training_util._get_or_create_global_step_read()


def unfinalize(graph: tf.Graph) -> None:
    """Let ops be added again to a graph that a monitored session has closed to them."""
    graph._unsafe_unfinalize()


def writers_of(variable: tf.Variable) -> list[tf.Operation]:
    """Return the ops that may change `variable`, but for its initializer and those by which a saver restores it.

    A branch or a call that is given it counts, unless it is known only to read it.
    """
    variable = own_copy_of(variable)
    consumers = dict.fromkeys(variable.op.outputs[0].consumers())
    writers = [op for op in consumers if op.type not in _READING_OPS and op is not variable.initializer]
    return [op for op in writers if variables_used_by(op).get(variable.op, True) and not _is_restoring(op)]


def _is_restoring(writer: tf.Operation) -> bool:
    source = writer.inputs[-1].op
    while source.type == "Identity":
        source = source.inputs[0].op
    return bool(source.type == "RestoreV2")


@contextlib.contextmanager
def listening(
    hook: tf.compat.v1.train.CheckpointSaverHook, listeners: Sequence[tf.compat.v1.train.CheckpointSaverListener]
) -> Iterator[None]:
    """Give a hook that is already made more listeners for one graph, and then have it forget that graph's saver."""
    original = hook._listeners, hook._saver, hook._save_graph_def
    added = [listener for listener in listeners if listener not in hook._listeners]
    hook._listeners = [*hook._listeners, *added]
    if hook._save_graph_def and not _CAN_WRITE_GRAPHS:
        write_graph_text(tf.compat.v1.get_default_graph(), hook._checkpoint_dir)
        hook._save_graph_def = False
    try:
        yield
    finally:
        hook._listeners, hook._saver, hook._save_graph_def = original


def write_graph_text(graph: tf.Graph, folder: str) -> None:
    """Write `graph` to `graph.pbtxt` in `folder`."""
    known: dict[tuple[bytes, int], str] = {}

    def text_of_an_attribute(message: Proto, indent: int, as_one_line: bool) -> str | None:
        """Protobuf prints in Python, which is slow, and a graph has the same few attributes again and again."""
        if message.DESCRIPTOR.name != "AttrEntry":
            return None
        key = message.SerializeToString(), indent
        if key not in known:
            known[key] = text_format.MessageToString(message, indent=indent).strip()
        return known[key]

    text = text_format.MessageToString(graph.as_graph_def(add_shapes=True), message_formatter=text_of_an_attribute)
    write_atomically(tf.io.gfile.join(folder, "graph.pbtxt"), text)


def saveables_by_name(variables: Sequence[Saveable]) -> dict[str, Saveable]:
    """Return the variables by their names in a checkpoint. The parts of a partitioned variable share one."""
    return saveable_object_util.op_list_to_dict(list(variables), convert_variable_to_tensor=False)


def as_saver(saver: tf.compat.v1.train.Saver | tf.train.Checkpoint | None) -> tf.compat.v1.train.Saver | None:
    """Return a Scaffold's saver as a v1 Saver. That of a Checkpoint object names variables as the object would."""
    if not isinstance(saver, tf.compat.v1.train.Checkpoint | tf.compat.v2.train.Checkpoint):
        return saver
    return tf.compat.v1.train.Saver(graph_view.ObjectGraphView(saver).frozen_saveable_objects(), sharded=True)


def parse_example_spec(columns: Sequence[FeatureColumn]) -> dict[str, Nest]:
    """Return how to parse the columns' features. Some columns of `tf.compat.v1` have only an older interface."""
    if feature_column_v2.is_feature_column_v2(columns):
        return tf.compat.v2.feature_column.make_parse_example_spec(columns)
    return tf.compat.v1.feature_column.make_parse_example_spec(columns)


def strip_defaults(graph: Proto) -> None:
    """Drop a meta graph's attributes that have their default value, which an older server may not know."""
    meta_graph.strip_graph_default_valued_attrs(graph)


def quick_callable(session: tf.compat.v1.Session, fetches: Nest) -> Callable[[], Nest]:
    """Return a function that runs `fetches`, as `make_callable` does.

    For a list of tensors, the session works out only once what to run.
    """
    if not isinstance(fetches, list) or not all(isinstance(fetch, tf.Tensor) for fetch in fetches):
        return session.make_callable(fetches)
    return session._make_callable_from_options(config_pb2.CallableOptions(fetch=[fetch.name for fetch in fetches]))


def build_kernels(session: tf.compat.v1.Session, feeds: list[str], fetches: list[str]) -> None:
    """Place and optimize the ops between those tensors and construct their kernels, and run none of them."""
    session._make_callable_from_options(config_pb2.CallableOptions(feed=feeds, fetch=fetches))


def ops_since(graph: tf.Graph, version: int) -> list[tf.Operation]:
    """Return the ops that were added after `graph.version` had that value, in order."""
    ops_by_id = graph._nodes_by_id
    return [ops_by_id[number] for number in range(version + 1, graph.version + 1)]


def run_after(op: tf.Operation, earlier: Iterable[tf.Operation]) -> None:
    """Make an op that exists wait for others. Those in another branch or loop of v1 control flow are left out."""
    for other in earlier:
        if other is not op and other.graph is op.graph and other._control_flow_context is op._control_flow_context:
            op._add_control_input(other)


def is_in_current_branch(op: tf.Operation) -> bool:
    """Return whether `op` is in the branch or loop of v1 control flow that is being built, or like it in none."""
    return op._control_flow_context is op.graph._get_control_flow_context()


def orders_its_own_ops(graph: tf.Graph) -> bool:
    """Return whether `graph` is that of a `tf.function`, which runs every write, in the order of the code."""
    return bool(graph._add_control_dependencies)


def outermost_graph() -> tf.Graph:
    """Return the current graph, or the one that holds the function, branch or loop that is being built."""
    graph = tf.compat.v1.get_default_graph()
    while graph.building_function:
        graph = graph.outer_graph
    return graph


def variables_used_by(op: tf.Operation) -> dict[tf.Operation, bool]:
    """Return the handle op of each variable that `op` is given, and whether `op` may write that variable."""
    used = {}
    for index, tensor in enumerate(op.inputs):
        if tensor.dtype == tf.resource and tensor.op.type in ("VarHandleOp", "Placeholder"):
            used[tensor.op] = op.type not in _READING_OPS and index not in _read_only_inputs(op)
    return used


def _read_only_inputs(op: tf.Operation) -> Sequence[int]:
    """Return the places of the variables that a call, a branch or a loop is known only to read."""
    try:
        return op.get_attr("_read_only_resource_inputs")
    except ValueError:
        return ()


def initialize_with(variable: tf.Variable, assignment: tf.Operation) -> None:
    """Make `assignment` the variable's initializer, as `init_from_checkpoint` does."""
    variable._initializer_op = assignment


def is_unconditional(op: tf.Operation) -> bool:
    """Return whether `op` is outside every function, branch and loop."""
    return not op.graph.building_function and op._control_flow_context is None
