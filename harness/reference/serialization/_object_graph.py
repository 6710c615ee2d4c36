"""The object graph, which `tf.saved_model.load` rebuilds, and its twin in the checkpoint."""

from typing import Any

from harness.compat.protos import checkpoint_graph
from harness.reference.serialization._functions import (
    serialize_bare_concrete_function,
    serialize_concrete_function,
    serialize_function,
)
from harness.reference.serialization._library import Library
from harness.reference.serialization._objects import Node, Objects
from harness.reference.serialization._serving_graph import node_name

_CONTAINERS = {list: "trackable_list_wrapper", dict: "trackable_dict_wrapper", tuple: "trackable_tuple_wrapper"}


def fill_object_graph(proto: Any, objects: Objects, library: Library, asset_places: dict[int, int]) -> None:
    for node in objects.nodes:
        saved = proto.nodes.add(children=_edges(node))
        for trace in node.traces:
            proto.concrete_functions[library.name_of(trace)].CopyFrom(serialize_concrete_function(trace, objects))
        match node.kind:
            case "variable":
                _fill_variable(saved.variable, node.value)
            case "function":
                saved.function.CopyFrom(serialize_function(node.value, []))
                saved.function.concrete_functions.extend(map(library.name_of, node.traces))
            case "trace":
                saved.bare_concrete_function.CopyFrom(serialize_bare_concrete_function(node.traces[0]))
                saved.bare_concrete_function.concrete_function_name = library.name_of(node.traces[0])
            case "asset":
                saved.asset.SetInParent()
                saved.asset.asset_file_def_index = asset_places[node.id]
            case "table":
                saved.resource.SetInParent()
            case "constant":
                saved.constant.operation = node_name(node)
            case _:
                saved.user_object.identifier = _identifier(node)
                saved.user_object.version.producer = saved.user_object.version.min_consumer = 1


def checkpoint_index(objects: Objects) -> bytes:
    """What an object-based restore matches its objects against."""
    proto = checkpoint_graph.TrackableObjectGraph()
    for node in objects.nodes:
        saved = proto.nodes.add(children=_edges(node))
        if node.kind == "variable":
            saved.attributes.add(name="VARIABLE_VALUE", full_name=_name(node.value), checkpoint_key=node.checkpoint_key)
    return proto.SerializeToString(deterministic=True)


def _edges(node: Node) -> list[dict[str, Any]]:
    return [{"node_id": child.id, "local_name": name} for name, child in node.children.items()]


def _name(variable: Any) -> str:
    return variable.name.removesuffix(":0")


def _fill_variable(proto: Any, variable: Any) -> None:
    proto.name, proto.dtype, proto.trainable = _name(variable), variable.dtype.as_datatype_enum, variable.trainable
    proto.synchronization, proto.aggregation = variable.synchronization.value, variable.aggregation.value
    proto.shape.CopyFrom(variable.shape.as_proto())


def _identifier(node: Node) -> str:
    if node.kind == "signatures":
        return "signature_map"
    return next((name for kind, name in _CONTAINERS.items() if isinstance(node.value, kind)), "_generic_user_object")
