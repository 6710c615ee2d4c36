"""A model's checkpoint: the tensors of each object, and the graph by which a restore finds them."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import tensorflow as tf

from harness.compat import saveables
from harness.compat.functions import shape_tuple
from harness.compat.saveables import Entry, Group
from harness.compat.types import Nest, Trackable
from harness.reference._checkpoint_graph import (
    OBJECT_GRAPH_KEY,
    VARIABLE_VALUE,
    Edge,
    SlotEdge,
    StoredObject,
    serialize_object_graph,
)
from harness.reference.serialization._node import Node, NodeKind
from harness.reference.serialization._state_functions import restore_groups

_PYTHON_STATE = "py_state"


def edges(nodes: Mapping[str, Node]) -> list[Edge]:
    """Return references to the named nodes, which both object graphs write alike."""
    return [{"node_id": node.id, "local_name": name} for name, node in nodes.items()]


def slot_edges(optimizer: Node) -> list[SlotEdge]:
    """Return references to a node's slots, which both object graphs write alike."""
    return [
        {"slot_name": name, "original_variable_node_id": variable.id, "slot_variable_node_id": slot.id}
        for name, variable, slot in optimizer.slots
    ]


@dataclass
class State:
    """The state of objects that are no plain variables. It is read eagerly for the files, and traced for the saver.

    Attributes:
        groups: The tensors that the objects give.
        registered: By the name of a registered saver, its objects by their checkpoint paths.
        keys: By node id, the checkpoint key of each attribute.
    """

    groups: list[Group] = field(default_factory=list)
    registered: dict[str, dict[str, Trackable]] = field(default_factory=dict)
    keys: dict[int, dict[str, str]] = field(default_factory=dict)

    @property
    def entries(self) -> list[Entry]:
        """The entries of all the groups."""
        return [entry for group in self.groups for entry in group.entries]

    def add(self, node: Node, value: Trackable) -> None:
        """Read the state of a node from `value`, which is its object or a copy of that."""
        if node.registered_saver:
            self.registered.setdefault(node.registered_saver, {})[node.checkpoint_path] = value
            attributes = []
        elif saveables.is_python_state(value):
            entry = Entry(node.checkpoint_key(_PYTHON_STATE), "", tf.constant(_python_state(value), tf.string))
            self.groups.append(Group([entry], restore=None))
            attributes = [_PYTHON_STATE]
        elif saveables.serializes_to_tensors(value):
            attributes = self._add_whole_state(node, value)
        else:
            factories = saveables.factories(value)
            for attribute, factory in factories.items():
                self.groups += saveables.groups_from(factory, node.checkpoint_key(attribute))
            attributes = list(factories)
        if attributes or node.registered_saver:
            self.keys[node.id] = {attribute: node.checkpoint_key(attribute) for attribute in attributes}

    def _add_whole_state(self, node: Node, value: Trackable) -> list[str]:
        """Add the tensors of an object that gives them as one dict, and return the names of its attributes."""
        state = saveables.state_of(value)
        entries = [
            Entry(node.checkpoint_key(name), "".join(slice_spec), tensor)
            for (name, *slice_spec), tensor in zip(
                tf.__internal__.nest.yield_flat_paths(state), tf.nest.flatten(state), strict=True
            )
        ]
        self.groups.append(Group(entries, functools.partial(_restore_whole_state, value, state)))
        if legacy_name := saveables.legacy_name(value):
            return [legacy_name]
        return list(state)

    def write(
        self, prefix: tf.Tensor, entries: Sequence[Entry] = (), bundles: Sequence[tf.Tensor] = ()
    ) -> tf.Operation | None:
        """Write a checkpoint of this state and of more `entries`, merged with `bundles` that are written already.

        In a graph it returns the op to run. A `tf.function` does not run checkpoint ops unless it is told to.
        """
        entries = [*entries, *self.entries]
        if not bundles and not self.registered:
            return _write_bundle(prefix, entries)
        bundles = list(bundles)
        if entries:
            bundle = prefix + "_entries"
            with tf.control_dependencies([_write_bundle(bundle, entries)]):
                bundles.append(tf.identity(bundle))
        for name, objects in self.registered.items():
            written = saveables.registered_writer(name)(objects, prefix + f"-{name}")
            bundles += [bundle for bundle in tf.nest.flatten(written) if bundle is not None]
        return tf.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=bundles, destination_prefix=prefix)

    def restore(self, prefix: tf.Tensor) -> None:
        """Restore the objects from the checkpoint at `prefix`."""
        if entries := self.entries:
            tensors = tf.raw_ops.RestoreV2(
                prefix=prefix,
                tensor_names=[entry.key for entry in entries],
                shape_and_slices=[entry.slice_spec for entry in entries],
                dtypes=[entry.tensor.dtype for entry in entries],
            )
            restore_groups(self.groups, tensors)
        for name, objects in self.registered.items():
            saveables.registered_reader(name)(objects, prefix)


