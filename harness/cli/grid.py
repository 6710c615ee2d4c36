"""Write a set of models on each runtime and read them on each, and score `inspect` against what happens.

example: tfharness grid --tf 2.12,2.15,2.22
"""

import argparse
import tempfile
from pathlib import Path

from harness.cli import options, output
from harness.cli.check import check
from harness.cli.jobs import run_jobs
from harness.conformance.layout import bundled_suites
from harness.matrix.targets import select_targets
from harness.models import grid
from harness.results.evidence import require_evidence
from harness.results.model import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tf", metavar="LIST", help="default: HARNESS_TF, or 2.12, 2.15 and the newest")
    parser.add_argument("--model", action="append", default=[], metavar="NAME", help="only this model")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the models in this new folder")
    options.add_workers(parser)
    options.add_output(parser)


def execute(arguments: argparse.Namespace) -> int:
    targets = select_targets(arguments.tf, [])
    output.check_destination(arguments)
    arguments.allow_writes = False
    with tempfile.TemporaryDirectory(prefix="tfharness-") as scratch:
        source = bundled_suites() / "serialization" / "grid_models.py"
        folder = (arguments.keep or Path(scratch)).resolve()
        writers = [
            grid.Writer(target, source, arguments.model, folder / target.name, arguments.timeout) for target in targets
        ]
        finished = run_jobs({f"{each.target.name} writing": each.run for each in writers}, arguments.jobs)
        models = {label: entry for writer in writers for label, entry in writer.models.items()}
        checked, _, has_read = check(models if finished else {}, targets, arguments)
    cells = grid.cells({label: model for label, (model, _) in models.items()}, checked)
    problems = [result for writer in writers for result in writer.problems]
    problems += [result for result in checked if not result.case]
    run = require_evidence(Run("grid", [*problems, *cells, *grid.scores(cells)]))
    output.publish(run, arguments)
    return run.strict_exit_code(arguments.strict) if finished and has_read else output.INTERRUPTED
