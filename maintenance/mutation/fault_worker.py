"""Tries one fault after another, each in a fork, so that TensorFlow is imported once."""

import contextlib
import gc
import importlib
import importlib.util
import json
import math
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

import harness
from harness.compat.keras import load_keras
from harness.workers.channel import Channel
from maintenance.mutation.cases import run_cases
from maintenance.mutation.messages import FirstFailure, TryCases

# A case hangs if it takes this long, and a few times as long as it did when it was traced.
_HANG_SECONDS = 30
_HANG_FACTOR = 3


def serve(request: None, channel: Channel) -> None:
    """Answer each TryCases. Nothing here may run an op, as TensorFlow's threads would not survive a fork."""
    importlib.import_module("tensorflow")
    for major in (2, 3):
        load_keras(major)
    scratch = Path(tempfile.mkdtemp())  # Goes with the worker's own temporary folder.
    _move_harness_to(scratch / "harness")
    # What one fork compiles, of the reference and of the cases, the next ones read.
    sys.dont_write_bytecode = False
    sys.pycache_prefix = str(scratch / "compiled")
    gc.freeze()
    while True:
        order = channel.receive(TryCases)
        with contextlib.ExitStack() as stack:
            for file, source in order.sources.items():
                stack.enter_context(_replaced(scratch / "harness" / "reference" / file, source))
            channel.send(_first_failure(order.cases, Path(stack.enter_context(tempfile.TemporaryDirectory()))))


def _move_harness_to(copy: Path) -> None:
    """Import from a copy from now on. A case that starts a Python shows it the package by `harness.__file__`."""
    shutil.copytree(Path(harness.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    harness.__path__[:] = [str(copy)]
    harness.__file__ = str(copy / "__init__.py")


@contextlib.contextmanager
def _replaced(file: Path, source: str) -> Iterator[None]:
    def write(text: str) -> None:
        file.write_text(text, encoding="utf-8")
        # Python trusts its byte code if the source has the same size, and was written in the same second.
        Path(importlib.util.cache_from_source(str(file))).unlink(missing_ok=True)

    original = file.read_text(encoding="utf-8")
    write(source)
    yield
    write(original)


def _first_failure(cases: dict[str, float], scratch: Path) -> FirstFailure:
    watcher = _Watcher(cases, scratch / "outcome.json")
    watcher.note("", "pytest did not start")
    if (child := os.fork()) == 0:
        try:
            files = sorted({case.partition("::")[0] for case in cases})
            run_cases(files, watcher, "--assert=plain", "--tb=no", "--exitfirst", f"--basetemp={scratch / 'cases'}")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    return FirstFailure(**json.loads(watcher.outcome.read_bytes()))


@dataclass(eq=False)
class _Watcher:
    """Keeps in a file what the outcome would be if the process died now."""

    cases: dict[str, float]
    outcome: Path
    has_failed: bool = False

    def note(self, case: str, error: str) -> None:
        self.outcome.write_text(json.dumps({"case": case, "error": error}))

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        by_id = {item.nodeid: item for item in items}
        items[:] = [by_id[case] for case in self.cases]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.note(nodeid, "It crashes or hangs.")
        signal.alarm(math.ceil(_HANG_SECONDS + _HANG_FACTOR * self.cases[nodeid]))

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception) and not self.has_failed:
            self.note(item.nodeid, call.excinfo.exconly())
            self.has_failed = True

    def pytest_runtest_logfinish(self) -> None:
        """By now the case's fixtures have ended the processes that it started."""
        if self.has_failed:
            os._exit(0)
        self.note("", "")
