"""What broke, what was fixed and what vanished between two runs."""

import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from harness.results.errors import BadInputError
from harness.results.model import Result, Run
from harness.results.status import MODEL_DOES_NOT_RUN, MODEL_RUNS, Evidence, ExitCode

_ABSENT = "absent"
_VERSION_OF_A_MODEL = re.compile(r"^((?:(?!::).)*?)/\d+(?=$|::| \(\d+\))")


@dataclass(frozen=True)
class Change:
    """One id on one runtime. `before` and `after` are its statuses, or say why it has none."""

    id: str
    runtime: str
    before: str
    after: str


@dataclass(frozen=True)
class Changes:
    """`vanished` had a verdict and now has none: it is absent, unsupported or inconclusive."""

    broke: list[Change] = field(default_factory=list)
    fixed: list[Change] = field(default_factory=list)
    vanished: list[Change] = field(default_factory=list)

    def by_kind(self) -> dict[str, list[Change]]:
        """Return the three lists by name."""
        return vars(self)

    def exit_code(self, strict: bool) -> ExitCode:
        """Return a failure if something broke, and with `strict` also if something vanished."""
        if self.broke or (strict and self.vanished):
            return ExitCode.FAILURE
        return ExitCode.SUCCESS


def changes_since(before: Run, after: Run) -> Changes:
    """Compare two runs runtime by runtime. Two runs of one runtime each are compared even if the runtimes differ.

    Raises:
        BadInputError: They are of unlike commands or machines, or have nothing in common.
    """
    if before.command != after.command:
        raise BadInputError(f"Results of {after.command} cannot be held against {before.command}. Give a like run.")
    if before.context.get("machine") != after.context.get("machine"):
        raise BadInputError("These runs are of unlike machines. Compare the two sides in one `tfharness bench`.")

    pairs = list(_pairs(_on_the_runtime_of(after, before), after.results))
    changes = Changes()
    for was, now in pairs:
        _note_change(changes, was, now)
    has_compared = any(_was_tested(was) and _was_tested(now) for was, now in pairs)
    if not has_compared and not changes.broke and after.exit_code <= ExitCode.FAILURE:
        raise BadInputError("These runs tested nothing in common, so nothing was compared. Give a like run.")
    return changes


def _was_tested(result: Result | None) -> bool:
    return result is not None and result.evidence is not Evidence.NONE


def _on_the_runtime_of(after: Run, before: Run) -> list[Result]:
    """Return the results of `before`, moved to the runtime of `after` if each has only one."""
    if len(before.runtimes) != 1 or len(after.runtimes) != 1:
        return before.results
    return [dataclasses.replace(result, runtime=result.runtime and after.runtimes[0]) for result in before.results]


def _pairs(old: list[Result], new: list[Result]) -> Iterator[tuple[Result | None, Result | None]]:
    """Yield each old result with the one that takes its place, and then the new results that take no one's.

    Its successor has the same id; or else is of another version of the same model; or else says that the whole model
    could not be read.
    """
    by_id = {(result.id, result.runtime): result for result in new}
    old_ids = {(result.id, result.runtime) for result in old}
    newcomers = [result for result in new if (result.id, result.runtime) not in old_ids]
    by_versionless_id = {(_versionless_id(result), result.runtime): result for result in newcomers}
    unreadable_by_path = {result.model: result for result in new if result.model and not result.case}

    successors = set()
    for was in old:
        now = (
            by_id.get((was.id, was.runtime))
            or by_versionless_id.get((_versionless_id(was), was.runtime))
            or unreadable_by_path.get(was.model)
        )
        if now:
            successors.add((now.id, now.runtime))
        yield was, now
    for now in newcomers:
        if (now.id, now.runtime) not in successors:
            yield None, now


def _versionless_id(result: Result) -> str:
    """Return `ranker::serve[python]` for `ranker/7::serve[python]`."""
    if not result.model:
        return result.id
    return _VERSION_OF_A_MODEL.sub(r"\1", result.id)


def _note_change(changes: Changes, was: Result | None, now: Result | None) -> None:
    if was and now and _is_another_benchmark(was, now):
        changes.vanished.append(Change(was.id, was.runtime, was.status, "a changed benchmark"))
        was = None
    if now is None:
        if was and was.evidence is not Evidence.NONE:
            changes.vanished.append(Change(was.id, was.runtime, was.status, _ABSENT))
        return
    if was is None:
        if now.exit_code == ExitCode.FAILURE:
            changes.broke.append(Change(now.id, now.runtime, _ABSENT, now.status))
        return

    change = Change(now.id, was.runtime, was.status, now.status)
    if not now.case:
        change = dataclasses.replace(change, id=was.id)
    if was.evidence is Evidence.WRONG and now.evidence is Evidence.RIGHT:
        changes.fixed.append(change)
    elif _broke(was, now):
        changes.broke.append(change)
    elif now.behaves is None and was.evidence not in (now.evidence, Evidence.NONE):
        changes.vanished.append(change)


def _broke(was: Result, now: Result) -> bool:
    if now.exit_code == ExitCode.FAILURE and was.exit_code != ExitCode.FAILURE:
        return True
    if was.status in MODEL_RUNS and now.status in MODEL_DOES_NOT_RUN:
        return True
    is_unreadable = bool(now.model) and now.exit_code == ExitCode.BAD_INPUT
    return was.evidence in (Evidence.RIGHT, Evidence.DOUBTFUL) and (now.evidence is Evidence.WRONG or is_unreadable)


def _is_another_benchmark(was: Result, now: Result) -> bool:
    old, new = was.measures.get("fingerprint"), now.measures.get("fingerprint")
    return bool(old and new) and old != new
