"""Everything that a root leads to, as numbered nodes."""

import enum
from dataclasses import dataclass, field

import tensorflow as tf

from harness.compat import trackables
from harness.compat.functions import Function, Trace, is_trace
from harness.compat.types import Proto, Trackable
from harness.reference._unsupported import refuse
from harness.reference.serialization._cached_reads import wrap_cached_variables
from harness.reference.serialization._signatures import Signatures, signatures_for

_TABLE_OPS = ("HashTableV2", "AnonymousHashTable")
_USE_TENSORFLOWS_SAVE = "Write this model with tf.saved_model.save."


class NodeKind(enum.Enum):
    """What a node of the object graph stands for."""

    OBJECT = "object"
    SIGNATURES = "signatures"
    VARIABLE = "variable"
    ASSET = "asset"
    TABLE = "table"
    CONSTANT = "constant"
    FUNCTION = "function"
    TRACE = "trace"


# The attribute that holds the tensor by which a function captures such an object.
_CAPTURED_ATTRIBUTES = {NodeKind.VARIABLE: "handle", NodeKind.TABLE: "resource_handle", NodeKind.ASSET: "asset_path"}


@dataclass(eq=False)
class Node:
    """One saved object.

    Attributes:
        path: The attribute names that lead to it from the root.
        traces: A function's traces, or the trace that the node itself is.
        has_fresh_traces: Whether those were made for this save, and so have names that the next save would change.
    """

    id: int
    kind: NodeKind
    value: Trackable
    path: tuple[str, ...]
    children: dict[str, "Node"] = field(default_factory=dict)
    traces: list[Trace] = field(default_factory=list)
    has_fresh_traces: bool = False

    @property
    def location(self) -> str:
        """Where the object is, for a message: `root.encoder.kernel`."""
        return _location(self.path)

    @property
    def checkpoint_key(self) -> str:
        """The key of a variable's value in the checkpoint."""
        escaped = [name.replace(".", "..").replace("/", ".S") for name in self.path]
        return "/".join(escaped) + "/.ATTRIBUTES/VARIABLE_VALUE"


class _SignatureMap(dict[str, Trace]):
    """The root's `signatures`, which a loader tells from an ordinary dict."""


class Objects:
    """The nodes of a model, in breadth-first order. Indexing by a captured tensor gives the id of its node.

    Attributes:
        nodes: Every node, at the index of its id. The root is the first.
        signatures: The model's serving signatures, by name.
    """

    def __init__(self, root: Trackable, signatures: Signatures | None) -> None:
        if not trackables.is_trackable(root) or isinstance(root, Function | Trace):
            raise ValueError(f"A {type(root).__name__} cannot be the root of a model. Attach it to a tf.Module.")
        self.nodes: list[Node] = []
        self._by_value: dict[int, Node] = {}
        self._by_capture: dict[int, Node] = {}
        self._walk(root, signatures)
        for node in list(self.nodes):
            if node.kind is NodeKind.TABLE and table_op(node) is None:
                refuse(f"Saving the resource at {node.location}, a {type(node.value).__name__},", _USE_TENSORFLOWS_SAVE)
            for trace in node.traces:
                self._add_captured_constants(node, trace)

    def __getitem__(self, capture: tf.Tensor) -> int:
        return self._by_capture[id(capture)].id

    def of_kind(self, kind: NodeKind) -> list[Node]:
        """Return the nodes of one kind, in order."""
        return [node for node in self.nodes if node.kind is kind]

    def _walk(self, root: Trackable, signatures: Signatures | None) -> None:
        root_node = self._node_for(root, ())
        cache: trackables.ChildrenCache = {}
        for node in self.nodes:  # It grows, breadth first, so each path is a shortest one.
            if node.kind in (NodeKind.FUNCTION, NodeKind.TRACE):
                _collect_traces(node)
            children = _children_of(node, cache)
            if node is root_node:
                self.signatures = signatures_for(root, signatures, children)
                children["signatures"] = _SignatureMap(self.signatures)
            for name, value in children.items():
                child = node.children[name] = self._node_for(value, (*node.path, name))
                child.has_fresh_traces |= node.kind in (NodeKind.TABLE, NodeKind.SIGNATURES)

    def _node_for(self, value: Trackable, path: tuple[str, ...]) -> Node:
        """Return the node of `value`, adding one if it is new."""
        value = trackables.unwrapped(value)
        if id(value) not in self._by_value:
            node = self._by_value[id(value)] = self._append(_kind_of(value, path), value, path)
            if attribute := _CAPTURED_ATTRIBUTES.get(node.kind):
                self._by_capture.setdefault(id(getattr(value, attribute)), node)
        return self._by_value[id(value)]

    def _append(self, kind: NodeKind, value: Trackable, path: tuple[str, ...]) -> Node:
        node = Node(len(self.nodes), kind, value, path)
        self.nodes.append(node)
        return node

    def _add_captured_constants(self, function: Node, trace: Trace) -> None:
        """Give a node to each tensor that `trace` captured and that is no variable, table or asset of the model."""
        for capture in trace.captured_inputs:
            if id(capture) in self._by_capture:
                continue
            if capture.dtype in (tf.resource, tf.variant) or not hasattr(capture, "numpy"):
                raise ValueError(
                    f"The function at {function.location} uses {_describe_resource(capture, trace)}, "
                    "which the root does not lead to. Attach it as an attribute."
                )
            self._by_capture[id(capture)] = self._append(NodeKind.CONSTANT, capture, function.path)


