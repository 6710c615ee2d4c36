"""The packages of a variant or of the nightly: those that it names, and otherwise the lock's wherever they fit."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.matrix import cuda, installer, packages, runtimes
from harness.matrix.hosts import Host
from harness.matrix.interpreters import NIGHTLY_OF, TENSORFLOW_DISTRIBUTIONS, left_out
from harness.matrix.runtimes import Runtime
from harness.matrix.versions import release_of
from harness.results.errors import EnvironmentFailedError
from harness.workers.jobs import Job

_REMEDY = "Check the network, and that each version exists for this Python."
_TWINS = NIGHTLY_OF | {nightly: release for release, nightly in NIGHTLY_OF.items()}  # Two names for the same files.


def resolve(runtime: Runtime, host: Host, python: Path, job: Job) -> list[str]:
    """Return a pin for every package of `runtime`, for the interpreter of its new environment.

    A version that the variant names wins over what any package declares, so that any Keras can be tried.
    """
    named = {name: f"{name}=={version}" for name, version in runtime.variation.packages.items()}
    wanted, alone = _usual_requirements(runtime, host)
    displaced = {_TWINS[name] for name in named.keys() & _TWINS} - named.keys()
    if "tensorflow" not in wanted:  # A named package may require it, and would bring a second TensorFlow.
        displaced.add("tensorflow")

    overrides = [left_out(name) for name in sorted(displaced)]
    for name, pin in named.items():
        if name in alone or _TWINS.get(name) in alone:
            alone[name] = pin
        elif name not in TENSORFLOW_DISTRIBUTIONS:
            wanted[name] = pin
            overrides.append(pin)

    locked = {name: pin for name, pin in _by_name(_nearest_lock(runtime, host)).items() if name not in named}
    options = ["--python", str(python), *(f"--only-binary={name}" for name in locked)]
    if runtime.has_cuda:
        options += cuda.INSTALL_OPTIONS

    def resolve_holding(held: list[str]) -> list[str]:
        return installer.resolve(list(wanted.values()), options, job, held, remedy=_REMEDY, overrides=overrides)

    pins = _nearest_to(locked, resolve_holding)
    return [*pins, *(text for name, text in alone.items() if name not in displaced)]


def _nearest_to(locked: dict[str, str], resolve_holding: Callable[[list[str]], list[str]]) -> list[str]:
    """Return a resolution in which a package has left the lock only if it had to.

    uv's own preferences would not do: it drops one that an extra index has for another Python only.
    """
    with contextlib.suppress(EnvironmentFailedError):
        return resolve_holding(list(locked.values()))
    held: list[str] = []
    pins = resolve_holding(held)
    for name, pin in locked.items():
        if _by_name(pins).get(name, pin) != pin:
            with contextlib.suppress(EnvironmentFailedError):
                pins = resolve_holding([*held, pin])
                held.append(pin)
    return pins


def _usual_requirements(runtime: Runtime, host: Host) -> tuple[dict[str, str], dict[str, str]]:
    """Return, by name, what its runtime installs with dependencies and what without."""
    wanted = _by_name(packages.wanted(runtime, host))
    alone = _by_name(packages.wanted_alone(runtime, host))
    if not runtime.is_nightly:
        return wanted, alone
    nightly = "tf-nightly[and-cuda]" if runtime.has_cuda else "tf-nightly"  # tf-nightly-cpu is months behind.
    if version := runtime.variation.packages.get("tf-nightly"):
        nightly += f"=={version}"
    tools = {name: text for name, text in wanted.items() if name not in TENSORFLOW_DISTRIBUTIONS}
    return tools | _by_name([nightly]), alone | _by_name([NIGHTLY_OF["tf-keras"]])


def _nearest_lock(runtime: Runtime, host: Host) -> list[str]:
    """Return the pins of its own release, or else of the newest."""
    releases = {each.name: each for each in runtimes.listed()}
    nearest = releases.get(release_of(runtime.tensorflow), runtimes.listed()[-1])
    return packages.pins_for(packages.lock_file(runtimes.with_cuda(nearest) if runtime.has_cuda else nearest), host)


def _by_name(requirements: list[str]) -> dict[str, str]:
    return {canonicalize_name(Requirement(text).name): text for text in requirements}
