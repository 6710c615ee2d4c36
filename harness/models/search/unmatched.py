"""The regions that two models do not have in common, and so must be reached before they can be called the same."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from harness.models.graph.dataflow import Site
from harness.models.savedmodel.stored import StoredValues
from harness.models.search.decisions import Decision, Region
from harness.portability import ops
from harness.portability.graph import node_name, plain_function_name
from harness.walk import walk

_THRESHOLDS = ("above", "at least")


def with_gaps(own: Sequence[Decision], others: Sequence[Decision]) -> list[Decision]:
    """Return `own`, where a decision that the other model makes elsewhere has one more region: that between the two."""
    own_keys, other_keys = set(map(_key, own)), set(map(_key, others))
    by_place = {_place(other): other for other in others}
    moved = [other for other in others if _key(other) not in own_keys]
    extended = []
    for decision in own:
        partners = [other for other in moved if _family(other) == _family(decision) and other.fields == decision.fields]
        if _key(decision) not in other_keys and partners:
            moved.remove(partner := partners[0])
        else:
            partner = by_place.get(_place(decision), decision)
        gaps = _gaps(decision, partner) if _key(partner) != _key(decision) else ()
        extended.append(replace(decision, regions=(*decision.regions, *gaps)))
    return extended


def _place(decision: Decision) -> Hashable:
    return plain_function_name(decision.site.function_name), decision.site.node.name, _family(decision)


def _key(decision: Decision) -> Hashable:
    return decision.kind, decision.cuts


def _family(decision: Decision) -> str:
    return "threshold" if decision.kind in _THRESHOLDS else decision.kind


def _gaps(own: Decision, other: Decision) -> Iterator[Region]:
    if own.kind in _THRESHOLDS and own.cuts == other.cuts:
        (cut,) = own.cuts or (0.0,)
        yield Region(f"exactly on {cut:g}" if own.cuts else "exactly on its bound", cut, cut)
    elif own.kind in (*_THRESHOLDS, "buckets"):
        gone, added = sorted(set(own.cuts) - set(other.cuts)), sorted(set(other.cuts) - set(own.cuts))
        for low, high in map(sorted, zip(gone, added, strict=False)):
            name = f"between {low:g} and {high:g}"
            if own.kind == "above":
                yield Region(name, math.nextafter(low, high), high)
            else:
                yield Region(name, low, math.nextafter(high, low))


class Behaviours:
    """What a model does in each region of its decisions, as far as another model's can be told from it."""

    def __init__(self, decisions: Sequence[Decision], stored: StoredValues) -> None:
        self._decisions = decisions
        self._stored = stored
        self._by_key: dict[Hashable, set[Hashable]] = {}

    def of(self, decision: Decision, region: Region) -> Hashable:
        """Return the ops and the stored values that are used only in a region."""
        site = decision.site
        used: list[Site] = []
        taken = []
        if region.slot is not None:
            used, taken = _used_only_by(site, region.slot), [self._stored.digest_at(site, region.slot)]
        elif site.node.op in ops.BRANCHES:
            used = list(walk(_branch(site, region), _called_by))
        steps = [each for each in used if each.node.op not in ops.COMPUTE_NOTHING]
        taken += [self._stored.digest_at(step, slot) for step in steps for slot in range(len(step.node.input))]
        return region.name, *sorted(step.node.op for step in steps), *sorted(filter(None, taken))

    def includes(self, decision: Decision, behaviour: Hashable) -> bool:
        """Return whether this model has the same decision as another's, and does the same in that region of it."""
        key = _key(decision)
        if key not in self._by_key:
            alike = [each for each in self._decisions if _key(each) == key]
            self._by_key[key] = {self.of(each, region) for each in alike for region in each.regions}
        return behaviour in self._by_key[key]


def _used_only_by(select: Site, slot: int) -> list[Site]:
    """Return the nodes of its function whose results go nowhere but into one input of a select."""
    scope = select.scope
    inside = {select.node.name}

    def producers(name: str) -> Iterator[str]:
        references = [select.node.input[slot]] if name == select.node.name else scope.nodes[name].input
        for producer in map(node_name, references):
            readers = {reader.node.name for reader in scope.readers.get(producer, [])}
            if producer in scope.nodes and readers <= inside and producer not in scope.results:
                inside.add(producer)
                yield producer

    return [Site(scope, scope.nodes[name]) for name in walk([select.node.name], producers)][1:]


def _branch(site: Site, region: Region) -> list[Site]:
    if "branches" in site.node.attr:
        function = site.node.attr["branches"].list.func[int(region.low)].name
    else:
        function = site.node.attr["then_branch" if region.low else "else_branch"].func.name
    scope = site.scope.callee(site.node, function)
    return [Site(scope, node) for node in scope.nodes.values()]


def _called_by(site: Site) -> Iterator[Site]:
    for function in site.scope.graph.called_by(site.node):
        scope = site.scope.callee(site.node, function)
        yield from (Site(scope, node) for node in scope.nodes.values())
