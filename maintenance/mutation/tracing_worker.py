"""Runs a share of the cases on the unchanged reference, and notes the lines and branches that each one reaches."""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from harness.conformance.implementations import SYSTEMS
from harness.workers.channel import Channel
from maintenance.mutation.cases import run_cases
from maintenance.mutation.messages import TracedCase, TraceShare, TracingDone

_NEIGHBOURS_KEPT_TOGETHER = 4  # They may share a costly fixture.


def serve(request: TraceShare, channel: Channel) -> None:
    """Send a TracedCase for each case, and then TracingDone."""
    importlib.import_module("tensorflow")  # Before tracing starts, which would slow it.
    sys.path.append(str(request.coverage_package))
    coverage = importlib.import_module("coverage").Coverage(
        str(request.data_file), branch=True, source=[str(request.reference)], config_file=False
    )
    with coverage.collect():
        for system in SYSTEMS:
            importlib.import_module(f"harness.reference.{system}")
        run_cases(["."], _Watcher(request, channel, coverage.switch_context))
    coverage.save()
    channel.send(TracingDone())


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
        self.seconds, self.failure = 0.0, ""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.seconds += report.duration
        if report.failed:
            self.failure = report.longreprtext

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.channel.send(TracedCase(nodeid, self.seconds, self.failure))
