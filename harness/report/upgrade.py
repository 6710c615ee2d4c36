"""What happens on going from one runtime to another: what breaks, what changes in silence, and what gets slower."""

import dataclasses
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from harness.report.consequences import WITH_KERAS_3, Consequence, Effect, Upgrade, grouped
from harness.report.slowdowns import Timings
from harness.results.changes import ChangeKind, change_between, lies_in, was_tried
from harness.results.joined import taken_apart
from harness.results.model import Result, Run, runtime_order
from harness.results.model_verdicts import cause_and_remedy, shortened
from harness.results.status import Status
from harness.results.subject import Case, CaseFile, Subject
from harness.results.wrong_values import wrong_value

_Cells: TypeAlias = Mapping[str, Result]
"""The results of one id, by runtime."""

_COMMANDS_ACROSS_RUNTIMES = ("conformance", "check", "inspect", "grid")
_USE_THE_REFERENCE = "Use harness.reference, which passes those cases there. `tfharness run` puts it in place."


class Upgrades:
    """The moves between the runtimes of some runs, which may be of different commands."""

    def __init__(self, runs: Sequence[Run]) -> None:
        runs = [piece for run in runs for piece in taken_apart(run)]
        self._timings = Timings(runs)
        self._rows = [cells for run in runs if run.command in _COMMANDS_ACROSS_RUNTIMES for cells in _rows(run)]
        self._varying = [cells for cells in self._rows if _varies(cells)]
        self._passes = {
            (result.case, result.implementation, result.keras, result.runtime)
            for run in runs
            for result in run.results
            if result.status is Status.PASSED
        }
        self._tested_on: dict[frozenset[str], list[Subject]] = defaultdict(list)
        for cells in self._rows:
            tested = frozenset(runtime for runtime in cells if cells[runtime].behaves is not None)
            self._tested_on[tested].append(next(iter(cells.values())).subject)
        tested_on = {runtime for cells in self._rows for runtime in cells}
        self.runtimes = sorted(tested_on | self._timings.runtimes, key=runtime_order)

    def all(self) -> list[Upgrade]:
        """Return the move between each two runtimes, in both directions."""
        return [self.between(start, end) for start, end in itertools.permutations(self.runtimes, 2)]

    def between(self, start: str, end: str) -> Upgrade:
        """Return the move from one of its runtimes to another."""
        first, last = self.runtimes.index(start), self.runtimes.index(end)
        way = self.runtimes[first + 1 : last + 1] or self.runtimes[last:first][::-1]
        found = [self._consequence(cells, start, way) for cells in self._varying]
        found += self._timings.slowdowns(start, end)
        compared = [each for runtimes, rows in self._tested_on.items() if {start, end} <= runtimes for each in rows]
        swept = set(map(_about, compared)) - {""}
        timed = sum(result.behaves is not None for run in self._timings.between(start, end) for result in run.results)
        return Upgrade(start, end, grouped(filter(None, found)), len(compared), timed, len(swept))

    def _consequence(self, cells: _Cells, start: str, way: Sequence[str]) -> Consequence | None:
        if start not in cells or way[-1] not in cells:
            return None
        before, after = cells[start], cells[way[-1]]
        effect = _effect(before, after)
        if effect is None:
            return None
        affected = [runtime for runtime in way if runtime in cells and _effect(before, cells[runtime])]
        since = next(runtime for runtime in affected if cells[runtime].reason == after.reason)  # Not another cause's.
        distance = way.index(since)
        earliest = _first_of_the_untried(cells, way[:distance])
        return dataclasses.replace(self._described(effect, before, after, since), distance=distance, earliest=earliest)

    def _described(self, effect: Effect, before: Result, after: Result, since: str) -> Consequence:
        if isinstance(after.subject, Case):
            return self._of_a_case(effect, before, after, since)
        if isinstance(after.subject, CaseFile):
            return Consequence(effect, f"It no longer imports: {_import_error(after)}", "", since, subjects=(after.id,))
        cause, remedy = cause_and_remedy(after if after.findings or after.detail else before)
        model = after.subject.owner
        return Consequence(effect, cause, remedy, since, model.label if model else "", (after.id,))

    def _of_a_case(self, effect: Effect, before: Result, after: Result, since: str) -> Consequence:
        failed = before if after.behaves else after
        cause = failed.reason or _first_line(failed)
        remedy = failed.workaround
        if after.status is Status.UNSUPPORTED:
            cause = f"Upstream cannot be used: {cause}."
        elif failed is before:
            cause, remedy = f"This no longer holds: {cause}", ""
        if not remedy and after.implementation == "upstream" and self._passed(after, "reference", after.keras):
            remedy = _USE_THE_REFERENCE
        if failed is after and after.keras == "3" and self._passed(after, after.implementation, "2"):
            cause = WITH_KERAS_3 + cause
            remedy = remedy or "Stay on Keras 2, with tf-keras."
        name = after.subject.suite if after.status is Status.UNSUPPORTED else after.subject.short_name
        about = _about(after.subject)
        old, new = _old_and_new(before, after)
        cases = (name,) if about else ()
        return Consequence(
            effect, cause, remedy, since, "", (about or name,), cases, old, new, after.example, after.proof
        )

    def _passed(self, like: Result, implementation: str, keras: str) -> bool:
        return (like.case, implementation, keras, like.runtime) in self._passes


