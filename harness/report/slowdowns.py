"""The slowdowns of the upgrade page: each with its size, its cause, and the first release that has it."""

from collections.abc import Iterator, Sequence

from harness.matrix import runtimes
from harness.report import causes, timings
from harness.report.consequences import Consequence, Effect
from harness.results.model import Result, Run, is_variant, runtime_order
from harness.results.model_verdicts import shortened
from harness.results.status import Status

_MOST_CAUSES = 2


class Timings:
    """The runs of `bench` between two runtimes, and the first bad releases that `bisect` found."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = [(_releases_timed(run), run) for run in runs if run.command == "bench"]
        self._first_bad = {
            result.id: result.first_bad.removeprefix("tf:")
            for run in runs
            for result in run.results
            if run.command == "bisect" and result.first_bad.startswith("tf:")
        }

    @property
    def runtimes(self) -> set[str]:
        """Those that were timed against another."""
        return {release for releases, _ in self._runs if len(set(releases)) == 2 for release in releases}

    def between(self, start: str, end: str) -> list[Run]:
        """Return the runs that have those two as their baseline and their candidate."""
        return [run for releases, run in self._runs if releases == (start, end)]

    def slowdowns(self, start: str, end: str) -> Iterator[Consequence]:
        """Yield what is slower on `end`."""
        for run in self.between(start, end):
            model = str(run.context.get("model", ""))
            timed = {result.id for result in timings.measured(run) if timings.steady_status(result) is Status.SLOWER}
            for result in run.results:
                if result.status is not Status.SLOWER:
                    continue
                earliest, since = self._first_release(result.id, start, end)
                remedy = "Time your own model, with `tfharness bench --model`."
                if model:
                    remedy = "Allow for it, or stay with the earlier release."
                if earliest != since and result.bisect:
                    remedy += f" To find the release: `{result.bisect}`"
                yield Consequence(
                    Effect.SLOWER,
                    _cause(result),
                    remedy,
                    since,
                    model,
                    subjects=(result.subject.short_name.removeprefix("test_"),),
                    earliest=earliest if earliest != since else "",
                    ratio=result.measures["ratio"] if result.id in timed else 1.0,
                )

    def _first_release(self, benchmark: str, start: str, end: str) -> tuple[str, str]:
        """Return the earliest and the latest runtime that can be the first on which a benchmark is slower."""
        way = _releases_on_the_way(start, end)
        first_bad = self._first_bad.get(benchmark, "")
        if first_bad in way:
            return first_bad, first_bad
        known_good = [start]
        for release in way[:-1]:
            runs = [run for good in known_good for run in self.between(good, release)]
            statuses = {result.status for run in runs for result in run.results if result.id == benchmark}
            if Status.SLOWER in statuses:
                end = release
                break
            if statuses & {Status.SAME, Status.FASTER}:
                known_good.append(release)
        return way[[start, *way].index(known_good[-1])], end


def _releases_on_the_way(start: str, end: str) -> list[str]:
    """Return the releases of the matrix that lie between two runtimes, and then `end`."""
    first, last = sorted(map(runtime_order, (start, end)))
    between = [runtime.name for runtime in runtimes.listed() if first < runtime_order(runtime.name) < last]
    if runtime_order(start) > runtime_order(end):
        between.reverse()
    return [*between, end]


def _cause(result: Result) -> str:
    verdict = result.findings[0].message if result.findings else shortened(result.detail)
    places = [f"{share:.0%} in `{where}`" for share, where in causes.moves(result)[:_MOST_CAUSES]]
    return f"{verdict} Of the difference: {', and '.join(places)}." if places else verdict


def _releases_timed(run: Run) -> tuple[str, ...]:
    """Return the release of TensorFlow, or the variant, on each side of a benchmark run."""
    sides = [side for role in ("baseline", "candidate") if isinstance(side := run.context.get(role), dict)]
    names = []
    for side in sides:
        if is_variant(runtime := str(side.get("runtime", ""))):
            names.append(runtime)
        elif version := str(side.get("tensorflow", "")):
            names.append(".".join(version.split(".")[:2]))
    return tuple(names)
