"""The `tfharness bisect` command that a report prints beside each regression."""

import dataclasses
import functools
import shlex

from harness.bench.sides import ROLES, parse_side
from harness.bisect.steps import varied_package
from harness.matrix import runtimes
from harness.results.changes import change_between
from harness.results.errors import BadInputError
from harness.results.model import ONEDNN, Result, Run, base_of, runtime_order
from harness.results.status import Status
from harness.results.subject import Case

_SHORT_COMMIT = 12


def with_bisect_commands(run: Run, earlier: Run | None = None) -> Run:
    """Return `run` with a command on each result that is worse than on another runtime, or than in an earlier run."""
    good_sides, for_benchmarks = _GoodSides(run, earlier or run), _benchmark_command(run)
    results = []
    for result in run.results:
        if isinstance(result.subject, Case) and result.rerun and result.exit_code and not result.behaves:
            result = dataclasses.replace(result, bisect=_case_command(result, good_sides) or result.bisect)
        elif result.status is Status.SLOWER and for_benchmarks and result.id == result.case:  # Not an older run's.
            result = dataclasses.replace(result, bisect=f"{for_benchmarks} --case {shlex.quote(result.case)}")
        results.append(result)
    return dataclasses.replace(run, results=results)


class _GoodSides:
    """Where else the cases of a run were tried: on its other runtimes, and in an earlier run."""

    def __init__(self, run: Run, earlier: Run) -> None:
        self._commits = (_commit_of(earlier), _commit_of(run))
        self._earlier = {(each.id, each.runtime): each for each in earlier.results}
        self._latest = self._earlier | {(each.id, each.runtime): each for each in run.results}
        self._runtimes = sorted({*earlier.runtimes, *run.runtimes}, key=runtime_order)

    def commits(self, bad: Result) -> tuple[str, str] | None:
        """Return the commit of the earlier run and of this one, if the case went bad between them."""
        has_two_commits = all(self._commits) and len(set(self._commits)) == 2
        if has_two_commits and _is_good(self._earlier.get((bad.id, bad.runtime)), bad):
            return self._commits
        return None

    def runtime(self, bad: Result) -> str | None:
        """Return the nearest earlier runtime on which the case is good; or else a later variant of its own."""
        place = self._runtimes.index(bad.runtime)
        variants = [name for name in self._runtimes[place + 1 :] if base_of(name) == base_of(bad.runtime)]
        for name in (*reversed(self._runtimes[:place]), *variants):
            if _is_good(self._latest.get((bad.id, name)), bad) and _can_bisect(name, bad.runtime):
                return name
        return None


def _case_command(result: Result, good_sides: _GoodSides) -> str:
    """`bisect` takes the options of the command that runs the case again, which begins with its runtime."""
    try:
        _, _, flag, runtime, *options = shlex.split(result.rerun)
    except ValueError:  # The stored file was edited.
        return ""
    if "--device=gpu" in options:  # It takes cases only on the CPU.
        return ""
    if commits := good_sides.commits(result):
        good, bad = (f"git:{commit[:_SHORT_COMMIT]}" for commit in commits)
        return _command(good, bad, flag, runtime, *options)
    if flag == "--tf" and (good_runtime := good_sides.runtime(result)):
        return _command(f"tf:{good_runtime}", f"tf:{runtime}", *options)
    return ""


def _benchmark_command(run: Run) -> str:
    """Return the command for all the benchmarks of a run, or nothing if no steps lie between its sides."""
    try:
        options = run.context["options"]
        good, bad = (run.context[role] for role in ROLES)
        sides = [parse_side(good["side"]), parse_side(bad["side"])]
        runtime_names, commits = [good["runtime"], bad["runtime"]], [good["commit"], bad["commit"]]
    except (KeyError, TypeError, BadInputError):  # A run of cases, of a model, or of an earlier release.
        return ""
    has_one_interpreter = len({side.python for side in sides if side.names_a_runtime}) < 2
    if sides[0].impl != sides[1].impl or not has_one_interpreter:
        return ""
    if commits[0] != commits[1] and runtime_names[0] == runtime_names[1]:
        for place, commit in enumerate(commits):  # A side with no commit was the working tree.
            sides[place] = dataclasses.replace(sides[place], git=commit[:_SHORT_COMMIT] or "HEAD")
        if ONEDNN in bad and not any(side.names_a_runtime for side in sides):  # It ran on a runtime of the matrix.
            options = ["--tf", bad["runtime"], *options]
    elif commits[0] != commits[1] or not _can_bisect(*runtime_names):
        return ""
    return _command(sides[0].text, sides[1].text, *options)


def _command(good: str, bad: str, *options: str) -> str:
    return shlex.join(["tfharness", "bisect", "--good", good, "--bad", bad, *options])


def _is_good(before: Result | None, bad: Result) -> bool:
    return before is not None and before.behaves is not None and change_between(before, bad) is not None


def _commit_of(run: Run) -> str:
    return next((part.commit for part in run.parts if part.commit), "")


@functools.cache
def _can_bisect(good: str, bad: str) -> bool:
    try:
        ends = runtimes.select(f"{good},{bad}")
    except BadInputError:  # That of a user's own interpreter.
        return False
    return len(ends) == 2 and varied_package(*ends) is not None
