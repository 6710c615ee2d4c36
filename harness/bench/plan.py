"""What a user asks of a benchmark run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.bench import clocks
from harness.bench.model.workload import Workload
from harness.bench.verdicts import LOOKS
from harness.bundled import bundled_suites
from harness.matrix.extras import Extra

DEFAULT_BUDGET = 560.0


@dataclass(frozen=True)
class BenchPlan:
    """The options of `bench`.

    Attributes:
        device: Empty for the host.
        least_effect: A share, not a percentage.
        copies: How many runs the benchmarks stand for, each with its own bound on false alarms. Calibration sets it.
        workload: The model of `--model`, and its requests.
        tf: The runtime, if neither side names one.
        names: The ids of the only benchmarks to time, if not all.
        profiled: A benchmark that is slower or faster is profiled if its id holds one of these.
    """

    paths: Sequence[Path]
    keyword: str = ""
    full: bool = False
    device: str = ""
    least_effect: float = 0.03
    budget: float = DEFAULT_BUDGET
    timeout: float = 600.0
    extras: Sequence[Extra] = ()
    in_turns: bool = False
    copies: int = 1
    most_pairs: int = LOOKS[-1]
    workload: Workload | None = None
    tf: str = ""
    names: Sequence[str] = ()
    profiled: Sequence[str] = ("",)

    @property
    def flags(self) -> list[str]:
        """What repeats the run in `bisect`, apart from its sides and `-k`."""
        words = ["--benchmarks", *(os.path.relpath(path) for path in self.paths if path != bundled_suites())]
        words += [word for extra in self.extras for word in extra.flags]
        switches = {"--device=gpu": self.device, "--full": self.full, "--in-turns": self.in_turns}
        return words + [flag for flag, is_on in switches.items() if is_on]

    @property
    def selects_nothing(self) -> bool:
        """Whether it is of all the bundled benchmarks, with none asked for by name."""
        return list(self.paths) == [bundled_suites()] and not self.keyword and not self.names

    def profiles(self, name: str) -> bool:
        """Return whether to find where a benchmark's time moved, if it did."""
        return any(part in name for part in self.profiled)

    @property
    def may_overlap(self) -> bool:
        """Whether the two sides may make timed calls at the same time."""
        return clocks.CAN_PIN and not self.device and not self.in_turns
