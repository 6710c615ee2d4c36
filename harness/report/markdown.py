"""A summary for a pull request."""

import re
from collections.abc import Iterator, Sequence

from harness.report import timings
from harness.report.wording import explanation, place, printable, verdict
from harness.results.changes import Changes
from harness.results.model import Run

# GitHub takes 65,536 characters in a comment.
_MOST_SHOWN = 20
_LONGEST_DETAIL = 2000


def render(run: Run, changes: Changes | None = None) -> str:
    """Return the summary of `run`. Users' text stands in code spans and fences, so it stays text."""
    blocks = [f"## {_code(f'tfharness {run.command}')}: {verdict(run, changes)}", _counts(run), _timings(run)]
    if changes:
        blocks += _changes(changes)
    blocks += _problems(run)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _counts(run: Run) -> str:
    statuses = list(run.counts())
    rows = []
    for runtime in run.runtimes:
        counts = run.counts(runtime)
        rows.append([_cell(runtime), *(str(counts.get(status, "")) for status in statuses)])
    return _table(["Runtime", *statuses], ["---", *["---:"] * len(statuses)], *rows)


def _timings(run: Run) -> str:
    rows = [[_cell(row.name), row.status, *row.figures] for row in timings.rows(run)]
    if not rows:
        return ""
    return _table(timings.HEADINGS, ["---"] * len(timings.HEADINGS), *rows)


def _changes(changes: Changes) -> Iterator[str]:
    for kind, changed in changes.by_kind().items():
        yield f"### {len(changed)} {kind}"
        yield "\n".join(
            f"- {_code(place(change.id, change.runtime))}: {change.before} to {change.after}"
            for change in changed[:_MOST_SHOWN]
        )
        yield _how_many_more(changed)


def _problems(run: Run) -> Iterator[str]:
    for result in run.problems[:_MOST_SHOWN]:
        yield f"**{result.status}** {_code(place(result.id, result.runtime))}"
        text = explanation(result)
        if len(text) > _LONGEST_DETAIL:
            text = f"{text[: _LONGEST_DETAIL // 2]}\n[...]\n{text[-_LONGEST_DETAIL // 2 :]}"
        fence = _ticks(text, 3)
        yield f"{fence}text\n{text}\n{fence}"
    yield _how_many_more(run.problems)


def _how_many_more(items: Sequence[object]) -> str:
    if len(items) <= _MOST_SHOWN:
        return ""
    return f"And {len(items) - _MOST_SHOWN} more, in the HTML report."


def _table(*rows: Sequence[str]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(text: str) -> str:
    return _code(text).replace("|", "\\|")


def _code(text: str) -> str:
    ticks = _ticks(text, 1)
    return f"{ticks} {' '.join(printable(text).split())} {ticks}"


def _ticks(text: str, least: int) -> str:
    """Return a run of backticks that nothing in `text` can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
