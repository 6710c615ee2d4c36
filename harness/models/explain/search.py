"""Walking back from two tensors that differ, to the ops whose outputs differ though their inputs agree.

While both sides have the same op, their inputs are paired by position. Where they do not, the walk goes on alone on
each side, as far as the tensors that have a twin on the other. Ops that differ harmlessly lie behind such a twin, and
so are never reached.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from harness.models.explain.matching import Matching, Pair, Trace
from harness.models.explain.messages import Role

_COMMUTATIVE = ("Add", "AddV2", "Mul", "Maximum", "Minimum", "SquaredDifference", "Equal", "NotEqual")
_MOST_OPS_IN_A_HEAD = 12


@dataclass(frozen=True)
class Suspect:
    """A place where the two sides part.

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
    return sorted(suspects.values(), key=lambda suspect: min([suspect.ends.new, *suspect.new_ops]))


@dataclass
class _Search:
    """`waiting` holds pairs that differ, each with the latest op on the way to it that reads the request."""

    matching: Matching
    waiting: list[tuple[Pair, Pair]] = field(default_factory=list)
    seen: set[tuple[Pair, Pair]] = field(default_factory=set)

    def run(self, ends: Pair) -> Iterator[Suspect]:
        old, new = self.matching.old, self.matching.new
        if self._has_telling_twin(old, ends.old) and self._has_telling_twin(new, ends.new):
            yield Suspect(ends, [ends.old], [ends.new], is_rewired=True)
            return
        self.waiting.append((ends, ends))
        while self.waiting:
            pair, reader = self.waiting.pop()
            if old[pair.old].from_inputs or new[pair.new].from_inputs:
                reader = pair
            if (pair, reader) in self.seen:
                continue
            self.seen.add((pair, reader))
            if old[pair.old].is_stored and new[pair.new].is_stored:
                yield Suspect(reader, [reader.old], [reader.new], stored=pair)
            elif self._is_same_op(pair):
                yield from self._through_same_op(pair, reader)
            else:
                yield from self._through_other_ops(pair, reader)

    def _is_same_op(self, pair: Pair) -> bool:
        old, new = self.matching.old[pair.old], self.matching.new[pair.new]
        return old.op == new.op and len(old.inputs) == len(new.inputs)

    def _inputs(self, pair: Pair) -> list[Pair]:
        old, new = self.matching.old[pair.old], self.matching.new[pair.new]
        orders = [new.inputs]
        if old.op in _COMMUTATIVE:
            orders.append(new.inputs[::-1])
        pairings = [list(map(Pair, old.inputs, order)) for order in orders]
        return max(pairings, key=self._fit)

    def _fit(self, pairs: list[Pair]) -> tuple[int, int]:
        old, new = self.matching.old, self.matching.new
        alike = sum(old[pair.old].from_inputs == new[pair.new].from_inputs for pair in pairs)
        return sum(map(self.matching.agree, pairs)), alike

    def _through_same_op(self, pair: Pair, reader: Pair) -> Iterator[Suspect]:
        old, new = self.matching.old, self.matching.new
        inputs = self._inputs(pair)
        differing = [one for one in inputs if not self.matching.agree(one)]
        if new[pair.new].role is Role.INPUT:
            yield Suspect(pair, [pair.old], [pair.new], is_rewired=True)
        elif not differing or new[pair.new].op == "ReadFile":  # A file may have another name.
            yield Suspect.at(pair, inputs)
        for one in differing if new[pair.new].op != "ReadFile" else ():
            has_twins = [self._has_telling_twin(old, one.old), self._has_telling_twin(new, one.new)]
            if all(has_twins):
                yield Suspect(pair, [pair.old], [pair.new], is_rewired=True)
            elif any(has_twins) and old[one.old].path != new[one.new].path:  # One side has ops that the other lacks.
                yield from self._through_other_ops(one, pair)
            else:
                self.waiting.append((one, reader))

    def _through_other_ops(self, pair: Pair, reader: Pair) -> Iterator[Suspect]:
        matching = self.matching
        (old_ops, old_twins), (new_ops, new_twins) = (
            self._head(matching.old, pair.old),
            self._head(matching.new, pair.new),
        )
        if not old_ops and not new_ops:
            yield Suspect(reader, [reader.old], [reader.new], is_rewired=True)
            return
        if old_ops and new_ops:
            first = Pair(old_ops[0], new_ops[0])
            if self._starts_alike(first) and first != pair and (first, first) not in self.seen:
                self.waiting.append((first, reader))
                return
        stored = self._stored_difference(old_ops or [pair.old], new_ops or [pair.new])
        if stored and not matching.new[pair.new].from_inputs:
            yield Suspect(reader, [reader.old], [reader.new], stored=stored)
        else:
            yield Suspect(pair, old_ops, new_ops, new_twins or old_twins, stored)

    def _starts_alike(self, first: Pair) -> bool:
        """Return whether the first ops of two heads are one op, given the same part of the request."""
        if not self._is_same_op(first) or self.matching.agree(first):
            return False
        from_inputs = [pair for pair in self._inputs(first) if self.matching.new[pair.new].from_inputs]
        return bool(from_inputs) and all(map(self.matching.agree, from_inputs))

    def _head(self, trace: Trace, end: int) -> tuple[list[int], list[Pair]]:
        """Return the first ops behind `end` that have no twin, all in one layer, and the twins that they read."""
        unmatched, twins = set(), {}
        waiting = [end]
        while waiting:
            step = waiting.pop()
            if step in unmatched or step in twins or trace[step].from_inputs != trace[end].from_inputs:
                continue
            if twin := self._anchor(trace, step):
                twins[step] = twin
            elif trace[step].inputs:
                unmatched.add(step)
                waiting += trace[step].inputs
        ordered = sorted(unmatched)
        head = [step for step in ordered if _is_within(trace[step].layer, trace[ordered[0]].layer)][
            :_MOST_OPS_IN_A_HEAD
        ]
        read = dict.fromkeys(source for step in head for source in trace[step].inputs)
        return head, [twins[source] for source in read if source in twins]

    def _anchor(self, trace: Trace, step: int) -> Pair | None:
        """Return a step with its twin, unless they may agree by chance."""
        twin = self.matching.twin(trace, step)
        if twin and (trace.is_telling(step) or self.matching.old[twin.old].op == self.matching.new[twin.new].op):
            return twin
        return None

    def _has_telling_twin(self, trace: Trace, step: int) -> bool:
        return trace[step].from_inputs and trace.is_telling(step) and self.matching.twin(trace, step) is not None

    def _stored_difference(self, old_ops: list[int], new_ops: list[int]) -> Pair | None:
        """Return a weight or a table of each side, of one shape, that those ops read and the other side lacks."""
        old, new = self.matching.old, self.matching.new
        for one in self._unmatched_weights(new, new_ops):
            for other in self._unmatched_weights(old, old_ops):
                if old.sketches[other].form == new.sketches[one].form:
                    return Pair(other, one)
        return None

    def _unmatched_weights(self, trace: Trace, ops: list[int]) -> list[int]:
        reached, waiting = set(ops), list(ops)
        while waiting:
            sources = [step for step in trace[waiting.pop()].inputs if not trace[step].from_inputs]
            waiting += set(sources) - reached
            reached.update(sources)
        weights = (step for step in sorted(reached) if trace[step].role in (Role.VARIABLE, Role.TABLE))
        return [step for step in weights if self.matching.twin(trace, step) is None]


def _is_within(layer: str, outer: str) -> bool:
    return layer == outer or layer.startswith(f"{outer}/")
