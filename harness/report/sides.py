"""What a report says of a comparison besides its timings: which the sides are, and what was not timed."""

from harness.results.model import Result, Run
from harness.results.status import Status


def named_sides(run: Run) -> dict[str, str]:
    """Return, by role, each side as it was written and what that stood for. A run with no sides has none."""
    names = {}
    for role in ("baseline", "candidate"):
        side = run.context.get(role)
        if not isinstance(side, dict):
            return {}
        facts = [str(side.get("commit") or "")[:12], side.get("tensorflow") and f"TF {side['tensorflow']}"]
        names[role] = ", ".join(filter(None, [str(side.get("side", "?")), *facts]))
    return names


def untimed(run: Run) -> list[Result]:
    """Return the benchmarks that ran on the candidate alone, and fail nothing."""
    if run.command != "bench":
        return []
    return [each for each in run.results if each.status in (Status.ADDED, Status.INCONCLUSIVE) and not each.measures]
