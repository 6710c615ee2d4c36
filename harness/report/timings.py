"""A benchmark run as a table, and the stored runs that it may stand beside."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.results.model import Result, Run

HEADINGS = ("Benchmark", "Verdict", "Baseline", "Candidate", "Time ratio", "Interval")
PAGE_HEADINGS = (*HEADINGS, "First call", "Peak memory", "Counts")
_UNITS = ((1, "s"), (1e-3, "ms"))


@dataclass(frozen=True)
class TimingRow:
    """A timed benchmark. `figures` follow its verdict under HEADINGS, and `details` complete PAGE_HEADINGS."""

    result: Result
    figures: tuple[str, ...]
    details: tuple[str, ...]


def rows(run: Run) -> list[TimingRow]:
    """Return a row for each result of `run` that holds a whole timing."""
    if run.command != "bench":
        return []
    return [row for row in map(_row, run.results) if row is not None]


def measured(run: Run) -> list[Result]:
    """Return the results of `run` that hold a whole timing."""
    return [row.result for row in rows(run)]


def sides_of(run: Run) -> tuple[str, ...]:
    """Return the baseline and the candidate, as the user wrote them."""
    return tuple(str(dict(run.context.get(role) or {}).get("side", "?")) for role in ("baseline", "candidate"))


def alike(run: Run, others: Sequence[Run]) -> dict[str, list[tuple[Run, Result]]]:
    """Return each benchmark's timings on the same machine and with the same source, oldest first."""
    same_machine = [other for other in others if other.context.get("machine") == run.context.get("machine")]
    distinct_runs = {(other.created, sides_of(other)): other for other in [run, *same_machine]}
    fingerprints = {result.id: result.measures["fingerprint"] for result in measured(run)}
    history: dict[str, list[tuple[Run, Result]]] = {name: [] for name in fingerprints}
    for other in sorted(distinct_runs.values(), key=lambda other: other.created):
        for result in measured(other):
            if fingerprints.get(result.id) == result.measures["fingerprint"]:
                history[result.id].append((other, result))
    return history


def duration(seconds: float) -> str:
    """Return a time with three digits, in the unit that fits it."""
    seconds = float(f"{seconds:.3g}")  # Rounded first, since that can change the unit.
    for scale, unit in _UNITS:
        if seconds >= scale:
            return f"{seconds / scale:g} {unit}"
    return f"{seconds / 1e-6:g} us"


def _row(result: Result) -> TimingRow | None:
    """Return None if the result has no timing, or one that is damaged."""
    measures = result.measures
    if not measures.get("fingerprint"):
        return None
    try:
        old, new = measures["baseline"], measures["candidate"]
        figures = (
            duration(old["seconds"]),
            duration(new["seconds"]),
            f"{measures['ratio']:.3g}",
            f"{measures['low']:.3g} to {measures['high']:.3g}",
        )
        details = (
            f"{duration(old['first_seconds'])} → {duration(new['first_seconds'])}",
            f"{old['peak_bytes'] / 2**20:.0f} → {new['peak_bytes'] / 2**20:.0f} MiB",
            ", ".join(f"{name} {count:g} → {new['counts'].get(name, 0):g}" for name, count in old["counts"].items()),
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        return None
    return TimingRow(result, figures, details)
