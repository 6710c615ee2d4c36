"""Bring the known failures into line with a run.

example: tfharness expectations update --file known.toml --reason "Our port has no XLA yet."
"""

import argparse
from pathlib import Path

from harness.cli import options
from harness.conformance.expectation_updates import update
from harness.conformance.layout import expectations_file
from harness.report import folder
from harness.report.wording import printable
from harness.results import store
from harness.results.errors import BadInputError
from harness.results.joined import merge_and_join, taken_apart
from harness.results.model import Result, Run
from harness.results.status import Status
from harness.results.subject import WholeRun


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["update"], help="add the new failures, and drop those that now pass")
    parser.add_argument("results", nargs="*", type=Path, metavar="RESULTS", help="default: reports/latest")
    parser.add_argument(
        "--file", type=Path, default=expectations_file(Path("suites")), help="the file to change (default: %(default)s)"
    )
    parser.add_argument("--reason", default="", help="why the run's new failures are expected")
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    if not arguments.file.parent.is_dir():
        raise BadInputError(f"There is no folder {arguments.file.parent}. Name your expectations file with --file.")
    run, *_ = taken_apart(merge_and_join(store.load_all(arguments.results or [folder.LATEST])))
    changes = update(arguments.file, run, arguments.reason)
    if arguments.json:
        print(store.dumps(Run("expectations", [Result(WholeRun(change), "", Status.PASSED) for change in changes])))
    else:
        print(printable("\n".join(changes)) or "Nothing to change.")
    return 0
