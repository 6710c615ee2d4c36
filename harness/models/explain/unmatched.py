"""The ops of one side that lie between a tensor and the nearest ones that have a match on the other side."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from harness.models.explain.matching import Matching, Pair, Trace
from harness.walk import post_order, walk

_MOST_UNMATCHED_OPS = 12

_StepSet: TypeAlias = int
"""A set of steps, with one bit for each. Every step after a difference keeps such a set, of nearly all before it."""


@dataclass(frozen=True)
class UnmatchedOps:
    """The first ops of one side that have no match, as far as they are in one layer.

    Attributes:
        ops: Their steps.
        matches: The tensors that they read, each with its match.
        first_op: The type of the first of them.
        next_op: The type of the op that follows them.
    """

    ops: list[int] = field(default_factory=list)
    matches: list[Pair] = field(default_factory=list)
    first_op: str = ""
    next_op: str = ""

    def is_extra_beside(self, other: "UnmatchedOps") -> bool:
        """Return whether the other side goes straight on to the op that follows these."""
        return self.first_op != other.first_op == self.next_op


@dataclass(frozen=True)
class UnmatchedFinder:
    """Finds the unmatched ops of `trace`. It remembers what lies behind each step, so that each is visited once."""

    matching: Matching
    trace: Trace
    _behind: dict[int, _StepSet] = field(default_factory=dict)
    _within_layer: dict[str, _StepSet] = field(default_factory=dict)

    def first_ops(self, end: int) -> UnmatchedOps:
        """Return the earliest of the unmatched ops that lead to `end`, which may be one of them."""
        unmatched = self._unmatched_behind(end)
        if not unmatched:
            return UnmatchedOps()
        first = self.trace[next(_members(unmatched))]
        ops = list(itertools.islice(_members(unmatched & self._steps_within(first.layer)), _MOST_UNMATCHED_OPS))
        read = dict.fromkeys(source for step in ops for source in self._sources(step))
        matches = list(filter(None, map(self._sure_match, read)))
        later_ops = (self.trace[step].op for step in _members(unmatched) if step not in ops)
        return UnmatchedOps(ops, matches, first.op, next(later_ops, ""))

    def all_ops(self, end: int) -> tuple[list[int], list[Pair]]:
        """Return the unmatched ops that lead to `end`, and the matches that they start from. `end` counts as one."""

        def sources(step: int) -> list[int]:
            return [] if step != end and self._sure_match(step) else self._sources(step)

        unmatched, matches = [], []
        for step in walk([end], sources, depth_first=True):
            if step != end and (match := self._sure_match(step)):
                matches.append(match)
            elif self.trace[step].inputs:
                unmatched.append(step)
        return sorted(unmatched), matches

    def _unmatched_behind(self, end: int) -> _StepSet:
        def sources_to_visit(step: int) -> list[int]:
            return [] if step in self._behind or self._sure_match(step) else self._sources(step)

        for step in post_order([end], sources_to_visit):
            if step in self._behind:
                continue
            unmatched = 0
            if self.trace[step].inputs and not self._sure_match(step):
                unmatched = 1 << step
                for source in self._sources(step):
                    unmatched |= self._behind[source]
            self._behind[step] = unmatched
        return self._behind[end]

    def _steps_within(self, layer: str) -> _StepSet:
        if layer not in self._within_layer:
            steps = enumerate(self.trace.inlined.steps)
            within = [number for number, step in steps if step.layer == layer or step.layer.startswith(f"{layer}/")]
            self._within_layer[layer] = sum(1 << number for number in within)
        return self._within_layer[layer]

    def _sources(self, step: int) -> list[int]:
        """Return a step's inputs. Of one that depends on the request, they are only those that do too."""
        trace = self.trace
        return [source for source in trace[step].inputs if trace[source].from_inputs == trace[step].from_inputs]

    def _sure_match(self, step: int) -> Pair | None:
        """Return a step with its match, unless they may agree by chance."""
        match = self.matching.match(self.trace, step)
        if match is None:
            return None
        is_same_op = self.matching.old[match.old].op == self.matching.new[match.new].op
        return match if is_same_op or self.trace.is_distinctive(step) else None


def _members(steps: _StepSet) -> Iterator[int]:
    """Yield the steps of a set, earliest first."""
    while steps:
        lowest_bit = steps & -steps
        yield lowest_bit.bit_length() - 1
        steps ^= lowest_bit
