"""A differential flame graph, as data: the slower side's calls, each with the quicker side's time for the same.

cProfile knows each function's callers and no whole stacks, so a function's time is shared out among its callees in the
same way wherever it appears.
"""

import heapq
from collections import defaultdict
from dataclasses import dataclass, field

from harness.bench.causes.profile import ROOT, CallProfile, OpProfile, enters_tensorflow
from harness.findings import Json

_MOST_FRAMES = 250
_LEAST_SHARE = 0.01
_SHARE_OF_A_WRAPPED_CALL = 0.97
_MOST_WRAPPERS = 40


@dataclass(frozen=True)
class _Frame:
    """`start` and `seconds` are the slower side's, and `other_seconds` the quicker side's."""

    where: str
    depth: int
    start: float
    seconds: float
    other_seconds: float

    def __lt__(self, other: "_Frame") -> bool:
        return self.seconds > other.seconds  # The widest comes off a heap first.


@dataclass(frozen=True)
class CallTree:
    """One side's call. Its ops stand under each function that enters TensorFlow."""

    functions: CallProfile
    ops: OpProfile = field(default_factory=dict)

    def shares_below(self, name: str) -> dict[str, float]:
        """Return the share of a function's time that each of its callees, or of its ops, has."""
        if name not in self.functions:
            return {}
        function = self.functions[name]
        parts = {callee: calls.seconds for callee, calls in function.callees.items()}
        whole = function.calls.own_seconds + sum(parts.values())
        if self.ops and enters_tensorflow(name):
            parts |= {op: share * function.calls.own_seconds for op, share in self._shares_of_ops().items()}
        return {callee: seconds / whole for callee, seconds in parts.items() if whole}

    def _shares_of_ops(self) -> dict[str, float]:
        in_runtime = sum(each.calls.own_seconds for name, each in self.functions.items() if enters_tensorflow(name))
        whole = max(in_runtime, sum(self.ops.values()))
        shares: dict[str, float] = defaultdict(float)
        for op, seconds in self.ops.items():
            shares[f"op {op.type}"] += seconds / whole
        return shares


def flame_graph(slower: CallTree, quicker: CallTree, seconds: tuple[float, float]) -> list[Json]:
    """Return the widest frames. Each has its `start` and its `width` as shares of the slower side's call.

    Its `rise` is the share by which it is wider than on the quicker side. `seconds` has the time of a call on each.
    """
    whole = seconds[0]
    waiting, frames = [_Frame(ROOT, 0, 0.0, *seconds)], list[Json]()
    while waiting and len(frames) < _MOST_FRAMES:
        frame = heapq.heappop(waiting)
        shares = {"start": frame.start, "width": frame.seconds, "rise": frame.seconds - frame.other_seconds}
        frames.append(
            {"where": frame.where, "depth": frame.depth, **{k: round(v / whole, 4) for k, v in shares.items()}}
        )
        for child in _children(frame, slower, quicker):
            if child.seconds >= _LEAST_SHARE * whole:
                heapq.heappush(waiting, child)
    return frames


def _children(frame: _Frame, slower: CallTree, quicker: CallTree) -> list[_Frame]:
    """A chain of functions that each only call the next is drawn as its first, or the graph would be too tall."""
    children = _callees(frame, slower, quicker)
    for _ in range(_MOST_WRAPPERS):
        widest = min(children, default=None)
        if not frame.depth or widest is None or widest.seconds < _SHARE_OF_A_WRAPPED_CALL * frame.seconds:
            break
        below = _callees(widest, slower, quicker)
        if not below or min(below).seconds < _SHARE_OF_A_WRAPPED_CALL * frame.seconds:
            break
        children = [_Frame(each.where, widest.depth, each.start, each.seconds, each.other_seconds) for each in below]
    return children


def _callees(frame: _Frame, slower: CallTree, quicker: CallTree) -> list[_Frame]:
    others = quicker.shares_below(frame.where)
    callees, start = [], frame.start
    for name, share in sorted(slower.shares_below(frame.where).items()):
        callees.append(
            _Frame(name, frame.depth + 1, start, share * frame.seconds, others.get(name, 0) * frame.other_seconds)
        )
        start += share * frame.seconds
    return callees
