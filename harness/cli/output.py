"""How a command ends: the report on disk, and the summary or JSON on standard output."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from harness.report import folder, terminal
from harness.report.wording import printable
from harness.results import store
from harness.results.changes import Changes
from harness.results.errors import BadInputError
from harness.results.history import History
from harness.results.model import Run
from harness.results.status import ExitCode
from harness.workers.jobs import Scheduler

_COMMANDS_WITH_A_REPORT = (
    *("conformance", "bench", "bisect", "report", "grid"),
    *("inspect", "check", "diff", "explain", "repair"),
)


def complain(message: str) -> None:
    """Print an error, on standard error."""
    print(f"tfharness: {printable(message)}", file=sys.stderr)


def check_destination(arguments: argparse.Namespace) -> None:
    """Find out now, not after the work, whether the report can be written."""
    destination: Path = (arguments.out or folder.LATEST).absolute()
    existing = next(path for path in (destination, *destination.parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise BadInputError(f"The report cannot go to {destination}: {existing} is not a writable folder. Use --out.")
    if arguments.command != "report":  # It does no work that a later refusal would waste.
        folder.check(destination, arguments.command)


def earlier_report(command: str, words: Sequence[str]) -> folder.EarlierReport | None:
    """Return the report that a command line would replace, even if the rest of it is wrong.

    There is none if its folder cannot be told, or if it is an input of `report`.
    """
    if command not in _COMMANDS_WITH_A_REPORT:
        return None
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--out", type=Path, default=folder.LATEST)
    for flag in ("--against", "--tf", "--from", "--to"):
        parser.add_argument(flag, nargs="?")
    try:
        known, rest = parser.parse_known_args(words)
    except argparse.ArgumentError:
        return None
    if command == "report":
        inputs = [word for word in rest if not word.startswith("-")] or [str(folder.LATEST)]
        results = Path(os.path.realpath(known.out / store.FILE_NAME))
        places = [results, Path(os.path.realpath(known.out))]
        is_an_input = any(
            place.is_relative_to(os.path.realpath(path))
            for path in filter(None, [*inputs, known.against])
            for place in places
        )
        if is_an_input or vars(known)["from"] or known.to:  # An upgrade page leaves the report as it is.
            return None
    return folder.EarlierReport(known.out)


def finish(run: Run, arguments: argparse.Namespace, scheduler: Scheduler | None = None) -> ExitCode:
    """Keep a new run and write its report, print its summary, and return the command's exit code."""
    if arguments.out is None:
        folder.archive(run)
    publish(run, arguments)
    return exit_code(run, scheduler, arguments.strict)


def exit_code(run: Run, scheduler: Scheduler | None, strict: bool = False) -> ExitCode:
    """Return the exit code of a run whose jobs `scheduler` ran."""
    if scheduler is not None and scheduler.was_interrupted:
        return ExitCode.INTERRUPTED
    return run.strict_exit_code(strict)


def publish(
    run: Run, arguments: argparse.Namespace, changes: Changes | None = None, history: History | None = None
) -> None:
    """Write the report and print its summary. With no `history`, benchmarks get that of the kept runs."""
    destination = arguments.out or folder.LATEST
    if run.command == "bench" and history is None:
        history = History.of([*folder.archived("bench"), run])
    folder.write(run, destination, changes, history, arguments.strict)
    show(run, arguments, changes, history)
    print(f"Report: {destination / folder.PAGE}", file=sys.stderr)


def show(
    run: Run, arguments: argparse.Namespace, changes: Changes | None = None, history: History | None = None
) -> None:
    """Print a run's summary or its JSON. Bad input and lost runtimes also go to standard error."""
    grave = [result for result in run.problems if result.exit_code > ExitCode.FAILURE]
    for complaint in dict.fromkeys(": ".join(filter(None, [result.runtime, result.detail])) for result in grave):
        complain(complaint)
    if arguments.json:
        print(folder.as_json(run, changes))
    else:
        terminal.show(run, changes, history)
