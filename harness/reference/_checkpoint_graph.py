"""A checkpoint's object graph, by which `tf.train.Checkpoint` pairs stored tensors with objects, and its keys."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypedDict

from harness.compat.protos import checkpoint_graph

OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
VARIABLE_VALUE = "VARIABLE_VALUE"
VALUE_SUFFIX = f"/.ATTRIBUTES/{VARIABLE_VALUE}"
"""How the key of a variable must end, if an object graph is to point to it."""


class Edge(TypedDict):
    """The fields of an ObjectReference proto."""

    node_id: int
    local_name: str


class SlotEdge(TypedDict):
    """The fields of a SlotVariableReference proto."""

    slot_name: str
    original_variable_node_id: int
    slot_variable_node_id: int


class StoredObject(NamedTuple):
    """One node of the graph. Its id is its place among the nodes.

    Attributes:
        keys: The checkpoint key of each of its tensors, by attribute.
        variable_name: The name that it was made with, if it is a variable.
        registered_saver: The name of the saver that a user registered for it, which knows it by `path`.
    """

    children: list[Edge]
    slots: list[SlotEdge]
    keys: Mapping[str, str]
    variable_name: str
    path: str
    registered_saver: str | None = None


def serialize_object_graph(objects: Iterable[StoredObject]) -> bytes:
    """Return what a checkpoint holds under OBJECT_GRAPH_KEY. The first object is the root."""
    proto = checkpoint_graph.TrackableObjectGraph()
    for stored in objects:
        node = proto.nodes.add(children=stored.children, slot_variables=stored.slots)
        for attribute, key in stored.keys.items():
            node.attributes.add(name=attribute, full_name=stored.variable_name, checkpoint_key=key)
        if stored.registered_saver:
            node.registered_saver.name = stored.registered_saver
            node.registered_saver.object_name = stored.path
    return proto.SerializeToString(deterministic=True)


def slot_path(variable_path: str, optimizer_path: str, slot_name: str) -> str:
    """Return the path that TensorFlow gives to a slot, which no attribute leads to."""
    return f"{variable_path}/.OPTIMIZER_SLOT/{optimizer_path}/{escaped(slot_name)}"


def escaped(name: str) -> str:
    """Return a name as it is written in a checkpoint key, where `/` parts the names and `.` starts a reserved one."""
    return name.replace(".", "..").replace("/", ".S")
