"""The pytest plugin that fans cases out over implementations and Keras versions, and their fixtures."""

import functools
import importlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import hypothesis
import pytest

from harness.compare import nested
from harness.compare.tolerance import Profile
from harness.compat.keras import load_keras
from harness.conformance import recordings
from harness.conformance.implementations import SYSTEMS, System, load_system
from harness.conformance.layout import recording_file
from harness.conformance.variants import IMPLEMENTATION, KERAS, Variant
from harness.findings import Json
from harness.results.model import BUILT_IN

RECORDED = pytest.StashKey[list[Json]]()
"""The encoded values that a case has asked of upstream so far."""

TO_MATCH = pytest.StashKey[list[Json]]()
"""In a recording run, those that it recorded with another Keras."""

FromUpstream: TypeAlias = Callable[[Callable[[], object]], Any]

_read_once = functools.cache(recordings.read)
_HYPOTHESIS_AS_IT_CAME = hypothesis.settings.default


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--impl", action="append", help="reference, upstream or a module; by default the first two")
    parser.addoption("--record", action="store_true", help="used by `tfharness record`")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "full: a slow case or benchmark, which is left to --full")
    config.addinivalue_line("markers", "across_runtimes: a benchmark of TensorFlow alone, with no implementation")
    config.addinivalue_line("markers", "host: a benchmark of work that no device does, such as building a graph")
    config.addinivalue_line("markers", "layer(name): a case that needs the packages of a layer of the matrix")
    config.addinivalue_line("markers", "about(name): the layer or the op under which the upgrade page lists a case")
    hypothesis.settings.register_profile(
        "conformance",
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=25,
        print_blob=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    if hypothesis.settings.default is _HYPOTHESIS_AS_IT_CAME:  # The project has chosen no profile of its own.
        hypothesis.settings.load_profile("conformance")


@pytest.hookimpl(tryfirst=True)  # So that these parameters lead each id.
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if IMPLEMENTATION in metafunc.fixturenames:
        chosen = metafunc.config.getoption("impl") or BUILT_IN
        if "upstream" in metafunc.fixturenames:  # Comparing upstream with itself would be a check that cannot fail.
            chosen = [name for name in chosen if name != "upstream"]
        if not chosen:
            chosen = [pytest.param("upstream", marks=pytest.mark.skip("this case compares with upstream"))]
        metafunc.parametrize(IMPLEMENTATION, chosen)
    if KERAS in metafunc.fixturenames:
        metafunc.parametrize(KERAS, [2, 3], ids=["keras2", "keras3"])


@pytest.fixture
def implementation(_harness_implementation: str) -> str:
    """The name of each implementation in turn."""
    return _harness_implementation


@pytest.fixture
def keras(_harness_keras: int) -> ModuleType:
    """Keras 2, then Keras 3."""
    return load_keras(_harness_keras) or pytest.skip(f"this runtime has no Keras {_harness_keras}")


@pytest.fixture
def upstream(request: pytest.FixtureRequest) -> Callable[[str], System]:
    """`upstream("serialization")` is the real package, for a case that compares with it live."""
    return lambda system: load_system("upstream", system, _keras_major(request))


def _system_fixture(system: str) -> object:
    """Return the fixture, named after `system`, that gives it from the implementation under test."""

    def load(request: pytest.FixtureRequest, implementation: str) -> System:
        if "keras" in request.fixturenames:
            request.getfixturevalue("keras")
        return load_system(implementation, system, _keras_major(request))

    return pytest.fixture(load, name=system)


globals().update({f"_{system}_fixture": _system_fixture(system) for system in SYSTEMS})


def _keras_major(request: pytest.FixtureRequest) -> int | None:
    return int(Variant.of(request.node).keras or 0) or None


def current_device() -> str:
    """Return `gpu` if TensorFlow sees one, and else `cpu`."""
    if importlib.import_module("tensorflow").config.list_physical_devices("GPU"):
        return "gpu"
    return "cpu"


@pytest.fixture(scope="session")
def assert_matches() -> Callable[..., None]:
    """Compare nested values, within the tolerance of their dtype on this device or the case's own."""
    device = current_device()

    def check(actual: object, expected: object, **rules: Any) -> None:
        __tracebackhide__ = True
        profile = Profile.CASE_ON_GPU if device == "gpu" else Profile.CASE
        nested.assert_matches(actual, expected, nested.Rules(profile, **rules))

    return check


@pytest.fixture
def from_upstream(request: pytest.FixtureRequest) -> FromUpstream:
    """`from_upstream(make)` is what `make()` gave on upstream. Only `tfharness record` calls `make`."""
    name = Variant.of(request.node).case.partition("::")[2]
    seen = request.node.stash.setdefault(RECORDED, [])

    def recorded_values() -> list[Json]:
        if TO_MATCH in request.node.stash:
            return request.node.stash[TO_MATCH]
        recording = _read_once(recording_file(request.path)).get(name)
        return recording["values"] if recording else []

    def replay(make: Callable[[], object]) -> Any:
        __tracebackhide__ = True
        if request.config.getoption("record") and TO_MATCH not in request.node.stash:
            seen.append(recordings.encode(make()))
        else:
            values = recorded_values()
            if len(seen) >= len(values):
                raise AssertionError("This value has no recording. Run `tfharness record`.")
            seen.append(values[len(seen)])
        return recordings.decode(seen[-1])

    return replay


@pytest.fixture
def assert_as_recorded(from_upstream: FromUpstream, assert_matches: Callable[..., None]) -> Callable[..., None]:
    """Compare a value with what upstream gave at the same point of this case."""

    def check(actual: object, **rules: Any) -> None:
        __tracebackhide__ = True
        assert_matches(actual, from_upstream(lambda: actual), **{"same_dtype": True, **rules})

    return check


@pytest.fixture
def recorded_folder(from_upstream: FromUpstream, tmp_path: Path) -> Callable[[Callable[[Path], object]], Path]:
    """`recorded_folder(write)` is a fresh copy of the folder that `write` filled on upstream, without its logs."""

    def copy(write: Callable[[Path], object]) -> Path:
        def files() -> dict[str, bytes]:
            write(tmp_path / "written")
            return recordings.files_in(tmp_path / "written")

        for name, content in from_upstream(files).items():
            path = tmp_path / "recorded" / name
            assert path.resolve().is_relative_to(tmp_path.resolve()), f"The recording has the stray path {name}."
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return tmp_path / "recorded"

    return copy
