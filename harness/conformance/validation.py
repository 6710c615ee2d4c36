"""The checks of a user's options that can be made before any environment is built."""

import importlib.machinery
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness.conformance import pytest_options
from harness.conformance.plan import Plan
from harness.matrix.targets import Target
from harness.results.errors import BadInputError
from harness.results.model import BUILT_IN

_PYTEST_USAGE_ERROR = 4


def check_plan(plan: Plan, targets: Sequence[Target]) -> None:
    """Raise BadInputError if `plan` cannot run on `targets`."""
    if not plan.suites.is_dir():
        raise BadInputError(f"--suites {plan.suites} is not a folder. Give one that holds test_*.py cases.")
    for name in plan.implementations:
        check_implementation(name, targets)
    check_keyword(plan.keyword)


def check_implementation(name: str, targets: Sequence[Target]) -> None:
    """Raise BadInputError unless `name` is built in, or is a module that `targets` could import."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise BadInputError(f"--impl {name} is not a module name. Give reference, upstream or one like my.module.")
    if name in BUILT_IN or all(target.has_users_packages for target in targets):
        return
    path = [str(Path.cwd()), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    if not importlib.machinery.PathFinder.find_spec(name.split(".")[0], path):
        raise BadInputError(
            f"--impl {name} is not in this folder or on PYTHONPATH. "
            "Run from its folder, or give an interpreter that has it with --python."
        )


def check_keyword(keyword: str) -> None:
    """Raise BadInputError unless pytest takes `keyword`. It has no public parser, so it is run on an empty folder."""
    if not keyword:
        return
    with tempfile.TemporaryDirectory() as empty:
        options = [*pytest_options.isolated(Path(empty)), *pytest_options.keyword(keyword), empty]
        ended = subprocess.run(
            [sys.executable, "-I", "-m", "pytest", *options],
            env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            capture_output=True,
        )
    if ended.returncode == _PYTEST_USAGE_ERROR:
        raise BadInputError(f"-k {keyword!r} is not an expression. Join words with `and`, `or` and `not`.")
