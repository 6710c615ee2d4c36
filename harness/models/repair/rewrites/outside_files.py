"""Brings in the files that a model reads from outside its folder: as assets, or else as constants."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.findings import Finding, FindingKind
from harness.models.repair.draft import Draft
from harness.models.repair.splice import STRING, Splice
from harness.models.savedmodel.file_reads import FileRead, assets_of, file_reads
from harness.models.savedmodel.file_rules.outside_file import OUTSIDE_FILE
from harness.portability.graph import NodeUse

ADDED_ASSET = FindingKind("added_asset", "Copied {file} in as assets/{name}.")
EMBEDDED_FILE = FindingKind("embedded_file", "Put the content of {file} in the graph, in place of reading it.")

_MOST_BYTES_EMBEDDED = 64 << 20


def fixes(finding: Finding) -> bool:
    return finding.kind == OUTSIDE_FILE.name and "://" not in finding.file


def apply(draft: Draft, findings: Sequence[Finding]) -> Iterator[Finding]:
    for read in file_reads(draft.model.graph):
        file = Path(read.path)
        if read.is_asset or not file.is_file() or len(read.source.node.attr["value"].tensor.tensor_shape.dim) > 0:
            continue
        if read.reader.node.op == "ReadFile" and file.stat().st_size <= _MOST_BYTES_EMBEDDED:
            yield from _embed(draft, read)
        elif _can_be_fed(draft, read):
            yield from _add_asset(draft, read)


def _can_be_fed(draft: Draft, read: FileRead) -> bool:
    """A loader feeds only a top-level node, and only as it loads. A TF 2 model's Python loader feeds none."""
    graph = draft.model.graph
    is_read_by_request = any(_is_same(use, read.reader) for uses in graph.by_signature.values() for use in uses)
    return not (read.source.function or is_read_by_request or graph.meta_graph.object_graph_def.nodes)


def _is_same(one: NodeUse, other: NodeUse) -> bool:
    return (one.function, one.node.name) == (other.function, other.node.name)


def _add_asset(draft: Draft, read: FileRead) -> Iterator[Finding]:
    meta_graph = draft.meta_graph
    assets = assets_of(meta_graph)
    if read.source.node.name in assets:  # Another table reads the same file.
        return
    folder = draft.model.folder / "assets"
    folder.mkdir(exist_ok=True)
    name = Path(read.path).name
    while (folder / name).exists() or name in assets.values():
        name = f"_{name}"
    shutil.copyfile(read.path, folder / name)
    del meta_graph.asset_file_def[:]  # Once this list has an entry, a loader ignores the older collection.
    for node, filename in {**assets, read.source.node.name: name}.items():
        meta_graph.asset_file_def.add(tensor_info={"name": f"{node}:0"}, filename=filename)
    yield ADDED_ASSET.at(file=read.path, name=name)


def _embed(draft: Draft, read: FileRead) -> Iterator[Finding]:
    """Replace the op only if each call gives it the same name."""
    if read.source.function != read.reader.function:
        return
    for body, node in draft.nodes("ReadFile"):
        function = body.function.signature.name if body.function else ""
        if _is_same(NodeUse(node, function), read.reader) and node.input[0].partition(":")[0] == read.source.node.name:
            splice = Splice(body, node)
            splice.anchor_to(0, STRING)
            content = splice.constant(dtype=STRING, tensor_shape={}, string_val=[Path(read.path).read_bytes()])
            splice.finish({"contents": (content, STRING)})
            yield EMBEDDED_FILE.at(file=read.path)
