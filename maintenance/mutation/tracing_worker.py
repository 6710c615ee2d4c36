"""Runs a share of the cases on the unchanged reference, and notes the lines and branches that each one reaches."""

import importlib
import os
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.workers.channel import Channel
from maintenance.mutation.cases import case_files, run_cases
from maintenance.mutation.messages import TracedCase, TraceShare, TracingDone

_SETTINGS = Path(__file__).with_name("coverage.toml")
_STARTUP = Path(__file__).with_name("startup")
_NEIGHBOURS_KEPT_TOGETHER = 4  # They may share a costly fixture.


def serve(request: TraceShare, channel: Channel) -> None:
    """Send a TracedCase for each case, and then TracingDone."""
    importlib.import_module("tensorflow")  # Before tracing starts, which would slow it.
    sys.path.append(str(request.coverage_package))
    _trace_children(request)
    coverage = importlib.import_module("coverage").Coverage(config_file=str(_SETTINGS))
    with coverage.collect():
        # Now, or what runs on import would count for the first case that needs the module, and for no other.
        for module in pkgutil.walk_packages([str(request.reference)], "harness.reference."):
            importlib.import_module(module.name)
        run_cases(case_files(), _Watcher(request, channel, coverage.switch_context))
    coverage.save()
    channel.send(TracingDone())


def _trace_children(request: TraceShare) -> None:
    """Set the variables that `coverage.toml` reads, and those by which a child's Python starts tracing."""
    folders = [_STARTUP, request.coverage_package, os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(str(folder) for folder in folders if folder)
    os.environ["COVERAGE_PROCESS_START"] = str(_SETTINGS)
    os.environ["TRACED_FOLDER"] = str(request.reference)
    os.environ["TRACED_DATA_FILE"] = str(request.data_file)


@dataclass(eq=False)
class _Watcher:
    request: TraceShare
    channel: Channel
    switch_context: Callable[[str], None]
    seconds: float = 0.0
    failure: str = ""

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.channel.send(TracedCase(report.nodeid, failure=report.longreprtext))

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        cases = [item for item in items if "implementation" in item.fixturenames]
        items[:] = [
            case
            for place, case in enumerate(cases)
            if place // _NEIGHBOURS_KEPT_TOGETHER % self.request.shares == self.request.share
        ]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.switch_context(nodeid)
        os.environ["TRACED_CASE"] = nodeid
        self.seconds, self.failure = 0.0, ""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.seconds += report.duration
        if report.failed:
            self.failure = report.longreprtext

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.channel.send(TracedCase(nodeid, self.seconds, self.failure))
