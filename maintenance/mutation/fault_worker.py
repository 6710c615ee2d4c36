"""Tries one fault after another, each in a fork, so that TensorFlow is imported once."""

import importlib
import json
import os
import shutil
import signal
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.compat.keras import load_keras
from harness.workers.channel import Channel
from maintenance.mutation.cases import run_cases
from maintenance.mutation.messages import FirstFailure, TryCases

_HANG_SECONDS = 40


def serve(reference: Path, channel: Channel) -> None:
    """Answer each TryCases. Nothing here may run an op, as TensorFlow's threads would not survive a fork."""
    importlib.import_module("tensorflow")
    for major in (2, 3):
        load_keras(major)
    while True:
        order = channel.receive(TryCases)
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(reference, Path(scratch, "reference"), ignore=shutil.ignore_patterns("*.pyc"))
            for file, source in order.sources.items():
                Path(scratch, "reference", file).write_text(source, encoding="utf-8")
            channel.send(_first_failure(order.cases, Path(scratch)))


def _first_failure(cases: list[str], scratch: Path) -> FirstFailure:
    watcher = _Watcher(cases, scratch / "outcome.json")
    watcher.note("", "pytest did not start")
    if (child := os.fork()) == 0:
        try:
            sys.modules["harness"].__path__.insert(0, str(scratch))
            run_cases(sorted({case.partition("::")[0] for case in cases}), watcher)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    return FirstFailure(**json.loads(watcher.outcome.read_bytes()))


@dataclass(eq=False)
class _Watcher:
    """Keeps in a file what the outcome would be if the process died now."""

    cases: list[str]
    outcome: Path

    def note(self, case: str, error: str) -> None:
        self.outcome.write_text(json.dumps({"case": case, "error": error}))

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        by_id = {item.nodeid: item for item in items}
        items[:] = [by_id[case] for case in self.cases]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.note(nodeid, "It crashes or hangs.")
        signal.alarm(_HANG_SECONDS)

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
            self.note(item.nodeid, call.excinfo.exconly().splitlines()[0])
            os._exit(0)
        if call.when == "teardown":
            self.note("", "")
