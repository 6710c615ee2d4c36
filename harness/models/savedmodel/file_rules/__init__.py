"""The rules of `inspect` that look at a model's files as well as its graph. What they find holds on every runtime."""

from pathlib import Path

from harness.models.savedmodel.file_reads import file_reads
from harness.models.savedmodel.file_rules import missing_asset, outside_file, variables, vocabulary
from harness.portability.graph import Graph
from harness.portability.inspection import Obstacle


def find_file_obstacles(graph: Graph, folder: Path) -> list[Obstacle]:
    """Return what the rules find in the model at `folder`."""
    reads = file_reads(graph)
    return [
        *variables.find(graph, folder),
        *missing_asset.find(graph, folder, reads),
        *vocabulary.find(folder, reads),
        *outside_file.find(reads),
    ]
