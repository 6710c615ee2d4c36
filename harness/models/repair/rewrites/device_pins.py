"""Clears the pins to devices that a server may lack."""

from collections import Counter
from collections.abc import Iterator, Sequence

from harness.findings import Finding, FindingKind
from harness.models.repair.draft import Draft
from harness.portability.rules.pinned_device import PINNED_DEVICE, PINNED_IN_FUNCTION, is_elsewhere

CLEARED_PINS = FindingKind("cleared_pins", "Cleared the pins to {device} (nodes: {nodes:,}).")


def fixes(finding: Finding) -> bool:
    return finding.kind in (PINNED_DEVICE.name, PINNED_IN_FUNCTION.name)


def apply(draft: Draft, findings: Sequence[Finding]) -> Iterator[Finding]:
    cleared: Counter[str] = Counter()
    for _, node in draft.nodes():
        if is_elsewhere(node.device):
            cleared[node.device] += 1
            node.ClearField("device")
    for saved in draft.meta_graph.object_graph_def.nodes:  # The Python loader places its objects by these.
        for resource in (saved.variable, saved.resource):
            if is_elsewhere(resource.device):
                resource.ClearField("device")
    for device, nodes in cleared.items():
        yield CLEARED_PINS.at(device=device, nodes=nodes)
