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
    return "\n\n".join(_blocks(run, changes)) + "\n"


def _blocks(run: Run, changes: Changes | None) -> Iterator[str]:
    yield f"## {_code(f'tfharness {run.command}')}: {verdict(run)}"
    statuses = list(run.counts())
    table: list[Sequence[str]] = [["Runtime", *statuses], ["---", *("---:" for _ in statuses)]]
    for runtime in run.runtimes:
        counts = run.counts(runtime)
        table.append([_code(runtime).replace("|", "\\|"), *(str(counts.get(status, "")) for status in statuses)])
    yield "\n".join(f"| {' | '.join(row)} |" for row in table)
    if rows := timings.rows(run):
        table = [timings.HEADINGS[:6], ["---"] * 6, *([_code(row[0]).replace("|", "\\|"), *row[1:6]] for row in rows)]
        yield "\n".join(f"| {' | '.join(line)} |" for line in table)
    for kind, changed in (changes.by_kind() if changes else {}).items():
        yield f"### {len(changed)} {kind}"
        lines = [f"- {_code(f'{c.id} on {c.runtime}')}: {c.before} to {c.after}" for c in changed[:_MOST_SHOWN]]
        yield from filter(None, ["\n".join(lines), _rest(changed)])
    for result in run.problems[:_MOST_SHOWN]:
        yield f"**{result.status}** {_code(place(result))}"
        text = explanation(result)
        if len(text) > _LONGEST_DETAIL:
            text = f"{text[: _LONGEST_DETAIL // 2]}\n[...]\n{text[-_LONGEST_DETAIL // 2 :]}"
        fence = _ticks(text, 3)
        yield f"{fence}text\n{text}\n{fence}"
    yield from filter(None, [_rest(run.problems)])


def _rest(items: Sequence[object]) -> str:
    return f"And {len(items) - _MOST_SHOWN} more, in the HTML report." if len(items) > _MOST_SHOWN else ""


def _code(text: str) -> str:
    ticks = _ticks(text, 1)
    return f"{ticks} {' '.join(printable(text).split())} {ticks}"


def _ticks(text: str, least: int) -> str:
    """A run of backticks that nothing in `text` can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
