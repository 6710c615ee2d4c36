"""Building and reusing the environments of runtimes."""

import dataclasses
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from harness.matrix import cache, cuda, installer, packages, variant_packages
from harness.matrix.definition import matrix
from harness.matrix.hosts import Host
from harness.matrix.interpreters import NIGHTLY_OF, Interpreter
from harness.matrix.runtimes import Runtime
from harness.workers.jobs import Job

_VARIANT_NAME = "harness-variant.txt"

# Importing compiles just the modules that a worker uses, a fraction of those installed, and proves that they load.
_WARM_UP = """
import importlib, importlib.util, pytest, hypothesis.strategies, tensorflow as tf
for name in ("keras", "tf_keras", "tensorflow_estimator"):
    if importlib.util.find_spec(name):
        importlib.import_module(name)
tf.function(lambda x: x + 1)(1)
"""


def folder_of(runtime: Runtime, host: Host) -> Path:
    """Return where `runtime` is built, or raise EnvironmentFailedError if it cannot be on `host`."""
    if runtime.variation.pins:
        return cache.entry(f"{runtime.base.name}-variant", folder_of(runtime.base, host).name, _installed_name(runtime))
    with_dependencies, alone = _requirements(runtime.base, host)
    day = [str(datetime.now(timezone.utc).date())] if runtime.is_nightly else []
    return cache.entry(runtime.base.name, matrix().python, *with_dependencies, *alone, *day)


def variant_in(folder: Path) -> str:
    """Return the name of the variant that was built in a folder of the cache."""
    return (folder / _VARIANT_NAME).read_text(encoding="utf-8")


def rests_on_a_lock(runtime: Runtime) -> bool:
    """Return whether it is a locked runtime, or a variant of one that holds only the packages that differ."""
    has_a_nightly = bool(runtime.variation.packages.keys() & NIGHTLY_OF.values())  # It cannot hide the release's name.
    return runtime.base.is_locked and runtime.python == matrix().python and not has_a_nightly


def build_runtime(runtime: Runtime, job: Job) -> Path:
    """Return the interpreter of `runtime`, building its environment if need be."""
    host = Host.current()
    folder = folder_of(runtime, host)
    python = folder / "bin" / "python"
    beneath = None
    if runtime.variation.pins and rests_on_a_lock(runtime):
        beneath = build_runtime(runtime.base, job).parents[1]

    def build() -> None:
        job.announce("installing")
        installer.create_environment(folder, runtime.python, job)
        if runtime.variation.pins or runtime.is_nightly:
            _install_variant(runtime, host, python, beneath, job)
            remedy = "Name versions that work together, as in +numpy==2.2.6."
        else:
            _install_release(runtime.base, host, python, job)
            remedy = "Check that this machine can run that TensorFlow build."
        job.announce("compiling")
        installer.run_step([str(python), "-I", "-c", _WARM_UP], "Importing TensorFlow", remedy, job)

    cache.build_once(folder, build, job, proof=python)
    return python


def build_tools(interpreter: Interpreter, requirements: Sequence[str], job: Job) -> Path:
    """Return a folder that holds `requirements` for an interpreter, whose own environment is left alone."""
    folder = cache.entry("tools", interpreter.abi, *requirements)

    def build() -> None:
        job.announce("installing tools")
        installer.install(interpreter.path, requirements, job, ["--compile-bytecode", "--target", str(folder)])

    cache.build_once(folder, build, job)
    return folder


def _install_release(runtime: Runtime, host: Host, python: Path, job: Job) -> None:
    with_dependencies, alone = _requirements(runtime, host)
    if with_dependencies:
        installer.install(python, with_dependencies, job, cuda.INSTALL_OPTIONS if runtime.has_cuda else ())
    if alone:
        installer.install(python, alone, job, ["--no-deps"])


def _install_variant(runtime: Runtime, host: Host, python: Path, beneath: Path | None, job: Job) -> None:
    """Install all its packages, or only those that differ from the environment `beneath` it."""
    folder = python.parents[1]
    (folder / _VARIANT_NAME).write_text(_installed_name(runtime), encoding="utf-8")
    pins = variant_packages.resolve(runtime, host, python, job)
    if beneath:
        _lay_over(beneath, folder)
        pins = sorted(set(pins) - set(packages.locked(runtime.base, host)))
    if pins:
        installer.install(python, pins, job, ["--no-deps"])


def _installed_name(runtime: Runtime) -> str:
    """Return its name without its variables, which change no file."""
    return runtime.with_variation(dataclasses.replace(runtime.variation, variables=())).name


def _lay_over(beneath: Path, folder: Path) -> None:
    """Make the packages of one environment follow those of another on its path, in every process that it starts."""
    (theirs,), (ours,) = (each.glob("lib/python*/site-packages") for each in (beneath, folder))
    (ours / "harness-runtime.pth").write_text(f"import site; site.addsitedir({str(theirs)!a})\n", encoding="utf-8")


def _requirements(runtime: Runtime, host: Host) -> tuple[list[str], list[str]]:
    """Return what is installed with its dependencies, and what without. A lock leaves nothing to resolve."""
    if runtime.is_locked:
        return [], packages.locked(runtime, host)
    return packages.wanted(runtime, host), packages.wanted_alone(runtime, host)
