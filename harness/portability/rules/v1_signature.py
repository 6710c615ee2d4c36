"""A signature of a v1 model that the Python loader cannot make a function of."""

from collections import Counter
from collections.abc import Iterator

from harness.findings import Finding, FindingKind
from harness.portability import ops
from harness.portability.graph import Graph, all_tensor_names, node_name
from harness.portability.inspection import Inspection, Obstacle, Outlook

_REFUSES = "The Python loader refuses signature {signature}, which "
_USE_A_SESSION = "Use the Session loader, as TF Serving does."
UNFED_PLACEHOLDER = FindingKind(
    "unfed_placeholder",
    _REFUSES + "needs the placeholder {node} and has no input for it.",
    "Add that input to the signature.",
)
MISDECLARED_SHAPE = FindingKind(
    "misdeclared_shape", _REFUSES + "declares a shape for {input} that its graph does not have.", _USE_A_SESSION
)
TENSOR_FED_TWICE = FindingKind(
    "tensor_fed_twice",
    "The Python and C++ loaders refuse signature {signature}, which has several inputs for the one tensor {tensor}.",
    "Give each input a placeholder of its own.",
)
REFERENCE_OUTPUT = FindingKind("reference_output", _REFUSES + "returns a reference variable.", _USE_A_SESSION)


def find(inspection: Inspection) -> Iterator[Obstacle]:
    if inspection.graph.meta_graph.object_graph_def.nodes:  # A TF 2 model brings its own functions.
        return
    for signature in inspection.graph.signatures:
        if first_refusal := next(_refusals(inspection.graph, signature), None):
            yield Obstacle(Outlook.BREAKS, first_refusal)


def _refusals(graph: Graph, signature: str) -> Iterator[Finding]:
    definition = graph.signatures[signature]
    times_fed = Counter(all_tensor_names(definition.inputs))
    fed_nodes = set(map(node_name, times_fed))
    for use in graph.by_signature[signature]:
        if use.node.op == "Placeholder" and not use.function and use.node.name not in fed_nodes:
            yield use.finding(UNFED_PLACEHOLDER, signature)
    for name, info in sorted(definition.inputs.items()):
        if graph.is_misdeclared(info):
            yield MISDECLARED_SHAPE.at(signature=signature, input=name)
    for tensor, count in sorted(times_fed.items()):
        if count > 1:
            yield TENSOR_FED_TWICE.at(signature=signature, node=node_name(tensor), tensor=tensor)
    for name, info in sorted(definition.outputs.items()):
        node = graph.nodes.get(node_name(info.name))
        if node is not None and node.op in ops.GIVE_A_REFERENCE:
            yield REFERENCE_OUTPUT.at(signature=signature, output=name, node=node.name, op=node.op)
