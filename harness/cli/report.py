"""Merge stored results into one report, or compare them with an earlier run.

example: tfharness report reports/latest --against last-week/results.json
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from harness.cli import options, output
from harness.matrix import runtimes
from harness.report import folder
from harness.results import store
from harness.results.changes import changes_since
from harness.results.errors import BadInputError
from harness.results.merge import merge
from harness.results.model import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="*", type=Path, metavar="RESULTS", help="files, or folders of them (default: reports/latest)"
    )
    parser.add_argument("--against", type=Path, metavar="RESULTS", help="an earlier run; exit 1 only if a case broke")
    parser.add_argument("--tf", metavar="LIST", help="the runtimes that must be among the results")
    options.add_output(parser)


def _load(paths: Sequence[Path]) -> list[Run]:
    files = {file.resolve(): file for path in paths or [folder.LATEST] for file in store.find(path)}
    return [store.load(file) for file in files.values()]


def read_run(paths: Sequence[Path], expected: Sequence[str] = ()) -> Run:
    """Benchmark runs are never pooled: the newest stands for them."""
    runs = _load(paths)
    return (
        max(runs, key=lambda run: run.created) if all(run.command == "bench" for run in runs) else merge(runs, expected)
    )


def execute(arguments: argparse.Namespace) -> int:
    output.check_destination(arguments)
    expected = [] if arguments.tf is None else [runtime.name for runtime in runtimes.select(arguments.tf)]
    run = read_run(arguments.results, expected)
    if arguments.against is None:
        history = _load(arguments.results) if run.command == "bench" and arguments.results else ()
        output.publish(run, arguments, history=history)
        return run.strict_exit_code(arguments.strict)
    before = read_run([arguments.against])
    if before.command != run.command:
        raise BadInputError(f"Results of {run.command} cannot be held against {before.command}. Give a like run.")
    if before.context.get("machine") != run.context.get("machine"):
        raise BadInputError("These runs are of unlike machines. Compare the two sides in one `tfharness bench`.")
    changes = changes_since(before, run)
    is_against_latest = (folder.LATEST / store.FILE_NAME).resolve() in map(Path.resolve, store.find(arguments.against))
    if arguments.out is None and is_against_latest:  # The new report would replace its own baseline.
        output.show(run, arguments, changes)
    else:
        output.publish(run, arguments, changes)
    return run.exit_code if run.exit_code > 1 else int(bool(changes.broke or (arguments.strict and changes.vanished)))
