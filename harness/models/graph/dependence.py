"""Which inputs each node of a signature depends on."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from harness.models.graph.dataflow import Flow, Scope, Site, into_callees, is_call, output_of, returned_as
from harness.portability import ops
from harness.portability.graph import NodeUse

_SHAPE = frozenset({""})  # Stands among the names of the inputs for the shape of any.


@dataclass
class Dependent:
    """A node, and by slot the inputs that reach it."""

    site: Site
    _sources: dict[int, frozenset[str]] = field(default_factory=dict)

    def inputs_at(self, *slots: int) -> frozenset[str]:
        """Return the inputs whose values reach any of those slots."""
        return frozenset().union(*(self._sources.get(slot, ()) for slot in slots)) - _SHAPE

    def varies_at(self, slot: int) -> bool:
        """Return whether a slot depends on the request, if only on its shape."""
        return slot in self._sources

    @property
    def slots(self) -> list[int]:
        """The slots that the values of some input reach."""
        return [slot for slot in sorted(self._sources) if self.inputs_at(slot)]


def dependents(inputs: Mapping[str, Flow], run_nodes: list[NodeUse]) -> list[Dependent]:
    """Return each of `run_nodes` that some input reaches, once for each call of its function, nearest first."""
    is_run = {(use.function, use.node.name) for use in run_nodes}
    found: dict[tuple[Scope, str], Dependent] = {}
    sources: dict[Flow, frozenset[str]] = defaultdict(frozenset)
    waiting: deque[Flow] = deque()
    is_waiting: set[Flow] = set()

    def reach(flow: Flow, names: frozenset[str]) -> None:
        if not names <= sources[flow]:
            sources[flow] |= names
            if flow not in is_waiting:
                is_waiting.add(flow)
                waiting.append(flow)

    for name, flow in inputs.items():
        reach(flow, frozenset({name}))
    while waiting:
        flow = waiting.popleft()
        is_waiting.remove(flow)
        names = sources[flow]
        for returned in _returned(flow):
            reach(returned, names)
        for site, slot in flow.readers():
            if (site.function_name, site.node.name) not in is_run:
                continue
            by_slot = found.setdefault((site.scope, site.node.name), Dependent(site))._sources
            by_slot[slot] = by_slot.get(slot, frozenset()) | names
            for result in _results(site, slot):
                reach(result, _SHAPE if site.node.op in ops.IGNORE_VALUES else names)
    return list(found.values())


def _results(site: Site, slot: int) -> Iterator[Flow]:
    yield from into_callees(site, slot)
    if site.node.op == "IdentityN":
        yield output_of(site, slot)
    elif not is_call(site) or (site.node.op in ops.BRANCHES and slot == 0):
        yield site.result


def _returned(flow: Flow) -> Iterator[Flow]:
    """Yield where a function's results go: to its caller, and from a loop's body into the next turn too."""
    caller = flow.scope.caller
    if caller is None:
        return
    is_loop = caller.node.op in ops.LOOPS
    if is_loop and caller.node.attr["body"].func.name != flow.scope.function.signature.name:
        return
    for place in returned_as(flow):
        yield output_of(caller, place)
        if is_loop:
            yield from into_callees(caller, place)
