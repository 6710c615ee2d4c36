"""The summary that a command prints."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from harness.report import models, timings
from harness.report.wording import explanation, place, printable, verdict
from harness.results.changes import Changes
from harness.results.model import EXIT_CODES, Run

_MOST_SHOWN = 20


def show(run: Run, changes: Changes | None = None) -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 140
    found = [result for result in run.problems if result.exit_code == 1]
    for result in found[:_MOST_SHOWN]:
        console.print(Text.assemble((result.status, "bold red"), " ", printable(place(result))))
        console.print(textwrap.indent(explanation(result), "    "), end="\n\n")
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


def _show_the_rest(console: Console, run: Run) -> None:
    """What fails nothing but is the command's answer. Runtimes with the same to say share their lines."""
    alike = defaultdict(list)
    for result in run.results:
        if not result.exit_code and not (run.command == "grid" and result.case):
            alike[result.id, result.status, explanation(result)].append(result.runtime)
    for (name, status, text), runtimes in alike.items():
        where = f" on {', '.join(runtimes)}" if any(runtimes) else ""
        body = f"\n{textwrap.indent(text, '    ')}" if "\n" in text or len(text) > 60 else f"  {text}"
        console.print(printable(f"{status} {name}{where}{body}".strip()))


def _counts(run: Run) -> Table:
    table = Table("runtime", box=None, pad_edge=False)
    for status in run.counts():
        table.add_column(status, justify="right", style="red" if EXIT_CODES[status] else "", overflow="fold")
    for runtime in run.runtimes:
        counts = run.counts(runtime)
        table.add_row(printable(runtime), *(str(counts.get(status, "")) for status in run.counts()))
    return table


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    return table
