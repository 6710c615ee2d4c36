"""Merge stored results into one report, or compare them with an earlier run.

example: tfharness report reports/latest --against last-week/results.json
"""

import argparse
import dataclasses
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.bench import saved_runs
from harness.bisect.commands import with_bisect_commands
from harness.cli import options, output
from harness.matrix import runtimes
from harness.report import folder, markdown
from harness.report.upgrade import Upgrades
from harness.results import store
from harness.results.changes import changes_since
from harness.results.errors import BadInputError
from harness.results.history import History
from harness.results.joined import merge_and_join, taken_apart
from harness.results.merge import merge
from harness.results.model import Run
from harness.results.status import ExitCode

_NEVER_MERGED = ("bench", "bisect")  # Each such run has sides of its own.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results",
        nargs="*",
        type=Path,
        metavar="RESULTS",
        help="files, ours or pytest-benchmark's, folders of them, or reports/runs (default: reports/latest)",
    )
    parser.add_argument("--against", type=Path, metavar="RESULTS", help="an earlier run; exit 1 only on what got worse")
    parser.add_argument("--tf", metavar="LIST", help="the runtimes that must be among the results")
    parser.add_argument("--from", dest="start", metavar="TF", help="say what happens on going from this runtime")
    parser.add_argument("--to", dest="end", metavar="TF", help="to this one (default: the newest in the results)")
    options.add_output(parser)


def execute(arguments: argparse.Namespace) -> int:
    output.check_destination(arguments)
    if arguments.start is not None or arguments.end is not None:
        return _report_upgrade(arguments)
    if kept := _kept_runs(arguments.results):
        return _report_history(kept, arguments)
    if saved := saved_runs.load_all(arguments.results):
        return _report_saved_runs(saved, arguments)
    expected = []
    if arguments.tf is not None:
        expected = [runtime.name for runtime in runtimes.select(arguments.tf)]
    pieces = store.load_all(arguments.results or [folder.LATEST])
    run = merge_and_join(pieces, expected)
    if arguments.against is None:
        history = History.of(pieces) if arguments.results else None
        output.publish(with_bisect_commands(run), arguments, history=history)
        return run.strict_exit_code(arguments.strict)

    # Benchmarks that are joined to cases have their own baseline, so they fail or pass as they are.
    compared, *benchmarks = taken_apart(run)
    earlier, *_ = taken_apart(merge_and_join(store.load_all([arguments.against])))
    changes = changes_since(earlier, compared)
    run = with_bisect_commands(run, earlier)
    if arguments.out is None and _includes_the_latest(arguments.against):
        output.show(run, arguments, changes)  # A report would replace its own baseline.
    else:
        output.publish(run, arguments, changes)
    if run.exit_code > ExitCode.FAILURE:
        return run.exit_code
    return max([changes.exit_code(arguments.strict), *(each.strict_exit_code(arguments.strict) for each in benchmarks)])


def _kept_runs(paths: Sequence[Path]) -> list[Path]:
    """Return the files in folders of kept runs, such as reports/runs, or none if the paths are of another kind."""
    files_by_path = {path: folder.kept_files(path) for path in paths if not (path / store.FILE_NAME).exists()}
    files = [file for its_files in files_by_path.values() for file in its_files]
    if files and (others := [path for path in paths if not files_by_path.get(path)]):
        raise BadInputError(f"{files[0].parent} holds kept runs, and {others[0]} does not. Report on them separately.")
    return sorted(set(files))


def _report_history(files: Sequence[Path], arguments: argparse.Namespace) -> int:
    """Report the newest run of cases and of benchmarks, or else the newest of all, with the history of the rest."""
    if arguments.against is not None or arguments.tf is not None:
        raise BadInputError("Kept runs are compared with one another. Leave out --against and --tf, or name one file.")
    newest: dict[str, Run] = {}

    def noting_the_newest() -> Iterator[Run]:
        for file in files:
            for run in taken_apart(store.load(file)):
                if run.created >= newest.get(run.command, run).created:
                    newest[run.command] = run
                yield run

    history = History.of(noting_the_newest())
    shown = [newest[command] for command in ("conformance", "bench") if command in newest]
    run = merge_and_join(shown or [max(newest.values(), key=lambda run: run.created)])
    output.publish(with_bisect_commands(run), arguments, history=history)
    return run.strict_exit_code(arguments.strict)


def _report_upgrade(arguments: argparse.Namespace) -> int:
    """Say what a move does, from the results of any commands. It is an answer, and fails only a strict run."""
    if arguments.start is None or arguments.against is not None or arguments.tf is not None:
        raise BadInputError("--to needs --from, and neither goes with --against or --tf.")
    pieces = [piece for run in store.load_all(arguments.results or [folder.LATEST]) for piece in taken_apart(run)]
    runs = [piece for piece in pieces if piece.command in _NEVER_MERGED]
    for command in dict.fromkeys(piece.command for piece in pieces if piece.command not in _NEVER_MERGED):
        runs.append(merge([piece for piece in pieces if piece.command == command]))
    upgrades = Upgrades(runs)
    start, end = arguments.start, arguments.end
    if end in (None, "newest"):
        end = next(reversed(upgrades.runtimes), "")
    if start == end or not {start, end} <= set(upgrades.runtimes):
        held = ", ".join(upgrades.runtimes) or "none"
        raise BadInputError(f"--from and --to must be two runtimes of these results, which have {held}.")
    upgrade = upgrades.between(start, end)
    if not upgrade.compared and not upgrade.timed and not upgrade.consequences:
        raise BadInputError(f"These results hold nothing that ran on both {start} and {end}. Name both with --tf.")
    destination = arguments.out or folder.LATEST
    folder.write_upgrade(upgrades, upgrade, destination)
    if arguments.json:
        print(json.dumps(dataclasses.asdict(upgrade), indent=1, default=lambda effect: effect.name.lower()))
    else:
        print(markdown.render_upgrade(upgrade), end="")
    print(f"Report: {destination / folder.UPGRADE_PAGE}", file=sys.stderr)
    if arguments.strict and upgrade.consequences:
        return ExitCode.FAILURE
    return ExitCode.SUCCESS


def _report_saved_runs(saved: list[saved_runs.SavedRun], arguments: argparse.Namespace) -> int:
    """Compare the newest of pytest-benchmark's runs with the newest of --against, or else the one before it."""
    if arguments.tf is not None:
        raise BadInputError("pytest-benchmark's files name no runtime. Leave out --tf.")
    *earlier, latest = saved
    if arguments.against is not None:
        earlier = saved_runs.load_all([arguments.against])
        if not earlier:
            raise BadInputError(
                f"{arguments.against} holds no run of pytest-benchmark. Pass --against one that it saved."
            )
    run = saved_runs.as_run(latest, earlier[-1] if earlier else None)
    output.publish(run, arguments, history=History.of([run]))
    return run.strict_exit_code(arguments.strict)


def _includes_the_latest(path: Path) -> bool:
    return (folder.LATEST / store.FILE_NAME).resolve() in [file.resolve() for file in store.files_in(path)]
