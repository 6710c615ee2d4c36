"""Everything that a root leads to, as numbered nodes."""

from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from harness.compat import trackables
from harness.compat.functions import Function, Trace
from harness.reference._unsupported import refuse
from harness.reference.serialization._cached_reads import wrap_cached_variables
from harness.reference.serialization._signatures import signatures_for

_TABLE_OPS = ("HashTableV2", "AnonymousHashTable")
_WITH_TENSORFLOWS = "Write this model with tf.saved_model.save."


@dataclass(eq=False)
class Node:
    """`kind` is object, signatures, variable, asset, table, constant, function or trace.

    `traces` are a function's, or a trace's own self. `is_fresh` says that they were made for this save.
    """

    id: int
    kind: str
    value: Any
    path: tuple[str, ...]
    children: dict[str, "Node"] = field(default_factory=dict)
    traces: list[Any] = field(default_factory=list)
    is_fresh: bool = False

    @property
    def place(self) -> str:
        return ".".join(["root", *self.path])

    @property
    def checkpoint_key(self) -> str:
        return (
            "/".join(name.replace(".", "..").replace("/", ".S") for name in self.path) + "/.ATTRIBUTES/VARIABLE_VALUE"
        )


class _Signatures(dict[str, Any]):
    pass


class Objects:
    """Indexing by a captured tensor gives the id of its node."""

    def __init__(self, root: Any, signatures: Any) -> None:
        if not trackables.is_trackable(root) or isinstance(root, Function | Trace):
            raise ValueError(f"A {type(root).__name__} cannot be the root of a model. Attach it to a tf.Module.")
        self.nodes: list[Node] = []
        self._by_value: dict[int, Node] = {}
        self._by_capture: dict[int, Node] = {}
        self._add(root, ())
        cache: dict[Any, Any] = {}
        for node in self.nodes:  # It grows, breadth first, so each path is a shortest one.
            children = self._children(node, cache)
            if node.id == 0:
                self.signatures = signatures_for(root, signatures, children)
                children["signatures"] = _Signatures(self.signatures)
            for name, child in children.items():
                node.children[name] = self._add(child, (*node.path, name))
                node.children[name].is_fresh |= node.kind in ("table", "signatures")
        for node in list(self.nodes):
            self._account_for_captures(node)

    def __getitem__(self, capture: tf.Tensor) -> int:
        return self._by_capture[id(capture)].id

    def of_kind(self, kind: str) -> list[Node]:
        return [node for node in self.nodes if node.kind == kind]

    def _add(self, value: Any, path: tuple[str, ...]) -> Node:
        value = trackables.unwrapped(value)
        if id(value) not in self._by_value:
            node = self._by_value[id(value)] = Node(len(self.nodes), "", value, path)
            node.kind = _kind_of(node)
            self.nodes.append(node)
            if attribute := {"variable": "handle", "table": "resource_handle", "asset": "asset_path"}.get(node.kind):
                self._by_capture.setdefault(id(getattr(value, attribute)), node)
        return self._by_value[id(value)]

    def _children(self, node: Node, cache: dict[Any, Any]) -> dict[str, Any]:
        if node.kind in ("function", "trace"):
            own = trackables.traces_of(node.value) if node.kind == "function" else [node.value]
            node.traces = list(map(wrap_cached_variables, own))
            node.is_fresh |= any(wrapped is not trace for wrapped, trace in zip(node.traces, own, strict=True))
            return {}
        if node.kind == "signatures":
            return node.value
        return trackables.children(node.value, cache) if node.kind in ("object", "table") else {}

    def _account_for_captures(self, node: Node) -> None:
        if node.kind == "table" and table_op(node) is None:
            refuse(f"Saving the resource at {node.place}, a {type(node.value).__name__},", _WITH_TENSORFLOWS)
        for trace in node.traces:
            for capture in trace.captured_inputs:
                if id(capture) in self._by_capture:
                    continue
                if capture.dtype in (tf.resource, tf.variant) or not hasattr(capture, "numpy"):
                    names = [variable.name for variable in trace.variables if variable.handle is capture]
                    raise ValueError(
                        f"The function at {node.place} uses {f'the variable {names[0]}' if names else 'a resource'}, "
                        "which the root does not lead to. Attach it as an attribute."
                    )
                self._by_capture[id(capture)] = Node(len(self.nodes), "constant", capture, node.path)
                self.nodes.append(self._by_capture[id(capture)])


def table_op(node: Node) -> Any:
    """The NodeDef that makes a static table, or None if the resource is anything else."""
    traces = node.children["_create_resource"].traces if "_create_resource" in node.children else []
    functions = [function for trace in traces for function in (trace.function_def, *trackables.inner_functions(trace))]
    made = [op for function in functions for op in function.node_def if op.op in _TABLE_OPS]
    return made[0] if len(made) == 1 else None


def _kind_of(node: Node) -> str:
    value = node.value
    if trackables.is_plain_variable(value) and value.dtype not in (tf.variant, tf.resource):
        return "variable"
    kinds = {
        _Signatures: "signatures",
        Function: "function",
        Trace: "trace",
        tf.saved_model.Asset: "asset",
    }
    for kind, name in kinds.items():
        if isinstance(value, kind):
            return name
    if isinstance(value, tf.Variable | tf.distribute.DistributedValues) or trackables.has_state_of_its_own(value):
        refuse(f"Saving the {type(value).__name__} at {node.place}", _WITH_TENSORFLOWS)
    is_table = isinstance(value, trackables.Resource) and not isinstance(value, tf.lookup.StaticVocabularyTable)
    return "table" if is_table else "object"
