"""The `tfharness` command."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from harness.cli import settings
from harness.cli.output import complain, earlier_report
from harness.cli.settings import Settings
from harness.report.folder import EarlierReport
from harness.results import store
from harness.results.errors import BadInputError, CancelledError
from harness.results.faults import stopped_by
from harness.results.model import Run
from harness.results.status import ExitCode
from harness.workers.jobs import on_stop_signals

COMMANDS = (
    "conformance",
    "bench",
    "bisect",
    "inspect",
    "check",
    "diff",
    "explain",
    "repair",
    "run",
    "report",
    "grid",
    "calibrate",
    "record",
    "expectations",
    "runtimes",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInputError(f"{message}. See `{self.prog} --help`.")


def parser_for(names: Sequence[str], project: Settings | None = None) -> argparse.ArgumentParser:
    """Return a parser of the commands named, with a project's defaults. Only those are imported, which is quick."""
    project = project or Settings()
    parser = _Parser(
        prog="tfharness",
        description="Test TensorFlow's export paths across its releases.",
        epilog="example: tfharness conformance --tf 2.15,2.22 -k finalizers",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in names:
        module = importlib.import_module(f"harness.cli.{name}")
        summary, _, example = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=example,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # An abbreviation that works today would break when an option is added.
        )
        module.add_arguments(command)
        command.set_defaults(execute=module.execute, settings=project, **project.defaults_for(name))
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(importlib.import_module("importlib.metadata").version("tf-export-harness"))
        parser.exit()


def main(words: Sequence[str] | None = None) -> int:
    """Run the command that `words`, or else the program's arguments, describe, and return its exit code."""
    if words is None:
        words = sys.argv[1:]
    command = next(iter(words), "")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may lack a character of the user's text.
    earlier = earlier_report(command, words[1:])
    try:
        with on_stop_signals(_interrupt):
            exit_code = _execute(command, words)
    except KeyboardInterrupt:
        exit_code = ExitCode.INTERRUPTED
    except BrokenPipeError:  # The reader has left, as `head` does. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitCode.FAILURE
    except Exception as error:
        refusal = Run(command, [stopped_by(error)])
        complain(refusal.results[0].detail)
        _replace(earlier, refusal)
        if "--json" in words and command != "run":
            print(store.dumps(refusal))
        return refusal.exit_code
    if exit_code == ExitCode.INTERRUPTED:
        _replace(earlier, Run(command, [stopped_by(CancelledError())]))
    return exit_code


def _replace(earlier: EarlierReport | None, refusal: Run) -> None:
    try:
        if earlier:
            earlier.replace_with(refusal)
    except (BadInputError, OSError) as error:
        complain(f"The report that is there is of an earlier run. {error}")


def _interrupt() -> NoReturn:
    """Unwind as Ctrl-C does, which ends the command's children and deletes its drafts."""
    raise KeyboardInterrupt


def _execute(command: str, words: Sequence[str]) -> int:
    needed = list(COMMANDS)
    if command in COMMANDS:
        needed = [command]
    project = settings.find() if command in COMMANDS else Settings()
    arguments = parser_for(needed, project).parse_args(words)
    project.complete(arguments)
    exit_code: int = arguments.execute(arguments)
    sys.stdout.flush()
    return exit_code
