"""The trials for a model's signatures, and the signatures that cannot have one."""

import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

from harness.models import making
from harness.models.making import CannotMakeError, Request
from harness.models.reading import Model
from harness.models.running import Trial
from harness.models.specs import specs_of
from harness.portability.graph import NodeUse

_WRITERS = frozenset(
    """WriteFile Save SaveV2 SaveSlices MergeV2Checkpoints CreateSummaryFileWriter
    CreateSummaryDbWriter DatasetToTFRecord ExperimentalDatasetToTFRecord SaveDataset
    SaveDatasetV2 SnapshotDataset SnapshotDatasetV2 CacheDataset CacheDatasetV2
    DistributedSave DebugIdentity DebugIdentityV2 DebugIdentityV3 DebugNanCount
    DebugNumericSummary""".split()  # noqa: SIM905
)
Refusal = tuple[str, str, str]


def trials_for(
    model: Model, given: Mapping[str, list[Request]], scratch: Path, allow_writes: bool
) -> Iterator[Trial | Refusal]:
    """A refusal is a signature, a status and a detail."""
    if not model.graph.signatures:
        yield "(none)", "no_inputs", "The model has no signature to call. Export it with one."
    for name in model.graph.signatures:
        if refusal := None if allow_writes else refusal_to_write(model, name):
            yield refusal
            continue
        try:
            groups = [given[name]] if name in given else making.attempts(model, name)
        except CannotMakeError as error:
            yield name, "no_inputs", f"No input was made: {error}. {how_to_give(model, name)}"
        else:
            yield Trial(model, name, groups, name in given, scratch / uuid.uuid4().hex)


def refusal_to_write(model: Model, signature: str) -> Refusal | None:
    for use in filter(_writes, _run_by(model, signature)):
        return signature, "refused", f"Its op {use.node.op} writes files. If you trust it, pass --allow-writes."
    return None


def how_to_give(model: Model, signature: str) -> str:
    inputs = ", ".join(f'"{name}": <{spec}>' for name, spec in specs_of(model.graph.inputs(signature)).items())
    request = f'{{"signature_name": "{signature}", "inputs": {{{inputs}}}}}'
    return f"Write a real request to a file, and pass it with --inputs:\n{request}"


def _run_by(model: Model, signature: str) -> list[NodeUse]:
    """The Python loader also runs the functions that make and fill each resource of the object graph."""
    graph = model.graph
    objects = graph.meta_graph.object_graph_def.nodes
    children = [
        child.node_id
        for node in objects
        if node.HasField("resource")
        for child in node.children
        if 0 <= child.node_id < len(objects)
    ]
    functions = [name for child in children for name in objects[child].function.concrete_functions]
    return [*graph.at_load, *graph.by_signature[signature], *graph.inside(functions)]


def _writes(use: NodeUse) -> bool:
    attributes = use.node.attr
    return use.node.op in _WRITERS or (
        "output_stream" in attributes and attributes["output_stream"].s.startswith(b"file:")
    )
