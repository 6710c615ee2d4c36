"""What happens on going from one runtime to another: what breaks, what changes in silence, and what gets slower."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TypeAlias

from harness.results.changes import ChangeKind, change_between, was_tried
from harness.results.model import Result, Run, runtime_order
from harness.results.model_verdicts import cause_and_remedy, shortened
from harness.results.status import Status
from harness.results.subject import Case, CaseFile, Subject

_Cells: TypeAlias = Mapping[str, Result]
"""The results of one id, by runtime."""

_COMMANDS_ACROSS_RUNTIMES = ("conformance", "check", "inspect", "grid")
_MOST_NAMED = 3
_USE_THE_REFERENCE = "Use harness.reference, which passes those cases there. `tfharness run` puts it in place."


class Effect(Enum):
    """What the move does to something. Each value is its heading."""

    BREAKS = "What breaks"
    CHANGES = "What changes in silence"
    SLOWER = "What got slower"


@dataclass(frozen=True)
class Consequence:
    """One cause, and all that it touches.

    Attributes:
        effect: What it does.
        cause: What happens, in a sentence or a few.
        remedy: What the user can do.
        since: The first runtime on the way that shows it, of those that were run.
        model: The label of the user's model that it is about, if any.
        subjects: The cases, benchmarks or signatures that show it.
    """

    effect: Effect
    cause: str
    remedy: str
    since: str
    model: str = ""
    subjects: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        """The model, or the first few of its subjects."""
        if self.model:
            return self.model
        named = _listed(self.subjects[:_MOST_NAMED])
        if len(self.subjects) > _MOST_NAMED:
            return f"{named} and {len(self.subjects) - _MOST_NAMED:,} more"
        return named


@dataclass(frozen=True)
class Upgrade:
    """The consequences of one move, the user's models first, and how many results and timings they rest on."""

    start: str
    end: str
    consequences: list[Consequence]
    compared: int
    timed: int

    def of(self, effect: Effect) -> list[Consequence]:
        """Return the consequences that have an effect."""
        return [consequence for consequence in self.consequences if consequence.effect is effect]

    def why_none(self, effect: Effect) -> str:
        """Return what to say where nothing has that effect, which is good news only if something was compared."""
        if effect is Effect.SLOWER and not self.timed:
            command = f"tfharness bench --baseline tf:{self.start} --candidate tf:{self.end}"
            return f"Nothing was timed on both. Run `{command}`."
        if effect is not Effect.SLOWER and not self.compared:
            return "Nothing was run on both."
        if effect is Effect.SLOWER:
            return f"None of the {self.timed:,} timed benchmarks is slower."
        return f"None of the {self.compared:,} compared results {effect.name.lower()}."


