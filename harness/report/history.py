"""The tables of a history, which the page, the summary and the terminal share."""

from harness.results.history import CaseHistory, History, Trend
from harness.results.history.cases import Outcome

TREND_HEADINGS = ("Benchmark", "Runtime", "Commits", "Since the first", "Steps")
CASE_HEADINGS = ("Case", "Runtime", "Fails since", "Last passed", "Flips", "Runs")

_SHORT_COMMIT = 10
_MOST_RUNS_SHOWN = 30


def trend_row(trend: Trend) -> list[str]:
    """Return the cells under TREND_HEADINGS."""
    first, *_, last = trend.points
    steps = [f"{point.step:.3g} times at {point.commit[:_SHORT_COMMIT]}" for point in trend.steps]
    return [
        trend.id,
        trend.runtime,
        f"{len(trend.points)} from {first.commit[:_SHORT_COMMIT]}",
        f"{last.ratio:.3g} ({last.low:.3g} to {last.high:.3g})",
        ", ".join(steps),
    ]


def case_row(case: CaseHistory) -> list[str]:
    """Return the cells under CASE_HEADINGS."""
    since = _when(case.first_failure)
    if not case.last_pass:
        since += " or before"
    marks = "".join("x" if outcome.fails else "." for outcome in case.outcomes[-_MOST_RUNS_SHOWN:])
    return [case.id, case.runtime, since, _when(case.last_pass), "flips" if case.flips else "", marks]


def tables(history: History) -> dict[str, list[list[str]]]:
    """Return, by its title, each table that has any news: its headings, and then its rows."""
    moved = [trend for trend in history.trends if len(trend.points) > 2 and (trend.steps or trend.has_drifted)]
    every_table = {
        "Benchmarks that moved over the kept runs": [list(TREND_HEADINGS), *map(trend_row, moved)],
        "Cases that fail or flip over the kept runs": [list(CASE_HEADINGS), *map(case_row, history.cases)],
    }
    return {title: table for title, table in every_table.items() if len(table) > 1}


def _when(outcome: Outcome | None) -> str:
    if outcome is None:
        return ""
    return " ".join(filter(None, [outcome.commit[:_SHORT_COMMIT], outcome.created[:16].replace("T", " ")]))
