"""A side of a comparison, such as `tf:2.15,impl:upstream`: its runtime, its implementation and its revision."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.matrix import git, runtimes, targets
from harness.matrix.extras import Extra
from harness.matrix.hosts import Host
from harness.results.errors import BadInputError
from harness.results.secrets import without_credentials

ROLES = ("baseline", "candidate")
_KEYS = ("tf", "impl", "git", "python")


@dataclass(frozen=True)
class Side:
    """`text` is as the user wrote it. `implementation` is empty for a user's own benchmarks."""

    text: str
    target: targets.Target
    implementation: str = ""
    commit: str = ""
    variables: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class SideSettings:
    """The parts of a side's text. Those that it leaves out are empty."""

    tf: str = ""
    impl: str = ""
    git: str = ""
    python: str = ""

    @property
    def names_a_runtime(self) -> bool:
        return bool(self.tf or self.python)

    @property
    def text(self) -> str:
        """The side as a command line has it."""
        return ",".join(f"{key}:{value}" for key, value in vars(self).items() if value)


def parse_sides(
    texts: Sequence[str],
    extras: Sequence[Extra],
    is_bundled: bool,
    on_gpu: bool,
    of_a_model: bool = False,
    tf: str = "",
) -> list[Side]:
    """Return the sides that `texts` describe, or raise BadInputError.

    One that names no runtime takes the other's, or else `tf`.
    """
    all_settings = [parse_side(text) for text in texts]
    if of_a_model and any(settings.impl or settings.git for settings in all_settings):
        raise BadInputError("A model is timed on two runtimes. Give each side as tf:VERSION or python:PATH.")
    if not is_bundled and any(settings.impl for settings in all_settings):
        raise BadInputError("impl: picks what the bundled benchmarks run. For your own, use git:, tf: or python:.")
    needs_tensorflow = is_bundled or on_gpu or of_a_model
    sides = []
    for text, settings in zip(texts, all_settings, strict=True):
        candidates = [settings, *all_settings, SideSettings(tf=tf), _default_runtime(all_settings, needs_tensorflow)]
        runtime = next(candidate for candidate in candidates if candidate.names_a_runtime)
        implementation = ""
        if is_bundled:
            implementation = settings.impl or "reference"
        commit = settings.git and git.commit_of(settings.git)
        target = _target(runtime, [extra.at(commit) for extra in extras], needs_tensorflow, on_gpu)
        sides.append(Side(without_credentials(text), target, implementation, commit))
    return sides


def parse_side(text: str) -> SideSettings:
    """Return the parts of a side's text, or raise BadInputError."""
    malformed = BadInputError(
        f"{text!r} is not a side. Join tf:2.15 or python:PATH, impl:NAME and git:REF with commas."
    )
    values: dict[str, str] = {}
    for part in text.split(","):
        key, _, value = part.strip().partition(":")
        if key not in _KEYS or key in values or not value:
            raise malformed
        values[key] = value
    settings = SideSettings(**values)
    if settings.tf and settings.python:
        raise malformed
    return settings


def _default_runtime(all_settings: Sequence[SideSettings], needs_tensorflow: bool) -> SideSettings:
    if not needs_tensorflow:
        return SideSettings(python=sys.executable)
    if any(settings.impl == "upstream" for settings in all_settings):
        return SideSettings(tf=runtimes.LAST_WITH_EVERY_UPSTREAM)
    return SideSettings(tf="newest")


def _target(settings: SideSettings, extras: Sequence[Extra], needs_tensorflow: bool, on_gpu: bool) -> targets.Target:
    if settings.python:
        target = targets.users_interpreter(settings.python, extras, needs_tensorflow=needs_tensorflow)
        return target.on_a_gpu() if on_gpu else target
    runtime, *others = runtimes.select(settings.tf)
    if others:
        raise BadInputError(f"tf:{settings.tf} is several runtimes. A side has one.")
    if settings.tf == "newest":
        runtime = Host.current().nearest(runtime)
    if on_gpu:
        runtime = runtimes.with_cuda(runtime)
    return targets.managed(runtime, extras)
