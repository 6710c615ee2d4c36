"""The packages of `--with`, in layers that add to a runtime and change nothing in it."""

import contextlib
import dataclasses
import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, urlsplit
from urllib.request import url2pathname

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from harness.matrix import cache, git, installer, projects, resolution
from harness.matrix.interpreters import TENSORFLOW_DISTRIBUTIONS, Interpreter
from harness.matrix.projects import Wheel
from harness.matrix.resolution import name_in
from harness.matrix.versions import release_of
from harness.results.errors import BadInputError
from harness.results.files import read_bytes
from harness.results.secrets import without_credentials
from harness.workers.environment import Environment
from harness.workers.jobs import Job

_PINS = "harness-pins.txt"
_REQUIRED = "harness-required.txt"
# As for pip, a bare word is the name of a package, even if a folder has that name.
_PATH_OF_A_FOLDER = re.compile(r"(?P<path>[./~].*?|[^@:]*/.*?)(?:\[(?P<features>[\w\s,.-]*)\])?")


@dataclass(frozen=True)
class Extra:
    """A package to add.

    Attributes:
        text: As the user gave it.
        requirement: What to install, unless it is a project.
        alone: Whether it comes without its dependencies.
        folder: The project to build.
        features: The optional dependencies of that project, as in `.[test]`.
        commit: The commit to build it from, if not from the folder as it is now.
    """

    text: str
    requirement: str = ""
    alone: bool = False
    folder: Path | None = None
    features: str = ""
    commit: str = ""

    @classmethod
    def parse(cls, text: str, start: Path | None = None) -> "Extra":
        """Return the extra of `--with`: a requirement as pip takes it, or the path of a project's folder or a wheel.

        A path starts from the folder `start`, if that is not the current one.

        Raises:
            BadInputError: It is none of those.
        """
        text = text.strip()
        is_a_wheel = text.endswith(".whl") and "://" not in text
        if start and start != Path.cwd() and (is_a_wheel or _PATH_OF_A_FOLDER.fullmatch(text)):
            text = os.path.join(os.path.relpath(start), os.path.expanduser(text))  # noqa: PTH111, PTH118
        if is_a_wheel:
            return cls(text, _local_wheel(Path(text)))
        if parts := _PATH_OF_A_FOLDER.fullmatch(text):
            return cls(text, folder=_project_folder(Path(parts["path"]), text), features=parts["features"] or "")
        requirement = _parse_requirement(text)
        address = urlsplit(requirement.url or "")
        if address.scheme != "file":
            return cls(text, str(requirement))
        path = Path(url2pathname(address.path))
        if path.is_dir():
            folder = path.joinpath(*parse_qs(address.fragment).get("subdirectory", []))
            return cls(text, folder=_project_folder(folder, text), features=",".join(sorted(requirement.extras)))
        if not address.fragment:
            requirement.url = _with_digest(path)
        return cls(text, str(requirement))

    @classmethod
    def parse_alone(cls, text: str, start: Path | None = None) -> "Extra":
        """Return the extra of `--with-no-deps`."""
        return dataclasses.replace(cls.parse(text, start), alone=True)

    def at(self, commit: str) -> "Extra":
        """Return a project of the current repository as it was at `commit`. Any other extra stays as it is."""
        if commit and self.folder and self.folder.is_relative_to(git.top_folder()):
            return dataclasses.replace(self, commit=commit)
        return self

    @property
    def flags(self) -> tuple[str, str]:
        """What adds it again on a command line, once the reader has filled in any credentials."""
        text = without_credentials(self.text)
        if self.alone:
            return "--with-no-deps", text
        return "--with", text


def with_extras(environment: Environment, interpreter: Interpreter, extras: Sequence[Extra], job: Job) -> Environment:
    """Return `environment` with `extras`, and with those of their dependencies that it lacks.

    Projects have a layer apart from the rest, so all their revisions that need the same packages share those.

    Raises:
        EnvironmentFailedError: An extra cannot be had, or conflicts with a package of the runtime or another extra.
    """
    if not extras:
        return environment
    with contextlib.ExitStack() as stack:
        wheels = {
            extra: stack.enter_context(projects.built(extra.folder, extra.commit, interpreter.path, job))
            for extra in dict.fromkeys(extras)
            if extra.folder
        }
        others = [
            dataclasses.replace(
                extra, requirement=resolution.at_its_present_commit(extra.requirement, interpreter, job)
            )
            for extra in extras
            if not extra.folder
        ]
        layer = _layer_of_packages(others, wheels, interpreter, job)
        project = _layer_of_projects(list(wheels.values()), interpreter, job) if wheels else None

    required = (layer / _REQUIRED).read_text(encoding="utf-8").splitlines()
    return dataclasses.replace(
        environment,
        extras=layer,
        project=project,
        extra_pins=[pin for folder in (project, layer) if folder for pin in pins_in(folder)],
        unrequested=tuple(module for module in environment.unrequested if canonicalize_name(module) not in required),
    )


