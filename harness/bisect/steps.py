"""What lies between a good and a bad side: commits, releases of TensorFlow, or versions of one package."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from harness.bench.sides import SideSettings
from harness.matrix import git, index, packages, runtimes
from harness.matrix.hosts import Host
from harness.matrix.runtimes import Runtime
from harness.results.errors import BadInputError

TENSORFLOW = "tensorflow"
_ONE_THING = "Let them differ in one thing: git:A and git:B, tf:2.15 and tf:2.22, or tf:2.22+keras==3.6.0 and tf:2.22."


@dataclass(frozen=True)
class Step:
    """One side that can be tried.

    Attributes:
        name: What results call it: `git:` and a whole commit id, or `tf:` and a runtime.
        side: All that it is run with.
        title: The subject of a commit.
        is_in_good: Whether it is a commit that the good side has too, as where the two parted.
    """

    name: str
    side: SideSettings
    title: str = ""
    is_in_good: bool = False

    @property
    def label(self) -> str:
        """Its name for a person."""
        return f"{self.name[: len('git:') + 12]} ({self.title})" if self.name.startswith("git:") else self.name


@dataclass(frozen=True)
class Span:
    """The good side, and the steps from there to the bad one, which is last. `parents` has their places in `steps`."""

    good: Step
    steps: list[Step]
    parents: list[list[int]]

    @property
    def bad(self) -> Step:
        """The bad side."""
        return self.steps[-1]


def span_between(good: SideSettings, bad: SideSettings) -> Span:
    """Return the steps between two sides. Either takes the runtime of the other if it names none.

    Raises:
        BadInputError: They do not differ in exactly one thing.
    """
    if not good.names_a_runtime:
        good = dataclasses.replace(good, tf=bad.tf, python=bad.python)
    if not bad.names_a_runtime:
        bad = dataclasses.replace(bad, tf=good.tf, python=good.python)
    good, bad = (dataclasses.replace(side, git=side.git and git.commit_of(side.git)) for side in (good, bad))
    if (good.impl, good.python) != (bad.impl, bad.python):
        raise BadInputError(f"Nothing lies between two implementations or two interpreters. {_ONE_THING}")
    if bool(good.git) != bool(bad.git):
        raise BadInputError("Only one side names a commit. Give both a git:, such as git:HEAD for the latest.")

    has_one_runtime = not good.tf or _runtime(good.tf) == _runtime(bad.tf)
    if has_one_runtime == (good.git == bad.git):
        problem = "are the same" if has_one_runtime else "differ in both the commit and the runtime"
        raise BadInputError(f"--good and --bad {problem}. {_ONE_THING}")
    if has_one_runtime:
        return _commits(good, bad)
    return _releases_or_versions(_runtime(good.tf), _runtime(bad.tf), bad)


def varied_package(good: Runtime, bad: Runtime) -> str | None:
    """Return the one package in which two runtimes differ, which may be TENSORFLOW or `python`, or else None."""
    pins, other_pins = dict(good.variation.pins), dict(bad.variation.pins)
    varied = [name for name in pins | other_pins if pins.get(name) != other_pins.get(name)]
    if good.base != bad.base:
        varied.append(TENSORFLOW)
    if len(varied) != 1 or good.variation.variables != bad.variation.variables:
        return None
    return varied[0]


def _runtime(text: str) -> Runtime:
    runtime, *others = runtimes.select(text)
    if others:
        raise BadInputError("A side has one runtime. Name only one in tf: or --tf.")
    return runtime


def _commits(good: SideSettings, bad: SideSettings) -> Span:
    """The commits of merged branches are searched too."""
    fork = git.run("merge-base", good.git, bad.git)
    if fork == bad.git:
        raise BadInputError("--bad is an ancestor of --good. Exchange them: a change for the better is found too.")
    commits = _log("--topo-order", "--reverse", bad.git, f"^{good.git}")
    if fork != good.git:  # It may have been bad there already, and been fixed only on the way to the good side.
        commits = _log("--max-count=1", fork) + commits
    places = {commit: place for place, (commit, _, _) in enumerate(commits)}
    steps = [
        Step(f"git:{commit}", dataclasses.replace(bad, git=commit), title, is_in_good=commit == fork)
        for commit, _, title in commits
    ]
    parents = [[places[parent] for parent in its_parents if parent in places] for _, its_parents, _ in commits]
    ((_, _, title),) = _log("--max-count=1", good.git)
    return Span(Step(f"git:{good.git}", good, title), steps, parents)


def _log(*arguments: str) -> list[tuple[str, list[str], str]]:
    """Return the id, the parents and the subject of each commit."""
    lines = git.run("log", "--no-show-signature", "--format=%H:%P:%s", *arguments, "--").split("\n")
    fields = [line.split(":", 2) for line in lines]
    return [(commit, parents.split(), title) for commit, parents, title in fields]


def _releases_or_versions(good: Runtime, bad: Runtime, side: SideSettings) -> Span:
    """The good runtime may be the later one."""
    package = varied_package(good, bad)
    if package is None:
        raise BadInputError(f"Nothing lies between tf:{good.name} and tf:{bad.name}. {_ONE_THING}")
    if package == TENSORFLOW:
        named = to_run = [good, *_releases(good, bad), bad]
    else:
        start, end = _version_in(good, package), _version_in(bad, package)
        versions = [start, *_versions(package, start, end, bad.python), end]
        named = [_with_version(bad, package, version) for version in versions]
        to_run = [good, *named[1:-1], bad]  # An end that has the lock's version needs no build, but is named by it.
    first, *rest = (
        Step(f"tf:{name.name}", dataclasses.replace(side, tf=runtime.text))
        for name, runtime in zip(named, to_run, strict=True)
    )
    return Span(first, rest, [[place - 1] if place else [] for place in range(len(rest))])


def _releases(start: Runtime, end: Runtime) -> list[Runtime]:
    """Return those of the matrix that lie strictly between two runtimes, from `start` on, as the same variant."""
    first, last = Version(start.tensorflow), Version(end.tensorflow)
    between = [each for each in runtimes.listed() if min(first, last) < Version(each.tensorflow) < max(first, last)]
    if first > last:
        between.reverse()
    return [each.with_variation(end.variation) for each in between]


def _version_in(runtime: Runtime, package: str) -> Version:
    """Return the version that a variant names, or else the one in its runtime's lock."""
    versions = {"python": runtime.python}
    if runtime.base.is_locked:
        versions |= dict(pin.split("==") for pin in packages.locked(runtime.base, Host.current()))
    versions |= runtime.variation.packages
    try:
        return Version(versions.get(package, ""))
    except InvalidVersion:
        raise BadInputError(f"tf:{runtime.name} has no exact version of {package}. Add +{package}==VERSION.") from None


def _versions(package: str, start: Version, end: Version, python: str) -> Sequence[Version]:
    """Return those that lie strictly between two, from `start` on."""
    if start == end:
        raise BadInputError(f"--good and --bad both have {package} {start}. {_ONE_THING}")
    low, high = sorted([start, end])
    if package == "python":
        published = [Version(f"3.{minor}") for minor in range(low.minor + 1, high.minor)]
    else:
        published = index.versions_of(package, python, with_prereleases=low.is_prerelease or high.is_prerelease)
    return sorted((version for version in published if low < version < high), reverse=start > end)


def _with_version(runtime: Runtime, package: str, version: Version) -> Runtime:
    pins = dict(runtime.variation.pins) | {package: str(version)}
    return runtime.with_variation(dataclasses.replace(runtime.variation, pins=tuple(sorted(pins.items()))))
