"""The `tfharness` command."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from harness.cli.output import INTERRUPTED, complain
from harness.results import store
from harness.results.errors import BadInputError, HarnessError
from harness.results.model import Result, Run

COMMANDS = (
    "conformance",
    "bench",
    "inspect",
    "check",
    "diff",
    "run",
    "report",
    "grid",
    "calibrate",
    "record",
    "expectations",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInputError(f"{message}. See `{self.prog} --help`.")


def parser_for(names: Sequence[str]) -> argparse.ArgumentParser:
    """Only the commands named are imported, which keeps `inspect` quick."""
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
        command.set_defaults(execute=module.execute)
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(importlib.import_module("importlib.metadata").version("tf-export-harness"))
        parser.exit()


def main(words: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may lack a character of the user's text.
    try:
        arguments = parser_for([name for name in COMMANDS if name in words[:1]] or COMMANDS).parse_args(words)
        code: int = arguments.execute(arguments)
        sys.stdout.flush()
        return code
    except HarnessError as error:
        refused = Run(words[0] if words else "", [Result("run", "", error.status, str(error))])
        complain(str(error))
        if "--json" in words and words[0] != "run":
            print(store.dumps(refused))
        return refused.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # The reader has left, as `head` does. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
