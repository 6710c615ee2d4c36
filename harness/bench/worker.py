"""Collects benchmarks with pytest, and runs each when the supervisor names it."""

import gc
import hashlib
import importlib
import os
import platform
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import pytest

from harness.bench import allocator, extra_info, from_source
from harness.bench.devices import Device, TensorFlowDevice
from harness.bench.messages import BenchRequest, Collection, Document, Finished, Order, RunBenchmark
from harness.conformance import pytest_options
from harness.conformance.failures import Failures
from harness.conformance.origins import import_reference_from
from harness.conformance.outcomes import BrokenConftestError, Outcomes
from harness.conformance.variants import Variant
from harness.results.changes import lies_in
from harness.results.status import Status
from harness.workers.channel import Channel

if TYPE_CHECKING:
    from pytest_benchmark.session import BenchmarkSession


def serve(request: BenchRequest, channel: Channel) -> None:
    """Send a Collection, then take each RunBenchmark as `messages` describes."""
    layout = request.layout
    if not request.is_installed:
        sys.path.insert(0, str(layout.cwd / "src"))
    sys.path.insert(0, str(layout.cwd))
    if request.is_users:
        from_source.compile_afresh(layout.cwd)
    os.environ.update(request.variables)
    device = Device()
    if request.device:
        device = TensorFlowDevice(request.device, allows_tf32=not request.implementation)

    outcomes = Outcomes(Failures(layout.root, "", layout.cwd))
    runner = _Runner(request, channel, device, outcomes)
    plugins: list[object] = [outcomes, runner]
    if request.is_users:
        options = [*pytest_options.SUPERVISED, f"--rootdir={layout.root}", "-o", "addopts="]
        os.environ.pop("PYTEST_ADDOPTS", None)
    elif request.implementation:
        plugins.append(importlib.import_module("harness.conformance.plugin"))
        options = pytest_options.isolated(layout.root, [request.implementation])
    else:
        options = pytest_options.isolated(layout.paths[0].parent)
    options += ["-p", "benchmark"]
    options += ["-o", f"python_files={' '.join(layout.file_patterns)}", *pytest_options.keyword(request.keyword)]
    try:
        ended = pytest_options.run([*options, *map(str, layout.paths)], plugins)
    except BrokenConftestError:
        runner.take_orders({})
    raise ended.too_early()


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
    outcomes: Outcomes
    files_with_benchmarks: set[Path] = field(default_factory=set)
    config: pytest.Config | None = None

    def pytest_configure(self, config: pytest.Config) -> None:
        # Not imported before now, since pytest warns of a plugin that was imported before it could load it.
        from pytest_benchmark import plugin

        from harness.bench import fixture

        self.config = config
        config.addinivalue_line("markers", "full: a benchmark's slow size, which only --full runs")
        config.addinivalue_line("markers", "host: a benchmark of work that no device does, such as building a graph")
        config.stash[fixture.CHANNEL] = self.channel
        config.stash[fixture.DEVICE] = self.device
        if self.request.workload:
            self.request.workload.hand_to(config)
        plugin.BenchmarkFixture = fixture.SupervisedFixture

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if _is_a_benchmark(item):
            self.files_with_benchmarks.add(item.path)

    def pytest_runtestloop(self, session: pytest.Session) -> None:
        self.take_orders({self._name(item): item for item in session.items if self._is_wanted(item)})

    def take_orders(self, items: dict[str, pytest.Item]) -> NoReturn:
        """Send the Collection of `items`, and serve until the process is ended."""
        self._check_origins()
        fingerprints = {name: hashlib.sha256(item.path.read_bytes()).hexdigest()[:12] for name, item in items.items()}
        versions = {"python": platform.python_version(), **self.device.facts()}
        if "tensorflow" in sys.modules:
            versions["tensorflow"] = sys.modules["tensorflow"].__version__
        if self.request.layout.reference:
            import_reference_from(self.request.layout.reference)
        gc.freeze()  # Otherwise a round is slow or fast by whether it happens to hold a pass over all of TensorFlow.
        self.channel.send(Collection(fingerprints, self._broken_modules(), versions, self._empty_paths()))
        while True:
            order = self.channel.receive(Order)
            if not isinstance(order, RunBenchmark):
                self.channel.send(_document(self.config) if self.config else Document(""))
            elif order.name in items:
                self.channel.send(self._run(items[order.name]))
            else:
                self.channel.send(self._why_absent(order.name))

    def _why_absent(self, name: str) -> Finished:
        for module, outcome in self.outcomes.broken_modules.items():
            if lies_in(name, module):
                return Finished(outcome.status, outcome.detail)
        return Finished(Status.UNSUPPORTED, "There is no such benchmark.")

    def _run(self, item: pytest.Item) -> Finished:
        timings = _benchmark_session(item.config).benchmarks
        count_before = len(timings)
        allocator.reset()
        with self.device.scope():
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        counts = {}
        for timing in timings[count_before:]:
            counts = extra_info.counts_in(timing.extra_info)
            timing.extra_info = extra_info.as_json(timing.extra_info)
            timing.fullname = self._name(item)
            if self.request.implementation:
                timing.name = timing.fullname.rpartition("::")[2]
        outcome = self.outcomes.of_the_test()
        self._check_origins()
        gc.collect()
        gc.freeze()  # What is left, such as TensorFlow's caches, is not the next benchmark's to walk.
        return Finished(outcome.status, "\n".join([outcome.detail, *outcome.notes]), counts)

    def _check_origins(self) -> None:
        if self.request.origins:
            self.request.origins.check()

    def _broken_modules(self) -> dict[str, str]:
        broken = self.outcomes.broken_modules
        return {name: outcome.detail for name, outcome in broken.items() if outcome.status is Status.FAILED}

    def _is_wanted(self, item: pytest.Item) -> bool:
        if item.get_closest_marker("full") and not self.request.full:
            return False
        if item.get_closest_marker("across_runtimes") and self.request.leaves_out_tensorflows_own:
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
