"""The recorded values of both sides, and which tensors of one side have a match on the other."""

import functools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.compat.types import Array
from harness.models.explain.distance import Distance, distance, rounding_of
from harness.models.explain.summaries import Form, SampleIndex, Summary
from harness.models.tables.contents import Table, TableChange
from harness.models.worker.messages import InlinedSignature, Role, Step
from harness.walk import walk

_FEWEST_DISTINCTIVE_VALUES = 4


class Pair(NamedTuple):
    """A step of each side."""

    old: int
    new: int


@dataclass(frozen=True, eq=False)
class Trace:
    """One side's steps, with their values for one request. The values stay on disk."""

    name: str
    inlined: InlinedSignature
    folder: Path

    def __getitem__(self, step: int) -> Step:
        return self.inlined.steps[step]

    def value(self, step: int) -> Array:
        """Return the value of a step that is no table."""
        return np.load(self.folder / f"{step}.npy", mmap_mode="r")

    def table(self, step: int) -> Table | None:
        """Return the entries of a step that is a table, if they could be read."""
        return self._tables.get(self[step].label)

    def is_distinctive(self, step: int) -> bool:
        """Return whether another tensor is unlikely to have a step's value by chance, as it is likely for zeros."""
        sample = self.summaries[step].sample
        if sample.dtype.kind == "f" and np.any(np.isfinite(sample) & (sample != np.round(sample))):
            return True
        return len(np.unique(sample)) >= _FEWEST_DISTINCTIVE_VALUES

    def behind(self, steps: Iterable[int]) -> set[int]:
        """Return those steps, and all that they are computed from."""
        return set(walk(steps, lambda step: self[step].inputs))

    @functools.cached_property
    def summaries(self) -> list[Summary]:
        """The summary of each step."""
        return [self._summary(step) for step in range(len(self.inlined.steps))]

    @functools.cached_property
    def by_form(self) -> dict[Form, SampleIndex]:
        """The steps that have each form."""
        groups: defaultdict[Form, dict[int, Summary]] = defaultdict(dict)
        for step, summary in enumerate(self.summaries):
            groups[summary.form][step] = summary
        return {form: SampleIndex(summaries) for form, summaries in groups.items()}

    @functools.cached_property
    def by_path(self) -> dict[str, list[int]]:
        """The steps that have each path."""
        steps = defaultdict(list)
        for number, step in enumerate(self.inlined.steps):
            steps[step.path].append(number)
        return steps

    @functools.cached_property
    def _tables(self) -> dict[str, Table]:
        contents = self.inlined.tables.contents
        return {node: Table.of(node, [part.unpack() for part in parts]) for node, parts in contents.items()}

    def _summary(self, step: int) -> Summary:
        if self[step].role is Role.TABLE:
            return Summary((Role.TABLE,), np.zeros(0), typical=0.0, rounding=0.0)
        return Summary.of(self.value(step), self[step])


@dataclass(frozen=True)
class Matching:
    """Compares the steps of two traces, which agree if they differ by no more than rounding."""

    old: Trace
    new: Trace
    _distances: dict[Pair, Distance] = field(default_factory=dict)
    _matches: dict[tuple[Trace, int], Pair | None] = field(default_factory=dict)

    def distance(self, pair: Pair) -> Distance:
        """Return how far apart two steps' values are."""
        if pair not in self._distances:
            self._distances[pair] = self._measure(pair)
        return self._distances[pair]

    def agree(self, pair: Pair) -> bool:
        """Return whether two steps have the same value."""
        return self.distance(pair).error <= self._tolerance(pair.old)

    def match(self, trace: Trace, step: int) -> Pair | None:
        """Return a step with the nearest step of the other side that agrees with it, if any does."""
        if (trace, step) not in self._matches:
            self._matches[trace, step] = self._find_match(trace, step)
        return self._matches[trace, step]

    def nearest(self, trace: Trace, step: int) -> Pair | None:
        """Return a step with the other side's step of that path, or else with the step whose value looks nearest."""
        other, summary = self._other(trace), trace.summaries[step]
        if summary.form not in other.by_form:
            return None
        same_path = [
            one for one in other.by_path.get(trace[step].path, []) if other.summaries[one].form == summary.form
        ]
        candidates = same_path or other.by_form[summary.form].most_like(summary)
        return min(self._pairs(trace, step, candidates), key=self._rank)

    def has_match_in_old(self, value: Array, like: int) -> bool:
        """Return whether a new value for NEW's step `like` agrees with any step of OLD."""
        summary = Summary.of(value, self.new[like])
        if summary.form not in self.old.by_form:
            return False
        return any(
            distance(self.old.value(step), value, self.old.summaries[step].typical).error <= self._tolerance(step)
            for step in self.old.by_form[summary.form].may_agree_with(summary)
        )

    def table_change(self, pair: Pair) -> TableChange | None:
        """Return how two tables differ, if both could be read and are alike."""
        old, new = self.old.table(pair.old), self.new.table(pair.new)
        if old is None or new is None or not old.is_like(new):
            return None
        return TableChange.between(old, new)

    def _find_match(self, trace: Trace, step: int) -> Pair | None:
        other, summary = self._other(trace), trace.summaries[step]
        if summary.form not in other.by_form:
            return None
        candidates = self._pairs(trace, step, other.by_form[summary.form].may_agree_with(summary))
        for sample_error, _, pair in sorted(map(self._rank, candidates)):
            if sample_error <= self._tolerance(pair.old) and self.agree(pair):
                return pair
        return None

    def _other(self, trace: Trace) -> Trace:
        return self.new if trace is self.old else self.old

    def _pairs(self, trace: Trace, step: int, others: Iterable[int]) -> list[Pair]:
        if trace is self.old:
            return [Pair(step, other) for other in others]
        return [Pair(other, step) for other in others]

    def _rank(self, pair: Pair) -> tuple[float, bool, Pair]:
        """Return the key that puts the nearest samples first, and among those the steps of the same op."""
        old, new = self.old.summaries[pair.old], self.new.summaries[pair.new]
        error = distance(old.sample, new.sample, old.typical).error
        return error, self.old[pair.old].op != self.new[pair.new].op, pair

    def _tolerance(self, old: int) -> float:
        return rounding_of(self.old[old].dtype)

    def _measure(self, pair: Pair) -> Distance:
        roles = [self.old[pair.old].role, self.new[pair.new].role]
        if Role.TABLE not in roles:
            return distance(self.old.value(pair.old), self.new.value(pair.new), self.old.summaries[pair.old].typical)
        if roles[0] is not roles[1]:
            return Distance(np.inf)
        if self.old.table(pair.old) is None or self.new.table(pair.new) is None:
            return Distance()  # A table that cannot be read is taken to agree.
        change = self.table_change(pair)
        return Distance(np.inf if change is None or change.size else 0.0)
