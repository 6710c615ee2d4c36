"""A function with `jit_compile` that holds an op, or takes an argument, that XLA cannot compile."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability.compiled import compiled_calls, compiled_nodes
from harness.portability.inspection import DistinctOp, Inspection, Obstacle, Outlook
from harness.portability.protos import dtype_name
from harness.portability.snapshot import Snapshot

_REMEDY = "Turn jit_compile off, or do that step outside the compiled function."
UNCOMPILABLE_OP = FindingKind(
    "uncompilable_op", "Op {op} ({where}) is under jit_compile, and XLA cannot compile it there.", _REMEDY
)
UNCOMPILABLE_ARGUMENT = FindingKind(
    "uncompilable_argument", "A call ({where}) passes a {dtype} to a function with jit_compile.", _REMEDY
)


def find(inspection: Inspection) -> Iterator[Obstacle]:
    graph = inspection.graph
    calls = {function.signature.name: call for call, function in compiled_calls(graph, graph.reachable())}
    for name, call in calls.items():
        function = graph.functions[name]
        nodes = compiled_nodes(graph, function)
        needed, unused = inspection.distinct_ops(nodes.needed), inspection.distinct_ops(nodes.unused)
        for runtime in inspection.runtimes:
            for op in needed if runtime.xla.drops_unused_ops else [*needed, *unused]:
                if _lacks_kernel(op, runtime):
                    yield Obstacle(Outlook.BREAKS, op.use.finding(UNCOMPILABLE_OP, compiled=name), runtime)
        for dtype in (dtype_name(argument.type) for argument in function.signature.input_arg):
            if dtype in ("string", "variant"):
                yield Obstacle(Outlook.BREAKS, call.finding(UNCOMPILABLE_ARGUMENT, compiled=name, dtype=dtype))


def _lacks_kernel(op: DistinctOp, runtime: Snapshot) -> bool:
    return op.name in runtime.ops and not runtime.has_kernel(op.name, op.attributes, is_compiled=True)
