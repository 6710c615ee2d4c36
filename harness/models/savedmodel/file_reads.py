"""The files that a model reads when it is loaded or called, as far as their names are in its graph."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from harness.models.graph.dataflow import Scope, Site
from harness.portability import ops
from harness.portability.graph import Graph, NodeUse, all_tensor_names, node_name
from harness.portability.protos import MetaGraphDef, message
from harness.walk import walk

_FILE_NAME_SLOT = dict.fromkeys(ops.FILE_READS, 0) | dict.fromkeys(ops.TABLE_FILLS_FROM_FILE, 1)
_DEEPEST_CALL = 40


@dataclass(frozen=True)
class FileRead:
    """One file that one node reads.

    Attributes:
        reader: The node.
        source: The node that gives the file's name.
        path: The name: below assets/ for an asset, and else as it was when the model was exported.
        is_asset: Whether a loader puts the model's own copy in its place.
    """

    reader: NodeUse
    source: NodeUse
    path: str
    is_asset: bool


def assets_of(meta_graph: MetaGraphDef) -> dict[str, str]:
    """Return the file of each asset, by the node that a loader feeds with its path."""
    assets = list(meta_graph.asset_file_def)
    if not assets and "saved_model_assets" in meta_graph.collection_def:
        packed = meta_graph.collection_def["saved_model_assets"].any_list.value
        assets = [message("AssetFileDef").FromString(asset.value) for asset in packed]
    return {node_name(asset.tensor_info.name): asset.filename for asset in assets}


def file_reads(graph: Graph) -> list[FileRead]:
    """Return the reads whose file is an asset or a constant. One that a request names is left out."""
    if not any(use.node.op in _FILE_NAME_SLOT for use in graph.reachable()):
        return []
    assets = assets_of(graph.meta_graph)
    top = Scope(graph)
    reads: dict[tuple[str, str, str], FileRead] = {}
    phases = [(graph.at_load, True), *((uses, False) for uses in graph.by_signature.values())]
    for uses, is_at_load in phases:
        for site in walk([Site(top, use.node) for use in uses if not use.function], _inside_call):
            for read in _reads_of(site, assets, is_at_load):
                reads.setdefault((read.reader.function, read.reader.node.name, read.path), read)
    return list(reads.values())


def _inside_call(site: Site) -> Iterator[Site]:
    """Yield the nodes of each function that a node calls, if a file is read anywhere below it."""
    graph = site.scope.graph
    for function in graph.called_by(site.node):
        has_reader = any(use.node.op in _FILE_NAME_SLOT for use in graph.inside([function]))
        if has_reader and site.scope.depth < _DEEPEST_CALL:
            callee = site.scope.callee(site.node, function)
            yield from (Site(callee, node) for node in callee.nodes.values())


def _reads_of(reader: Site, assets: dict[str, str], is_at_load: bool) -> Iterator[FileRead]:
    """Yield the files that a node reads.

    A loader feeds the paths of assets only while it loads, so a request sees one only if a variable kept it.
    """
    if reader.node.op not in _FILE_NAME_SLOT:
        return
    source = reader.source(_FILE_NAME_SLOT[reader.node.op])
    is_fed = is_at_load
    if source and source.node.op == "VarHandleOp":
        source, is_fed = _assigned_at_load(source), True
    if source is None or _is_an_input(source):
        return
    if is_fed and source.scope.function is None and source.node.name in assets:
        yield FileRead(_use_of(reader), _use_of(source), assets[source.node.name], is_asset=True)
    elif source.node.op == "Const":
        for path in source.node.attr["value"].tensor.string_val:
            yield FileRead(_use_of(reader), _use_of(source), os.fsdecode(path), is_asset=False)


def _is_an_input(site: Site) -> bool:
    signatures = site.scope.graph.signatures.values()
    inputs = {node_name(name) for signature in signatures for name in all_tensor_names(signature.inputs)}
    return site.scope.function is None and site.node.name in inputs


def _assigned_at_load(variable: Site) -> Site | None:
    for use in variable.scope.graph.at_load:
        if use.node.op == "AssignVariableOp" and not use.function and use.node.input[:1] == [variable.node.name]:
            return Site(variable.scope, use.node).source(1)
    return None


def _use_of(site: Site) -> NodeUse:
    if site.scope.function is None:
        return NodeUse(site.node)
    return NodeUse(site.node, site.scope.function.signature.name)
