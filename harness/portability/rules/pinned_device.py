"""An op that is pinned to a device which a server with one CPU does not have.

Python's loaders move an op to another device of the same process, and the C++ loader does not. No loader moves one
to another job or task.
"""

import re
from collections.abc import Iterable, Iterator

from harness.findings import FindingKind
from harness.portability.graph import Graph, NodeUse
from harness.portability.inspection import Inspection, Obstacle, Outlook
from harness.portability.protos import NodeDef, is_set
from harness.walk import walk

_REMEDY = "Export it with clear_devices=True, or outside tf.device."
PINNED_DEVICE = FindingKind(
    "pinned_device", "Op {op} ({where}) is pinned to {device}, which a server with one CPU does not have.", _REMEDY
)
PINNED_IN_FUNCTION = FindingKind(
    "pinned_in_function",
    "Op {op} ({where}) is pinned to {device}. The C++ loader runs it on a CPU only if Grappler inlines the function.",
    _REMEDY,
)

_THIS_PROCESS = re.compile(r"job:(localhost|\*)|(replica|task):[0*]")
_FIRST_CPU = re.compile(r"((device:)?(CPU|cpu|\*)(:[0*])?)?")
_FEWEST_NODES_FOR_GRAPPLER = 4


def find(inspection: Inspection) -> Iterator[Obstacle]:
    graph = inspection.graph
    first_by_device: dict[tuple[str, Outlook], NodeUse] = {}
    for use in _placed_at_load(graph):
        if is_elsewhere(use.node.device):
            first_by_device.setdefault((use.node.device, Outlook.BREAKS), use)
    for use in graph.reachable():
        device = use.node.device
        if not is_elsewhere(device) or use.is_compiled or (device, Outlook.BREAKS) in first_by_device:
            continue
        if _is_in_another_process(device) or len(graph.nodes) < _FEWEST_NODES_FOR_GRAPPLER:
            first_by_device[device, Outlook.BREAKS] = use
        else:
            first_by_device.setdefault((device, Outlook.OK), use)
    for (device, outlook), use in first_by_device.items():
        kind = PINNED_DEVICE if outlook is Outlook.BREAKS else PINNED_IN_FUNCTION
        yield Obstacle(outlook, use.finding(kind, device=device))


def is_elsewhere(device: str) -> bool:
    """Return whether the name of a device rules out the first CPU of this process."""
    if not device:
        return False
    return not all(_THIS_PROCESS.fullmatch(part) or _FIRST_CPU.fullmatch(part) for part in device.split("/"))


def _is_in_another_process(device: str) -> bool:
    parts = [part for part in device.split("/") if part.startswith(("job:", "replica:", "task:"))]
    return not all(map(_THIS_PROCESS.fullmatch, parts))


def _placed_at_load(graph: Graph) -> list[NodeUse]:
    """Return the top-level nodes, reachable or not, and those of their branches and loops, which are inlined first."""

    def inlined_by(nodes: Iterable[NodeDef]) -> Iterator[str]:
        for node in nodes:
            if is_set(node, "_lower_using_switch_merge"):
                yield from graph.called_by(node)

    uses = [NodeUse(node) for node in graph.nodes.values()]
    for name in walk(inlined_by(graph.nodes.values()), lambda name: inlined_by(graph.functions[name].node_def)):
        uses += [NodeUse(node, name) for node in graph.functions[name].node_def]
    return uses
