"""The server turns XLA off, and then fails each call that would compile something.

Read from model_servers/main.cc.
"""

from collections.abc import Iterator

from harness.findings import Finding, FindingKind
from harness.portability.compiled import compiled_calls
from harness.portability.graph import Graph, NodeUse

NEEDS_XLA = FindingKind(
    "needs_xla",
    "{part} needs XLA for {what}, and TF Serving turns XLA off by default.",
    "Start the server with --xla_cpu_compilation_enabled=true, or export the model without XLA.",
    is_warning=True,
)

# Any other op named Xla... exists only in the compiler.
_HAVE_A_PLAIN_KERNEL = {"XlaSplitND", "XlaConcatND", "XlaClusterOutput"}


def warnings(graph: Graph) -> Iterator[Finding]:
    """Yield one for each signature that compiles something, and one if loading does."""
    if what := _compiled_part(graph, graph.at_load):
        yield NEEDS_XLA.at(part="Loading it", what=what)
    for signature, uses in graph.by_signature.items():
        if what := _compiled_part(graph, uses):
            yield NEEDS_XLA.at(signature=signature, part=f"Signature {signature}", what=what)


def _compiled_part(graph: Graph, uses: list[NodeUse]) -> str:
    for use in uses:
        op = use.node.op
        if op.startswith("Xla") and op not in _HAVE_A_PLAIN_KERNEL and op not in graph.functions:
            return f"its op {op}"
    if any(compiled_calls(graph, uses)):
        return "a function with jit_compile"
    return ""
