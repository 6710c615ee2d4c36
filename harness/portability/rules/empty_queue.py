"""A signature that waits on a queue which only the training program's threads filled."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability.inspection import Inspection, Obstacle, Outlook

EMPTY_QUEUE = FindingKind(
    "empty_queue",
    "Op {op} ({where}) waits for ever on a queue that nothing fills.",
    "Export a graph that takes its inputs from placeholders, and not the one that was trained.",
)


def find(inspection: Inspection) -> Iterator[Obstacle]:
    graph = inspection.graph
    if any(use.node.op.startswith("QueueEnqueue") for use in graph.reachable()):
        return
    for signature, uses in graph.by_signature.items():
        for use in uses:
            if use.node.op.startswith("QueueDequeue"):
                yield Obstacle(Outlook.BREAKS, use.finding(EMPTY_QUEUE, signature))
