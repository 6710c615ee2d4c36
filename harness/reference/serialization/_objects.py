"""Everything that a root leads to, as numbered nodes."""

import warnings

import tensorflow as tf

from harness.compat import keras_trackables, saveables, trackables
from harness.compat.functions import Function, Trace, is_trace
from harness.compat.keras import keras_major
from harness.compat.saved_traces import traces_of
from harness.compat.table_initializers import TableInitializers
from harness.compat.types import Trackable
from harness.reference._checkpoint_graph import escaped, slot_path
from harness.reference.serialization._cached_reads import wrap_cached_variables
from harness.reference.serialization._errors import UntrackedResourceError, value_error_like
from harness.reference.serialization._node import Node, NodeKind, Slot
from harness.reference.serialization._signatures import (
    Signature,
    Signatures,
    default_signatures,
    require_room_for_signatures,
    signatures_from,
)
from harness.reference.serialization._state_functions import trace_state_functions
from harness.walk import walk

# A loader asks an optimizer to make its slots. One that it loads as a bare object cannot, and holds them in this list.
_SLOT_LIST = "slot_variables"
_HANDLE_DTYPES = (tf.resource, tf.variant)


class _SignatureMap(dict[str, Trace]):
    """The root's `signatures`, which a loader distinguishes from an ordinary dict."""


