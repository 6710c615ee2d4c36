"""A model's object graph: the attributes by which `tf.train.Checkpoint` pairs a checkpoint with a model."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import tensorflow as tf

from harness.compat import keras_models, optimizers
from harness.compat.checkpoints import checkpoint_children
from harness.compat.types import KerasModel, Trackable
from harness.reference._checkpoint_graph import (
    VARIABLE_VALUE,
    Edge,
    SlotEdge,
    StoredObject,
    escaped,
    serialize_object_graph,
    slot_path,
)
from harness.walk import walk


@dataclass
class Node:
    """One object, with the shortest path that leads to it, and the places of the objects that it holds."""

    value: Trackable
    path: str
    children: dict[str, int] = field(default_factory=dict)
    slots: list[SlotEdge] = field(default_factory=list)

    @property
    def variable(self) -> tf.Variable | None:
        """The object as a `tf.Variable`, or None if it is anything else."""
        return keras_models.as_tf_variable(self.value)


class ObjectGraph:
    """What a model holds, at any depth. Make it eagerly.

    Attributes:
        nodes: The objects breadth first, as TensorFlow orders them, and then the slots.
    """

    def __init__(self, model: KerasModel) -> None:
        self.nodes = [Node(model, "")]
        index_by_id = {id(model): 0}
        for node in self.nodes:  # The list grows as it is read.
            for name, child in _children(node.value).items():
                if id(child) not in index_by_id:
                    index_by_id[id(child)] = len(self.nodes)
                    self.nodes.append(Node(child, f"{node.path}/{escaped(name)}".removeprefix("/")))
                node.children[name] = index_by_id[id(child)]
        self._add_slots()

    def variables(self) -> Iterator[tuple[tf.Variable, str]]:
        """Yield each variable with its path."""
        for node in self.nodes:
            if node.variable is not None:
                yield node.variable, node.path

    def variables_outside_the_optimizer(self) -> list[tf.Variable]:
        """Return the variables to which a path leads in a model that was never trained."""
        optimizer = self.nodes[0].children.get("optimizer")
        indices = walk(
            [0], lambda index: [child for child in self.nodes[index].children.values() if child != optimizer]
        )
        reached = [self.nodes[index] for index in indices]
        return [node.variable for node in reached if node.variable is not None]

    def serialize(self, keys: Mapping[int, str]) -> bytes:
        """Return the graph as a checkpoint stores it. `keys` has those of the saved variables, by their handle's id."""
        # With no path to a variable that is not saved, `assert_existing_objects_matched` reports it.
        unsaved = {
            index
            for index, node in enumerate(self.nodes)
            if node.variable is not None and id(node.variable.handle) not in keys
        }
        objects = []
        for index, node in enumerate(self.nodes):
            children = [
                Edge(node_id=child, local_name=name) for name, child in node.children.items() if child not in unsaved
            ]
            slots = [slot for slot in node.slots if slot["slot_variable_node_id"] not in unsaved]
            own_keys, variable_name = {}, ""
            if node.variable is not None and index not in unsaved:
                own_keys = {VARIABLE_VALUE: keys[id(node.variable.handle)]}
                variable_name = keras_models.variable_name(node.value)
            objects.append(StoredObject(children, slots, own_keys, variable_name, node.path))
        return serialize_object_graph(objects)

    def _add_slots(self) -> None:
        originals = [(index, node) for index, node in enumerate(self.nodes) if node.variable is not None]
        # An optimizer that scales the loss holds a helper for old checkpoints, which names slots and has none.
        for optimizer in [node for node in self.nodes if hasattr(node.value, "get_slot")]:
            for index, original in originals:
                for name, slot in optimizers.slots_for(optimizer.value, original.variable).items():
                    optimizer.slots.append(
                        SlotEdge(slot_name=name, original_variable_node_id=index, slot_variable_node_id=len(self.nodes))
                    )
                    self.nodes.append(Node(slot, slot_path(original.path, optimizer.path, name)))


def _children(value: Trackable) -> dict[str, Trackable]:
    # TensorFlow rejects some containers, such as a list from which a layer was removed. A model may still train.
    with contextlib.suppress(ValueError):
        return checkpoint_children(value)
    return {}
