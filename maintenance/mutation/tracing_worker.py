"""Runs a share of the cases on the unchanged reference, and notes the lines and branches that each one reaches."""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pytest

from harness.conformance.implementations import SYSTEMS
from harness.conformance.worker import share_of
from maintenance.mutation.cases import run_cases


def serve(request: dict[str, Any], send: Callable[[dict[str, Any]], None], _: object) -> None:
    importlib.import_module("tensorflow")  # Before tracing starts, which would slow it.
    sys.path.append(request["tools"])
    coverage = importlib.import_module("coverage").Coverage(
        request["data"], branch=True, source=[request["reference"]], config_file=False
    )
    watcher = _Watcher(coverage, request["lane"], send)
    with coverage.collect():
        for system in SYSTEMS:
            importlib.import_module(f"harness.reference.{system}")
        run_cases(["."], watcher)
    coverage.save()
    send({"event": "traced", "seconds": watcher.seconds, "failed": watcher.failed})


@dataclass(eq=False)
class _Watcher:
    coverage: Any
    lane: list[int]
    send: Callable[[dict[str, Any]], None]
    seconds: dict[str, float] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        items[:] = share_of([item for item in items if "implementation" in item.fixturenames], *self.lane)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.coverage.switch_context(nodeid)
        self.send({"event": "started"})

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.seconds[report.nodeid] = self.seconds.get(report.nodeid, 0.0) + report.duration
        self.pytest_collectreport(report)

    def pytest_collectreport(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        if report.failed:
            self.failed[report.nodeid] = report.longreprtext
