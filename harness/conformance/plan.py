"""What a conformance run was asked to do, checked before any environment is built."""

import importlib.machinery
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.conformance.layout import bundled_suites
from harness.matrix.targets import Target
from harness.results.errors import BadInputError

BUILT_IN = ("reference", "upstream")


@dataclass(frozen=True)
class Plan:
    suites: Path
    implementations: tuple[str, ...] = BUILT_IN
    keyword: str = ""
    cases: tuple[str, ...] = ()
    shard: tuple[int, int] = (1, 1)
    timeout: float = 300.0
    record: bool = False

    @property
    def selection(self) -> str:
        """What was picked, if not everything."""
        return " ".join([self.keyword, *self.cases]).strip()

    @property
    def is_bundled(self) -> bool:
        return self.suites == bundled_suites()

    def check(self, targets: Sequence[Target]) -> None:
        if not self.suites.is_dir():
            raise BadInputError(f"--suites {self.suites} is not a folder. Give one that holds test_*.py cases.")
        for name in self.implementations:
            _check_implementation(name, managed=any(target.flags[0] == "--tf" for target in targets))
        if self.keyword:
            _check_keyword(self.keyword)


def _check_implementation(name: str, managed: bool) -> None:
    if not all(part.isidentifier() for part in name.split(".")):
        raise BadInputError(f"--impl {name} is not a module name. Give reference, upstream or one like my.module.")
    path = [str(Path.cwd()), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    if managed and name not in BUILT_IN and not importlib.machinery.PathFinder.find_spec(name.split(".")[0], path):
        raise BadInputError(
            f"--impl {name} is not in this folder or on PYTHONPATH. "
            "Run from its folder, or give an interpreter that has it with --python."
        )


def _check_keyword(keyword: str) -> None:
    """pytest has no public parser for -k, so it is asked to apply it to an empty folder."""
    with tempfile.TemporaryDirectory() as empty:
        command = [
            sys.executable,
            "-I",
            "-m",
            "pytest",
            "-c",
            os.devnull,
            "-p",
            "no:cacheprovider",
            "-k",
            f" {keyword}",
        ]
        done = subprocess.run(
            [*command, "."], cwd=empty, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, capture_output=True
        )
    if b"'-k'" in done.stderr:
        raise BadInputError(f"-k {keyword!r} is not an expression. Join words with `and`, `or` and `not`.")
