"""A SavedModel that has been read."""

import functools
from dataclasses import dataclass
from pathlib import Path

from harness.matrix import runtimes
from harness.models.savedmodel.file_rules import find_file_obstacles
from harness.models.savedmodel.specs import TensorSpec, specs_of
from harness.portability.compatibility import Compatibility, compatibility_by_release
from harness.portability.graph import Graph
from harness.portability.protos import Proto
from harness.results.model import base_of


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A model's graphs and its place on disk. Its weights are not read.

    Attributes:
        path_as_given: The path as the user wrote it.
        folder: The folder that holds its saved_model.pb.
        proto: The content of that file.
        graph: The graph that is tagged `serve`, or else the one with no tags, or else the first.
    """

    path_as_given: str
    folder: Path
    proto: Proto
    graph: Graph

    @property
    def label(self) -> str:
        """Its name, free of the machine's paths: `ranker`, or `ranker/7` for a numbered version."""
        if self.folder.name.isdecimal():
            return f"{self.folder.parent.name}/{self.folder.name}"
        return self.folder.name

    @property
    def tags(self) -> list[str]:
        """The tags of `graph`."""
        return list(self.graph.meta_graph.meta_info_def.tags)

    @property
    def tag_sets(self) -> list[list[str]]:
        """The tags of each of its graphs."""
        return [list(meta_graph.meta_info_def.tags) for meta_graph in self.proto.meta_graphs]

    @functools.cached_property
    def portability(self) -> dict[str, Compatibility]:
        """What the portability rules predict for each runtime of the matrix."""
        releases = [runtime.name for runtime in runtimes.listed()]
        return compatibility_by_release(self.graph.meta_graph, releases, find_file_obstacles(self.graph, self.folder))

    def portability_on(self, runtime: str) -> Compatibility | None:
        """Return the prediction for a runtime, which for a variant is its release's. An unlisted one has none."""
        return self.portability.get(base_of(runtime))

    @property
    def signature_names(self) -> set[str]:
        """The signatures of `graph`."""
        return set(self.graph.signatures)

    @property
    def output_names(self) -> set[str]:
        """The outputs of all its signatures."""
        return {name for definition in self.graph.signatures.values() for name in definition.outputs}

    def input_specs(self, signature: str) -> dict[str, TensorSpec]:
        """Return what a signature really takes, which an early writer may not have declared."""
        return specs_of(self.graph.inputs(signature))

    def output_specs(self, signature: str) -> dict[str, TensorSpec]:
        """Return what a signature declares that it gives."""
        return specs_of(self.graph.signatures[signature].outputs)

    def size(self) -> int:
        """Return the bytes in all its files."""
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())
