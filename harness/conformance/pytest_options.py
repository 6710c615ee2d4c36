"""How the harness starts pytest."""

import contextlib
import io
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.results.errors import BadInputError, EnvironmentFailedError, HarnessError
from harness.workers.tensorflow_import import tensorflow_failure

_LONGEST_OUTPUT = 2000

# The supervisor reports failures and stacks itself, and a run leaves no files behind.
SUPERVISED = ("-p", "no:cacheprovider", "-p", "no:faulthandler", "--tb=line", "--continue-on-collection-errors")

# The worker has imported Hypothesis before pytest finds it among the plugins, and a project may make warnings errors.
BESIDE_OTHER_PLUGINS = ("-W", "ignore:Module already imported:pytest.PytestAssertRewriteWarning")


def isolated(suites: Path, implementations: Iterable[str] = ()) -> list[str]:
    """Return the options for running `suites` with no settings from the folders around them."""
    return [
        *SUPERVISED,
        *("-c", os.devnull, f"--rootdir={suites}", f"--confcutdir={suites}", "--import-mode=importlib"),
        *(f"--impl={name}" for name in implementations),
    ]


def keyword(expression: str) -> list[str]:
    """Return `-k` with its expression, which a space keeps from being taken for an option."""
    if not expression:
        return []
    return ["-k", f" {expression}"]


@dataclass(frozen=True)
class Ended:
    """pytest's exit code, and the end of what it printed if that did not go to the user."""

    exit_code: int
    output: str

    def too_early(self) -> HarnessError:
        """Return the error for a pytest that ended while its supervisor still had work for it."""
        message = f"pytest stopped early. {self.output}".strip()
        if self.exit_code in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.OK):
            return BadInputError(message)
        return EnvironmentFailedError(message)


def run(arguments: list[str], plugins: list[object], is_shown: bool = False) -> Ended:
    """Run pytest. A HarnessError of a plugin's, or a failure to import TensorFlow, comes out as it is."""
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", "replace")
    with contextlib.ExitStack() as stack:
        if not is_shown:
            stack.enter_context(contextlib.redirect_stdout(output))
            stack.enter_context(contextlib.redirect_stderr(output))
        exit_code = pytest.main(arguments, [*plugins, _OwnErrors()])
    output.seek(0)
    return Ended(exit_code, output.read()[-_LONGEST_OUTPUT:].strip())


class _OwnErrors:
    @pytest.hookimpl(tryfirst=True)  # Before pytest prints it as a fault of its own.
    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if isinstance(excinfo.value, HarnessError) or tensorflow_failure(excinfo.value):
            raise excinfo.value
