"""The object graph, which `tf.saved_model.load` rebuilds, and its twin in the checkpoint."""

from typing import TypedDict

import tensorflow as tf

from harness.compat.protos import checkpoint_graph, object_graph
from harness.reference.serialization._function_library import FunctionLibrary
from harness.reference.serialization._functions import (
    serialize_bare_concrete_function,
    serialize_concrete_function,
    serialize_function,
)
from harness.reference.serialization._objects import Node, NodeKind, Objects
from harness.reference.serialization._serving_graph import node_name

_CONTAINERS = {list: "trackable_list_wrapper", dict: "trackable_dict_wrapper", tuple: "trackable_tuple_wrapper"}


class _Edge(TypedDict):
    """The fields of an ObjectReference proto."""

    node_id: int
    local_name: str


def fill_object_graph(proto: object_graph.SavedObjectGraph, objects: Objects, library: FunctionLibrary) -> None:
    """Add every node of `objects`, and every trace, to an empty object graph."""
    asset_indices = {node.id: index for index, node in enumerate(objects.of_kind(NodeKind.ASSET))}
    for node in objects.nodes:
        saved = proto.nodes.add(children=_edges(node))
        for trace in node.traces:
            proto.concrete_functions[library.name_of(trace)].CopyFrom(serialize_concrete_function(trace, objects))
        match node.kind:
            case NodeKind.VARIABLE:
                _fill_variable(saved.variable, node.value)
            case NodeKind.FUNCTION:
                saved.function.CopyFrom(serialize_function(node.value, []))
                saved.function.concrete_functions.extend(map(library.name_of, node.traces))
            case NodeKind.TRACE:
                saved.bare_concrete_function.CopyFrom(serialize_bare_concrete_function(node.traces[0]))
                saved.bare_concrete_function.concrete_function_name = library.name_of(node.traces[0])
            case NodeKind.ASSET:
                saved.asset.SetInParent()
                saved.asset.asset_file_def_index = asset_indices[node.id]
            case NodeKind.TABLE:
                saved.resource.SetInParent()
            case NodeKind.CONSTANT:
                saved.constant.operation = node_name(node)
            case NodeKind.OBJECT | NodeKind.SIGNATURES:
                saved.user_object.identifier = _identifier(node)
                saved.user_object.version.producer = saved.user_object.version.min_consumer = 1


def checkpoint_index(objects: Objects) -> bytes:
    """Return the serialized graph that an object-based restore matches its objects against."""
    proto = checkpoint_graph.TrackableObjectGraph()
    for node in objects.nodes:
        saved = proto.nodes.add(children=_edges(node))
        if node.kind is NodeKind.VARIABLE:
            saved.attributes.add(
                name="VARIABLE_VALUE", full_name=_variable_name(node.value), checkpoint_key=node.checkpoint_key
            )
    return proto.SerializeToString(deterministic=True)


def _edges(node: Node) -> list[_Edge]:
    return [{"node_id": child.id, "local_name": name} for name, child in node.children.items()]


def _variable_name(variable: tf.Variable) -> str:
    return variable.name.removesuffix(":0")


def _fill_variable(proto: object_graph.SavedVariable, variable: tf.Variable) -> None:
    proto.name = _variable_name(variable)
    proto.dtype = variable.dtype.as_datatype_enum
    proto.shape.CopyFrom(variable.shape.as_proto())
    proto.trainable = variable.trainable
    proto.synchronization = variable.synchronization.value
    proto.aggregation = variable.aggregation.value


def _identifier(node: Node) -> str:
    """Return the name by which a loader picks the class of an object."""
    if node.kind is NodeKind.SIGNATURES:
        return "signature_map"
    for container, identifier in _CONTAINERS.items():
        if isinstance(node.value, container):
            return identifier
    return "_generic_user_object"
