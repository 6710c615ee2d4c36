"""The small real graph in which tables, assets, distributed variables and the like build their own ops.

Plain variables and constants stay out of it, unless one of those objects asks for them.
"""

import graphlib
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from harness.compat import trackables
from harness.compat.functions import Trace
from harness.compat.types import Trackable
from harness.reference.serialization._checkpoint import State
from harness.reference.serialization._node import Node, NodeKind
from harness.reference.serialization._objects import Objects


class SaverTraces(NamedTuple):
    """The part of a saver that is no plain variable's.

    Attributes:
        save: It takes a checkpoint's prefix, and that of a bundle to merge into it.
        restore: It takes a checkpoint's prefix.
    """

    save: Trace
    restore: Trace


class ResourceGraph:
    """Copies of a model's objects in a graph. Making it tells `objects` which captured tensor stands for which.

    Attributes:
        graph: The graph. It also hands out the names of the nodes that are written beside it.
    """

    def __init__(self, objects: Objects, options: tf.saved_model.SaveOptions) -> None:
        self.graph = tf.Graph()
        self._objects = objects
        self._options = options
        self._copied: set[int] = set()
        self._copies = trackables.Copies(self._copy_on_request)
        self._tensors = trackables.Copies(self._copy_on_request)
        for node in _dependencies_first([node for node in objects.nodes if node.follows_the_protocols]):
            self._copy(node)

    def has(self, node: Node) -> bool:
        """Return whether the node's ops are in this graph."""
        return node.id in self._copied

    def copy_of(self, capture: tf.Tensor) -> tf.Tensor | tf.Variable:
        """Return what stands for a captured tensor in this graph. For an asset's path that is a variable."""
        return self._tensors[capture]

    def fed_path(self, asset: Node) -> tf.Tensor:
        """Return the placeholder that a loader feeds an asset's path to."""
        with self.graph.as_default():
            return self.copy_of(asset.value.asset_path).initial_value

    def trace_saver(self, nodes: Sequence[Node]) -> SaverTraces:
        """Return the traces that save and restore the copies of `nodes`, and add them to the graph's functions."""
        states: list[State] = []

        def save_objects(prefix: tf.Tensor, bundle: tf.Tensor) -> tf.Tensor:
            states.append(State())
            for node in nodes:
                states[-1].add(node, self._copies.get(node.value, node.value))
            with tf.control_dependencies([states[-1].write(prefix, bundles=[bundle])]):
                return tf.identity(prefix)

        def restore_objects(prefix: tf.Tensor) -> tf.Tensor:
            states[-1].restore(prefix)  # A new state would read the objects, which hold nothing yet.
            return prefix

        path = tf.TensorSpec([], tf.string)
        with self.graph.as_default():
            save = tf.function(save_objects, autograph=False).get_concrete_function(path, path)
            restore = tf.function(restore_objects, autograph=False).get_concrete_function(path)
        for trace in (save, restore):
            trace.add_to_graph(self.graph)
        return SaverTraces(save, restore)

    def _copy_on_request(self, original: Trackable | tf.Tensor) -> None:
        if node := self._objects.find(original):
            self._copy(node)

    def _copy(self, node: Node) -> None:
        if node.id in self._copied:
            return
        self._copied.add(node.id)
        with self.graph.as_default(), tf.init_scope(), self.graph.name_scope(None):
            if node.kind is NodeKind.CONSTANT:
                self._tensors[node.value] = tf.constant(constant_value(node.value, node.location), node.value.dtype)
            elif node.kind is not NodeKind.SIGNATURES:
                for capture in trackables.copy_into_graph(node.value, self._copies, self._tensors, self._options):
                    self._objects.bind(capture, node)


def constant_value(tensor: tf.Tensor, location: str) -> object:
    """Return the value of a captured tensor. `location` says where it is used, for an error."""
    value = tf.get_static_value(tensor)
    if value is None:
        raise ValueError(
            f"The tensor {tensor.name} at {location} has no value outside its graph. Pass it as an argument."
        )
    return value


def _dependencies_first(nodes: list[Node]) -> list[Node]:
    if not any(node.dependencies for node in nodes):
        return nodes
    sorter = graphlib.TopologicalSorter({node: node.dependencies.values() for node in nodes})
    try:
        return [node for node in sorter.static_order() if node.follows_the_protocols]
    except graphlib.CycleError as error:
        cycle = ", ".join(node.location for node in error.args[1][1:])
        raise ValueError(f"Loading each of {cycle} depends on another of them. Break the cycle.") from None
