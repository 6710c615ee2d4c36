"""An op that has no CPU kernel for its dtypes. A Session finds a kernel for each top-level node, reachable or not."""

from collections.abc import Iterator, Mapping, Sequence

from harness.findings import FindingKind
from harness.portability.attributes import PlainValue, items_of
from harness.portability.graph import NodeUse
from harness.portability.protos import dtype_name
from harness.portability.snapshot import KernelConstraints
from harness.portability.subject import Obstacle, Outlook, Subject

MISSING_KERNEL = FindingKind(
    "missing_kernel", "Op {op} ({where}) has no CPU kernel there for {dtypes}.", "Use another dtype or op."
)


def find(subject: Subject) -> Iterator[Obstacle]:
    placed = [*map(NodeUse, subject.graph.nodes.values()), *subject.graph.reachable()]
    for op in subject.distinct_ops(use for use in placed if not use.is_compiled):
        for runtime in subject.runtimes:
            if op.name not in runtime.ops:
                continue
            kernels = runtime.ops[op.name]["kernels"]
            attributes = runtime.defaults(op.name) | op.attributes
            if not any(_takes(kernel, attributes) for kernel in kernels):
                finding = op.use.finding(MISSING_KERNEL, dtypes=_constrained_dtypes(kernels, attributes))
                yield Obstacle(Outlook.BREAKS, finding, runtime)


def _takes(kernel: KernelConstraints, attributes: Mapping[str, PlainValue]) -> bool:
    return all(item in allowed for name, allowed in kernel.items() for item in items_of(attributes.get(name, [])))


def _constrained_dtypes(kernels: Sequence[KernelConstraints], attributes: Mapping[str, PlainValue]) -> str:
    constrained = sorted({name for kernel in kernels for name in kernel})
    dtypes = [f"{name}={dtype_name(value)}" for name in constrained if isinstance(value := attributes.get(name), int)]
    return ", ".join(dtypes) or "its dtypes"