def _first_of_the_untried(cells: _Cells, runtimes: Sequence[str]) -> str:
    """Return the first of the runtimes at the end of those that left the subject out, or "" if the last one ran it."""
    first = ""
    for runtime in reversed(runtimes):
        if runtime in cells and was_tried(cells[runtime]):
            break
        first = runtime
    return first


def _about(subject: Subject) -> str:
    return subject.about if isinstance(subject, Case) else ""


def _first_line(result: Result) -> str:
    return shortened(result.detail.partition("\n")[0])


def _import_error(result: Result) -> str:
    """A stored detail may be in pytest's words, which mark the error with an `E` and put it last."""
    marked = re.findall(r"^E +(.*)", result.detail, re.MULTILINE)
    return shortened(marked[-1]) if marked else _first_line(result)


def _old_and_new(before: Result, after: Result) -> tuple[str, str]:
    """Return one value on each runtime. A case that passes gave the value that it expects."""
    was_wrong, is_wrong = wrong_value(before), wrong_value(after)
    if is_wrong and before.behaves:
        return is_wrong.expected, is_wrong.actual
    if was_wrong and after.behaves:
        return was_wrong.actual, was_wrong.expected
    if was_wrong and is_wrong and was_wrong.place == is_wrong.place:
        return was_wrong.actual, is_wrong.actual
    if after.reason and not is_wrong:
        return "", _first_line(after)
    return "", ""


def _rows(run: Run) -> Iterator[_Cells]:
    """Yield the results of each subject.

    Where a runtime has no Keras 3, Keras 2 stands in, as for `tf.keras`. A file that does not import stands in for
    each of its cases.
    """
    rows: dict[Subject, dict[str, Result]] = defaultdict(dict)
    broken_files: dict[str, dict[str, Result]] = defaultdict(dict)
    with_keras_2: dict[tuple[str, str, str], Result] = {}
    for result in run.results:
        if isinstance(result.subject, CaseFile):
            broken_files[result.subject.file][result.runtime] = result
        elif result.runtime and result.case:
            rows[result.subject][result.runtime] = result
            if result.keras == "2":
                with_keras_2[result.case, result.implementation, result.runtime] = result
    has_keras_3 = {result.runtime for result in run.results if result.keras == "3" and result.behaves is not None}
    for subject, cells in rows.items():
        for runtime, result in cells.items():
            if result.keras == "3" and runtime not in has_keras_3:
                cells[runtime] = with_keras_2.get((result.case, result.implementation, runtime), result)
        for file, stand_ins in broken_files.items():
            if isinstance(subject, Case) and lies_in(subject.id, file):
                cells = stand_ins | cells
        yield cells


def _varies(cells: _Cells) -> bool:
    outcomes = {(result.status, (wrong := wrong_value(result)) and wrong.pin.text) for result in cells.values()}
    return len(outcomes) > 1 or any(status is Status.DIFFERS for status, _ in outcomes)


def _effect(before: Result, after: Result) -> Effect | None:
    """Return the heading for what became of a subject, if it is bad news."""
    if not was_tried(before):
        return None
    kind = change_between(before, after)
    is_upstream_gone = (
        after.status is Status.UNSUPPORTED and after.implementation == "upstream" and before.keras == after.keras
    )
    if is_upstream_gone and before.behaves:
        return Effect.BREAKS
    if kind is ChangeKind.FIXED and _about(after.subject) and wrong_value(before):
        return Effect.CHANGES  # A sweep's baseline is one release, and a move towards it changes values as well.
    return {ChangeKind.BROKE: Effect.BREAKS, ChangeKind.CHANGED: Effect.CHANGES}.get(kind) if kind else None
