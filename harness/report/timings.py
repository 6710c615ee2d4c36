"""A benchmark run as a table, and the stored runs that it may stand beside."""

from collections.abc import Sequence
from typing import Any

from harness.results.model import Result, Run

HEADINGS = (
    "Benchmark",
    "Verdict",
    "Baseline",
    "Candidate",
    "Time ratio",
    "Interval",
    "First call",
    "Peak memory",
    "Counts",
)


def measured(run: Run) -> list[Result]:
    return [result for result in run.results if run.command == "bench" and _is_timing(result.measures)]


def rows(run: Run) -> list[tuple[str, ...]]:
    return [(result.id, result.status, *_cells(result.measures)) for result in measured(run)]


def sides_of(run: Run) -> tuple[str, ...]:
    return tuple(str(dict(run.context.get(role) or {}).get("side", "?")) for role in ("baseline", "candidate"))


def alike(run: Run, others: Sequence[Run]) -> dict[str, list[tuple[Run, Result]]]:
    """For each benchmark, its timings on the same machine with the same source, oldest first."""
    same_machine = [other for other in others if other.context.get("machine") == run.context.get("machine")]
    runs = sorted(
        {(each.created, sides_of(each)): each for each in [*same_machine, run]}.values(), key=lambda each: each.created
    )
    found: dict[str, list[tuple[Run, Result]]] = {result.id: [] for result in measured(run)}
    prints = {result.id: result.measures["fingerprint"] for result in measured(run)}
    for each in runs:
        for result in measured(each):
            if prints.get(result.id) == result.measures["fingerprint"]:
                found[result.id].append((each, result))
    return found


def duration(seconds: float) -> str:
    seconds = float(f"{seconds:.3g}")  # Rounded first, since that can change the unit.
    scale, unit = next(((scale, unit) for scale, unit in ((1, "s"), (1e-3, "ms")) if seconds >= scale), (1e-6, "us"))
    return f"{seconds / scale:g} {unit}"


def _is_timing(measures: dict[str, Any]) -> bool:
    try:
        return bool(_cells(measures) and measures["fingerprint"])
    except (AttributeError, KeyError, TypeError, ValueError):
        return False


def _cells(measures: dict[str, Any]) -> tuple[str, ...]:
    old, new = measures["baseline"], measures["candidate"]
    return (
        duration(old["seconds"]),
        duration(new["seconds"]),
        f"{measures['ratio']:.3g}",
        f"{measures['low']:.3g} to {measures['high']:.3g}",
        f"{duration(old['first_seconds'])} → {duration(new['first_seconds'])}",
        f"{old['peak_bytes'] / 2**20:.0f} → {new['peak_bytes'] / 2**20:.0f} MiB",
        ", ".join(f"{name} {count:g} → {new['counts'].get(name, 0):g}" for name, count in old["counts"].items()),
    )
