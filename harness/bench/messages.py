"""What the benchmark worker and its supervisor say to each other.

After a RunBenchmark the worker sends SetUp, waits for one TimeCalls, and sends Ready. It then answers each TimeCalls
with Timed, until one of no calls lets the test go on. Finished ends the benchmark, and may come at any point.
"""

from dataclasses import dataclass, field
from pathlib import Path

from harness.results.status import Status


@dataclass(frozen=True)
class Layout:
    """Where a side's benchmarks and code are. `reference` holds another revision's packages of the harness."""

    root: Path
    paths: list[Path]
    cwd: Path
    file_patterns: tuple[str, ...]
    reference: Path | None = None


@dataclass(frozen=True)
class BenchRequest:
    """The worker's request. `implementation` is empty for a user's own benchmarks, and `device` for the host."""

    layout: Layout
    implementation: str
    variables: dict[str, str]
    keyword: str
    full: bool
    device: str


@dataclass(frozen=True)
class Collection:
    """The worker's first message: a digest of each benchmark's source, and why each broken file is.

    `empty_paths` are the files and folders that were asked for and hold no benchmark, whatever `-k` selects.
    """

    fingerprints: dict[str, str]
    broken_modules: dict[str, str]
    versions: dict[str, str]
    empty_paths: list[Path]


@dataclass(frozen=True)
class RunBenchmark:
    """An order to start a benchmark's test."""

    name: str


@dataclass(frozen=True)
class TimeCalls:
    """An order to time a round of `count` calls."""

    count: int


class Report:
    """Any message about the benchmark in hand."""


@dataclass(frozen=True)
class SetUp(Report):
    """The test has reached `benchmark`. Its first call is timed, so it waits until the other side is idle."""


@dataclass(frozen=True)
class Ready(Report):
    """The figures of the first call. `can_repeat` is false if each call needs a set-up or a teardown."""

    first_seconds: float
    can_repeat: bool
    peak_bytes: int
    device_peak_bytes: int


@dataclass(frozen=True)
class Timed(Report):
    """The seconds of one call, as the mean of a round."""

    seconds: float


@dataclass(frozen=True)
class Finished(Report):
    """How the test ended, and what it counted."""

    status: Status
    detail: str = ""
    counts: dict[str, int] = field(default_factory=dict)