class Objects:
    """The nodes of a model, in breadth-first order. Indexing by a captured tensor gives the id of its node.

    The captures are all known once each object has been copied into the serving graph, and `add_constants` has run.

    Attributes:
        nodes: Every node, at the index of its id. The root is the first.
        signatures: The model's serving signatures, by name.
    """

    def __init__(self, root: Trackable, signatures: Signatures | None, trace_keras: bool = True) -> None:
        if not trackables.is_trackable(root):
            raise ValueError(f"A {type(root).__name__} cannot be the root of a model. Attach it to a tf.Module.")
        self.nodes: list[Node] = []
        self.signatures: dict[str, Signature] = {}
        self._by_value: dict[int, Node] = {}
        self._by_capture: dict[int, Node] = {}
        self._trace_keras = trace_keras
        self._cache = trackables.new_children_cache()
        self._table_initializers = TableInitializers()

        self._walk(root, signatures)
        self._add_slots(self.of_kind(NodeKind.OBJECT))
        self._add_keras_lists()
        for node in [node for node in self.nodes if node.follows_the_protocols]:
            self._add_dependencies(node)
            self._add_state_functions(node)

    def __getitem__(self, capture: tf.Tensor) -> int:
        return self._by_capture[id(capture)].id

    def of_kind(self, kind: NodeKind) -> list[Node]:
        """Return the nodes of one kind, in order."""
        return [node for node in self.nodes if node.kind is kind]

    def find(self, value: Trackable | tf.Tensor) -> Node | None:
        """Return the node of an object or of a captured tensor, or None if it has none."""
        return self._by_value.get(id(value)) or self._by_capture.get(id(value))

    def is_bound(self, capture: tf.Tensor) -> bool:
        """Return whether a captured tensor stands for a node."""
        return id(capture) in self._by_capture

    def bind(self, capture: tf.Tensor, node: Node) -> None:
        """Record that functions reach `node` through `capture`, unless that stands for another node already."""
        self._by_capture.setdefault(id(capture), node)

    def add_constants(self) -> None:
        """Give a node to each tensor that a trace captured and that stands for no object of the model."""
        for node in list(self.nodes):
            for trace in node.traces:
                self.add_captures(trace, node)

    def add_captures(self, trace: Trace, parent: Node) -> None:
        """Give a node to each constant that `trace` captured. `parent` is the node to name in an error."""
        for capture in trace.captured_inputs:
            if id(capture) in self._by_capture:
                continue
            if capture.dtype in _HANDLE_DTYPES:
                raise UntrackedResourceError(
                    f"The function at {parent.location} uses {_describe_resource(capture, trace)}, "
                    "which the root does not lead to. Attach it as an attribute."
                )
            self._node_for(capture, parent, "capture")

    def _walk(self, root: Trackable, signatures: Signatures | None) -> None:
        if signatures is not None:  # First, since tracing them may give the root more to hold.
            self.signatures = signatures_from(signatures)
        root_node = self._add(trackables.as_trackable(root), ())
        for node in self.nodes:  # It grows, breadth first, so each path is a shortest one.
            children = self._children_of(node)
            if node is root_node:
                self._put_signatures_among(children, root_node, signatures)
            for name, value in children.items():
                node.children[name] = self._node_for(value, node, name)
            if initializer := self._table_initializers.bound_to(node.value):
                node.children["_initialize"].traces = [initializer]

    def _children_of(self, node: Node) -> dict[str, Trackable]:
        if node.kind in (NodeKind.FUNCTION, NodeKind.TRACE) and not node.traces:
            _collect_traces(node)
        if node.kind is NodeKind.SIGNATURES:
            return node.value
        if not node.follows_the_protocols:
            return {}
        if not keras_major(node.value):
            return trackables.children(node.value, self._cache)
        if self._trace_keras:
            return keras_trackables.traced_children(node.value, self._cache)
        return keras_trackables.untraced_children(node.value)

    def _put_signatures_among(self, children: dict[str, Trackable], root: Node, given: Signatures | None) -> None:
        require_room_for_signatures(children, given)
        if given is None and root.kind is NodeKind.FUNCTION:
            self.signatures = signatures_from(default_signatures({str(trace.name): trace for trace in root.traces}))
        elif given is None:
            self.signatures = signatures_from(default_signatures(children))
        children["signatures"] = _SignatureMap({name: signature.trace for name, signature in self.signatures.items()})

    def _node_for(self, value: Trackable, parent: Node, name: str) -> Node:
        """Return the node of `value`, adding one under `parent` if it is new."""
        if not isinstance(value, _SignatureMap):
            value = trackables.as_trackable(value)
        if node := self._by_value.get(id(value)):
            return node
        if isinstance(value, tf.saved_model.Asset) and (node := self._by_capture.get(id(value.asset_path))):
            return node
        node = self._add(value, (*parent.path, name))
        node.checkpoint_path = f"{parent.checkpoint_path}/{escaped(name)}" if parent.path else escaped(name)
        return node

    def _add(self, value: Trackable, path: tuple[str, ...]) -> Node:
        node = self._by_value[id(value)] = Node(len(self.nodes), _kind_of(value, path), value, path)
        self.nodes.append(node)
        if node.follows_the_protocols:
            node.registered_saver = saveables.registered_saver_name(value)
        if trackables.is_plain_variable(value):
            node.is_plain_variable = value.dtype not in _HANDLE_DTYPES and not node.registered_saver
            self.bind(value.handle, node)
        elif node.kind is NodeKind.ASSET:
            self._by_capture[id(value.asset_path)] = node
        elif node.kind is NodeKind.CONSTANT:
            self.bind(value, node)
        return node

    def _add_slots(self, optimizers: list[Node]) -> None:
        """Add the slots of the saved variables. They are no one's children, and are found by asking."""
        variables = [node.value for node in self.of_kind(NodeKind.VARIABLE)]
        for optimizer in optimizers:
            for name, variable, slot in trackables.slots(optimizer.value, variables):
                original = self._by_value[id(variable)]
                if self.find(slot):
                    raise NotImplementedError(
                        f"The {name!r} slot of {original.location} is also an attribute, and would be loaded twice. "
                        f"Remove the attribute, and use {optimizer.location}.get_slot."
                    )
                node = self._node_for(slot, original, name)
                node.checkpoint_path = slot_path(original.checkpoint_path, optimizer.checkpoint_path, name)
                optimizer.slots.append(Slot(name, original, node))
            if optimizer.slots and not trackables.loads_as_its_own_class(optimizer.value):
                self._add_list(optimizer, _SLOT_LIST, [slot.value.value for slot in optimizer.slots])

    def _add_keras_lists(self) -> None:
        """Give each outermost Keras object, and its optimizer, the lists of variables and tables that it lacks.

        They come last and only refer to saved objects, so they change no checkpoint key.
        """
        for node in walk([self.nodes[0]], _children_outside_keras):
            if node.kind is not NodeKind.OBJECT or not keras_major(node.value):
                continue
            if trackables.loads_as_its_own_class(node.value):  # That class has attributes of these names.
                continue
            for name, values in keras_trackables.listed_members(node.value).items():
                if name not in node.children:
                    self._add_list(node, name, values)

    def _add_list(self, parent: Node, name: str, values: list[Trackable]) -> None:
        members = [node for value in values if (node := self.find(trackables.as_trackable(value)))]
        parent.children[name] = self._node_for([], parent, name)
        parent.children[name].children = {str(index): member for index, member in enumerate(members)}

    def _add_dependencies(self, node: Node) -> None:
        children = {name: child.value for name, child in node.children.items()}
        for name, value in trackables.dependencies(node.value, children).items():
            dependency = self.find(trackables.as_trackable(value))
            if dependency is None:
                raise ValueError(
                    f"Loading {node.location} depends on its {name!r}, which the root does not lead to. "
                    "Attach it as an attribute."
                )
            node.dependencies[name] = dependency

    def _add_state_functions(self, node: Node) -> None:
        if node.kind is NodeKind.VARIABLE or node.registered_saver:  # A loader knows how to restore those.
            return
        for attribute, (save_trace, restore_trace) in trace_state_functions(node.value).items():
            save = self._node_for(save_trace, node, "_serialize_to_tensors")
            restore = self._node_for(restore_trace, node, "_restore_from_tensors")
            _collect_traces(save)
            _collect_traces(restore)
            node.state_functions[attribute] = (save, restore)


