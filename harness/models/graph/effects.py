"""What a signature does besides computing its outputs from its inputs: writing files, and drawing at random."""

from collections.abc import Iterator

from harness.portability import ops
from harness.portability.graph import Graph, NodeUse


def file_writer(graph: Graph, signature: str) -> NodeUse | None:
    """Return a node that writes files when the model is loaded or the signature is called, if there is one."""
    uses = [*graph.at_load, *graph.by_signature[signature], *graph.inside(_resource_functions(graph))]
    return next(filter(_writes_files, uses), None)


def random_op(graph: Graph, signature: str) -> NodeUse | None:
    """Return a node of the signature that draws random numbers, if there is one."""
    return next(_random_uses(graph, graph.by_signature[signature]), None)


def draws_at_load(graph: Graph) -> bool:
    """Return whether loading the model draws random numbers."""
    return any(_random_uses(graph, graph.at_load))


def _resource_functions(graph: Graph) -> list[str]:
    """Return the functions that make and fill the resources of the object graph, which the Python loader runs."""
    objects = graph.meta_graph.object_graph_def.nodes
    children = [child.node_id for saved in objects if saved.HasField("resource") for child in saved.children]
    known = [objects[child] for child in children if 0 <= child < len(objects)]
    return [name for child in known for name in child.function.concrete_functions]


def _writes_files(use: NodeUse) -> bool:
    node = use.node
    prints_to_a_file = "output_stream" in node.attr and node.attr["output_stream"].s.startswith(b"file:")
    return node.op in ops.FILE_WRITES or prints_to_a_file


def _random_uses(graph: Graph, uses: list[NodeUse]) -> Iterator[NodeUse]:
    """Yield the random ops. An old graph's call has its function's name as its op, and that name says nothing."""
    return (use for use in uses if ops.is_random(use.node.op) and use.node.op not in graph.functions)
