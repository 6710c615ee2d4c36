"""Which graph the server loads, and which of its tensors Predict can carry.

Read from model_servers/server.cc and servables/tensorflow/predict_util.cc.
"""

from collections.abc import Iterator

from harness.findings import Finding, FindingKind
from harness.portability.graph import Graph
from harness.portability.protos import TensorInfo, dtype_name

NOT_TAGGED_SERVE = FindingKind(
    "not_tagged_serve",
    "No graph has just the tag `serve`, which is what TF Serving loads. The graph that was judged has {tags}.",
    "Export it with that tag, or start the server with --saved_model_tags.",
    is_warning=True,
)
NO_SIGNATURE = FindingKind(
    "no_signature", "It has no signature, so TF Serving has nothing to call.", "Export it with one.", is_warning=True
)
UNFEEDABLE_INPUT = FindingKind(
    "unfeedable_input",
    "TF Serving's Predict cannot be given the {what} input `{input}` of signature {signature}.",
    "Take dense tensors, and build it from them inside the model.",
    is_warning=True,
)
UNFETCHABLE_OUTPUT = FindingKind(
    "unfetchable_output",
    "TF Serving's Predict cannot return the {what} output `{output}` of signature {signature}.",
    "Return dense tensors.",
    is_warning=True,
)


def warnings(graph: Graph) -> Iterator[Finding]:
    """Yield what loads and runs, and still cannot be asked for."""
    tags = list(graph.meta_graph.meta_info_def.tags)
    if set(tags) != {"serve"}:
        yield NOT_TAGGED_SERVE.at(tags=", ".join(tags) or "none, as a TF 1 Hub module does")
    if not graph.signatures:
        yield NO_SIGNATURE.at()
    for signature, definition in graph.signatures.items():
        for name, info in sorted(definition.inputs.items()):
            if what := _unsupported_by_predict(info):
                yield UNFEEDABLE_INPUT.at(signature=signature, input=name, what=what)
        for name, info in sorted(definition.outputs.items()):
            if what := _unsupported_by_predict(info):
                yield UNFETCHABLE_OUTPUT.at(signature=signature, output=name, what=what)


def _unsupported_by_predict(info: TensorInfo) -> str:
    """Return what sort of value it is, unless it is one tensor of plain values, which is all that Predict handles."""
    if info.HasField("coo_sparse"):
        return "sparse"
    if info.HasField("composite_tensor"):
        return "ragged or composite"
    if dtype_name(info.dtype) == "resource":
        return "resource"
    return ""