def pins_in(layer: Path) -> list[str]:
    """Return what a finished layer holds."""
    return (layer / _PINS).read_text(encoding="utf-8").splitlines()


def _layer_of_packages(others: Sequence[Extra], wheels: dict[Extra, Wheel], interpreter: Interpreter, job: Job) -> Path:
    """Return the folder that holds `others`, and what they and the projects need."""
    wanted = [f"{extra.flags[0]} {extra.requirement}" for extra in others]
    extras = list(others)
    for extra, wheel in wheels.items():
        name = f"{wheel.name}[{extra.features}]"
        wanted.append(f"{extra.flags[0]} {name} {wheel.needs}")
        extras.append(dataclasses.replace(extra, requirement=f"{name} @ {wheel.path.as_uri()}"))
    # Code that the user points to must win over a copy that the interpreter happens to have.
    replaced = {name_in(extra.requirement) for extra in extras if Requirement(extra.requirement).url}
    constraints = resolution.constraints_of(interpreter, replaced)
    folder = _entry(interpreter, *constraints, *sorted(set(wanted)))

    def build() -> None:
        job.announce(f"installing {', '.join(Requirement(extra.requirement).name for extra in extras)}")
        present = (interpreter.packages.keys() - replaced) | {wheel.name for wheel in wheels.values()}
        if interpreter.tensorflow:
            present.update(TENSORFLOW_DISTRIBUTIONS)
        whole = [extra.requirement for extra in extras if not extra.alone]
        alone = [extra.requirement for extra in extras if extra.alone]
        resolved = resolution.resolve(whole, alone, interpreter, constraints, job)
        pins = [pin for pin in resolved if name_in(pin) not in present]
        _install(pins, folder, interpreter, job)
        (folder / _PINS).write_text("\n".join(map(_without_address, pins)), encoding="utf-8")
        (folder / _REQUIRED).write_text("\n".join(map(name_in, resolved)), encoding="utf-8")

    cache.build_once(folder, build, job, proof=folder / _REQUIRED)
    return folder


def _layer_of_projects(wheels: Sequence[Wheel], interpreter: Interpreter, job: Job) -> Path:
    folder = _entry(interpreter, *sorted(wheel.digest for wheel in wheels))

    def build() -> None:
        by_name = {wheel.name: wheel for wheel in wheels}  # `.` and `.[test]` are one project.
        _install([f"{name} @ {wheel.path.as_uri()}" for name, wheel in by_name.items()], folder, interpreter, job)
        pins = [f"{name}=={wheel.version}" for name, wheel in by_name.items()]
        (folder / _PINS).write_text("\n".join(pins), encoding="utf-8")

    cache.build_once(folder, build, job, proof=folder / _PINS)
    return folder


def _entry(interpreter: Interpreter, *contents: str) -> Path:
    return cache.entry(f"{release_of(interpreter.tensorflow or '0.0')}-with", interpreter.abi, *contents)


def _install(pins: Sequence[str], folder: Path, interpreter: Interpreter, job: Job) -> None:
    folder.mkdir()
    if pins:
        installer.install(interpreter.path, pins, job, ["--no-deps", "--compile-bytecode", "--target", str(folder)])


def _parse_requirement(text: str) -> Requirement:
    with contextlib.suppress(InvalidRequirement):
        requirement = Requirement(text)
        if not requirement.name.endswith((".txt", ".toml", ".gz")) and "\n" not in text:
            return requirement
    raise BadInputError(
        f"--with {text} is not a requirement. Give one package for each --with, such as tensorflow-text, "
        "'deepctr==0.9.3', 'name @ git+https://...', or the path of a project's folder or of a wheel."
    )


def _project_folder(path: Path, text: str) -> Path:
    folder = Path(os.path.expanduser(path)).resolve()  # noqa: PTH111  (Path's own raises for an unknown user.)
    if not any((folder / name).is_file() for name in projects.BUILD_FILES):
        raise BadInputError(
            f"--with {text} is not a project. Give a folder that has a {' or a '.join(projects.BUILD_FILES)}."
        )
    return folder


def _local_wheel(path: Path) -> str:
    try:
        name = parse_wheel_filename(path.name)[0]
    except InvalidWheelFilename:
        raise BadInputError(
            f"--with {path} is not named as a wheel is. Give it the name that it was built with."
        ) from None
    return f"{name} @ {_with_digest(path)}"


def _with_digest(file: Path) -> str:
    """Return an address that holds a digest of the content, so that a file that was built again gets a new layer."""
    return f"{file.absolute().as_uri()}#sha256={hashlib.sha256(read_bytes(file)).hexdigest()}"


def _without_address(pin: str) -> str:
    """Results are shared, and an address may hold a local path or a token."""
    requirement = Requirement(pin)
    return f"{requirement.name}{requirement.specifier}"
