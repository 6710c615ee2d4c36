"""An edit to a model's graph, which is made in a copy."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from harness.models.repair.body import Body
from harness.models.repair.draft import Draft
from harness.models.savedmodel.model import SavedModel
from harness.portability import snapshot
from harness.portability.protos import NodeDef
from maintenance.power.flow import Place

Nodes: TypeAlias = Sequence[tuple[Body, NodeDef]]
NodeEdit: TypeAlias = Callable[[Body, NodeDef], None]


@dataclass(frozen=True)
class Edit:
    """A change or a rewrite.

    Attributes:
        kind: What the summary groups it by.
        text: What it does, and where.
        places: The nodes that it edits.
        apply: Edits those nodes in place.
    """

    kind: str
    text: str
    places: Set[Place]
    apply: Callable[[Nodes], None]

    @classmethod
    def of_each(cls, kind: str, text: str, places: Set[Place], edit_node: NodeEdit) -> "Edit":
        """Return the edit that does the same to each of its nodes."""

        def apply(nodes: Nodes) -> None:
            for body, node in nodes:
                edit_node(body, node)

        return cls(kind, text, places, apply)

    def made_in_copy(self, model: SavedModel, folder: Path) -> SavedModel:
        """Return a copy of the model with this edit, in a new folder."""
        draft = _draft_of(model, folder)
        self.apply([(body, node) for body, node in draft.nodes() if _place_of(body, node) in self.places])
        return draft.saved().model


def slimmed(model: SavedModel, folder: Path) -> SavedModel:
    """Return a copy of a model that is quicker to load, since each diff loads it several times.

    It keeps the default signature, or else the first, and none of the functions that only Python callers reach.
    """
    draft = _draft_of(model, folder)
    _, *others = sorted(model.graph.signatures, key=lambda name: name != "serving_default")
    for name in others:
        del draft.meta_graph.signature_def[name]
    draft.meta_graph.ClearField("object_graph_def")
    graph = model.graph
    called = {name for node in graph.nodes.values() for name in graph.called_by(node)}
    called |= {name for use in graph.inside(called) for name in graph.called_by(use.node)}
    library = draft.meta_graph.graph_def.library
    for number in reversed(range(len(library.function))):
        if library.function[number].signature.name not in called:
            del library.function[number]
    library.ClearField("gradient")
    return draft.saved().model


def _draft_of(model: SavedModel, folder: Path) -> Draft:
    return Draft.copy_of(model, folder, snapshot.load(snapshot.releases()[-1]))


def _place_of(body: Body, node: NodeDef) -> Place:
    return Place(body.function.signature.name if body.function else "", node.name)
