"""The `tfharness` command."""

import argparse
import importlib.metadata
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from harness.cli import bench, calibrate, conformance, expectations, record, report, run
from harness.cli.output import INTERRUPTED, complain
from harness.results import store
from harness.results.errors import BadInputError, HarnessError
from harness.results.model import Result, Run

_COMMANDS = {
    "conformance": conformance,
    "bench": bench,
    "calibrate": calibrate,
    "report": report,
    "run": run,
    "record": record,
    "expectations": expectations,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInputError(f"{message}. See `{self.prog} --help`.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="tfharness", description="Test TensorFlow's export paths across its releases.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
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
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(importlib.metadata.version("tf-export-harness"))
        parser.exit()


def main(words: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    try:
        arguments = _parser().parse_args(words)
        code: int = _COMMANDS[arguments.command].execute(arguments)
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
