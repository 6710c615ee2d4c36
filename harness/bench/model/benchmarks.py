"""The benchmarks of a model, which the worker's pytest collects."""

import gc
import importlib
from collections.abc import Callable

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from harness.bench.clocks import PausableTimer
from harness.bench.model.workload import WORKLOAD, Batch, Workload
from harness.models.loaders import Loader, LoaderName, load_with
from harness.models.loaders.errors import describe_error
from harness.models.worker.arrays import unpack

_TIMER = PausableTimer()
_with_pauses = pytest.mark.benchmark(timer=_TIMER)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Run each benchmark for every loader, and every signature and batch if it takes those."""
    workload = metafunc.config.stash[WORKLOAD]
    names = [name for name in ("loader", "signature", "batch") if name in metafunc.fixturenames]
    cases = {}
    for (loader, signature), batches in workload.batches.items():
        for batch in batches:
            words = [workload.label, *[loader.value, signature, str(batch.rows)][: len(names)]]
            cases["-".join(words)] = (loader, signature, batch)[: len(names)]
    metafunc.parametrize(names, cases.values(), ids=cases.keys())


@pytest.fixture
def workload(request: pytest.FixtureRequest) -> Workload:
    return request.config.stash[WORKLOAD]


@pytest.fixture
def load(workload: Workload, loader: LoaderName) -> Callable[[], Loader]:
    """A function that loads a new copy. All importing is done, so that none of it is timed."""
    for module in ("tensorflow", *workload.imports, f"harness.models.loaders.{loader.value}"):
        importlib.import_module(module)
    return lambda: load_with(loader, workload.folder, workload.tags)


@pytest.mark.host
@_with_pauses
def test_load(benchmark: BenchmarkFixture, load: Callable[[], Loader]) -> None:
    def load_and_drop() -> None:
        model = load()
        with _TIMER.paused():
            del model
            gc.collect()

    benchmark(load_and_drop)


@_with_pauses
def test_first_request(
    benchmark: BenchmarkFixture, load: Callable[[], Loader], workload: Workload, loader: LoaderName, signature: str
) -> None:
    """Its peak memory is that of loading and answering."""
    request = unpack(workload.batches[loader, signature][0].request)

    def ask_a_new_copy() -> None:
        with _TIMER.paused():
            model = load()
        model.call(signature, request)
        with _TIMER.paused():
            del model
            gc.collect()

    benchmark(ask_a_new_copy)


def test_latency(benchmark: BenchmarkFixture, load: Callable[[], Loader], signature: str, batch: Batch) -> None:
    model, request = load(), unpack(batch.request)
    if batch.is_resized:
        try:
            model.call(signature, request)
        except Exception as error:
            pytest.skip(f"The model takes no batch of {batch.rows}: {describe_error(error)}")
    benchmark(model.call, signature, request)
