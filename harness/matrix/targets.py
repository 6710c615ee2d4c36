"""Where a command's work runs: runtimes of the matrix, and users' own interpreters."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from harness.matrix import runtimes
from harness.matrix.environments import Builder, Environment
from harness.matrix.interpreters import Interpreter, probe
from harness.matrix.jobs import Job
from harness.matrix.versions import Condition, release_of
from harness.results.errors import EnvironmentFailedError


@dataclass(frozen=True)
class Target:
    """A place to run workers.

    Attributes:
        name: The runtime that its results name.
        flags: What selects it again on a command line.
        prepare: Builds whatever it needs, or raises EnvironmentFailedError.
        has_users_packages: Whether it may hold packages that no runtime of the matrix does.
    """

    name: str
    flags: tuple[str, ...]
    prepare: Callable[[Job], Environment]
    has_users_packages: bool = False


def select_targets(tf: str | None, pythons: Sequence[str], needs_tools: bool = True) -> list[Target]:
    """Return the targets of `--tf` and `--python`. With neither: those of HARNESS_TF, or the default runtimes."""
    if os.name != "posix":
        raise EnvironmentFailedError("Workers cannot run on Windows. Use WSL, Linux or macOS.")
    targets = []
    if tf is not None:
        targets = [managed(runtime) for runtime in runtimes.select(tf)]
    elif not pythons:
        targets = [managed(runtime) for runtime in runtimes.select(os.environ.get("HARNESS_TF") or None)]
    for python in pythons:
        targets.append(users_interpreter(python, taken=[target.name for target in targets], needs_tools=needs_tools))
    return targets


def managed(runtime: runtimes.Runtime) -> Target:
    """Return the target of a runtime that the harness builds."""

    def prepare(job: Job) -> Environment:
        return Builder(job.announce, job.cancelled).environment(runtime)

    return Target(runtime.name, ("--tf", runtime.name), prepare)


def users_interpreter(
    given: str, taken: Sequence[str] = (), needs_tensorflow: bool = True, needs_tools: bool = True
) -> Target:
    """Return the target of `--python`. It is named by its TensorFlow release, with a suffix if that name is taken."""
    interpreter = probe(given)
    name = "python"
    if interpreter.tensorflow:
        name = release_of(interpreter.tensorflow)
    if name in taken:
        name = f"{name}+python{len(taken)}"

    def prepare(job: Job) -> Environment:
        if needs_tensorflow:
            _require_tensorflow(interpreter, given)
        lacking = [pin for pin in runtimes.tools() if pin.partition("==")[0] not in interpreter.packages]
        if not needs_tools or not lacking:
            return Environment(interpreter.path)
        tools = Builder(job.announce, job.cancelled).tools(interpreter.path, interpreter.abi, lacking)
        return Environment(interpreter.path, tools)

    return Target(name, ("--python", given), prepare, has_users_packages=True)


def _require_tensorflow(interpreter: Interpreter, given: str) -> None:
    if not interpreter.tensorflow:
        raise EnvironmentFailedError(f"{given} has no TensorFlow. Install it there, or use --tf.")
    oldest = runtimes.listed()[0].name
    is_supported = Condition.parse(f">={oldest}").holds(interpreter.tensorflow)
    if not is_supported or not Condition.parse(">=3.10").holds(interpreter.version):
        raise EnvironmentFailedError(
            f"{given} has TF {interpreter.tensorflow} on Python {interpreter.version}. "
            f"Use TF {oldest} or later, on Python 3.10 or later."
        )
