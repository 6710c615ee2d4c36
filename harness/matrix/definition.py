"""The content of matrix.toml."""

import functools
from dataclasses import dataclass
from pathlib import Path

import tomlkit

FILE = Path(__file__).with_name("matrix.toml")


@dataclass(frozen=True)
class Platform:
    """A system and a processor. `tensorflow` maps each distribution to a condition on the releases that have it."""

    name: str
    sys_platform: str
    machine: str
    tensorflow: dict[str, str]

    @property
    def marker(self) -> str:
        """The environment marker that selects it in a requirements file."""
        return f"sys_platform == '{self.sys_platform}' and platform_machine == '{self.machine}'"


@dataclass(frozen=True)
class UpstreamPackage:
    """A package that cases run against. `platform` and `glibc` are empty unless its wheel needs them."""

    pin: str
    runtimes: str
    platform: str = ""
    glibc: str = ""


@dataclass(frozen=True)
class Matrix:
    """The file's comments say what each field is for. `runtimes` has each release's pins, oldest first."""

    python: str
    default: list[str]
    ci_shards: int
    tools: list[str]
    constraints: list[str]
    numbered_like_tensorflow: list[str]
    upstream: list[UpstreamPackage]
    layers: dict[str, dict[str, str]]
    glibc: dict[str, str]
    platforms: list[Platform]
    runtimes: dict[str, dict[str, str]]


@functools.cache
def matrix() -> Matrix:
    """Return the matrix that ships with the package."""
    stored = tomlkit.parse(FILE.read_text(encoding="utf-8")).unwrap()
    return Matrix(
        python=stored["python"],
        default=stored["default"],
        ci_shards=stored["ci-shards"],
        tools=stored["tools"],
        constraints=stored["constraints"],
        numbered_like_tensorflow=stored["numbered-like-tensorflow"],
        upstream=[UpstreamPackage(pin, **where) for pin, where in stored["upstream"].items()],
        layers=stored["layers"],
        glibc=stored["glibc"],
        platforms=[
            Platform(name, table["sys-platform"], table["machine"], table["tensorflow"])
            for name, table in stored["platforms"].items()
        ],
        runtimes=stored["runtimes"],
    )
