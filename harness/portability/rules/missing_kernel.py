"""An op that has no CPU kernel for its dtypes. A Session finds a kernel for each top-level node, reachable or not."""

from collections.abc import Iterator, Mapping, Sequence

from harness.findings import FindingKind
from harness.portability.attributes import PlainValue
from harness.portability.graph import NodeUse
from harness.portability.inspection import Inspection, Obstacle, Outlook
from harness.portability.protos import dtype_name
from harness.portability.snapshot import KernelConstraints

MISSING_KERNEL = FindingKind(
    "missing_kernel", "Op {op} ({where}) has no CPU kernel there for {dtypes}.", "Use another dtype or op."
)


def find(inspection: Inspection) -> Iterator[Obstacle]:
    placed = [*map(NodeUse, inspection.graph.nodes.values()), *inspection.graph.reachable()]
    for op in inspection.distinct_ops(use for use in placed if not use.is_compiled):
        for runtime in inspection.runtimes:
            if op.name in runtime.ops and not runtime.has_kernel(op.name, op.attributes):
                dtypes = _constrained_dtypes(runtime.ops[op.name]["kernels"], runtime.defaults(op.name) | op.attributes)
                yield Obstacle(Outlook.BREAKS, op.use.finding(MISSING_KERNEL, dtypes=dtypes), runtime)


def _constrained_dtypes(kernels: Sequence[KernelConstraints], attributes: Mapping[str, PlainValue]) -> str:
    constrained = sorted({name for kernel in kernels for name in kernel})
    dtypes = [f"{name}={dtype_name(value)}" for name in constrained if isinstance(value := attributes.get(name), int)]
    layouts = [f"{name}={value}" for name in constrained if isinstance(value := attributes.get(name), str)]
    return ", ".join([*dtypes, *layouts]) or "its dtypes"
