"""The places where a graph does one thing or another by the request: branches, selects, clips, buckets and tables."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from harness.models.graph.dataflow import Site
from harness.models.graph.dependence import Dependent
from harness.models.inputs.fields import SignatureFields
from harness.models.savedmodel.stored import StoredValues, table_size
from harness.models.worker.messages import OWN_RESULT, Watch
from harness.portability import ops
from harness.portability.graph import plain_function_name
from harness.portability.protos import attribute
from harness.walk import walk

_PARTS_OF_A_TABLE = 4
_JOIN_CONDITIONS = {"All", "Any", "LogicalAnd", "LogicalOr", "LogicalNot", "Identity", "Squeeze"}


@dataclass(frozen=True)
class Region:
    """The values, from `low` to `high`, at which a decision goes one way. `slot` is the input that it then takes."""

    name: str
    low: float
    high: float
    slot: int | None = None


@dataclass(frozen=True, eq=False)
class Decision:
    """One such place.

    Attributes:
        site: Its node.
        kind: What it does, in a word. Two decisions of one kind and with equal `cuts` part their values alike.
        slots: The input that decides, or two whose difference does.
        regions: The ways that it can go.
        fields: The labels of the fields that reach it.
        cuts: The constants that part the regions.
    """

    site: Site
    kind: str
    slots: tuple[int, ...]
    regions: tuple[Region, ...]
    fields: frozenset[str]
    cuts: tuple[float, ...] = ()

    @property
    def watch(self) -> Watch:
        """What a worker needs in order to see which way it goes."""
        intervals = tuple((region.low, region.high) for region in self.regions)
        return Watch(self.site.function_name, self.site.node.name, self.slots, intervals, self.kind == "equality")

    def describe(self, region: Region) -> str:
        """Return a region in words, such as: `clip` (Minimum, in serve) above 6."""
        function = plain_function_name(self.site.function_name)
        op = f"{self.site.node.op}, in {function}" if function else self.site.node.op
        return f"`{self.site.node.name}` ({op}) {region.name}"


def decisions_of(fields: SignatureFields) -> list[Decision]:
    """Return the decisions that the requests to a signature bear on. One that only an assertion reads is left out."""
    found: dict[tuple[object, ...], Decision] = {}
    for dependent in fields.dependents:
        for decision in _decisions_at(dependent, fields.stored):
            site = decision.site
            if not _is_only_asserted(site):
                # TensorFlow 1 has a Switch for each value that enters a branch, and all have one condition.
                name = site.node.input[1] if site.node.op in ops.V1_SWITCHES else site.node.name
                found.setdefault((site.function_name, name, decision.slots, decision.cuts), decision)
    return list(found.values())


def _decisions_at(dependent: Dependent, stored: StoredValues) -> Iterator[Decision]:
    site, op = dependent.site, dependent.site.node.op

    def decision(kind: str, slots: tuple[int, ...], regions: Sequence[Region], cuts: Sequence[float] = ()) -> Decision:
        fields = dependent.inputs_at(*(dependent.slots if OWN_RESULT in slots else slots))
        return Decision(site, kind, slots, tuple(regions), fields, tuple(cuts))

    if op in ops.BRANCHES and dependent.varies_at(0):
        count = len(attribute(site.node, "branches").list.func)
        branches = [Region(f"in branch {number}", number, number) for number in range(count)]
        yield decision("branch", (0,), branches or _either("when false", "when true"))
    if not dependent.slots:
        return
    first = dependent.slots[0]
    if op in ops.SELECTS and first == 0:
        yield decision("select", (0,), [Region("when false", 0, 0, slot=2), Region("when true", 1, 1, slot=1)])
    elif op in ops.V1_SWITCHES and dependent.inputs_at(1):
        yield decision("branch", (1,), _either("when false", "when true"))
    elif op in ops.ORDER_COMPARISONS | ops.EXTREMES:
        yield _threshold(dependent, first, 1 - first, stored)
    elif op == "ClipByValue" and first == 0:
        yield from (_threshold(dependent, 0, other, stored) for other in (1, 2))
    elif op == "Relu6":
        yield decision("clip", (0,), _intervals([6], is_low_end=False), [6])
    elif op in ops.EQUALITIES:
        marker = stored.at(site, 1 - first)
        cuts = marker.ravel().tolist() if marker is not None and marker.dtype.kind in "iuf" else []
        yield decision("equality", (0, 1), _either("when equal", "when not equal"), cuts)
    elif op == "Bucketize":
        boundaries = list(attribute(site.node, "boundaries").list.f)
        yield decision("buckets", (0,), _intervals(boundaries, is_low_end=True), boundaries)
    elif op in ops.SORTED_SEARCHES and (edges := stored.at(site, 0)) is not None:
        cuts = np.unique(edges).tolist()
        yield decision("buckets", (1,), _intervals(cuts, is_low_end=op == "UpperBound"), cuts)
    elif op in ops.FLOAT_TESTS | ops.PATTERN_MATCHES:
        yield decision(op, (OWN_RESULT,), _either("when false", "when true"))
    elif op in ops.TEXT_TRANSFORMS:
        yield decision(op, (0, OWN_RESULT), _either("on text that it leaves", "on text that it changes"))
    elif op in ops.TABLE_LOOKUPS and dependent.inputs_at(1):
        yield decision("equality", (OWN_RESULT, 2), _either("for an unknown key", "for a known key"))
    elif (size := table_size(site, first)) and op not in ops.ND_GATHERS:
        ends = np.unique(np.linspace(0, size, _PARTS_OF_A_TABLE + 1).astype(int)).tolist()
        rows = [Region(f"in rows {low} to {high - 1}", low, high - 1) for low, high in itertools.pairwise(ends)]
        yield decision("table", (first,), rows, [size])


def _either(at_zero: str, elsewhere: str) -> list[Region]:
    return [Region(at_zero, 0, 0), Region(elsewhere, math.ulp(0), math.inf)]


def _threshold(dependent: Dependent, own: int, other: int, stored: StoredValues) -> Decision:
    """Return a comparison or a clip. `a < b` and `b > a` are the same decision."""
    site, op = dependent.site, dependent.site.node.op
    constant = None if dependent.inputs_at(other) else stored.at(site, other)
    if constant is None and op.startswith("Less"):
        own, other = 1, 0
    elif constant is None and op.startswith("Greater"):
        own, other = 0, 1
    kind, is_low_end = "clip", op == "Maximum" or (other == 1 and op == "ClipByValue")
    if op in ops.ORDER_COMPARISONS:
        is_low_end = (op in ("GreaterEqual", "Less")) == (own == 0)
        kind = "at least" if is_low_end else "above"
    fields = dependent.inputs_at(own, other)
    if constant is not None and constant.size and (constant == constant.flat[0]).all():
        cuts = (float(constant.flat[0]),)
        return Decision(site, kind, (own,), tuple(_intervals(cuts, is_low_end)), fields, cuts)
    below, above = _intervals([0], is_low_end)
    regions = Region("below its bound", below.low, below.high), Region("above its bound", above.low, above.high)
    return Decision(site, kind, (own, other), regions, fields)


def _intervals(cuts: Sequence[float], is_low_end: bool) -> list[Region]:
    """Return the intervals between `cuts`. Each cut is the low end of one, or else the high end."""
    regions = []
    for low, high in itertools.pairwise([-math.inf, *sorted(set(filter(math.isfinite, cuts))), math.inf]):
        name = f"between {low:g} and {high:g}"
        if math.isinf(low):
            name = f"below {high:g}"
        elif math.isinf(high):
            name = f"above {low:g}"
        if is_low_end:
            regions.append(Region(name, low, math.nextafter(high, -math.inf) if math.isfinite(high) else high))
        else:
            regions.append(Region(name, math.nextafter(low, math.inf) if math.isfinite(low) else low, high))
    return regions


def _is_only_asserted(site: Site) -> bool:
    if _asserts(site):
        return True

    def joined_into(name: str) -> list[str]:
        return [reader.node.name for reader in site.scope.readers.get(name, []) if reader.node.op in _JOIN_CONDITIONS]

    names = list(walk([site.node.name], joined_into))
    ends = [Site(site.scope, reader.node) for name in names for reader in site.scope.readers.get(name, [])]
    ends = [end for end in ends if end.node.op not in _JOIN_CONDITIONS]
    return bool(ends) and all(map(_asserts, ends)) and not any(name in site.scope.results for name in names)


def _asserts(site: Site) -> bool:
    """TensorFlow wraps an assertion in a branch of this name."""
    return site.node.op == "Assert" or "AssertGuard" in site.node.name
