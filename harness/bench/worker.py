"""Collects benchmarks with pytest, and runs each when the supervisor names it."""

import contextlib
import gc
import hashlib
import importlib
import io
import os
import platform
import sys
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from harness.bench.devices import Device, TensorFlowDevice
from harness.bench.fixture import Benchmark, Event
from harness.conformance import failures
from harness.results.errors import HarnessError


def serve(request: dict[str, Any], send: Callable[[Event], None], receive: Callable[[], Event]) -> None:
    sys.path[:0] = request["import_path"]
    if request["reference"]:  # Another revision's reference and compat.
        sys.modules["harness"].__path__.insert(0, request["reference"])
    os.environ.update(request["variables"])
    try:
        device = TensorFlowDevice(request["device"]) if request["device"] else Device()
    except HarnessError as error:
        send({"event": "stopped", "status": error.status, "detail": str(error)})
        return
    plugins: list[object] = [_Runner(request, send, receive, device)]
    arguments = [f"--rootdir={request['root']}", "-p", "no:cacheprovider", "-p", "no:faulthandler", "--tb=line"]
    arguments += ["-o", "addopts=", "-o", f"python_files={request['files']}", "--continue-on-collection-errors"]
    if request["implementation"]:
        plugins.append(importlib.import_module("harness.conformance.plugin"))
        arguments += ["-c", os.devnull, "--import-mode=importlib", f"--impl={request['implementation']}"]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as said:
        pytest.main([*arguments, "-k", f" {request['keyword']}", *request["paths"]], plugins)
    send({"event": "stopped", "status": "bad_input", "detail": f"pytest stopped early. {said.getvalue()[-2000:]}"})


@dataclass(eq=False)
class _Runner:
    request: dict[str, Any]
    send: Callable[[Event], None]
    receive: Callable[[], Event]
    device: Device
    broken: dict[str, str] = field(default_factory=dict)
    outcome: Event = field(default_factory=dict)

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "benchmark: the options of pytest-benchmark")

    @pytest.fixture
    def benchmark(self, request: pytest.FixtureRequest) -> Generator[Benchmark]:
        mark = request.node.get_closest_marker("benchmark")
        options = {**(mark.kwargs if mark else {}), "on_host": bool(request.node.get_closest_marker("host"))}
        benchmark = Benchmark(self.send, self.receive, self.device, options)
        yield benchmark
        self.outcome["counts"] = {
            str(name): int(count) for name, count in benchmark.extra_info.get("counts", {}).items()
        }

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.broken[report.nodeid] = failures.without_paths(report.longreprtext, Path(self.request["root"]))

    def pytest_runtestloop(self, session: pytest.Session) -> None:
        items = {self._name(item): item for item in session.items if self._wanted(item)}
        prints = {name: hashlib.sha256(item.path.read_bytes()).hexdigest()[:12] for name, item in items.items()}
        versions = {"python": platform.python_version(), **self.device.facts()}
        if tf := sys.modules.get("tensorflow"):
            versions["tensorflow"] = tf.__version__
        gc.freeze()  # Otherwise a round is slow or fast by whether it happens to hold a pass over all of TensorFlow.
        self.send({"event": "collected", "fingerprints": prints, "broken": self.broken, "versions": versions})
        while True:
            item = items[self.receive()["benchmark"]]
            self.outcome = {"event": "result", "status": "passed", "detail": ""}
            with self.device.scope():
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
            gc.collect()
            self.send(self.outcome)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.excinfo and self.outcome["status"] == "passed":
            self.outcome |= failures.outcome_of(report, call.excinfo, Path(self.request["root"]))
        return report

    def _wanted(self, item: pytest.Item) -> bool:
        return "benchmark" in getattr(item, "fixturenames", ()) and (
            self.request["full"] or not item.get_closest_marker("full")
        )

    def _name(self, item: pytest.Item) -> str:
        if not self.request["implementation"]:
            return item.nodeid
        return importlib.import_module("harness.conformance.plugin").Variant.of(item).case
