"""The summary that a command prints."""

import textwrap

from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.report.wording import explanation, place, printable, verdict
from harness.results.changes import Changes
from harness.results.model import EXIT_CODES, Run

_MOST_SHOWN = 20


def show(run: Run, changes: Changes | None = None) -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    found = [result for result in run.problems if EXIT_CODES[result.status] == 1]
    for result in found[:_MOST_SHOWN]:
        console.print(Text.assemble((result.status, "bold red"), " ", printable(place(result))))
        console.print(textwrap.indent(explanation(result), "    "), end="\n\n")
    if len(found) > _MOST_SHOWN:
        console.print(f"... and {len(found) - _MOST_SHOWN} more, in the report.\n")
    if run.runtimes:
        console.print(_counts(run))
    for kind, changed in (changes.by_kind() if changes else {}).items():
        console.print(f"{len(changed)} {kind}", style="bold")
        for change in changed[:_MOST_SHOWN]:
            console.print(printable(f"    {change.id} on {change.runtime}: {change.before} -> {change.after}"))
    console.print(f"{verdict(run)}.", style="bold red" if run.problems else "bold green")


def _counts(run: Run) -> Table:
    table = Table("runtime", box=None, pad_edge=False)
    for status in run.counts():
        table.add_column(status, justify="right", style="red" if EXIT_CODES[status] else "", overflow="fold")
    for runtime in run.runtimes:
        counts = run.counts(runtime)
        table.add_row(printable(runtime), *(str(counts.get(status, "")) for status in run.counts()))
    return table
