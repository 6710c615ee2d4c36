"""How a command ends: the report on disk, and the summary or JSON on standard output."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from harness.matrix.jobs import Scheduler
from harness.report import folder, terminal
from harness.report.wording import printable
from harness.results.changes import Changes
from harness.results.errors import BadInputError
from harness.results.model import Run
from harness.results.status import ExitCode

INTERRUPTED = 130


def complain(message: str) -> None:
    print(f"tfharness: {printable(message)}", file=sys.stderr)


def check_destination(arguments: argparse.Namespace) -> None:
    """Find out now, not after the work, whether the report can be written."""
    destination: Path = (arguments.out or folder.LATEST).absolute()
    existing = next(path for path in (destination, *destination.parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise BadInputError(f"The report cannot go to {destination}: {existing} is not a writable folder. Use --out.")


def finish(run: Run, arguments: argparse.Namespace, scheduler: Scheduler | None = None) -> ExitCode:
    """Write the report of a new run, print its summary, and return the command's exit code."""
    publish(run, arguments)
    if scheduler is not None and scheduler.was_interrupted:
        return ExitCode.INTERRUPTED
    return run.strict_exit_code(arguments.strict)


def show(run: Run, arguments: argparse.Namespace, changes: Changes | None = None) -> None:
    for result in run.problems:
        if result.exit_code > 1:
            complain(f"{result.runtime}: {result.detail}" if result.runtime else result.detail)
    if arguments.json:
        print(folder.as_json(run, changes))
    else:
        terminal.show(run, changes)


def publish(
    run: Run,
    arguments: argparse.Namespace,
    changes: Changes | None = None,
    is_new: bool = True,
    history: Sequence[Run] = (),
) -> None:
    destination = arguments.out or folder.LATEST
    folder.write(run, destination, changes, history or (folder.archived("bench") if run.command == "bench" else ()))
    if is_new and arguments.out is None:
        folder.archive(run)
    show(run, arguments, changes)
    print(f"Report: {destination / folder.PAGE}", file=sys.stderr)
