"""The copy of a model that is being repaired."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.models.repair.body import Body
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.read import read_model
from harness.portability.protos import MetaGraphDef, NodeDef
from harness.portability.snapshot import Snapshot

_OUTDATED_BY_AN_EDIT = ("saved_model.pbtxt", "fingerprint.pb")


@dataclass(frozen=True)
class Draft:
    """A copy in a folder of its own, whose proto a rewrite edits in place, and the runtime that it is meant for."""

    model: SavedModel
    target: Snapshot

    @classmethod
    def copy_of(cls, source: SavedModel, folder: Path, target: Snapshot) -> "Draft":
        """Copy every file of a model into a new folder."""
        copy_files(source.folder, folder)
        return cls(read_model(str(folder)), target)

    @property
    def meta_graph(self) -> MetaGraphDef:
        """The graph that is served."""
        return self.model.graph.meta_graph

    def bodies(self) -> Iterator[Body]:
        """Yield the top of the graph, and each function."""
        graph_def = self.meta_graph.graph_def
        yield Body(graph_def.node)
        yield from (Body(function.node_def, function) for function in graph_def.library.function)

    def nodes(self, *ops: str) -> list[tuple[Body, NodeDef]]:
        """Return the nodes with one of these ops, or else all. Python callers reach some that no signature does."""
        return [(body, node) for body in self.bodies() for node in body.nodes if not ops or node.op in ops]

    def saved(self) -> "Draft":
        """Write the edits, and return the draft as it is then read."""
        folder = self.model.folder
        (folder / "saved_model.pb").write_bytes(self.model.proto.SerializeToString(deterministic=True))
        for name in _OUTDATED_BY_AN_EDIT:
            (folder / name).unlink(missing_ok=True)
        return Draft(read_model(str(folder)), self.target)


def copy_files(source: Path, destination: Path) -> None:
    """Copy a folder's content. Links become files, and all is writable, so that no edit can reach the source."""
    for parent, _, names in os.walk(source, onerror=_raise, followlinks=True):
        folder = destination / Path(parent).relative_to(source)
        folder.mkdir(exist_ok=True)
        for name in names:
            shutil.copyfile(Path(parent, name), folder / name)


def _raise(error: OSError) -> None:
    raise error
