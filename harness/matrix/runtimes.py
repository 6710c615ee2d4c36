"""The runtimes of the matrix, and those that `--tf` picks."""

import dataclasses
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from harness.matrix.definition import matrix
from harness.matrix.versions import Condition, release_of
from harness.results.errors import BadInputError

LAST_WITH_EVERY_UPSTREAM = "2.15"


@dataclass(frozen=True)
class Runtime:
    """A release of TensorFlow with its Keras packages, whatever the platform. Up to 2.15 Keras comes with it."""

    name: str
    tensorflow: str
    keras: str = ""
    tf_keras: str = ""
    has_cuda: bool = False

    @classmethod
    def pinned(cls, name: str, pins: dict[str, str]) -> "Runtime":
        """Return the runtime of an entry of the matrix."""
        return cls(name, pins["tensorflow"], pins.get("keras", ""), pins.get("tf-keras", ""))

    @property
    def is_locked(self) -> bool:
        """Whether it has a lock. An exact version that the matrix does not list has none, nor has a CUDA build."""
        return self.name == release_of(self.tensorflow) and not self.has_cuda

    def meets(self, condition: str) -> bool:
        """Return whether its TensorFlow meets a condition such as `<=2.15`."""
        return Condition.parse(condition).holds(self.tensorflow)


def listed() -> list[Runtime]:
    """Return every runtime of the matrix, oldest first."""
    return [Runtime.pinned(name, pins) for name, pins in matrix().runtimes.items()]


def select(text: str | None) -> list[Runtime]:
    """Return the runtimes of a comma-separated list of releases, exact versions, `newest` and `all`.

    None selects the default runtimes.
    """
    if text is None:
        text = ",".join([*matrix().default, "newest"])
    words = text.replace(",", " ").split()
    if not words:
        raise BadInputError("The list of runtimes is empty. Give `all`, or releases such as 2.15,2.22.")
    return list(dict.fromkeys(runtime for word in words for runtime in _named(word)))


def with_cuda(runtime: Runtime) -> Runtime:
    """Return the same release, with the CUDA libraries from PyPI."""
    if not runtime.meets(">=2.14"):
        raise BadInputError(f"TF {runtime.name} has no `and-cuda` extra. Use 2.14 or later, or python:PATH.")
    return dataclasses.replace(runtime, has_cuda=True)


def _named(word: str) -> list[Runtime]:
    runtimes = listed()
    if word == "all":
        return runtimes
    if word == "newest":
        return runtimes[-1:]
    return [runtime for runtime in runtimes if word in (runtime.name, runtime.tensorflow)] or [_unlisted(word)]


def _unlisted(word: str) -> Runtime:
    """Return the runtime of an exact version, with the Keras of its release."""
    oldest, *_, newest = matrix().runtimes
    refusal = BadInputError(
        f"{word!r} is not a runtime. Give a release from {oldest} to {newest}, `all`, "
        f"or an exact version such as 2.16.1 ({oldest}.0 or later)."
    )
    try:
        version = Version(word)
    except InvalidVersion:
        raise refusal from None
    if len(version.release) != 3 or version.release < Version(oldest).release:
        raise refusal
    release = release_of(word)
    pins = matrix().runtimes.get(release, {"tf-keras": f"{release}.*"})
    return Runtime.pinned(str(version), {**pins, "tensorflow": str(version)})
