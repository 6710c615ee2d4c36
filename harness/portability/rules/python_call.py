"""An op that calls back into the Python program that built the graph."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability import ops
from harness.portability.inspection import Inspection, Obstacle, Outlook

PYTHON_CALL = FindingKind(
    "python_call",
    "Op {op} ({where}) calls Python code, which a SavedModel does not hold.",
    "Write it with TensorFlow's ops.",
)


def find(inspection: Inspection) -> Iterator[Obstacle]:
    for use in inspection.graph.reachable():
        if use.node.op in ops.PYTHON_CALLS:
            yield Obstacle(Outlook.BREAKS, use.finding(PYTHON_CALL))
