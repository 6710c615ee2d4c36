"""The options that the commands about models share."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.cli import options
from harness.models.loaders import DEFAULT_LOADERS, LoaderName


def add_models(parser: argparse.ArgumentParser) -> None:
    """Add the MODEL... arguments."""
    parser.add_argument(
        "models", nargs="+", metavar="MODEL", help="a model's folder or saved_model.pb, or a folder of models"
    )


def add_running(parser: argparse.ArgumentParser) -> None:
    """Add the options of a command that runs a user's models."""
    parser.add_argument("--inputs", type=Path, metavar="FILE", help=".npz, TFRecord, or TF Serving's JSON requests")
    parser.add_argument("--allow-writes", action="store_true", help="also run a model that writes files")
    options.add_extras(parser)
    options.add_imports(parser)
    options.add_workers(parser)
    options.add_output(parser)


def add_loaders(parser: argparse.ArgumentParser, default: Sequence[LoaderName] = DEFAULT_LOADERS) -> None:
    """Add `--loader`."""
    parser.add_argument(
        "--loader",
        dest="loaders",
        type=_loaders,
        default=default,
        metavar="LIST",
        help=f"how to open the models, of {_names(LoaderName)} (default: {_names(default)})",
    )


def _loaders(text: str) -> list[LoaderName]:
    try:
        loaders = [LoaderName(word) for word in dict.fromkeys(text.replace(",", " ").split())]
    except ValueError:
        loaders = []
    if not loaders:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of loaders; choose from {_names(LoaderName)}")
    return loaders


def _names(loaders: Iterable[LoaderName]) -> str:
    return ",".join(loader.value for loader in loaders)