def objects_of(root: Trackable, signatures: Signatures | None) -> Objects:
    """Return the nodes of a model. One with signatures of its own is saved even if Keras cannot trace its layers."""
    try:
        return Objects(root, signatures)
    except keras_trackables.KerasTracingError as error:
        problem = f"Keras cannot trace a {error} of this model ({type(error.__cause__).__name__})."
        if signatures is None and keras_major(root):
            cause = error.__cause__ or error
            remedy = "Pass a tf.function that calls the model, as `signatures`."
            raise value_error_like(cause, f"{problem} {remedy}") from cause
    objects = Objects(root, signatures, trace_keras=False)
    warnings.warn(f"{problem} Once loaded, it has your functions and signatures, and none of Keras's.", stacklevel=3)
    return objects


def _collect_traces(node: Node) -> None:
    originals = [node.value]
    if node.kind is NodeKind.FUNCTION:
        originals = traces_of(node.value)
    for trace in originals:
        if reasons := trackables.reasons_not_to_save(trace):
            raise ValueError(f"The function at {node.location} cannot be saved. {' '.join(reasons)}")
    node.traces = [wrap_cached_variables(trace) for trace in originals]


def _kind_of(value: Trackable, path: tuple[str, ...]) -> NodeKind:
    """Return the kind of node that `value` becomes."""
    if trackables.is_variable(value):
        return NodeKind.VARIABLE
    if isinstance(value, _SignatureMap):
        return NodeKind.SIGNATURES
    if isinstance(value, Function):
        return NodeKind.FUNCTION
    if is_trace(value):
        return NodeKind.TRACE
    if isinstance(value, tf.saved_model.Asset):
        return NodeKind.ASSET
    if isinstance(value, trackables.Resource):
        return NodeKind.RESOURCE
    if trackables.is_trackable(value):
        return NodeKind.OBJECT
    if tf.is_tensor(value) and value.dtype not in _HANDLE_DTYPES:
        return NodeKind.CONSTANT
    raise ValueError(
        f"root.{'.'.join(path)} is a {type(value).__name__}, which cannot be saved. Do not list it as a child."
    )


def _describe_resource(capture: tf.Tensor, trace: Trace) -> str:
    for variable in trace.variables:
        if variable.handle is capture:
            return f"the variable {variable.name}"
    return "a resource"


def _children_outside_keras(node: Node) -> list[Node]:
    """Return an object's children. Of a Keras object's, only its optimizer counts."""
    if node.kind is not NodeKind.OBJECT:
        return []
    if keras_major(node.value):
        return [child for name, child in node.children.items() if name == "optimizer"]
    return list(node.children.values())
