"""Walking back from two tensors that differ, to the ops whose outputs differ though their inputs agree.

While both sides have the same op, their inputs are paired by position. Where they do not, the walk goes on alone on
each side, as far as the tensors that have a match on the other. Ops that differ harmlessly lie behind such a match, and
so are never reached.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.models.explain.matching import Matching, Pair, Trace
from harness.models.explain.unmatched import UnmatchedFinder
from harness.models.worker.messages import Role
from harness.portability.ops import COMMUTATIVE
from harness.walk import walk

_JUMP = 1000  # An error that grows by this much in one op is taken to begin there.


@dataclass(frozen=True)
class Suspect:
    """A place where the two sides begin to differ.

    Attributes:
        ends: The two tensors there that differ.
        old_ops: The steps of OLD that lead to its end, in order. There are none if NEW only adds ops.
        new_ops: Those of NEW.
        inputs: The tensors that go into those ops, and agree.
        stored: The weights, constants or tables that differ, if they are the cause.
        is_rewired: Whether the same values exist on both sides, and the ops are given others of them.
    """

    ends: Pair
    old_ops: list[int]
    new_ops: list[int]
    inputs: list[Pair] = field(default_factory=list)
    stored: Pair | None = None
    is_rewired: bool = False

    @classmethod
    def at(cls, pair: Pair, inputs: list[Pair]) -> "Suspect":
        """Return the suspect that is one op on each side."""
        return cls(pair, [pair.old], [pair.new], inputs)


def find_suspects(matching: Matching, ends: Pair) -> list[Suspect]:
    """Return the places that make two tensors differ, earliest first. There is at least one."""
    suspects = {suspect.ends: suspect for suspect in reversed(list(_Search(matching).run(ends)))}
    by_first_ops: dict[
        tuple[int | None, int | None], Suspect
    ] = {}  # Each layer after a difference may lead back to it.
    for suspect in sorted(suspects.values(), key=lambda suspect: min([suspect.ends.new, *suspect.new_ops])):
        by_first_ops.setdefault((min(suspect.old_ops, default=None), min(suspect.new_ops, default=None)), suspect)
    return list(by_first_ops.values())


def find_origin(matching: Matching, pair: Pair, reader: Pair) -> Suspect:
    """Return where a small difference between two tensors began: the op whose inputs are far closer."""
    search = _Search(matching)
    while True:
        if matching.old[pair.old].is_stored and matching.new[pair.new].is_stored:
            return Suspect(reader, [reader.old], [reader.new], stored=pair)
        if matching.new[pair.new].from_inputs:
            reader = pair
        suspect = search.step_back(pair)
        worst = max(suspect.inputs, key=lambda one: matching.distance(one).error, default=None)
        if worst is None or matching.distance(worst).error * _JUMP <= matching.distance(pair).error:
            return suspect
        pair = worst


class _Difference(NamedTuple):
    """Two tensors that differ, and the latest op on the way back to them that reads the request."""

    pair: Pair
    reader: Pair


class _Search:
    """One walk back. `suspects` holds what was found at each difference that it has examined."""

    def __init__(self, matching: Matching) -> None:
        self.matching = matching
        self.suspects: dict[_Difference, list[Suspect]] = {}
        self._unmatched_in_old = UnmatchedFinder(matching, matching.old)
        self._unmatched_in_new = UnmatchedFinder(matching, matching.new)

    def run(self, ends: Pair) -> Iterator[Suspect]:
        old, new = self.matching.old, self.matching.new
        if self._has_distinctive_match(old, ends.old) and self._has_distinctive_match(new, ends.new):
            yield Suspect(ends, [ends.old], [ends.new], is_rewired=True)
            return
        differences = list(walk([_Difference(ends, ends)], self._examine, depth_first=True))
        for difference in differences:
            yield from self.suspects[difference]

    def _examine(self, difference: _Difference) -> list[_Difference]:
        """Note the suspects at a difference, and return the earlier differences that it comes from."""
        pair, reader = difference
        found: list[Suspect | _Difference]
        if self.matching.old[pair.old].is_stored and self.matching.new[pair.new].is_stored:
            found = [Suspect(reader, [reader.old], [reader.new], stored=pair)]
        elif self._is_same_op(pair):
            found = list(self._through_same_op(pair, reader))
        else:
            found = list(self._through_other_ops(pair, reader))
        self.suspects[difference] = [one for one in found if isinstance(one, Suspect)]
        return [one for one in found if isinstance(one, _Difference)]

    def _difference(self, pair: Pair, reader: Pair) -> _Difference:
        if self.matching.old[pair.old].from_inputs or self.matching.new[pair.new].from_inputs:
            return _Difference(pair, reader=pair)
        return _Difference(pair, reader)

    def step_back(self, pair: Pair) -> Suspect:
        """Return the ops behind a pair of tensors, as far as the nearest ones that agree."""
        if self._is_same_op(pair) and all(map(self.matching.agree, inputs := self._inputs(pair))):
            return Suspect.at(pair, inputs)
        old_ops, _ = self._unmatched_in_old.all_ops(pair.old)
        new_ops, matches = self._unmatched_in_new.all_ops(pair.new)
        return Suspect(pair, old_ops, new_ops, matches)

    def _is_same_op(self, pair: Pair) -> bool:
        old, new = self.matching.old[pair.old], self.matching.new[pair.new]
        return old.op == new.op and len(old.inputs) == len(new.inputs)

    def _inputs(self, pair: Pair) -> list[Pair]:
        old, new = self.matching.old[pair.old], self.matching.new[pair.new]
        orders = [new.inputs]
        if old.op in COMMUTATIVE:
            orders.append(new.inputs[::-1])
        pairings = [list(map(Pair, old.inputs, order)) for order in orders]
        return max(pairings, key=self._similarity)

    def _similarity(self, pairs: list[Pair]) -> tuple[int, int]:
        old, new = self.matching.old, self.matching.new
        alike = sum(old[pair.old].from_inputs == new[pair.new].from_inputs for pair in pairs)
        return sum(map(self.matching.agree, pairs)), alike

    def _through_same_op(self, pair: Pair, reader: Pair) -> Iterator[Suspect | _Difference]:
        old, new = self.matching.old, self.matching.new
        inputs = self._inputs(pair)
        differing = [one for one in inputs if not self.matching.agree(one)]
        if new[pair.new].op == "ReadFile":  # Its input is a path, which may differ though the file is the same.
            yield Suspect.at(pair, inputs)
            return
        if new[pair.new].role is Role.INPUT:
            yield Suspect(pair, [pair.old], [pair.new], is_rewired=True)
        elif not differing:
            yield Suspect.at(pair, inputs)
        for one in differing:
            has_matches = [self._has_distinctive_match(old, one.old), self._has_distinctive_match(new, one.new)]
            if all(has_matches):
                yield Suspect(pair, [pair.old], [pair.new], is_rewired=True)
            elif any(has_matches) and old[one.old].path != new[one.new].path:  # One side has ops that the other lacks.
                yield from self._through_other_ops(one, pair)
            else:
                yield self._difference(one, reader)

    def _through_other_ops(self, pair: Pair, reader: Pair) -> Iterator[Suspect | _Difference]:
        old, new = self._unmatched_in_old.first_ops(pair.old), self._unmatched_in_new.first_ops(pair.new)
        if not old.ops and not new.ops:
            yield Suspect(reader, [reader.old], [reader.new], is_rewired=True)
            return
        if old.ops and new.ops:
            first = Pair(old.ops[0], new.ops[0])
            if self._starts_alike(first) and first != pair and _Difference(first, first) not in self.suspects:
                yield self._difference(first, reader)
                return
            if old.is_extra_beside(new) and new.matches:
                yield Suspect(Pair(old.ops[-1], new.matches[0].new), old.ops, [], old.matches)
                return
        stored = self._stored_difference(old.ops or [pair.old], new.ops or [pair.new])
        if stored and not self.matching.new[pair.new].from_inputs:
            yield Suspect(reader, [reader.old], [reader.new], stored=stored)
        else:
            yield Suspect(pair, old.ops, new.ops, new.matches or old.matches, stored)

    def _starts_alike(self, first: Pair) -> bool:
        """Return whether the first unmatched ops of both sides are one op, given the same part of the request."""
        if not self._is_same_op(first) or self.matching.agree(first):
            return False
        from_inputs = [pair for pair in self._inputs(first) if self.matching.new[pair.new].from_inputs]
        return bool(from_inputs) and all(map(self.matching.agree, from_inputs))

    def _has_distinctive_match(self, trace: Trace, step: int) -> bool:
        return trace[step].from_inputs and trace.is_distinctive(step) and self.matching.match(trace, step) is not None

    def _stored_difference(self, old_ops: list[int], new_ops: list[int]) -> Pair | None:
        """Return a weight or a table of each side, of one shape, that those ops read and the other side lacks."""
        old, new = self.matching.old, self.matching.new
        for one in self._unmatched_weights(new, new_ops):
            for other in self._unmatched_weights(old, old_ops):
                if old.summaries[other].form == new.summaries[one].form:
                    return Pair(other, one)
        return None

    def _unmatched_weights(self, trace: Trace, ops: list[int]) -> list[int]:
        reached = walk(ops, lambda step: [source for source in trace[step].inputs if not trace[source].from_inputs])
        weights = (step for step in sorted(reached) if trace[step].role in (Role.VARIABLE, Role.TABLE))
        return [step for step in weights if self.matching.match(trace, step) is None]