class Checkpoint:
    """The present values of a model's objects.

    Attributes:
        index: The serialized graph that an object-based restore matches its objects against.
        stateful_nodes: The nodes that have state and are no plain variables.
    """

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._variables = [node for node in nodes if node.is_plain_variable]
        self._state = State()
        for node in nodes:
            if node.follows_the_protocols:
                self._state.add(node, node.value)
        self.stateful_nodes = [nodes[node_id] for node_id in self._state.keys]
        self.index = serialize_object_graph(map(self._stored, nodes))

    def write(self, prefix: str) -> None:
        """Write the files. In graph mode the values are those of the current session."""
        entries = [Entry(node.checkpoint_key(), "", _shared_value(node)) for node in self._variables]
        with tf.device("CPU:0"):
            entries.append(Entry(OBJECT_GRAPH_KEY, "", tf.constant(self.index)))
            write = self._state.write(tf.constant(prefix), entries)
        if tf.executing_eagerly():
            saveables.wait_for_writes()
            return
        session = saveables.current_session()
        if session is None:
            raise ValueError("In graph mode the model's values are in a session. Call save inside `with session:`.")
        session.run(write)

    def _stored(self, node: Node) -> StoredObject:
        keys = self._state.keys.get(node.id, {})
        if node.is_plain_variable:
            keys = {VARIABLE_VALUE: node.checkpoint_key()}
        name = variable_name(node) if keys else ""
        return StoredObject(
            edges(node.children), slot_edges(node), keys, name, node.checkpoint_path, node.registered_saver
        )


def variable_name(node: Node) -> str:
    """Return the name that a variable was made with, or "" for any other node."""
    if node.kind is not NodeKind.VARIABLE:
        return ""
    return node.value.name.removesuffix(":0")


def _shared_value(node: Node) -> tf.Tensor:
    """Return a plain variable's value, in the variable's own memory."""
    variable = node.value
    value = tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=variable.dtype)
    if tf.executing_eagerly() and shape_tuple(value) == (0,) and not variable.is_initialized():
        raise ValueError(f"The variable at {node.location} has no value, so the model would not load. Assign it one.")
    return value


def _python_state(value: Trackable) -> str:
    with tf.init_scope():
        return value.serialize()


def _restore_whole_state(value: Trackable, structure: Nest, tensors: Sequence[tf.Tensor]) -> None:
    saveables.restore_state(value, tf.nest.pack_sequence_as(structure, list(tensors)))


def _write_bundle(prefix: tf.Tensor, entries: Sequence[Entry]) -> tf.Operation | None:
    return tf.raw_ops.SaveV2(
        prefix=prefix,
        tensor_names=[entry.key for entry in entries],
        shape_and_slices=[entry.slice_spec for entry in entries],
        tensors=[entry.tensor for entry in entries],
    )
