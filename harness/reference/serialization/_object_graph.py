"""The object graph, which `tf.saved_model.load` rebuilds."""

from collections.abc import Mapping

import tensorflow as tf

from harness.compat import trackables
from harness.compat.protos import object_graph
from harness.reference.serialization._checkpoint import edges, slot_edges
from harness.reference.serialization._function_library import FunctionLibrary
from harness.reference.serialization._functions import (
    serialize_bare_concrete_function,
    serialize_concrete_function,
    serialize_function,
)
from harness.reference.serialization._node import Node, NodeKind
from harness.reference.serialization._objects import Objects


def fill_object_graph(
    proto: object_graph.SavedObjectGraph,
    objects: Objects,
    library: FunctionLibrary,
    graph_names: Mapping[int, str],
    options: tf.saved_model.SaveOptions,
) -> None:
    """Add every node of `objects`, and every trace, to an empty object graph.

    `graph_names` has the name of each constant in the serving graph, by the id of its node.
    """
    asset_indices = {node.id: index for index, node in enumerate(objects.of_kind(NodeKind.ASSET))}
    for node in objects.nodes:
        saved = proto.nodes.add(children=edges(node.children))
        for trace in node.traces:
            proto.concrete_functions[library.name_of(trace)].CopyFrom(serialize_concrete_function(trace, objects))
        match node.kind:
            case NodeKind.VARIABLE:
                trackables.describe_variable(saved, node.value, options)
            case NodeKind.FUNCTION:
                saved.function.CopyFrom(serialize_function(node.value, []))
                saved.function.concrete_functions.extend(map(library.name_of, node.traces))
            case NodeKind.TRACE:
                saved.bare_concrete_function.CopyFrom(serialize_bare_concrete_function(node.traces[0]))
                saved.bare_concrete_function.concrete_function_name = library.name_of(node.traces[0])
            case NodeKind.ASSET:
                saved.asset.SetInParent()
                saved.asset.asset_file_def_index = asset_indices[node.id]
            case NodeKind.RESOURCE:
                trackables.describe_resource(saved, node.value)
            case NodeKind.CONSTANT:
                saved.constant.operation = graph_names[node.id]
            case NodeKind.SIGNATURES:
                saved.user_object.identifier = "signature_map"
                saved.user_object.version.producer = saved.user_object.version.min_consumer = 1
            case NodeKind.OBJECT:
                trackables.describe_object(saved, node.value)
        if node.follows_the_protocols:
            _add_loading_steps(saved, node)


def _add_loading_steps(saved: object_graph.SavedObject, node: Node) -> None:
    """Add what a loader needs to make the object, and to restore its state."""
    for edge in edges(node.dependencies):
        saved.dependencies.add(**edge)
    if node.slots and trackables.loads_as_its_own_class(node.value):
        for slot in slot_edges(node):
            saved.slot_variables.add(**slot)
    saved.registered_saver = node.registered_saver or ""
    for attribute, (save, restore) in node.state_functions.items():
        saved.saveable_objects[attribute].save_function = save.id
        saved.saveable_objects[attribute].restore_function = restore.id
    trackables.describe_registered_class(saved, node.value)
