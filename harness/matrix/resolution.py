"""Choosing the versions of packages that are to stand beside an interpreter's own."""

import functools
import re
from collections.abc import Collection, Sequence

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.matrix import installer
from harness.matrix.definition import matrix
from harness.matrix.interpreters import TENSORFLOW_DISTRIBUTIONS, Interpreter
from harness.matrix.versions import release_of
from harness.results.errors import EnvironmentFailedError
from harness.workers.jobs import Job

_REMEDY = (
    "--with adds packages, and never changes the runtime's own. Check the name and the network, or choose a version "
    "or a runtime that fits. To try a package though its own pins exclude this runtime, use --with-no-deps."
)
_AT_A_COMMIT = re.compile(r"@[0-9a-f]{40}\b")
_NO_SOLUTION = "unsatisfiable"  # uv ends with it. A network or a build that fails gets other words.


def resolve(
    requirements: Sequence[str], alone: Sequence[str], interpreter: Interpreter, constraints: Sequence[str], job: Job
) -> list[str]:
    """Return a pin for each of `requirements` with its dependencies, and for each of `alone` without.

    Raises:
        EnvironmentFailedError: One cannot be had, or conflicts with another or with `constraints`.
    """
    try:
        return _resolve(requirements, alone, interpreter, constraints, job)
    except EnvironmentFailedError:
        for requirement in (*requirements, *alone):
            if _lacks_a_build(requirement, requirement in alone, interpreter, job):
                # uv would list each of its releases, with the reason against it.
                raise EnvironmentFailedError(
                    f"{requirement} has no build for TF {release_of(str(interpreter.tensorflow))} on Python "
                    f"{release_of(interpreter.version)}. Choose another runtime, or try a version with --with-no-deps."
                ) from None
        raise


def constraints_of(interpreter: Interpreter, replaced: Collection[str] = ()) -> list[str]:
    """Return pins that hold the other packages of the runtime where they are, and TensorFlow under any of its names."""
    versions = {name: version.partition("+")[0] for name, version in interpreter.packages.items()}
    if interpreter.tensorflow:
        for name in matrix().numbered_like_tensorflow:
            versions.setdefault(name, f"{release_of(interpreter.tensorflow)}.*")
        for name in TENSORFLOW_DISTRIBUTIONS:
            versions.setdefault(name, interpreter.tensorflow)
    held = [name for name in versions if name not in replaced or name in TENSORFLOW_DISTRIBUTIONS]
    return sorted(f"{name}=={versions[name]}" for name in held)


def at_its_present_commit(text: str, interpreter: Interpreter, job: Job) -> str:
    """Return a requirement on a git branch or tag as one on the commit that this names now. Any other stays."""
    requirement = Requirement(text)
    if not requirement.url or not requirement.url.startswith("git+") or _AT_A_COMMIT.search(requirement.url):
        return text
    for pin in _resolve([], [text], interpreter, (), job):
        requirement.url = Requirement(pin).url
    return str(requirement)


def name_in(requirement: str) -> str:
    """Return the package that a requirement or a pin is about."""
    return canonicalize_name(Requirement(requirement).name)


def _resolve(
    requirements: Sequence[str], alone: Sequence[str], interpreter: Interpreter, constraints: Sequence[str], job: Job
) -> list[str]:
    options = ["--python", str(interpreter.path)]
    ask_uv = functools.partial(
        installer.resolve, job=job, constraints=constraints, remedy=_REMEDY, overrides=interpreter.overrides()
    )
    pins: list[str] = []
    if requirements:
        pins = ask_uv(requirements, options)
    if alone:
        pins = ask_uv([*pins, *alone], [*options, "--no-deps"])
    return pins


def _lacks_a_build(requirement: str, is_alone: bool, interpreter: Interpreter, job: Job) -> bool:
    """Return whether the index has a package for some TensorFlow and Python, and not for the interpreter's."""
    if Requirement(requirement).url or not interpreter.tensorflow:
        return False
    options = ["--no-deps"] if is_alone else []
    try:
        installer.resolve([requirement], [*options, "--python-version", matrix().python], job)
    except EnvironmentFailedError:
        return False
    about_tensorflow = (*TENSORFLOW_DISTRIBUTIONS, *matrix().numbered_like_tensorflow)
    constraints = [pin for pin in constraints_of(interpreter) if name_in(pin) in about_tensorflow]
    try:
        installer.resolve([requirement], [*options, "--python", str(interpreter.path)], job, constraints)
    except EnvironmentFailedError as error:
        return _NO_SOLUTION in str(error)
    return False
