"""Ops whose shape inference, on an old runtime, rejects an input of unknown length as the model is loaded."""

from collections.abc import Iterator, Sequence
from typing import Any

from harness.portability.findings import Finding
from harness.portability.graph import Graph, Use, node_name
from harness.portability.snapshot import Snapshot


class ShapeRules:
    def __init__(self, graph: Graph, snapshots: Sequence[Snapshot], writer: Snapshot) -> None:
        """What the writer's own inference is strict about has been met already."""
        strict = {op for each in snapshots for op in each.needs_static_length} - set(writer.needs_static_length)
        self._uses = [(use, _input_shape(graph, use)) for use in graph.everything() if use.node.op in strict]

    def findings(self, runtime: Snapshot) -> Iterator[Finding]:
        for use, shape in self._uses:
            if use.node.op in runtime.needs_static_length:
                text = f"{use.place} needs an input of known length there"
                if shape is None or not shape.dim:
                    yield Finding("unsure", text, "try it with `check`")
                elif shape.dim[-1].size < 0:
                    yield Finding("breaks", text, "fix that size in the signature")


def _input_shape(graph: Graph, use: Use) -> Any:
    """Of the first input, if the writer noted it. It comes from a node, or is an argument of the function."""
    name, function = node_name("".join(use.node.input[:1])), graph.functions.get(use.function)
    sources = {node.name: node for node in function.node_def} if function else dict(graph.nodes)
    if function:
        arguments = enumerate(function.signature.input_arg)
        sources |= {each.name: function.arg_attr[place] for place, each in arguments if place in function.arg_attr}
    attributes = sources[name].attr if name in sources else {}
    shapes = attributes["_output_shapes"].list.shape if "_output_shapes" in attributes else []
    return shapes[0] if len(shapes) == 1 else None
