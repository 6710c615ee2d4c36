"""Collects benchmarks with pytest, and runs each when the supervisor names it."""

import gc
import hashlib
import importlib
import os
import platform
import sys
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from harness.bench.devices import Device, TensorFlowDevice
from harness.bench.messages import BenchRequest, Collection, Document, Finished, Order, RunBenchmark
from harness.bench.model.workload import WORKLOAD
from harness.conformance import failures, pytest_options
from harness.conformance.messages import CaseOutcome
from harness.conformance.variants import Variant
from harness.results.status import Status
from harness.workers.channel import Channel

if TYPE_CHECKING:
    from pytest_benchmark.session import BenchmarkSession


def serve(request: BenchRequest, channel: Channel) -> None:
    """Send a Collection, then take each RunBenchmark as `messages` describes."""
    layout = request.layout
    sys.path[:0] = [str(layout.cwd), str(layout.cwd / "src")]
    os.environ.update(request.variables)
    device = Device()
    if request.device:
        device = TensorFlowDevice(request.device, allows_tf32=not request.implementation)

    plugins: list[object] = [_Runner(request, channel, device)]
    if request.implementation:
        plugins.append(importlib.import_module("harness.conformance.plugin"))
        options = pytest_options.isolated(layout.root, [request.implementation])
    elif layout.paths[0].is_relative_to(Path(__file__).parent):  # A calibration's, or a model's.
        options = pytest_options.isolated(layout.paths[0].parent)
    else:
        os.environ.pop("PYTEST_DISABLE_PLUGIN_AUTOLOAD")  # A user's benchmarks may need the user's plugins.
        options = [*pytest_options.SUPERVISED, f"--rootdir={layout.root}", "-o", "addopts="]
    options += ["-p", "benchmark"]
    options += ["-o", f"python_files={' '.join(layout.file_patterns)}", *pytest_options.keyword(request.keyword)]
    pytest_options.run_for_good([*options, *map(str, layout.paths)], plugins)


def _import_from_now_on(folder: Path) -> None:
    """Have the packages in `folder` stand for those of `harness`. What has imported today's already keeps them."""
    harness = sys.modules["harness"]
    for package in folder.iterdir():
        vars(harness).pop(package.name, None)
        for name in list(sys.modules):
            if f"{name}.".startswith(f"harness.{package.name}."):
                del sys.modules[name]
    harness.__path__.insert(0, str(folder))


def _is_a_benchmark(item: pytest.Item) -> bool:
    return "benchmark" in getattr(item, "fixturenames", ())


def _benchmark_session(config: pytest.Config) -> "BenchmarkSession":
    return config.pluginmanager.get_plugin("pytest-benchmark")


def _document(config: pytest.Config) -> Document:
    """Return what `--benchmark-json` would write now."""
    from pytest_benchmark.utils import safe_dumps

    documents: list[object] = []
    session = _benchmark_session(config)
    session.json, session.save_json = True, documents.append
    session.handle_saving()
    if not documents:  # No benchmark has run.
        return Document("")
    return Document(safe_dumps(documents[0]))


@dataclass(eq=False)
class _Runner:
    """The pytest plugin that takes the supervisor's orders, and has pytest-benchmark's fixture take them too."""

    request: BenchRequest
    channel: Channel
    device: Device
    broken_modules: dict[str, str] = field(default_factory=dict)
    files_with_benchmarks: set[Path] = field(default_factory=set)
    outcome: CaseOutcome = field(init=False)

    def pytest_configure(self, config: pytest.Config) -> None:
        # Not imported before now, since pytest warns of a plugin that was imported before it could load it.
        from pytest_benchmark import plugin

        from harness.bench import fixture

        config.addinivalue_line("markers", "full: a benchmark's slow size, which only --full runs")
        config.addinivalue_line("markers", "host: a benchmark of work that no device does, such as building a graph")
        config.stash[fixture.CHANNEL] = self.channel
        config.stash[fixture.DEVICE] = self.device
        if self.request.workload:
            config.stash[WORKLOAD] = self.request.workload
        plugin.BenchmarkFixture = fixture.SupervisedFixture

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.broken_modules[report.nodeid] = failures.without_paths(
                report.longreprtext, self.request.layout.root, label=""
            )

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if _is_a_benchmark(item):
            self.files_with_benchmarks.add(item.path)

    def pytest_runtestloop(self, session: pytest.Session) -> None:
        items = {self._name(item): item for item in session.items if self._is_wanted(item)}
        fingerprints = {name: hashlib.sha256(item.path.read_bytes()).hexdigest()[:12] for name, item in items.items()}
        versions = {"python": platform.python_version(), **self.device.facts()}
        if "tensorflow" in sys.modules:
            versions["tensorflow"] = sys.modules["tensorflow"].__version__
        if self.request.layout.reference:
            _import_from_now_on(self.request.layout.reference)
        gc.freeze()  # Otherwise a round is slow or fast by whether it happens to hold a pass over all of TensorFlow.
        self.channel.send(Collection(fingerprints, self.broken_modules, versions, self._empty_paths()))
        while True:
            order = self.channel.receive(Order)
            if isinstance(order, RunBenchmark):
                self.channel.send(self._run(items[order.name]))
            else:
                self.channel.send(_document(session.config))

    def _run(self, item: pytest.Item) -> Finished:
        self.outcome = CaseOutcome(Status.PASSED)
        timings = _benchmark_session(item.config).benchmarks
        count_before = len(timings)
        with self.device.scope():
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        counts = {}
        for timing in timings[count_before:]:
            counts = {str(name): int(count) for name, count in timing.extra_info.get("counts", {}).items()}
            timing.fullname = self._name(item)
            if self.request.implementation:
                timing.name = timing.fullname.rpartition("::")[2]
        gc.collect()
        gc.freeze()  # What is left, such as TensorFlow's caches, is not the next benchmark's to walk.
        return Finished(self.outcome.status, self.outcome.detail, counts)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.excinfo and self.outcome.status is Status.PASSED:
            self.outcome = failures.outcome_of(report, call, self.request.layout.root, label="")
        return report

    def _is_wanted(self, item: pytest.Item) -> bool:
        if item.get_closest_marker("full") and not self.request.full:
            return False
        return _is_a_benchmark(item)

    def _empty_paths(self) -> list[Path]:
        return [
            path
            for path in self.request.layout.paths
            if not any(file.is_relative_to(path) for file in self.files_with_benchmarks)
        ]

    def _name(self, item: pytest.Item) -> str:
        """Return a name that is the same on both sides, whatever their implementations."""
        if not self.request.implementation:
            return item.nodeid
        variant = Variant.of(item)
        if variant.keras:
            return f"{variant.case} with Keras {variant.keras}"
        return variant.case
