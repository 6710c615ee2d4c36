"""What became of a result, between two runs or two runtimes: it broke, changed, was fixed or vanished."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum

from harness.results.errors import BadInputError
from harness.results.model import NIGHTLY, WRONG_RESULT, Result, Run, base_of
from harness.results.status import MODEL_RUNS, Evidence, ExitCode, Status
from harness.results.subject import Signature
from harness.results.wrong_values import wrong_value

_ABSENT = "absent"


class ChangeKind(Enum):
    """What became of a result. Each value is a key of `changes` in results.json."""

    BROKE = "broke"  # It worked, and now fails with an error.
    CHANGED = "changed"  # It still runs, and gives something else.
    FIXED = "fixed"
    VANISHED = "vanished"  # It had a verdict, and now has none.


def change_between(before: Result | None, after: Result | None) -> ChangeKind | None:
    """Return what became of one subject, if anything. Every report of a change rests on this rule."""
    if before is None or not was_tried(before):
        if after and was_tried(after) and after.exit_code == ExitCode.FAILURE:
            return _kind_of_failure(after)
        return None
    if after is None:
        return ChangeKind.VANISHED
    if after.is_accepted:
        return None
    if before.status in MODEL_RUNS and after.status in MODEL_RUNS and _values_moved(before, after):
        return ChangeKind.CHANGED
    if was_wrong := wrong_value(before):  # It ran, so it can still get worse.
        is_wrong = wrong_value(after)
        if is_wrong and not is_wrong.pin.matches(was_wrong.pin.text):
            return ChangeKind.CHANGED
        if after.evidence is Evidence.WRONG and _kind_of_failure(after) is ChangeKind.BROKE:
            return ChangeKind.BROKE

    did_work = before.evidence is not Evidence.WRONG or before.status in MODEL_RUNS
    if did_work and after.model and after.status is Status.BAD_INPUT:  # The model can no longer be read.
        return ChangeKind.BROKE
    if not was_tried(after) or (after.evidence is Evidence.DOUBTFUL and before.evidence is not Evidence.DOUBTFUL):
        return ChangeKind.VANISHED
    if before.evidence is Evidence.WRONG and after.evidence is Evidence.RIGHT:
        return ChangeKind.FIXED
    if did_work and after.evidence is Evidence.WRONG and after.status not in MODEL_RUNS:
        return _kind_of_failure(after)
    return None


def lies_in(case: str, broken: str) -> bool:
    """Return whether a case's id is within a file, a folder or a class that could not be collected.

    A `conftest.py` has a result of its own only if it kept pytest from starting.
    """
    return broken.endswith("conftest.py") or case.startswith((f"{broken}/", f"{broken}::"))


def was_tried(result: Result) -> bool:
    """Return whether its subject was put to the test."""
    return result.evidence is not Evidence.NONE and result.status is not Status.NO_INPUTS


def _kind_of_failure(result: Result) -> ChangeKind:
    is_silent = result.status is Status.DIFFERS or any(each.kind == WRONG_RESULT.name for each in result.findings)
    return ChangeKind.CHANGED if is_silent else ChangeKind.BROKE


def _values_moved(before: Result, after: Result) -> bool:
    """Each was compared with the first runtime and the first loader, so they differ if they do so in other ways."""
    if after.status is Status.DIFFERS and before.status is not Status.DIFFERS:
        return True
    earlier, later = _differences(before), _differences(after)
    if {output for output, _, _ in later} - {output for output, _, _ in earlier}:
        return True
    # Examples from two runs may be of other weights or requests. Those of two runtimes in one run are not.
    return before.runtime != after.runtime and any(is_from_a_runtime for _, _, is_from_a_runtime in earlier ^ later)


def _differences(result: Result) -> set[tuple[str, str, bool]]:
    """Return each output that differs, its example, and whether it differs from a runtime and not from a loader."""
    causes = [finding for finding in result.findings if result.status is Status.DIFFERS and not finding.is_warning]
    return {(each.output, str(each.facts.get("example")), _is_a_runtime(each.facts.get("against"))) for each in causes}


def _is_a_runtime(name: object) -> bool:
    return str(name)[:1].isdigit() or base_of(str(name)) == NIGHTLY


@dataclass(frozen=True)
class Change:
    """One id on one runtime. `before` and `after` are its statuses, or say why it has none.

    `is_failure` is whether the comparison fails on it without `--strict`.
    """

    id: str
    runtime: str
    before: str
    after: str
    is_failure: bool = False


@dataclass(frozen=True)
class Changes:
    """All that became of the results of an earlier run, by `ChangeKind`."""

    broke: list[Change] = field(default_factory=list)
    changed: list[Change] = field(default_factory=list)
    fixed: list[Change] = field(default_factory=list)
    vanished: list[Change] = field(default_factory=list)

    def by_kind(self) -> dict[str, list[Change]]:
        """Return the lists by name."""
        return vars(self)

    def failures(self, strict: bool = False) -> list[Change]:
        """Return those that fail the comparison. With `strict`, all that vanished do."""
        return [*self.broke, *self.changed, *(change for change in self.vanished if strict or change.is_failure)]

    def exit_code(self, strict: bool) -> ExitCode:
        """Return the exit code of the comparison."""
        return ExitCode.FAILURE if self.failures(strict) else ExitCode.SUCCESS


def changes_since(before: Run, after: Run) -> Changes:
    """Compare two runs runtime by runtime. Two runs of one runtime each are compared even if the runtimes differ.

    Raises:
        BadInputError: They are of different commands or machines, or have nothing in common.
    """
    if before.command != after.command:
        raise BadInputError(
            f"Cannot compare {after.command} results with {before.command} results. "
            "Pass --against results of the same command."
        )
    if before.context.get("machine") != after.context.get("machine"):
        raise BadInputError("These runs are of different machines. Compare the two sides in one `tfharness bench`.")

    pairs = list(_pairs(_on_the_runtime_of(after, before), after.results))
    signatures = _signatures_by_model(after)
    changes = Changes()
    for was, now in pairs:
        if was and not now and _is_lost_signature(was, signatures):
            changes.broke.append(Change(was.id, was.runtime, was.status, _ABSENT, is_failure=True))
        elif was and now and _is_another_benchmark(was, now):
            changes.vanished.append(Change(was.id, was.runtime, was.status, "a changed benchmark"))
            _note_change(changes, None, now)
        else:
            _note_change(changes, was, now)
    has_compared = any(was and now and Evidence.NONE not in (was.evidence, now.evidence) for was, now in pairs)
    if not has_compared and not changes.failures() and after.exit_code <= ExitCode.FAILURE:
        raise BadInputError(
            "These runs tested nothing in common, so nothing was compared. Pass --against a run of the same cases."
        )
    return changes


def _on_the_runtime_of(after: Run, before: Run) -> list[Result]:
    """Return the results of `before`, moved to the runtime of `after` if each has only one."""
    runtimes = after.runtimes
    if len(before.runtimes) != 1 or len(runtimes) != 1:
        return before.results
    return [dataclasses.replace(result, runtime=result.runtime and runtimes[0]) for result in before.results]


def _pairs(old: list[Result], new: list[Result]) -> Iterator[tuple[Result | None, Result | None]]:
    """Yield each old result with the one that takes its place, and then the new results that take no one's.

    Its successor has the same id; or else is of another version of the same model; or else says that the whole model
    could not be read.
    """
    by_id = {(result.id, result.runtime): result for result in new}
    old_ids = {(result.id, result.runtime) for result in old}
    newcomers = [result for result in new if (result.id, result.runtime) not in old_ids]
    by_unversioned_id = {(result.subject.unversioned_id, result.runtime): result for result in newcomers}
    unreadable_by_path = {result.model: result for result in new if result.model and not result.case}

    successors = set()
    for was in old:
        now = (
            by_id.get((was.id, was.runtime))
            or by_unversioned_id.get((was.subject.unversioned_id, was.runtime))
            or unreadable_by_path.get(was.model)
        )
        if now:
            successors.add((now.id, now.runtime))
        yield was, now
    for now in newcomers:
        if (now.id, now.runtime) not in successors:
            yield None, now


def _signatures_by_model(run: Run) -> dict[tuple[str, str], set[str]]:
    """Return the names of each model's signatures, on each runtime whose work did not end early."""
    stopped = {result.runtime for result in run.problems if not result.case and not result.model}
    signatures: dict[tuple[str, str], set[str]] = {}
    for result in run.results:
        if isinstance(subject := result.subject, Signature) and result.runtime not in stopped:
            signatures.setdefault((subject.model.unversioned_id, result.runtime), set()).add(subject.name)
    return signatures


