"""Building and reusing the environments of runtimes."""

from collections.abc import Sequence
from pathlib import Path

from harness.matrix import cache, cuda, installer, packages
from harness.matrix.definition import matrix
from harness.matrix.hosts import Host
from harness.matrix.interpreters import Interpreter
from harness.matrix.runtimes import Runtime
from harness.workers.jobs import Job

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
    with_dependencies, alone = _requirements(runtime, host)
    return cache.entry(runtime.name, matrix().python, *with_dependencies, *alone)


def build_runtime(runtime: Runtime, job: Job) -> Path:
    """Return the interpreter of `runtime`, building its environment if need be."""
    host = Host.current()
    folder = folder_of(runtime, host)
    python = folder / "bin" / "python"

    def build() -> None:
        job.announce("installing")
        installer.create_environment(folder, matrix().python, job)
        with_dependencies, alone = _requirements(runtime, host)
        if with_dependencies:
            installer.install(python, with_dependencies, job, cuda.INSTALL_OPTIONS if runtime.has_cuda else ())
        if alone:
            installer.install(python, alone, job, ["--no-deps"])
        job.announce("compiling")
        remedy = "Check that this machine can run that TensorFlow build."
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


def _requirements(runtime: Runtime, host: Host) -> tuple[list[str], list[str]]:
    """Return what is installed with its dependencies, and what without. A lock leaves nothing to resolve."""
    if runtime.is_locked:
        return [], packages.locked(runtime, host)
    return packages.wanted(runtime, host), packages.wanted_alone(runtime, host)
