"""A model's object graph: the attributes by which `tf.train.Checkpoint` pairs a checkpoint with a model."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import tensorflow as tf

from harness.compat import keras_models, optimizers
from harness.compat.checkpoints import ObjectGraphProto, checkpoint_children
from harness.compat.types import KerasModel, Trackable

OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
VALUE_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"
"""How the key of a variable must end, if an object graph is to point to it."""


class Slot(NamedTuple):
    """An optimizer's variable for one of the model's. Both are given by their place in `ObjectGraph.nodes`."""

    name: str
    original_index: int
    slot_index: int


@dataclass
class Node:
    """One object, with the shortest path that leads to it, and the places of the objects that it holds."""

    value: Trackable
    path: str
    children: dict[str, int] = field(default_factory=dict)
    slots: list[Slot] = field(default_factory=list)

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
                    self.nodes.append(Node(child, f"{node.path}/{_escaped(name)}".removeprefix("/")))
                node.children[name] = index_by_id[id(child)]
        self._add_slots()

    def variables(self) -> Iterator[tuple[tf.Variable, str]]:
        """Yield each variable with its path."""
        for node in self.nodes:
            if node.variable is not None:
                yield node.variable, node.path

    def variables_outside_the_optimizer(self) -> list[tf.Variable]:
        """Return the variables to which a path leads in a model that was never trained."""
        reached = [self.nodes[0]]
        seen = {0, self.nodes[0].children.get("optimizer")}
        for node in reached:
            unseen = set(node.children.values()) - seen
            seen.update(unseen)
            reached.extend(self.nodes[index] for index in unseen)
        return [node.variable for node in reached if node.variable is not None]

    def serialize(self, keys: Mapping[int, str]) -> bytes:
        """Return the graph as a checkpoint stores it. `keys` has those of the saved variables, by their handle's id."""
        proto = ObjectGraphProto()
        for node in self.nodes:
            stored = proto.nodes.add()
            if node.variable is not None and id(node.variable.handle) in keys:
                name = keras_models.variable_name(node.value)
                stored.attributes.add(
                    name="VARIABLE_VALUE", full_name=name, checkpoint_key=keys[id(node.variable.handle)]
                )
        # With no path to a variable that is not saved, `assert_existing_objects_matched` tells of it.
        absent = {
            index
            for index, node in enumerate(self.nodes)
            if node.variable is not None and not proto.nodes[index].attributes
        }
        for node, stored in zip(self.nodes, proto.nodes, strict=True):
            for name, index in node.children.items():
                if index not in absent:
                    stored.children.add(local_name=name, node_id=index)
            for slot in node.slots:
                if slot.slot_index not in absent:
                    stored.slot_variables.add(
                        slot_name=slot.name,
                        original_variable_node_id=slot.original_index,
                        slot_variable_node_id=slot.slot_index,
                    )
        return proto.SerializeToString(deterministic=True)

    def _add_slots(self) -> None:
        originals = [(index, node) for index, node in enumerate(self.nodes) if node.variable is not None]
        for owner in [node for node in self.nodes if hasattr(node.value, "get_slot_names")]:
            for index, original in originals:
                for name, slot in optimizers.slots_for(owner.value, original.variable).items():
                    owner.slots.append(Slot(name, index, len(self.nodes)))
                    self.nodes.append(Node(slot, slot_path(original.path, owner.path, name)))


def slot_path(variable_path: str, optimizer_path: str, slot_name: str) -> str:
    """Return the path that TensorFlow gives to a slot, which no attribute leads to."""
    return f"{variable_path}/.OPTIMIZER_SLOT/{optimizer_path}/{_escaped(slot_name)}"


def _children(value: Trackable) -> dict[str, Trackable]:
    # TensorFlow rejects some containers, such as a list from which a layer was removed. A model may still train.
    with contextlib.suppress(ValueError):
        return checkpoint_children(value)
    return {}


def _escaped(name: str) -> str:
    return name.replace(".", "..").replace("/", ".S")
