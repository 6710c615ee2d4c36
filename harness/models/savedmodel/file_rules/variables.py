"""A file of variables that is cut short, or that is another model's."""

import os
from collections.abc import Iterator
from pathlib import Path

from harness.findings import Finding, FindingKind
from harness.models.savedmodel.variables_index import CompressedIndexError, read_index
from harness.portability.graph import Graph, node_name
from harness.portability.inspection import Obstacle, Outlook
from harness.portability.protos import attribute

_COPY_AGAIN = "Copy the whole folder again."
SHORT_VARIABLES = FindingKind("short_variables", "{file} has {size:,} of its {needed:,} bytes.", _COPY_AGAIN)
DAMAGED_INDEX = FindingKind("damaged_index", "{file} is damaged.", _COPY_AGAIN)
UNSTORED_VARIABLE = FindingKind(
    "unstored_variable",
    "The graph restores `{key}`, which {file} does not list.",
    "Copy saved_model.pb and variables/ from the same export.",
)

_INDEX = "variables/variables.index"


def find(graph: Graph, folder: Path) -> Iterator[Obstacle]:
    return (Obstacle(Outlook.BREAKS, finding) for finding in _faults(graph, folder))


def _faults(graph: Graph, folder: Path) -> Iterator[Finding]:
    restored = set(_restored_keys(graph))
    if not restored or not (folder / _INDEX).is_file():
        return
    try:
        index = read_index(folder / _INDEX)
    except CompressedIndexError:
        return
    except ValueError:
        yield DAMAGED_INDEX.at(file=_INDEX)
        return
    for name, needed in sorted(index.bytes_by_file.items()):
        file = folder / "variables" / name
        size = file.stat().st_size if file.is_file() else 0
        if size < needed:
            yield SHORT_VARIABLES.at(file=f"variables/{name}", size=size, needed=needed)
    if unstored := restored - index.keys:
        yield UNSTORED_VARIABLE.at(file=_INDEX, key=os.fsdecode(min(unstored)), count=len(unstored))


def _restored_keys(graph: Graph) -> Iterator[bytes]:
    nodes = {(use.function, use.node.name): use.node for use in graph.at_restore}
    for (function, _), node in nodes.items():
        if node.op == "RestoreV2" and (keys := nodes.get((function, node_name("".join(node.input[1:2]))))):
            yield from attribute(keys, "value").tensor.string_val
