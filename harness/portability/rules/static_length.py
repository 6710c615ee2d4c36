"""An op whose shape inference, on an old runtime, rejects an input of unknown length as the model is loaded."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability.graph import Graph, NodeUse, node_name
from harness.portability.inspection import Inspection, Obstacle, Outlook
from harness.portability.protos import TensorShapeProto, attribute

_MESSAGE = "Op {op} ({where}) needs an input of known length there."
DYNAMIC_LENGTH = FindingKind("dynamic_length", _MESSAGE, "Fix that size in the signature.")
UNRECORDED_LENGTH = FindingKind("unrecorded_length", _MESSAGE, "Try it with `check`.")


def find(inspection: Inspection) -> Iterator[Obstacle]:
    strict_ops = {op for runtime in inspection.runtimes for op in runtime.needs_static_length}
    strict_ops -= set(inspection.writer.needs_static_length)  # The model has met what its own writer demands.
    for use in inspection.graph.everything():
        if use.node.op not in strict_ops:
            continue
        shape = _first_input_shape(inspection.graph, use)
        for runtime in inspection.runtimes:
            if use.node.op not in runtime.needs_static_length:
                continue
            if shape is None or not shape.dim:
                yield Obstacle(Outlook.UNSURE, use.finding(UNRECORDED_LENGTH), runtime)
            elif shape.dim[-1].size < 0:
                yield Obstacle(Outlook.BREAKS, use.finding(DYNAMIC_LENGTH), runtime)


def _first_input_shape(graph: Graph, use: NodeUse) -> TensorShapeProto | None:
    """Return the shape, if the writer noted it. The input comes from a node, or is an argument of the function."""
    sources = graph.nodes
    if function := graph.functions.get(use.function):
        sources = {node.name: node for node in function.node_def}
        for place, argument in enumerate(function.signature.input_arg):
            if place in function.arg_attr:
                sources[argument.name] = function.arg_attr[place]
    source = sources.get(node_name("".join(use.node.input[:1])))
    if source is None:
        return None
    shapes = attribute(source, "_output_shapes").list.shape
    if len(shapes) != 1:
        return None
    return shapes[0]
