"""Run a tf.estimator script, unchanged, on the reference.

example: tfharness run --python .venv/bin/python train.py --epochs 3
"""

import argparse
import os
import sys
from pathlib import Path

from harness.matrix.interpreters import find_interpreter
from harness.results.errors import BadInputError

_LAUNCHER = Path(__file__).parents[1] / "matrix" / "launcher.py"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--python",
        default=sys.executable,
        metavar="PATH",
        help="an interpreter that has TensorFlow (default: this one)",
    )
    parser.add_argument(
        "--keras", choices=["2", "3"], default="2", help="what `tf.keras` and `keras` mean (default: 2)"
    )
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="SCRIPT [ARG...]")


def execute(arguments: argparse.Namespace) -> int:
    words = arguments.words
    if words[:1] == ["--"]:
        words = words[1:]
    if not words:
        raise BadInputError("There is nothing to run. Give the path of a Python script.")
    if not Path(words[0]).is_file():
        raise BadInputError(f"{words[0]} is not a file. Give the path of a Python script.")
    python = find_interpreter(arguments.python)
    try:  # The script takes this process over, so its signals and its exit code are the command's.
        os.execv(python, [str(python), str(_LAUNCHER), arguments.keras, *words])
    except OSError as error:
        raise BadInputError(
            f"--python {arguments.python} cannot be run: {error.strerror}. Give an interpreter."
        ) from None
