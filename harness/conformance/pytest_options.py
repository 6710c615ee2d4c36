"""How the harness starts pytest."""

import contextlib
import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

import pytest

from harness.results.errors import BadInputError, EnvironmentFailedError

_LONGEST_OUTPUT = 2000

# The supervisor reports failures and stacks itself, and a run leaves no files behind.
SUPERVISED = ("-p", "no:cacheprovider", "-p", "no:faulthandler", "--tb=line", "--continue-on-collection-errors")


def isolated(suites: Path, implementations: Iterable[str] = ()) -> list[str]:
    """Return the options for running `suites` with no settings from the folders around them."""
    return [
        *SUPERVISED,
        *("-c", os.devnull, f"--rootdir={suites}", f"--confcutdir={suites}", "--import-mode=importlib"),
        *(f"--impl={name}" for name in implementations),
    ]


def keyword(expression: str) -> list[str]:
    """Return `-k` with its expression, which a space keeps from being taken for an option."""
    return ["-k", f" {expression}"]


def run_for_good(arguments: list[str], plugins: list[object]) -> NoReturn:
    """Run pytest with a plugin that serves orders until the process is ended. If pytest stops first, raise why."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        exit_code = pytest.main(arguments, plugins)
    message = f"pytest stopped early. {errors.getvalue()[-_LONGEST_OUTPUT:]}".strip()
    if exit_code == pytest.ExitCode.USAGE_ERROR:
        raise BadInputError(message)
    raise EnvironmentFailedError(message)
