"""Each runtime is the same everywhere, and a platform that lacks a wheel is told so."""

import re

import pytest
from packaging.requirements import Requirement

from harness.matrix import installer, layers, packages, runtimes, targets
from harness.matrix.definition import matrix
from harness.matrix.hosts import Host, oldest_glibc
from harness.matrix.interpreters import probe
from harness.results.errors import EnvironmentFailedError
from harness.workers.jobs import Job
from maintenance import locks

APPLE_SILICON = Host("darwin", "arm64")
LOCKED = [
    pytest.param(runtime, host, id=f"{runtime.name} on {name}")
    for runtime in runtimes.listed()
    for name, host in locks.hosts_of(runtime).items()
]


def runtime_named(name):
    return runtimes.select(name)[0]


@pytest.mark.parametrize(("runtime", "host"), LOCKED)
def test_a_lock_is_what_the_matrix_resolves_to_in_wheels_of_the_platform(runtime, host):
    pins, alone = packages.locked(runtime, host), packages.wanted_alone(runtime, host)
    wheels_only = locks.uv_options(host, oldest_glibc(runtime))
    resolved = installer.resolve(packages.wanted(runtime, host), wheels_only, Job(), constraints=pins)
    resolved += installer.resolve(alone, ["--no-deps", *locks.uv_options(host, "2.31")], Job())
    assert sorted(resolved) == sorted(pins), "Run `nox -s locks`."
    assert any(pin.startswith("numpy==") for pin in pins), "That TensorFlow is an empty package."


def test_the_three_main_platforms_have_every_runtime_but_one():
    lacking = [
        (runtime.name, name)
        for runtime in runtimes.listed()
        for name in ("Linux x86-64", "Linux arm64", "macOS arm64")
        if name not in locks.hosts_of(runtime)
    ]
    assert lacking == [("2.12", "macOS arm64")]


@pytest.mark.parametrize("runtime", runtimes.listed(), ids=lambda runtime: runtime.name)
def test_a_lock_holds_only_exact_pins_and_no_address(runtime):
    lines = packages.lock_file(runtime).read_text().splitlines()[1:]
    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==[\w.]+( ; [\w ='()]+)?", line)] == []


@pytest.mark.parametrize("name", ["2.15", "newest"])
def test_a_built_runtime_holds_its_lock_and_nothing_else(python_of, name):
    installed = probe(str(python_of(name)), isolated=True).packages
    pins = packages.locked(runtime_named(name), Host.current())
    assert sorted(map("==".join, installed.items())) == sorted(pins)


def test_results_record_the_environment(real_project):
    real_project.write("cases/test_a.py", "def test_a(): assert True")
    (part,) = real_project.run("conformance", "--tf", "newest", "--suites", "cases", "--json").parts
    pins = packages.locked(runtime_named("newest"), Host.current())
    assert [f"{name}=={part['versions'][name]}" in pins for name in ("numpy", "protobuf")] == [True, True]
    assert part["versions"]["lock"] == packages.lock_digest(runtime_named("newest"))


@pytest.mark.parametrize(
    ("host", "has_it"),
    [
        (Host("linux", "x86_64", "2.31"), True),
        (Host("linux", "x86_64", "2.28"), False),
        (Host("linux", "aarch64", "2.36"), False),
        (APPLE_SILICON, False),
    ],
    ids=str,
)
def test_an_upstream_package_that_cannot_be_had_costs_nothing_else(host, has_it):
    names = {pin.partition("==")[0] for pin in packages.locked(runtime_named("2.15"), host)}
    assert ("tensorflow-federated" in names, {"adanet", "tensorflow-estimator", "pytest"} <= names) == (has_it, True)


@pytest.mark.parametrize(
    ("host", "default"),
    [
        (APPLE_SILICON, ["2.13", "2.15", runtime_named("newest").name]),
        (Host("darwin", "x86_64"), ["2.12", "2.15", "2.16"]),
        (Host("linux", "x86_64", "2.26"), ["2.12", "2.15", "2.20"]),
    ],
    ids=str,
)
def test_the_default_run_takes_the_nearest_release_that_has_a_wheel(monkeypatch, host, default):
    monkeypatch.setattr(Host, "current", lambda: host)
    monkeypatch.delenv("HARNESS_TF", raising=False)
    assert [target.name for target in targets.select_targets(None, [])] == default


@pytest.mark.parametrize(
    ("host", "message"),
    [
        (APPLE_SILICON, "TF 2.12 has no wheel for macOS arm64. The nearest release that has one is 2.13."),
        (Host("linux", "x86_64"), "TF 2.12 has no wheel for Linux x86-64 without glibc. Give an interpreter"),
        (Host("linux", "ppc64le", "2.36"), "TF 2.12 has no wheel for linux ppc64le with glibc 2.36. Give an"),
    ],
    ids=["macOS", "musl", "POWER"],
)
def test_a_release_that_was_named_and_has_no_wheel_fails_by_name(monkeypatch, host, message):
    monkeypatch.setattr(Host, "current", lambda: host)
    (target,) = targets.select_targets("2.12", [])
    with pytest.raises(EnvironmentFailedError, match=re.escape(message)):
        target.prepare(Job())


@pytest.mark.parametrize("layer", matrix().layers)
@pytest.mark.parametrize("runtime", runtimes.listed(), ids=lambda runtime: runtime.name)
def test_the_lock_of_a_layer_meets_its_requirements_and_changes_nothing_in_the_runtime(runtime, layer):
    wanted, file = layers.wanted(layer, runtime.tensorflow), layers.lock_file(layer, runtime)
    assert file.exists() == bool(wanted), "Run `nox -s locks`."
    host = Host("linux", "x86_64", "2.31")
    in_the_runtime = dict(pin.split("==") for pin in packages.locked(runtime, host))
    for requirement in map(Requirement, wanted):
        added = dict(pin.split("==") for pin in packages.pins_for(file, host))
        assert added[requirement.name] in requirement.specifier
        assert not added.keys() & in_the_runtime.keys()
