"""A machine that runtimes are built on, and which of them it has wheels for."""

import platform
import sys
from dataclasses import dataclass

from packaging.version import Version

from harness.matrix import runtimes
from harness.matrix.definition import Platform, UpstreamPackage, matrix
from harness.matrix.runtimes import Runtime
from harness.results.errors import EnvironmentFailedError


@dataclass(frozen=True)
class Host:
    """`sys_platform` and `machine` are as Python names them. `glibc` is empty where there is none."""

    sys_platform: str
    machine: str
    glibc: str = ""

    @classmethod
    def current(cls) -> "Host":
        """Return this machine."""
        library, version = platform.libc_ver()
        if library != "glibc":
            version = ""
        return cls(sys.platform, platform.machine(), version)

    @property
    def platform(self) -> Platform | None:
        """Its entry in the matrix, if it has one."""
        for candidate in matrix().platforms:
            if (candidate.sys_platform, candidate.machine) == (self.sys_platform, self.machine):
                return candidate
        return None

    def __str__(self) -> str:
        name = f"{self.sys_platform} {self.machine}"
        if self.platform:
            name = self.platform.name
        if self.sys_platform != "linux":
            return name
        if not self.glibc:
            return f"{name} without glibc"
        return f"{name} with glibc {self.glibc}"

    def can_build(self, runtime: Runtime) -> bool:
        """Return whether TensorFlow has a wheel of `runtime` for it."""
        if self.platform is None or not self._has_glibc(oldest_glibc(runtime)):
            return False
        return any(map(runtime.meets, self.platform.tensorflow.values()))

    def distribution(self, runtime: Runtime) -> str:
        """Return the name of the package that holds `runtime` here, or raise EnvironmentFailedError."""
        if self.platform and self.can_build(runtime):
            return next(name for name, releases in self.platform.tensorflow.items() if runtime.meets(releases))
        remedy = "Give an interpreter that has TensorFlow with --python."
        if (nearest := self.nearest(runtime)) != runtime:
            remedy = f"The nearest release that has one is {nearest.name}."
        raise EnvironmentFailedError(f"TF {runtime.name} has no wheel for {self}. {remedy}")

    def nearest(self, runtime: Runtime) -> Runtime:
        """Return `runtime` if it can be built here, or else the nearest release that can, if there is one."""
        buildable = list(filter(self.can_build, runtimes.listed()))
        if self.can_build(runtime) or not buildable:
            return runtime
        wanted = Version(runtime.tensorflow).minor
        nearest = min(buildable, key=lambda other: abs(Version(other.tensorflow).minor - wanted))
        return nearest.with_variation(runtime.variation)

    def can_install(self, package: UpstreamPackage) -> bool:
        """Return whether an upstream package has a wheel for it."""
        if package.platform and (self.platform is None or self.platform.name != package.platform):
            return False
        return not package.glibc or self._has_glibc(package.glibc)

    def _has_glibc(self, oldest: str) -> bool:
        if self.sys_platform != "linux":
            return True
        return bool(self.glibc) and Version(self.glibc) >= Version(oldest)


def oldest_glibc(runtime: Runtime) -> str:
    """Return the oldest glibc on which `runtime` can be built."""
    return next(glibc for glibc, releases in matrix().glibc.items() if runtime.meets(releases))
