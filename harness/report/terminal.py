"""The summary that a command prints."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from harness.report import models, timings
from harness.report.wording import explanation, printable, verdict
from harness.results.changes import Changes
from harness.results.model import Result, Run

_MOST_SHOWN = 20


def show(run: Run, changes: Changes | None = None) -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 140
    found = _alike(result for result in run.problems if result.exit_code == 1)
    for status, where, text in found[:_MOST_SHOWN]:
        console.print(Text.assemble((status, "bold red"), " ", where))
        console.print(textwrap.indent(text, "    "), end="\n\n")
    if len(found) > _MOST_SHOWN:
        console.print(f"... and {len(found) - _MOST_SHOWN} more, in the report.\n")
    if rows := timings.rows(run):
        console.print(_table(timings.HEADINGS[:6], [(row[0].rpartition("::")[2], *row[1:6]) for row in rows]), "")
    for path, text in models.descriptions(run).items():
        console.print(printable(f"{path}\n{textwrap.indent(text, '    ')}"))
    if run.command not in ("conformance", "record", "bench"):
        _show_the_rest(console, run)
    if run.runtimes and run.command != "inspect":
        console.print(_counts(run))
    for kind, changed in (changes.by_kind() if changes else {}).items():
        console.print(f"{len(changed)} {kind}", style="bold")
        for change in changed[:_MOST_SHOWN]:
            console.print(printable(f"    {change.id} on {change.runtime}: {change.before} -> {change.after}"))
    console.print(f"{verdict(run)}.", style="bold red" if run.problems else "bold green")


def _alike(results: Iterable[Result]) -> list[tuple[str, str, str]]:
    """A status, a place and an explanation. Runtimes with the same to say share one."""
    groups = defaultdict(list)
    for result in results:
        groups[result.id, result.status, explanation(result)].append(result.runtime)
    return [
        (status, printable(f"{name} on {', '.join(runtimes)}" if any(runtimes) else name), text)
        for (name, status, text), runtimes in groups.items()
    ]


def _show_the_rest(console: Console, run: Run) -> None:
    """What fails nothing, but is the command's answer."""
    rest = (result for result in run.results if not result.exit_code and not (run.command == "grid" and result.case))
    for status, where, text in _alike(rest):
        body = f"\n{textwrap.indent(text, '    ')}" if "\n" in text or len(text) > 60 else f"  {text}"
        console.print(f"{status} {where}{body}".strip())


def _counts(run: Run) -> Table:
    table = Table("runtime", box=None, pad_edge=False)
    for status in run.counts():
        table.add_column(status, justify="right", style="red" if status.exit_code else "", overflow="fold")
    for runtime in run.runtimes:
        counts = run.counts(runtime)
        table.add_row(printable(runtime), *(str(counts.get(status, "")) for status in run.counts()))
    return table


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    return table
