"""How often the verdicts are wrong on this machine: whole comparisons of work whose true ratios are known."""

import dataclasses
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from harness.bench.comparison import Comparison
from harness.bench.sides import Side
from harness.matrix import targets
from harness.results.model import Result

_WORK = Path(__file__).with_name("known_work.py")
_LEAST_SHARE_RIGHT = 0.95


@dataclass
class Calibration:
    runs: int
    statuses: list[dict[str, str]] = field(default_factory=list)
    problems: list[Result] = field(default_factory=list)

    def run(self, announce: Callable[[str], None], cancelled: threading.Event) -> None:
        target = targets.own(sys.executable, needs_tensorflow=False)
        sides = [Side("as it is", target), Side("slowed", target, variables={"HARNESS_SLOWED": "1"})]
        while len(self.statuses) < self.runs and not self.problems:
            announce(f"{len(self.statuses)}/{self.runs}")
            comparison = Comparison(sides, [_WORK])
            comparison.run(lambda state: None, cancelled)
            results = comparison.as_run({}).results
            self.problems = [result for result in results if not result.measures]
            if not self.problems:
                self.statuses.append({result.id.partition("::")[2]: result.status for result in results})
        announce("done")

    def results(self) -> list[Result]:
        alarms = sum(
            any(status in ("faster", "slower") for name, status in run.items() if "identical" in name)
            for run in self.statuses
        )
        caught = {size: sum(run[f"test_slowed[{size}]"] == "slower" for run in self.statuses) for size in (10, 5)}
        count = len(self.statuses)
        found = [
            self._result("false alarms", count - alarms, f"{alarms} of {count} runs had any on identical code."),
            self._result("10% slower", caught[10], f"Caught in {caught[10]} of {count} runs."),
            dataclasses.replace(
                self._result("5% slower", caught[5], f"Caught in {caught[5]} of {count} runs."), advisory=True
            ),
        ]
        return [*found, *self.problems] if count else self.problems

    def _result(self, name: str, right: int, detail: str) -> Result:
        status = "passed" if right >= _LEAST_SHARE_RIGHT * len(self.statuses) else "failed"
        return Result(name, "this machine", status, detail, case=name)