def _is_lost_signature(was: Result, signatures: dict[tuple[str, str], set[str]]) -> bool:
    """A model that is gone as a whole may have been retired, but clients still call one that stays."""
    if not isinstance(was.subject, Signature):
        return False
    names = signatures.get((was.subject.model.unversioned_id, was.runtime))
    return names is not None and was.subject.name not in names


def _note_change(changes: Changes, was: Result | None, now: Result | None) -> None:
    kind = change_between(was, now)
    # The behaviour may be as it was, as when a known failure fails in a new way, or an expectation matches nothing.
    newly_fails = now and now.exit_code == ExitCode.FAILURE and not (was and was.exit_code == ExitCode.FAILURE)
    if now and newly_fails and kind in (None, ChangeKind.VANISHED):
        kind = _kind_of_failure(now)
    named = now if now and now.case else was or now
    if kind is None or named is None:
        return
    is_no_longer_judged = kind is ChangeKind.VANISHED and was and was.behaves is not None and now and now.model
    is_failure = kind in (ChangeKind.BROKE, ChangeKind.CHANGED) or bool(is_no_longer_judged)
    before, after = (result.status if result else _ABSENT for result in (was, now))
    changes.by_kind()[kind.value].append(Change(named.id, named.runtime, before, after, is_failure))


def _is_another_benchmark(was: Result, now: Result) -> bool:
    old, new = was.measures.get("fingerprint"), now.measures.get("fingerprint")
    return bool(old and new) and old != new
