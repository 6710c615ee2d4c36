"""A benchmark run as a table, and the stored runs that it may stand beside."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from harness.results.model import Result, Run
from harness.results.status import Status
from harness.results.subject import Subject

HEADINGS = ("Benchmark", "Verdict", "Baseline", "Candidate", "Ratio", "Interval", "Clock")
PAGE_HEADINGS = (*HEADINGS, "First call", "Peak memory", "Counts")
_UNITS = ((1, "s"), (1e-3, "ms"))
_MEMORIES = {"peak_bytes": "memory", "device_peak_bytes": "device memory"}


@dataclass(frozen=True)
class TimingRow:
    """A verdict with the figures that it rests on.

    Attributes:
        subject: The benchmark.
        figures: The rest of HEADINGS.
        details: The rest of PAGE_HEADINGS.
        remark: What is judged, if that is not the time of its steady state.
    """

    subject: Subject
    status: Status
    figures: tuple[str, ...]
    details: tuple[str, ...] = ("", "", "")
    remark: str = ""

    @property
    def name(self) -> str:
        """The benchmark's id, and the remark."""
        return self.subject.id + self.remark

    @property
    def short_name(self) -> str:
        """The same without the benchmark's file."""
        return self.subject.short_name + self.remark


def rows(run: Run) -> list[TimingRow]:
    """Return a row for the steady state of each timed benchmark, and one for each other thing that made it `slower`."""
    if run.command != "bench":
        return []
    return [row for result in run.results for row in _rows(result)]


def measured(run: Run) -> list[Result]:
    """Return the results of `run` that hold a whole timing of both sides."""
    if run.command != "bench":
        return []
    return [result for result in run.results if _rows(result) and "ratio" in result.measures]


def steady_status(result: Result) -> Status:
    """Return the verdict on the time of a measured benchmark's steady state."""
    return Status.named(result.measures.get("status", result.status))


def sides_of(run: Run) -> tuple[str, ...]:
    """Return the baseline and the candidate, as the user wrote them."""
    return tuple(str(dict(run.context.get(role) or {}).get("side", "?")) for role in ("baseline", "candidate"))


def alike(run: Run, others: Sequence[Run]) -> dict[Subject, list[tuple[Run, Result]]]:
    """Return each benchmark's timings on the same machine and with the same source, oldest first."""
    same_machine = [other for other in others if other.context.get("machine") == run.context.get("machine")]
    distinct_runs = {(other.created, sides_of(other)): other for other in [run, *same_machine]}
    fingerprints = {result.subject: result.measures.get("fingerprint") for result in measured(run)}
    history: dict[Subject, list[tuple[Run, Result]]] = {name: [] for name in fingerprints}
    for other in sorted(distinct_runs.values(), key=lambda other: other.created):
        for result in measured(other):
            if result.subject in history and fingerprints[result.subject] == result.measures.get("fingerprint"):
                history[result.subject].append((other, result))
    return history


def duration(seconds: float) -> str:
    """Return a time with three digits, in the unit that fits it."""
    seconds = float(f"{seconds:.3g}")  # Rounded first, since that can change the unit.
    for scale, unit in _UNITS:
        if seconds >= scale:
            return f"{seconds / scale:g} {unit}"
    return f"{seconds / 1e-6:g} us"


def _rows(result: Result) -> list[TimingRow]:
    """Return no row if the result has no timing, or one that is damaged."""
    try:
        if not result.measures.get("fingerprint"):
            return [_saved_row(result)]
        return [_steady_row(result), *_other_rows(result)]
    except (AttributeError, KeyError, TypeError, ValueError):
        return []


def _saved_row(result: Result) -> TimingRow:
    """Return the row of a run that plain pytest-benchmark saved. It has only a time, and may have no baseline."""
    measures = result.measures
    new = duration(measures["candidate"]["seconds"])
    if "baseline" not in measures:
        return TimingRow(result.subject, result.status, ("", new, "", "", ""))
    return TimingRow(
        result.subject, result.status, (duration(measures["baseline"]["seconds"]), new, *_ratio(measures), "")
    )


def _steady_row(result: Result) -> TimingRow:
    measures = result.measures
    old, new = measures["baseline"], measures["candidate"]
    figures = (
        duration(old["seconds"]),
        duration(new["seconds"]),
        *_ratio(measures),
        str(measures.get("clock", "wall")),
    )
    details = (
        f"{duration(old['first_seconds'])} → {duration(new['first_seconds'])}",
        f"{old['peak_bytes'] / 2**20:.0f} → {new['peak_bytes'] / 2**20:.0f} MiB",
        ", ".join(f"{name} {count:g} → {new['counts'].get(name, 0):g}" for name, count in old["counts"].items()),
    )
    return TimingRow(result.subject, steady_status(result), figures, details)


def _other_rows(result: Result) -> Iterator[TimingRow]:
    for finding in result.findings:
        facts: dict[str, Any] = finding.facts
        if finding.kind == "first_call_slower":
            judged = "first call"
            seconds = [result.measures[role]["first_seconds"] for role in ("baseline", "candidate")]
            figures = (*map(duration, seconds), *_ratio(facts), "wall")
        elif finding.kind == "count_rose":
            judged = facts["count"]
            figures = (f"{facts['before']:,.0f}", f"{facts['after']:,.0f}", "", "", "")
        elif finding.kind == "memory_rose":
            judged = _MEMORIES[facts["figure"]]
            figures = (f"{facts['before_mib']:.0f} MiB", f"{facts['after_mib']:.0f} MiB", "", "", "")
        else:
            continue
        yield TimingRow(result.subject, Status.SLOWER, figures, remark=f" ({judged})")


def _ratio(verdict: dict[str, Any]) -> tuple[str, str]:
    return f"{verdict['ratio']:.3g}", f"{verdict['low']:.3g} to {verdict['high']:.3g}"
