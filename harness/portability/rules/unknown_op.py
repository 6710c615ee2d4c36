"""An op that a runtime does not have. A loader imports every node, so one that nothing reaches counts too."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability.subject import Obstacle, Outlook, Subject

UNKNOWN_OP = FindingKind("unknown_op", "Op {op} ({where}) is unknown there.", "Do that step outside the model.")
CUSTOM_OP = FindingKind(
    "custom_op",
    "Op {op} ({where}) is a custom op, which no runtime has.",
    "Load its library first, and try it with `check --python`.",
)


def find(subject: Subject) -> Iterator[Obstacle]:
    for op in subject.imported_ops:
        lacking = [runtime for runtime in subject.runtimes if op.name not in runtime.ops]
        if len(lacking) == len(subject.runtimes):
            yield Obstacle(Outlook.BREAKS, op.use.finding(CUSTOM_OP))
        else:
            yield from (Obstacle(Outlook.BREAKS, op.use.finding(UNKNOWN_OP), runtime) for runtime in lacking)
