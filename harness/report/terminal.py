"""The summary that a command prints."""

import dataclasses
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from harness.report import models, timings
from harness.report.history import tables
from harness.report.sides import untimed
from harness.report.wording import explanation, has_failed, place, printable, verdict
from harness.results.changes import Changes
from harness.results.history import History
from harness.results.joined import taken_apart
from harness.results.model import Result, Run
from harness.results.model_verdicts import ModelVerdict, Outcome, model_verdicts
from harness.results.status import ExitCode, Status

_MOST_SHOWN = 20
_WIDTH_OF_A_LOG = 140
_LONGEST_ON_THE_SAME_LINE = 60
_WIDEST_COLUMN_OF_NAMES = 40
_STYLES = {Outcome.BREAKS: "bold red", Outcome.CHANGES: "bold red", Outcome.FINE: "green"}


@dataclass(frozen=True)
class _Paragraph:
    """What one or more runtimes have to say of one id."""

    status: Status
    place: str
    text: str


def show(run: Run, changes: Changes | None = None, history: History | None = None) -> None:
    """Print the failures of `run`, its answers, its counts and its verdict."""
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = _WIDTH_OF_A_LOG
    verdicts = model_verdicts(run)
    _show_models(console, verdicts)
    if len(verdicts) > 1:  # The results of each model are left to the report.
        _show_failures(
            console, dataclasses.replace(run, results=[result for result in run.results if not result.model])
        )
        _show_answers(console, dataclasses.replace(run, results=run.doubts_about_itself))
    else:
        for piece in taken_apart(run):
            _show_results(console, piece)
    if changes:
        _show_changes(console, changes)
    for title, (headings, *rows) in tables(history or History()).items():
        console.print(f"\n{title}", style="bold")
        console.print(_table_of_text([headings, *rows[:_MOST_SHOWN]]))
    colour = "green"
    if has_failed(run, changes):
        colour = "red"
    console.print(f"{verdict(run, changes)}.", style=f"bold {colour}")


def _show_models(console: Console, verdicts: Sequence[ModelVerdict]) -> None:
    """Print one line for each model."""
    if not verdicts:
        return
    outcome_width = max(len(model.outcome.of_one) for model in verdicts)
    name_width = min(max(len(model.name) for model in verdicts), _WIDEST_COLUMN_OF_NAMES)
    for model in verdicts:
        outcome = (model.outcome.of_one.ljust(outcome_width), _STYLES.get(model.outcome, "yellow"))
        name = " ".join(model.name.splitlines())
        console.print(Text.assemble(outcome, printable(f"  {name:{name_width}}  {model.line}".rstrip())))
    console.print()


def _show_results(console: Console, run: Run) -> None:
    _show_failures(console, run)
    _show_timings(console, run)
    for path, description in models.descriptions(run).items():
        console.print(printable(f"{path}\n{_indented(description)}"))
    _show_answers(console, run)
    if run.runtimes and run.command != "inspect":
        console.print(_counts(run))
    if left_out := sum(result.was_left_out for result in run.results):
        console.print(f"{left_out} of the unsupported are slow cases, which --full runs.")
    if loaders := models.by_loader(run):
        console.print("", _table_of_text(loaders))


def _table_of_text(headings_and_rows: Sequence[Sequence[str]]) -> Table:
    headings, *rows = headings_and_rows
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    return table


def _show_failures(console: Console, run: Run) -> None:
    paragraphs = _paragraphs(result for result in run.results if result.exit_code == ExitCode.FAILURE)
    for paragraph in paragraphs[:_MOST_SHOWN]:
        console.print(Text.assemble((paragraph.status, "bold red"), " ", paragraph.place))
        console.print(_indented(paragraph.text), end="\n\n")
    if len(paragraphs) > _MOST_SHOWN:
        console.print(f"... and {len(paragraphs) - _MOST_SHOWN} more, in the report.\n")


def _show_timings(console: Console, run: Run) -> None:
    table = Table(*(Column(heading, overflow="fold") for heading in timings.HEADINGS), box=None, pad_edge=False)
    for row in timings.rows(run):
        table.add_row(printable(row.short_name), row.status, *row.figures)
    if table.row_count:
        console.print(table, "")


def _show_answers(console: Console, run: Run) -> None:
    """Print the results that fail nothing, for the commands whose answer they are."""
    if run.command in ("conformance", "record"):
        return
    answers = [result for result in run.results if not result.exit_code]
    if run.command == "bench":  # The others are in its table.
        answers = untimed(run)
    if run.command == "grid":  # Its cells are counted, and only its scores are listed.
        answers = [result for result in answers if not result.case]
    for paragraph in _paragraphs(answers):
        if "\n" in paragraph.text or len(paragraph.text) > _LONGEST_ON_THE_SAME_LINE:
            console.print(f"{paragraph.status} {paragraph.place}\n{_indented(paragraph.text)}")
        else:
            console.print(f"{paragraph.status} {paragraph.place}  {paragraph.text}".strip())


def _show_changes(console: Console, changes: Changes) -> None:
    for kind, changed in changes.by_kind().items():
        console.print(f"{len(changed)} {kind}", style="bold")
        for change in changed[:_MOST_SHOWN]:
            console.print(printable(f"    {place(change.id, change.runtime)}: {change.before} -> {change.after}"))


def _paragraphs(results: Iterable[Result]) -> list[_Paragraph]:
    """Return a paragraph for each result. Runtimes with the same to say share one."""
    runtimes_by_saying = defaultdict(list)
    for result in results:
        runtimes_by_saying[result.id, result.status, explanation(result)].append(result.runtime)
    return [
        _Paragraph(status, printable(place(name, *runtimes)), text)
        for (name, status, text), runtimes in runtimes_by_saying.items()
    ]


def _counts(run: Run) -> Table:
    statuses = list(run.counts())
    table = Table("runtime", box=None, pad_edge=False)
    for status in statuses:
        table.add_column(status, justify="right", overflow="fold")
        if status.exit_code:
            table.columns[-1].style = "red"
    for runtime in run.runtimes:
        counts = run.counts(runtime)
        table.add_row(printable(runtime), *(str(counts.get(status, "")) for status in statuses))
    return table


def _indented(text: str) -> str:
    return textwrap.indent(text, "    ")
