"""The packages of a runtime on a host: what the matrix asks for, and the lock that pins all of them."""

import hashlib
from pathlib import Path

from packaging.requirements import Requirement

from harness.matrix.definition import matrix
from harness.matrix.hosts import Host
from harness.matrix.runtimes import Runtime
from harness.results.errors import EnvironmentFailedError

LOCKS = Path(__file__).with_name("locks")


def wanted(runtime: Runtime, host: Host) -> list[str]:
    """Return the requirements that are installed with their dependencies."""
    distribution = host.distribution(runtime)
    if runtime.has_cuda:
        distribution = "tensorflow[and-cuda]"
    requirements = [f"{distribution}=={runtime.tensorflow}", *matrix().tools, *matrix().constraints]
    if runtime.keras:
        requirements.append(f"keras=={runtime.keras}")
    return requirements


def wanted_alone(runtime: Runtime, host: Host) -> list[str]:
    """Return the pins that are installed without their dependencies.

    tf-keras requires `tensorflow`, which would be installed on top of `tensorflow-cpu`.
    """
    pins = [
        package.pin for package in matrix().upstream if runtime.meets(package.runtimes) and host.can_install(package)
    ]
    if runtime.tf_keras:
        pins.append(f"tf-keras=={runtime.tf_keras}")
    return pins


def lock_file(runtime: Runtime) -> Path:
    """Return the lock of a runtime: a requirements file with exact versions, for every platform.

    TensorFlow has CUDA builds only for Linux x86-64.
    """
    if runtime.has_cuda:
        return LOCKS / "cuda" / f"{runtime.name}.txt"
    return LOCKS / f"{runtime.name}.txt"


def lock_digest(runtime: Runtime) -> str:
    """Return a digest of the runtime's lock, which is the same on every platform."""
    return hashlib.sha256(lock_file(runtime).read_text(encoding="utf-8").encode()).hexdigest()[:12]


def locked(runtime: Runtime, host: Host) -> list[str]:
    """Return the pin of every package that a locked runtime holds on `host`.

    Raises:
        EnvironmentFailedError: TensorFlow has no wheel of it for `host`.
    """
    host.distribution(runtime)
    if runtime.has_cuda and (host.sys_platform, host.machine) != ("linux", "x86_64"):
        raise EnvironmentFailedError(f"TensorFlow has no CUDA build for {host}. Give an interpreter of your own.")
    # A marker cannot name a glibc, so an upstream package that needs a later one is left out here.
    unavailable = {package.pin for package in matrix().upstream if not host.can_install(package)}
    return [pin for pin in pins_for(lock_file(runtime), host) if pin not in unavailable]


def pins_for(lock: Path, host: Host) -> list[str]:
    """Return the pins of a lock that apply on `host`."""
    markers = {"sys_platform": host.sys_platform, "platform_machine": host.machine}
    pins = []
    for line in lock.read_text(encoding="utf-8").splitlines():
        if not line or line.startswith("#"):
            continue
        requirement = Requirement(line)
        if requirement.marker is None or requirement.marker.evaluate(markers):
            pins.append(f"{requirement.name}{requirement.specifier}")
    return pins
