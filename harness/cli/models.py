"""The options that the commands which run models share."""

import argparse
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.cli import options, progress
from harness.compare.tolerance import Override
from harness.matrix.targets import Target
from harness.models.inputs.files import RawRequest, read_requests
from harness.models.loaders import DEFAULT_LOADERS, SAVED_MODEL_LOADERS, LoaderName
from harness.models.read import AnyModel
from harness.models.runs.runner import RunSettings
from harness.results.errors import BadInputError


def add_running(parser: argparse.ArgumentParser, jobs: int = 1) -> None:
    """Add the options of a command that runs a user's models."""
    parser.add_argument("--inputs", type=Path, metavar="FILE", help=".npz, TFRecord, or TF Serving's JSON requests")
    parser.add_argument(
        "--tolerance",
        dest="tolerances",
        action="append",
        default=[],
        type=_tolerance,
        metavar="OUTPUT:LIMITS",
        help="how far an output may move, such as scores:rtol=1e-3,atol=1e-4 (repeatable)",
    )
    parser.add_argument("--allow-writes", action="store_true", help="also run a model that writes files")
    parser.add_argument("--allow-code", action="store_true", help="also load a Keras file that holds Python code")
    options.add_extras(parser)
    options.add_imports(parser)
    options.add_workers(parser, jobs)
    options.add_output(parser)


def running(
    arguments: argparse.Namespace, targets: Sequence[Target], models: Iterable[AnyModel] | None
) -> tuple[list[RawRequest], RunSettings]:
    """Return the requests and the settings that the options of `add_running` give, or raise BadInputError.

    Each `--tolerance` must name an output of one of `models`, unless that is None because only some were read.
    """
    tolerances = dict(arguments.tolerances)
    outputs = {name for model in models or () for name in model.output_names}
    if models is not None and (unknown := sorted(tolerances.keys() - outputs)):
        raise BadInputError(f"--tolerance names `{unknown[0]}`, which is no output. Choose from {sorted(outputs)}.")
    requests = read_requests(arguments.inputs) if arguments.inputs else []
    scheduler = progress.scheduler(arguments.jobs)
    return requests, RunSettings(
        targets,
        scheduler,
        arguments.timeout,
        arguments.allow_writes,
        arguments.imports,
        tolerances=tolerances,
        allow_code=arguments.allow_code,
        extras=arguments.extras,
    )


def _tolerance(text: str) -> tuple[str, Override]:
    output, _, limits = text.rpartition(":")
    try:
        values = {name.strip(): float(value) for name, value in (limit.split("=") for limit in limits.split(","))}
    except ValueError:
        values = {}
    if (
        not output
        or not values
        or values.keys() - {"rtol", "atol"}
        or not all(0 <= v < math.inf for v in values.values())
    ):
        raise argparse.ArgumentTypeError(f"{text!r} is not a tolerance; write one like scores:rtol=1e-3,atol=1e-4")
    return output, Override(**values)


def add_loaders(parser: argparse.ArgumentParser, default: Sequence[LoaderName] = DEFAULT_LOADERS) -> None:
    """Add `--loader`."""
    parser.add_argument(
        "--loader",
        dest="loaders",
        type=_loaders,
        default=default,
        metavar="LIST",
        help=f"how to open SavedModels, of {_names(SAVED_MODEL_LOADERS)} (default: {_names(default)})",
    )


def _loaders(text: str) -> list[LoaderName]:
    by_word = {loader.value: loader for loader in SAVED_MODEL_LOADERS}
    words = dict.fromkeys(text.replace(",", " ").split())
    if not words or words.keys() - by_word.keys():
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a list of loaders; choose from {_names(SAVED_MODEL_LOADERS)}"
        )
    return [by_word[word] for word in words]


def _names(loaders: Iterable[LoaderName]) -> str:
    return ",".join(loader.value for loader in loaders)
