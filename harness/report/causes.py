"""Where the time moved in a run's benchmarks, as a table and as flame graphs."""

from dataclasses import dataclass

from harness.report import timings
from harness.results.model import Result, Run

HEADINGS = ("Benchmark", "Ratio", "Share", "Where the time moved")


@dataclass(frozen=True)
class Frame:
    """A bar of a flame graph. `start` and `width` are shares of the slower side's call, and so is its `rise`."""

    where: str
    depth: int
    start: float
    width: float
    rise: float

    @property
    def tint(self) -> float:
        """How much of it is new, from 1 for all of it to -1 for a bar that was twice as wide."""
        return min(max(self.rise / self.width, -1), 1) if self.width else 0.0


def moves(result: Result) -> list[tuple[float, str]]:
    """Return each share of the difference with its place, the largest first."""
    found = []
    for finding in result.findings:
        share = finding.facts.get("share")
        if finding.kind == "time_moved" and isinstance(share, int | float):
            found.append((share, str(finding.facts.get("where"))))
    return found


def rows(run: Run) -> list[list[str]]:
    """Return the cells under HEADINGS, the largest change first. Only a benchmark's first row names it."""
    table = []
    for result in changed(run):
        heading = [result.subject.short_name, f"{result.measures['ratio']:.3g}"]
        for share, where in moves(result):
            table.append([*heading, f"{share:.0%}", where])
            heading = ["", ""]
    return table


def changed(run: Run) -> list[Result]:
    """Return the benchmarks that have a profile: the slower and then the faster, each with the largest first."""
    results = [result for result in timings.measured(run) if moves(result) or flame_of(result)]
    ratio_of = {result.id: result.measures["ratio"] for result in results}
    slower = sorted((each for each in results if ratio_of[each.id] > 1), key=lambda each: -ratio_of[each.id])
    faster = sorted((each for each in results if ratio_of[each.id] <= 1), key=lambda each: ratio_of[each.id])
    return slower + faster


def flame_of(result: Result) -> list[Frame]:
    """Return the frames of a benchmark's flame graph, or none if it has none or a damaged one."""
    try:
        return [
            Frame(str(frame["where"]), int(frame["depth"]), *(float(frame[key]) for key in ("start", "width", "rise")))
            for frame in result.measures["flame"]
        ]
    except (KeyError, TypeError, ValueError, OverflowError):
        return []
