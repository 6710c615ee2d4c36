"""What the commands about models share: reading several, so that one bad path costs only its own result."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from harness.cli import options
from harness.models import reading
from harness.results.errors import BadInputError
from harness.results.model import Result


def add_running(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--inputs", type=Path, metavar="FILE", help=".npz, TFRecord, or TF Serving's JSON requests")
    parser.add_argument("--allow-writes", action="store_true", help="also run a model that writes files")
    options.add_workers(parser)
    options.add_output(parser)


def refused(given: str, error: BadInputError) -> Result:
    return Result(Path(given).name or given, "", error.status, str(error), model=given)


def read_all(paths: Sequence[str]) -> tuple[dict[str, reading.Model], list[Result]]:
    """The models by label, and a result for each path that is none."""
    models: dict[str, reading.Model] = {}
    problems = []
    for given in dict.fromkeys(paths):
        try:
            model = reading.read(given)
        except BadInputError as error:
            problems.append(refused(given, error))
        else:
            models[f"{model.label} ({len(models) + 1})" if model.label in models else model.label] = model
    return models, problems
