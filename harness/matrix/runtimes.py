"""The matrix, and the runtimes that `--tf` picks from it."""

import dataclasses
import functools
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from packaging.version import InvalidVersion, Version

from harness.matrix.versions import Condition, release_of
from harness.results.errors import BadInputError

FILE = Path(__file__).with_name("matrix.toml")
LAST_WITH_EVERY_UPSTREAM = "2.15"


@dataclass(frozen=True)
class Runtime:
    name: str
    tensorflow: str
    python: str
    requirements: tuple[str, ...]
    without_dependencies: tuple[str, ...]


@functools.cache
def matrix() -> dict[str, Any]:
    return tomlkit.parse(FILE.read_text(encoding="utf-8")).unwrap()


def listed() -> list[Runtime]:
    """Every runtime of the matrix, oldest first."""
    return [pinned(name, pins) for name, pins in matrix()["runtimes"].items()]


def tools() -> list[str]:
    return matrix()["tools"]


def select(text: str | None) -> list[Runtime]:
    """The runtimes of a comma-separated list of releases, exact versions, `newest` and `all`."""
    words = [*matrix()["default"], "newest"] if text is None else text.replace(",", " ").split()
    if not words:
        raise BadInputError("The list of runtimes is empty. Give `all`, or releases such as 2.15,2.22.")
    return list(dict.fromkeys(runtime for word in words for runtime in _named(word)))


def _named(word: str) -> list[Runtime]:
    runtimes = listed()
    if word in ("all", "newest"):
        return runtimes if word == "all" else runtimes[-1:]
    return [runtime for runtime in runtimes if word in (runtime.name, runtime.tensorflow)] or [_unlisted(word)]


def _unlisted(word: str) -> Runtime:
    known = matrix()["runtimes"]
    oldest, *_, newest = known
    try:
        version = Version(word)
    except InvalidVersion:
        version = None
    if version is None or len(version.release) != 3 or version.release < Version(oldest).release:
        raise BadInputError(
            f"{word!r} is not a runtime. Give a release from {oldest} to {newest}, `all`, "
            f"or an exact version such as 2.16.1 ({oldest}.0 or later)."
        )
    release = release_of(word)
    pins = known.get(release, {"tf-keras": f"{release}.*"})
    return pinned(str(version), {**pins, "tensorflow": str(version)})


def pinned(name: str, pins: dict[str, str]) -> Runtime:
    version = pins["tensorflow"]
    # Only x86-64 Linux has a build without GPU code; elsewhere the plain package is that build.
    package = "tensorflow-cpu" if (platform.system(), platform.machine()) == ("Linux", "x86_64") else "tensorflow"
    keras = [f"keras=={pins['keras']}"] if "keras" in pins else []
    # tf-keras requires `tensorflow`, which would be installed on top of `tensorflow-cpu`.
    tf_keras = [f"tf-keras=={pins['tf-keras']}"] if "tf-keras" in pins else []
    upstream = [pin for pin, where in matrix()["upstream"].items() if Condition.parse(where).holds(version)]
    return Runtime(
        name, version, matrix()["python"], (f"{package}=={version}", *keras, *tools()), (*tf_keras, *upstream)
    )


def with_cuda(runtime: Runtime) -> Runtime:
    """The same release, with the CUDA libraries from PyPI."""
    if not Condition.parse(">=2.14").holds(runtime.tensorflow):
        raise BadInputError(f"TF {runtime.name} has no `and-cuda` extra. Use 2.14 or later, or python:PATH.")
    requirements = (f"tensorflow[and-cuda]=={runtime.tensorflow}", *runtime.requirements[1:])
    return dataclasses.replace(runtime, requirements=requirements)
