"""Building and reusing the environments of runtimes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.matrix import cache, cuda, installer, packages
from harness.matrix.definition import matrix
from harness.matrix.hosts import Host
from harness.matrix.interpreters import Interpreter
from harness.matrix.jobs import Job
from harness.matrix.runtimes import Runtime

# Importing compiles just the modules that a worker uses, a fraction of those installed, and proves that they load.
_WARM_UP = """
import importlib, importlib.util, pytest, hypothesis.strategies, tensorflow as tf
for name in ("keras", "tf_keras", "tensorflow_estimator"):
    if importlib.util.find_spec(name):
        importlib.import_module(name)
tf.function(lambda x: x + 1)(1)
"""


@dataclass(frozen=True)
class Environment:
    """An interpreter that has TensorFlow, and what is added to it.

    Attributes:
        python: The interpreter.
        tools: A folder of our own tools, to put after its packages.
        extras: The layer that holds the packages of `--with`, which its child processes see too.
        layers: The folders of the matrix's own layers, to put after its packages.
        versions: What results record of it: Python, TensorFlow, NumPy, protobuf and the digest of its lock.
        extra_pins: What the layer holds.
        hides_gpus: Whether it keeps to the CPU even if its build of TensorFlow could use a GPU.
        overrides: Environment variables that replace the user's, such as `TF_ENABLE_ONEDNN_OPTS`.
        has_cuda: Whether it is a virtual environment of ours that holds the CUDA libraries.
        unrequested: The modules that it holds for the suites, though neither TensorFlow nor `--with` brings them.
    """

    python: Path
    tools: Path | None = None
    extras: Path | None = None
    versions: dict[str, str] = field(default_factory=dict)
    extra_pins: list[str] = field(default_factory=list)
    hides_gpus: bool = False
    overrides: dict[str, str] = field(default_factory=dict)
    has_cuda: bool = False
    layers: tuple[Path, ...] = ()
    unrequested: tuple[str, ...] = ()

    def variables(self) -> dict[str, str]:
        """Return the environment variables that a process in it needs."""
        variables = dict(self.overrides)
        if self.hides_gpus:
            variables["CUDA_VISIBLE_DEVICES"] = "-1"
        if self.has_cuda:
            variables |= cuda.variables(self.python.parents[1])
        if self.extras:
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(self.extras)]))
        return variables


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
