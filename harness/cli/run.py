"""Run a tf.estimator program, unchanged, on the reference.

example: tfharness run --tf 2.22 --with pandas train.py --epochs 3
"""

import argparse
import os
import sys
from pathlib import Path

from harness.cli import options, progress
from harness.matrix.interpreters import find_interpreter
from harness.matrix.targets import select_targets
from harness.results.errors import BadInputError, CancelledError
from harness.results.status import ExitCode
from harness.workers.environment import Environment

_LAUNCHER = Path(__file__).parents[1] / "workers" / "launcher.py"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--tf", metavar="VERSION", help="a release, an exact version or `newest`, built if need be")
    where.add_argument(
        "--python",
        default=sys.executable,
        metavar="PATH",
        help="an interpreter that has TensorFlow (default: this one)",
    )
    options.add_extras(parser)
    parser.add_argument(
        "--keras", choices=["2", "3"], default="2", help="what `tf.keras` and `keras` mean (default: 2)"
    )
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="MODULE [ARG...], in place of a script")
    parser.add_argument("script", nargs=argparse.REMAINDER, metavar="SCRIPT [ARG...]", help="the program to run")


def execute(arguments: argparse.Namespace) -> int:
    program = _program(arguments)
    try:
        environment = _environment(arguments)
    except CancelledError:
        return ExitCode.INTERRUPTED
    layers = os.pathsep.join(str(layer) for layer in (environment.project, environment.extras) if layer)
    command = [str(environment.python), str(_LAUNCHER), arguments.keras, layers, *program]
    try:  # The program takes this process over, so its signals and its exit code are the command's.
        os.execve(environment.python, command, os.environ | environment.variables())
    except OSError as error:
        message = f"--python {arguments.python} cannot be run: {error.strerror}. Give an interpreter."
        raise BadInputError(message) from None


def _program(arguments: argparse.Namespace) -> list[str]:
    """Return the words that would follow `python` on a command line."""
    words: list[str] = arguments.script
    if arguments.module is not None:
        words = [*arguments.module, *words]  # argparse gives the script whatever follows a `--`.
        if not words or not all(part.isidentifier() for part in words[0].replace("-", "_").split(".")):
            raise BadInputError("-m needs the name of a module, such as my_package.train.")
        return ["-m", *words]
    if words[:1] == ["--"]:
        words = words[1:]
    if not words:
        raise BadInputError("There is nothing to run. Give the path of a Python script, or -m MODULE.")
    if not Path(words[0]).is_file():
        raise BadInputError(f"{words[0]} is not a file. Give the path of a Python script.")
    return words


def _environment(arguments: argparse.Namespace) -> Environment:
    if arguments.tf is not None:
        target, *others = select_targets(arguments.tf, [], arguments.extras)
        if others:
            raise BadInputError("A program runs on one runtime. Name only one.")
    elif arguments.extras:
        (target,) = select_targets(None, [arguments.python], arguments.extras, needs_tools=False)
    else:
        return Environment(find_interpreter(arguments.python))
    return progress.scheduler().run({target.name: target.prepare})[target.name]