def table_op(node: Node) -> Proto | None:
    """Return the NodeDef that makes a static table, or None if the resource is anything else."""
    creator = node.children.get("_create_resource")
    if creator is None:
        return None
    function_defs = []
    for trace in creator.traces:
        function_defs += [trace.function_def, *trackables.inner_functions(trace)]
    table_ops = [op for function_def in function_defs for op in function_def.node_def if op.op in _TABLE_OPS]
    if len(table_ops) != 1:
        return None
    return table_ops[0]


def _collect_traces(node: Node) -> None:
    originals = [node.value]
    if node.kind is NodeKind.FUNCTION:
        originals = trackables.traces_of(node.value)
    node.traces = [wrap_cached_variables(trace) for trace in originals]
    node.has_fresh_traces |= any(trace is not original for trace, original in zip(node.traces, originals, strict=True))


def _children_of(node: Node, cache: trackables.ChildrenCache) -> dict[str, Trackable]:
    if node.kind is NodeKind.SIGNATURES:
        return node.value
    if node.kind in (NodeKind.OBJECT, NodeKind.TABLE):
        return trackables.children(node.value, cache)
    return {}


def _kind_of(value: Trackable, path: tuple[str, ...]) -> NodeKind:
    """Return the kind of node that `value` becomes, or refuse a value whose state this writer would lose."""
    if trackables.is_plain_variable(value) and value.dtype not in (tf.variant, tf.resource):
        return NodeKind.VARIABLE
    if isinstance(value, _SignatureMap):
        return NodeKind.SIGNATURES
    if isinstance(value, Function):
        return NodeKind.FUNCTION
    if is_trace(value):
        return NodeKind.TRACE
    if isinstance(value, tf.saved_model.Asset):
        return NodeKind.ASSET
    if isinstance(value, tf.Variable | tf.distribute.DistributedValues) or trackables.has_state_of_its_own(value):
        refuse(f"Saving the {type(value).__name__} at {_location(path)}", _USE_TENSORFLOWS_SAVE)
    if isinstance(value, trackables.Resource) and not isinstance(value, tf.lookup.StaticVocabularyTable):
        return NodeKind.TABLE
    return NodeKind.OBJECT


def _describe_resource(capture: tf.Tensor, trace: Trace) -> str:
    for variable in trace.variables:
        if variable.handle is capture:
            return f"the variable {variable.name}"
    return "a resource"


def _location(path: tuple[str, ...]) -> str:
    return ".".join(["root", *path])