class Upgrades:
    """The moves between the runtimes of some runs, which may be of different commands."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._benchmarks = [(_releases_timed(run), run) for run in runs if run.command == "bench"]
        self._rows = [cells for run in runs if run.command in _COMMANDS_ACROSS_RUNTIMES for cells in _rows(run)]
        self._varying = [cells for cells in self._rows if _varies(cells)]
        self._passes = {
            (result.case, result.implementation, result.keras, result.runtime)
            for run in runs
            for result in run.results
            if result.status is Status.PASSED
        }
        tested = [{runtime for runtime in cells if cells[runtime].behaves is not None} for cells in self._rows]
        self._tested_on: dict[frozenset[str], int] = defaultdict(int)
        for runtimes in tested:
            self._tested_on[frozenset(runtimes)] += 1
        timed = {release for releases, _ in self._benchmarks if len(set(releases)) == 2 for release in releases}
        self.runtimes = sorted({runtime for cells in self._rows for runtime in cells} | timed, key=runtime_order)

    def all(self) -> list[Upgrade]:
        """Return the move between each two runtimes, in both directions."""
        return [self.between(start, end) for start, end in itertools.permutations(self.runtimes, 2)]

    def between(self, start: str, end: str) -> Upgrade:
        """Return the move from one of its runtimes to another."""
        first, last = self.runtimes.index(start), self.runtimes.index(end)
        way = self.runtimes[first + 1 : last + 1] or self.runtimes[last:first][::-1]
        found = [self._consequence(cells, start, way) for cells in self._varying]
        timings = [run for releases, run in self._benchmarks if releases == (start, end)]
        found += [slowdown for run in timings for slowdown in _slowdowns(run, end)]
        compared = sum(count for runtimes, count in self._tested_on.items() if {start, end} <= runtimes)
        timed = sum(result.behaves is not None for run in timings for result in run.results)
        return Upgrade(start, end, _grouped(filter(None, found)), compared, timed)

    def _consequence(self, cells: _Cells, start: str, way: Sequence[str]) -> Consequence | None:
        if start not in cells or way[-1] not in cells:
            return None
        before, after = cells[start], cells[way[-1]]
        effect = _effect(before, after)
        if effect is None:
            return None
        since = next(runtime for runtime in way if runtime in cells and _effect(before, cells[runtime]))
        if isinstance(after.subject, Case):
            return self._of_a_case(effect, after, since)
        if isinstance(after.subject, CaseFile):
            error = after.detail.strip().rpartition("\n")[2].removeprefix("E ")  # pytest ends with it.
            return Consequence(effect, f"It no longer imports: {shortened(error)}", "", since, subjects=(after.id,))
        cause, remedy = cause_and_remedy(after if after.findings or after.detail else before)
        model = after.subject.owner
        return Consequence(effect, cause, remedy, since, model.label if model else "", (after.id,))

    def _of_a_case(self, effect: Effect, after: Result, since: str) -> Consequence:
        cause = after.reason or shortened(after.detail.partition("\n")[0])
        remedy = after.workaround
        if after.status is Status.UNSUPPORTED:
            cause = f"Upstream cannot be used: {cause}."
        if not remedy and after.implementation == "upstream" and self._passed(after, "reference", after.keras):
            remedy = _USE_THE_REFERENCE
        if after.keras == "3" and self._passed(after, after.implementation, "2"):
            cause = f"With Keras 3: {cause}"
            remedy = remedy or "Stay on Keras 2, with tf-keras."
        subject = after.subject.suite if after.status is Status.UNSUPPORTED else after.subject.short_name
        return Consequence(effect, cause, remedy, since, subjects=(subject,))

    def _passed(self, like: Result, implementation: str, keras: str) -> bool:
        return (like.case, implementation, keras, like.runtime) in self._passes


def _listed(subjects: Sequence[str]) -> str:
    """Return the subjects in a line that names each case once: `a[x]` and `a[y]` are `a[x, y]`."""
    parameters: dict[str, list[str]] = {}
    for subject in subjects:
        name, bracket, rest = subject.partition("[")
        of_this_case = parameters.setdefault(name, [])
        if bracket:
            of_this_case.append(rest.removesuffix("]"))
    return ", ".join(f"{name}[{', '.join(each)}]" if each else name for name, each in parameters.items())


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
        yield broken_files[subject.file] | cells if isinstance(subject, Case) else cells


def _varies(cells: _Cells) -> bool:
    statuses = {result.status for result in cells.values()}
    return len(statuses) > 1 or Status.DIFFERS in statuses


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
    return {ChangeKind.BROKE: Effect.BREAKS, ChangeKind.CHANGED: Effect.CHANGES}.get(kind) if kind else None


def _releases_timed(run: Run) -> tuple[str, ...]:
    """Return the release of TensorFlow on each side of a benchmark run."""
    sides = [run.context.get(role) for role in ("baseline", "candidate")]
    versions = [str(side.get("tensorflow", "")) for side in sides if isinstance(side, dict)]
    return tuple(".".join(version.split(".")[:2]) for version in versions if version)


def _slowdowns(run: Run, end: str) -> Iterator[Consequence]:
    model = str(run.context.get("model", ""))
    remedy = "Time your own model, with `tfharness bench --model`."
    if model:
        remedy = "Allow for it, or stay with the earlier release."
    for result in run.results:
        if result.status is Status.SLOWER:
            subject = result.subject.short_name.removeprefix("test_")
            yield Consequence(Effect.SLOWER, shortened(result.detail), remedy, end, model, (subject,))


def _grouped(consequences: Iterable[Consequence]) -> list[Consequence]:
    """Return one consequence for each cause, and one for each model and effect, the user's models first."""
    groups: dict[tuple[object, ...], list[Consequence]] = defaultdict(list)
    for each in consequences:
        if each.model:
            groups[each.effect, each.model].append(each)
        else:
            groups[each.effect, each.cause, each.remedy, each.since].append(each)
    merged = [
        dataclasses.replace(group[0], subjects=tuple(dict.fromkeys(name for each in group for name in each.subjects)))
        for group in groups.values()
    ]
    return sorted(merged, key=lambda each: (not each.model, runtime_order(each.since)))
