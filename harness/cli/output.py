"""How a command ends: the report on disk, and the summary or JSON on standard output."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from harness.report import folder, terminal
from harness.report.wording import printable
from harness.results.changes import Changes
from harness.results.errors import BadInputError
from harness.results.model import Run
from harness.results.status import ExitCode
from harness.workers.jobs import Scheduler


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
    run: Run, arguments: argparse.Namespace, changes: Changes | None = None, history: Sequence[Run] = ()
) -> None:
    """Write the report and print its summary. Benchmarks are plotted beside `history`, or else the kept runs."""
    destination = arguments.out or folder.LATEST
    if run.command == "bench" and not history:
        history = folder.archived("bench")
    folder.write(run, destination, changes, history)
    show(run, arguments, changes)
    print(f"Report: {destination / folder.PAGE}", file=sys.stderr)


def show(run: Run, arguments: argparse.Namespace, changes: Changes | None = None) -> None:
    """Print a run's summary or its JSON. Bad input and lost runtimes also go to standard error."""
    grave = [result for result in run.problems if result.exit_code > ExitCode.FAILURE]
    for complaint in dict.fromkeys(": ".join(filter(None, [result.runtime, result.detail])) for result in grave):
        complain(complaint)
    if arguments.json:
        print(folder.as_json(run, changes))
    else:
        terminal.show(run, changes)
