"""A variable, a table or an iterator that a signature reads, and that the Session loader never gives its content."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from harness.findings import FindingKind
from harness.portability import ops
from harness.portability.graph import NodeUse
from harness.portability.inspection import Inspection, Obstacle, Outlook
from harness.portability.protos import attribute

UNRESTORED_VARIABLE = FindingKind(
    "unrestored_variable",
    "The Session loader, and so TF Serving, never restores the variable {node}.",
    "Export a Keras 3 model with an ExportArchive.",
)
UNINITIALIZED_VARIABLE = FindingKind(
    "uninitialized_variable",
    "No loader restores or initializes the variable {node}.",
    "Have the Saver store it, or export it with local_variables_initializer() in the main_op.",
)
UNSTARTED_ITERATOR = FindingKind(
    "unstarted_iterator",
    "Signature {signature} reads from the iterator {node}, which nothing initializes.",
    "Export a graph that takes its inputs from placeholders, and not the one that was trained.",
)
UNFILLED_TABLE = FindingKind(
    "unfilled_table",
    "The Session loader, and so TF Serving, never fills the table {node}.",
    "Export it with tables_initializer() as the main_op.",
)


@dataclass(frozen=True)
class _Resource:
    """A kind of resource: the ops that make its handle, and those with which a request may fill it."""

    finding: FindingKind
    handle_ops: Collection[str]
    filling_ops: Collection[str] = ()
    may_load_in_function: bool = False


_OBJECT_VARIABLES = _Resource(UNRESTORED_VARIABLE, ("VarHandleOp",))
_GRAPH_VARIABLES = _Resource(UNINITIALIZED_VARIABLE, ops.VARIABLES, ops.ASSIGNMENTS)
_OTHER_RESOURCES = (
    _Resource(UNSTARTED_ITERATOR, ops.ITERATORS, ("MakeIterator",), may_load_in_function=True),
    _Resource(UNFILLED_TABLE, ops.STATIC_TABLES, ops.TABLE_FILLS, may_load_in_function=True),
)


def find(inspection: Inspection) -> Iterator[Obstacle]:
    graph = inspection.graph
    variables = _OBJECT_VARIABLES if graph.meta_graph.object_graph_def.nodes else _GRAPH_VARIABLES
    for resource in (variables, *_OTHER_RESOURCES):
        loaded = _handles(resource, (use for use in graph.at_load if resource.may_load_in_function or not use.function))
        for signature, uses in graph.by_signature.items():
            if any(use.node.op in resource.filling_ops for use in uses):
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
