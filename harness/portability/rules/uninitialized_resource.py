"""A variable or a table that a signature reads, and that the Session loader never gives its content."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from harness.findings import FindingKind
from harness.portability.graph import NodeUse
from harness.portability.protos import attribute
from harness.portability.subject import Obstacle, Outlook, Subject

UNRESTORED_VARIABLE = FindingKind(
    "unrestored_variable",
    "The Session loader, and so TF Serving, never restores the variable {node}.",
    "Export a Keras 3 model with an ExportArchive.",
)
UNFILLED_TABLE = FindingKind(
    "unfilled_table",
    "The Session loader, and so TF Serving, never fills the table {node}.",
    "Export it with tables_initializer() as the main_op.",
)


@dataclass(frozen=True)
class _Resource:
    """A kind of resource: the ops that make its handle, and how the ops begin with which a request may fill it."""

    finding: FindingKind
    handle_ops: tuple[str, ...]
    filling_ops: tuple[str, ...] = ()
    may_load_in_function: bool = False


_RESOURCES = (
    _Resource(UNRESTORED_VARIABLE, ("VarHandleOp",)),
    _Resource(
        UNFILLED_TABLE,
        ("HashTable", "HashTableV2"),
        filling_ops=("InitializeTable", "LookupTableImport"),
        may_load_in_function=True,
    ),
)


def find(subject: Subject) -> Iterator[Obstacle]:
    graph = subject.graph
    for resource in _RESOURCES:
        loaded = _handles(resource, (use for use in graph.at_load if resource.may_load_in_function or not use.function))
        for signature, uses in graph.by_signature.items():
            if any(use.node.op.startswith(resource.filling_ops) for use in uses):
                continue
            read = _handles(resource, (use for use in uses if not use.function))
            if empty := [use for shared_name, use in read.items() if shared_name not in loaded]:
                yield Obstacle(Outlook.BREAKS, empty[0].finding(resource.finding, signature))


def _handles(resource: _Resource, uses: Iterable[NodeUse]) -> dict[bytes, NodeUse]:
    """Return the handles among `uses`, by the name under which a session shares each resource."""
    return {
        attribute(use.node, "shared_name").s or use.node.name.encode(): use
        for use in uses
        if use.node.op in resource.handle_ops
    }
