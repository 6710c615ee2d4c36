"""What the benchmark worker and its supervisor say to each other.

The worker answers RunBenchmark with SetUp, MakeFirstCall with FirstCall, WarmUp with WarmedUp, each TimeRound with
Timed, each ProfileRound with Profiled, and GoOn with Finished. A test that fails or is skipped sends Finished in place
of any answer. Between two benchmarks it answers WriteDocument with Document.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from harness.bench.causes.profile import CallProfile, OpProfile
from harness.conformance.origins import Origins
from harness.results.status import Status

if TYPE_CHECKING:  # It needs NumPy, which a side with benchmarks of its own may lack.
    from harness.bench.model.workload import Workload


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
    """The worker's request. `implementation` is empty for a user's own benchmarks, and `device` for the host.

    `origins` are those of a revision of the user's code. `is_installed` is whether `--with` has built that code.
    TensorFlow's own benchmarks are left out where both sides would run the very same code, unless they were asked for.
    """

    layout: Layout
    implementation: str
    variables: dict[str, str]
    keyword: str
    full: bool
    device: str
    workload: "Workload | None" = None
    origins: Origins | None = None
    is_installed: bool = False
    leaves_out_tensorflows_own: bool = False

    @property
    def is_users(self) -> bool:
        """Whether the benchmarks are a user's own, and not the bundled ones, a calibration's or a model's."""
        return not self.implementation and not self.layout.paths[0].is_relative_to(Path(__file__).parent)


@dataclass(frozen=True)
class Collection:
    """The worker's first message: a digest of each benchmark's source, and why each broken file is.

    `empty_paths` are the files and folders that were asked for and hold no benchmark, whatever `-k` selects.
    """

    fingerprints: dict[str, str]
    broken_modules: dict[str, str]
    versions: dict[str, str]
    empty_paths: list[Path]


class Order:
    """Any order about a benchmark."""


@dataclass(frozen=True)
class RunBenchmark(Order):
    """Run a test, up to where it calls `benchmark`."""

    name: str


@dataclass(frozen=True)
class MakeFirstCall(Order):
    """Time the first call. To prove that it runs on the device takes time too, so only a rehearsal does that."""

    proves_device: bool = False


@dataclass(frozen=True)
class WarmUp(Order):
    """Do what is not timed between the first call and the rounds."""


@dataclass(frozen=True)
class TimeRound(Order):
    """Time `calls` calls, on one of the two clocks."""

    calls: int


@dataclass(frozen=True)
class ShareCore(TimeRound):
    """In CPU time, on a core that the other side runs on too."""

    core: int


@dataclass(frozen=True)
class TakeTurn(TimeRound):
    """In wall time, while the other side is idle.

    Attributes:
        first_core: Where the calling thread starts. It is free to move on.
        warm_ups: How many untimed calls come first.
    """

    first_core: int | None = None
    warm_ups: int = 0
    measures_demand: bool = False


@dataclass(frozen=True)
class ProfileRound(Order):
    """Profile `calls` calls: their TensorFlow ops, or else their Python functions."""

    calls: int
    of_ops: bool = False


@dataclass(frozen=True)
class GoOn(Order):
    """Let the test go on to its end."""


@dataclass(frozen=True)
class WriteDocument(Order):
    """Have pytest-benchmark and the user's hooks describe the benchmarks that have run."""


@dataclass(frozen=True)
class Document:
    """pytest-benchmark's JSON."""

    text: str


class Report:
    """Any message about the benchmark in hand."""


@dataclass(frozen=True)
class SetUp(Report):
    """The test has reached `benchmark`.

    Attributes:
        rounds: How many may follow the first call. It is infinite unless the test is pedantic.
        can_use_cpu_time: False if the test has a timer of its own.
    """

    rounds: float
    can_use_cpu_time: bool


@dataclass(frozen=True)
class FirstCall(Report):
    """The time of the first call, and the memory that it took."""

    seconds: float
    peak_bytes: int
    device_peak_bytes: int


@dataclass(frozen=True)
class WarmedUp(Report):
    """The test is ready for its rounds."""


@dataclass(frozen=True)
class Timed(Report):
    """One round.

    Attributes:
        seconds: The mean time of a call, by the test's timer.
        elapsed: The time of the whole round, with whatever that timer leaves out.
        demand: The cores that the round wanted, if that was measured.
        cpu_seconds: The mean CPU time of a call, if the demand was measured.
        system_seconds, page_faults: The mean for a call, or 0 if the test's timer leaves part of the call out.
    """

    seconds: float
    elapsed: float = math.nan
    demand: float = math.nan
    cpu_seconds: float = math.nan
    system_seconds: float = 0.0
    page_faults: float = 0.0

    @classmethod
    def mean_of(cls, turns: Sequence["Timed"]) -> "Timed":
        """Return the figures of the average turn, of turns that made equally many calls."""
        return cls(*map(statistics.fmean, zip(*map(astuple, turns), strict=True)))


@dataclass(frozen=True)
class Profiled(Report):
    """One round under a profiler. `ops` is empty if TensorFlow ran none, or none could be seen."""

    calls: int
    timed: Timed
    functions: CallProfile = field(default_factory=dict)
    ops: OpProfile = field(default_factory=dict)


@dataclass(frozen=True)
class Finished(Report):
    """How the test ended, and what it counted."""

    status: Status
    detail: str = ""
    counts: dict[str, float] = field(default_factory=dict)
