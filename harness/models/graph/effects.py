"""What a signature does besides computing its outputs from its inputs: writing files, and drawing at random."""

import re

from harness.portability.graph import Graph, NodeUse

_WRITING_OPS = frozenset(
    """WriteFile Save SaveV2 SaveSlices MergeV2Checkpoints CreateSummaryFileWriter
    CreateSummaryDbWriter DatasetToTFRecord ExperimentalDatasetToTFRecord SaveDataset
    SaveDatasetV2 SnapshotDataset SnapshotDatasetV2 CacheDataset CacheDatasetV2
    DistributedSave DebugIdentity DebugIdentityV2 DebugIdentityV3 DebugNanCount
    DebugNumericSummary""".split()  # noqa: SIM905
)
# A stateless random op counts too, since its seed may come from a variable, as in Keras 3. So does the clock.
_DRAWING_OP = re.compile(
    "Random|Rng|Multinomial|TruncatedNormal|StatefulUniform|StatefulStandardNormal|CandidateSampler"
    "|SampleDistorted|Fractional(Avg|Max)Pool|Shuffle.*Dataset|Timestamp"
)


def file_writer(graph: Graph, signature: str) -> NodeUse | None:
    """Return a node that writes files when the model is loaded or the signature is called, if there is one."""
    uses = [*graph.at_load, *graph.by_signature[signature], *graph.inside(_resource_functions(graph))]
    return next(filter(_writes_files, uses), None)


def random_op(graph: Graph, signature: str) -> NodeUse | None:
    """Return a node of the signature that draws random numbers, if there is one."""
    ops = (use for use in graph.by_signature[signature] if use.node.op not in graph.functions)
    return next(filter(_draws, ops), None)


def is_random(op: str) -> bool:
    """Return whether an op of that type draws random numbers, or reads the clock."""
    return bool(_DRAWING_OP.search(op))


def draws_at_load(graph: Graph) -> bool:
    """Return whether loading the model draws random numbers."""
    return any(_draws(use) for use in graph.at_load if use.node.op not in graph.functions)


def _resource_functions(graph: Graph) -> list[str]:
    """Return the functions that make and fill the resources of the object graph, which the Python loader runs."""
    objects = graph.meta_graph.object_graph_def.nodes
    children = [child.node_id for saved in objects if saved.HasField("resource") for child in saved.children]
    known = [objects[child] for child in children if 0 <= child < len(objects)]
    return [name for child in known for name in child.function.concrete_functions]


def _writes_files(use: NodeUse) -> bool:
    node = use.node
    prints_to_a_file = "output_stream" in node.attr and node.attr["output_stream"].s.startswith(b"file:")
    return node.op in _WRITING_OPS or prints_to_a_file


def _draws(use: NodeUse) -> bool:
    return is_random(use.node.op)
