"""An output of a signature that a session cannot return: one of its own inputs, or a tensor inside a TF 1 loop."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability import ops
from harness.portability.graph import Graph, all_tensor_names, node_name, tensor_names
from harness.portability.inspection import Inspection, Obstacle, Outlook
from harness.walk import walk

FED_AND_FETCHED = FindingKind(
    "fed_and_fetched",
    "Output `{output}` of signature {signature} is also its input, which the C++ loader refuses.",
    "Return tf.identity of it.",
)
OUTPUT_INSIDE_LOOP = FindingKind(
    "output_inside_loop",
    "Output `{output}` of signature {signature} is a tensor inside a loop.",
    "Return what tf.while_loop returns.",
)


def find(inspection: Inspection) -> Iterator[Obstacle]:
    graph = inspection.graph
    for signature, definition in graph.signatures.items():
        fed = {tensor.removesuffix(":0") for tensor in all_tensor_names(definition.inputs)}
        for output, info in sorted(definition.outputs.items()):
            for tensor in tensor_names(info):
                if tensor.removesuffix(":0") in fed:
                    yield Obstacle(Outlook.BREAKS, FED_AND_FETCHED.at(signature=signature, output=output))
                elif _is_inside_loop(graph, node_name(tensor)):
                    yield Obstacle(Outlook.BREAKS, OUTPUT_INSIDE_LOOP.at(signature=signature, output=output))


def _is_inside_loop(graph: Graph, output: str) -> bool:
    """Return whether a path back from a node meets an Enter that no Exit has closed.

    All inputs of a node are in one frame, so the path through first inputs is as good as any.
    """
    open_exits = 0
    for name in walk([output], lambda name: map(node_name, graph.nodes[name].input[:1])):
        if name not in graph.nodes:
            return False
        if graph.nodes[name].op in ops.V1_EXITS:
            open_exits += 1
        elif graph.nodes[name].op in ops.V1_ENTERS:
            open_exits -= 1
        if open_exits < 0:
            return True
    return False
