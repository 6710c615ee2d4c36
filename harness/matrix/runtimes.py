"""The runtimes of the matrix, and those that `--tf` picks."""

import dataclasses
import re
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from harness.matrix.definition import matrix
from harness.matrix.interpreters import TENSORFLOW_DISTRIBUTIONS
from harness.matrix.variation import Variation
from harness.matrix.versions import Condition, release_of
from harness.results.errors import BadInputError
from harness.results.model import NIGHTLY, base_of
from harness.results.secrets import HIDDEN, without_credentials

LAST_WITH_EVERY_UPSTREAM = "2.15"
WITH_CUDA = ">=2.14"

_BETWEEN_RUNTIMES = re.compile(r"[,\s]+(?![,\s-])")  # A variable may hold several flags, as XLA_FLAGS does.


@dataclass(frozen=True)
class Runtime:
    """A release of TensorFlow with its Keras packages, whatever the platform. Up to 2.15 Keras comes with it.

    The `name` of a variant ends with its `variation`, whose secrets it hides. The nightly has the number of the release
    after the newest.
    """

    name: str
    tensorflow: str
    keras: str = ""
    tf_keras: str = ""
    has_cuda: bool = False
    variation: Variation = dataclasses.field(default_factory=Variation)

    @classmethod
    def pinned(cls, name: str, pins: dict[str, str]) -> "Runtime":
        """Return the runtime of an entry of the matrix."""
        return cls(name, pins["tensorflow"], pins.get("keras", ""), pins.get("tf-keras", ""))

    @property
    def is_locked(self) -> bool:
        """Whether it has a lock. A variant has none, nor has an unlisted version or the nightly."""
        return self.name == release_of(self.tensorflow)

    @property
    def base(self) -> "Runtime":
        """The runtime that it is a variant of, or else itself."""
        return self.with_variation(Variation())

    @property
    def is_nightly(self) -> bool:
        """Whether it is the nightly, or a variant of it."""
        return base_of(self.name) == NIGHTLY

    @property
    def python(self) -> str:
        """The version of its Python."""
        return self.variation.python or matrix().python

    @property
    def text(self) -> str:
        """What selects it again, secrets and all. Only `name` may be shown or stored."""
        return base_of(self.name) + self.variation.suffix(shows_secrets=True)

    def with_variation(self, variation: Variation) -> "Runtime":
        """Return the same release with those changes, in place of its own."""
        return dataclasses.replace(self, name=base_of(self.name) + variation.suffix(), variation=variation)

    def meets(self, condition: str) -> bool:
        """Return whether its TensorFlow meets a condition such as `<=2.15`."""
        return Condition.parse(condition).holds(self.tensorflow)


def listed() -> list[Runtime]:
    """Return every runtime of the matrix, oldest first."""
    return [Runtime.pinned(name, pins) for name, pins in matrix().runtimes.items()]


def select(text: str | None) -> list[Runtime]:
    """Return the runtimes of a comma-separated list of releases, exact versions, `newest`, `nightly` and `all`.

    Each may be followed by the changes of a variant. None selects the default runtimes.
    """
    if text is None:
        text = ",".join([*matrix().default, "newest"])
    words = list(filter(None, _BETWEEN_RUNTIMES.split(text)))
    if not words:
        raise BadInputError("The list of runtimes is empty. Give `all`, or releases such as 2.15,2.22.")
    try:
        selected = list(dict.fromkeys(runtime for word in words for runtime in _variants_named(word)))
    except BadInputError:
        if without_credentials(text) == text:
            raise
        raise BadInputError(  # The word at fault may be a piece of the secret.
            "The list of runtimes is wrong, and is not shown since it may hold a secret. Take that variable out, and "
            "set it in the shell: workers inherit it."
        ) from None
    if len({runtime.name for runtime in selected}) < len(selected):
        raise BadInputError(
            f"Two variants differ only in a value that results show as {HIDDEN}. Add a label to each, such as +RUN=a."
        )
    return selected


def with_cuda(runtime: Runtime) -> Runtime:
    """Return the same release, with the CUDA libraries from PyPI."""
    if not runtime.meets(WITH_CUDA):
        raise BadInputError(
            f"TF {runtime.name} has no `and-cuda` extra. Use 2.14 or later, or an interpreter of your own."
        )
    return dataclasses.replace(runtime, has_cuda=True)


def _variants_named(word: str) -> list[Runtime]:
    base, plus, changes = word.partition("+")
    runtimes = _named(base)
    if not plus:
        return runtimes
    variation = Variation.parse(changes)
    for name in variation.packages.keys() & TENSORFLOW_DISTRIBUTIONS:
        if (base, name) != (NIGHTLY, "tf-nightly"):
            raise BadInputError(
                f"A variant cannot change {name}. Name the version as the runtime, as in 2.16.1 or "
                "nightly+tf-nightly==VERSION."
            )
    return [runtime.with_variation(variation) for runtime in runtimes]


def _named(word: str) -> list[Runtime]:
    runtimes = listed()
    if word == "all":
        return runtimes
    if word == "newest":
        return runtimes[-1:]
    if word == NIGHTLY:
        newest = Version(runtimes[-1].tensorflow)
        return [Runtime(NIGHTLY, f"{newest.major}.{newest.minor + 1}.0")]
    return [runtime for runtime in runtimes if word in (runtime.name, runtime.tensorflow)] or [_unlisted(word)]


def _unlisted(word: str) -> Runtime:
    """Return the runtime of an exact version, with the Keras of its release."""
    oldest, *_, newest = matrix().runtimes
    refusal = BadInputError(
        f"{word!r} is not a runtime. Give a release from {oldest} to {newest}, `nightly`, `all`, "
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
