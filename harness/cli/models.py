"""The options that the commands about models share."""

import argparse
from pathlib import Path

from harness.cli import options


def add_models(parser: argparse.ArgumentParser) -> None:
    """Add the MODEL... arguments."""
    parser.add_argument(
        "models", nargs="+", metavar="MODEL", help="a folder, its saved_model.pb, or a parent of versions"
    )


def add_running(parser: argparse.ArgumentParser) -> None:
    """Add the options of a command that runs a user's models."""
    parser.add_argument("--inputs", type=Path, metavar="FILE", help=".npz, TFRecord, or TF Serving's JSON requests")
    parser.add_argument("--allow-writes", action="store_true", help="also run a model that writes files")
    options.add_extras(parser)
    options.add_imports(parser)
    options.add_workers(parser)
    options.add_output(parser)
