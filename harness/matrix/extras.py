"""The packages of `--with`, in a layer that adds to a runtime and changes nothing in it."""

import dataclasses
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from harness.matrix import cache, installer
from harness.matrix.definition import matrix
from harness.matrix.interpreters import TENSORFLOW_DISTRIBUTIONS, Interpreter
from harness.matrix.versions import release_of
from harness.results.errors import BadInputError
from harness.results.files import read_bytes
from harness.results.secrets import without_credentials
from harness.workers.environment import Environment
from harness.workers.jobs import Job

_PINS = "harness-pins.txt"
_REQUIRED = "harness-required.txt"
_REMEDY = (
    "--with adds packages, and never changes the runtime's own. Check the name and the network, or choose a version "
    "or a runtime that fits. To try a package though its own pins exclude this runtime, use --with-no-deps."
)


@dataclass(frozen=True)
class Extra:
    """A package to add. `text` is as the user gave it, and one that is `alone` comes without its dependencies."""

    text: str
    requirement: str
    alone: bool = False

    @classmethod
    def parse(cls, text: str) -> "Extra":
        """Return the extra of `--with`: a requirement as pip takes it, or the path of a wheel.

        Raises:
            BadInputError: It is neither.
        """
        text = text.strip()
        if text.endswith(".whl") and "://" not in text:
            return cls(text, _local_wheel(Path(text)))
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            requirement = None
        if requirement is None or requirement.name.endswith((".txt", ".toml", ".gz")) or "\n" in text:
            raise BadInputError(
                f"--with {text} is not a requirement. Give one package for each --with, such as tensorflow-text, "
                "'deepctr==0.9.3', 'name @ git+https://...' or the path of a wheel."
            )
        return cls(text, str(requirement))

    @classmethod
    def parse_alone(cls, text: str) -> "Extra":
        """Return the extra of `--with-no-deps`."""
        return dataclasses.replace(cls.parse(text), alone=True)

    @property
    def flags(self) -> tuple[str, str]:
        """What adds it again on a command line, once the reader has filled in any credentials."""
        text = without_credentials(self.text)
        if self.alone:
            return "--with-no-deps", text
        return "--with", text


def with_extras(environment: Environment, interpreter: Interpreter, extras: Sequence[Extra], job: Job) -> Environment:
    """Return `environment` with a layer that holds `extras`, and those of their dependencies that it lacks.

    Raises:
        EnvironmentFailedError: An extra cannot be had, or conflicts with a package of the runtime or another extra.
    """
    if not extras:
        return environment
    constraints = _constraints(interpreter)
    release = release_of(interpreter.tensorflow or "0.0")
    wanted = sorted(f"{extra.flags[0]} {extra.requirement}" for extra in extras)
    folder = cache.entry(f"{release}-with", interpreter.abi, *constraints, *wanted)

    def build() -> None:
        job.announce(f"installing {', '.join(Requirement(extra.requirement).name for extra in extras)}")
        present = {*interpreter.packages, *TENSORFLOW_DISTRIBUTIONS}
        resolved = _resolve(extras, interpreter, constraints, job)
        pins = [pin for pin in resolved if _name_in(pin) not in present]
        folder.mkdir()
        if pins:
            installer.install(interpreter.path, pins, job, ["--no-deps", "--compile-bytecode", "--target", str(folder)])
        (folder / _PINS).write_text("\n".join(map(_without_address, pins)), encoding="utf-8")
        (folder / _REQUIRED).write_text("\n".join(map(_name_in, resolved)), encoding="utf-8")

    cache.build_once(folder, build, job, proof=folder / _REQUIRED)
    required = (folder / _REQUIRED).read_text(encoding="utf-8").splitlines()
    unrequested = tuple(module for module in environment.unrequested if canonicalize_name(module) not in required)
    return dataclasses.replace(environment, extras=folder, extra_pins=pins_in(folder), unrequested=unrequested)


def _resolve(extras: Sequence[Extra], interpreter: Interpreter, constraints: Sequence[str], job: Job) -> list[str]:
    """Return a pin for each extra, and for the dependencies of those that are not alone."""
    options = ["--python", str(interpreter.path)]
    pins: list[str] = []
    if with_dependencies := [extra.requirement for extra in extras if not extra.alone]:
        pins = installer.resolve(with_dependencies, options, job, constraints, remedy=_REMEDY)
    if alone := [extra.requirement for extra in extras if extra.alone]:
        pins = installer.resolve([*pins, *alone], [*options, "--no-deps"], job, constraints, remedy=_REMEDY)
    return pins


def pins_in(layer: Path) -> list[str]:
    """Return what a finished layer holds."""
    return (layer / _PINS).read_text(encoding="utf-8").splitlines()


def _constraints(interpreter: Interpreter) -> list[str]:
    """Return pins that hold every package of the runtime where it is, and TensorFlow under any of its names."""
    versions = {name: version.partition("+")[0] for name, version in interpreter.packages.items()}
    if interpreter.tensorflow:
        for name in TENSORFLOW_DISTRIBUTIONS:
            versions.setdefault(name, interpreter.tensorflow)
        for name in matrix().numbered_like_tensorflow:
            versions.setdefault(name, f"{release_of(interpreter.tensorflow)}.*")
    return sorted(f"{name}=={version}" for name, version in versions.items())


def _local_wheel(path: Path) -> str:
    """The address holds a digest of the content, so that a wheel that was built again gets a new layer."""
    try:
        name = parse_wheel_filename(path.name)[0]
    except InvalidWheelFilename:
        raise BadInputError(
            f"--with {path} is not named as a wheel is. Give it the name that it was built with."
        ) from None
    return f"{name} @ {path.absolute().as_uri()}#sha256={hashlib.sha256(read_bytes(path)).hexdigest()}"


def _name_in(pin: str) -> str:
    return canonicalize_name(Requirement(pin).name)


def _without_address(pin: str) -> str:
    """Results are shared, and an address may hold a local path or a token."""
    requirement = Requirement(pin)
    return f"{requirement.name}{requirement.specifier}"
