"""What kept runs say together: how each benchmark has moved from commit to commit, and when each case began to fail."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from harness.results.history.cases import CaseHistory, CaseLog
from harness.results.history.trends import Trend, trends_of
from harness.results.joined import taken_apart
from harness.results.model import Run

__all__ = ["CaseHistory", "History", "Trend"]


@dataclass(frozen=True)
class History:
    """The runs of benchmarks, their trends, and the cases that have a story to tell."""

    benchmark_runs: list[Run] = field(default_factory=list)
    trends: list[Trend] = field(default_factory=list)
    cases: list[CaseHistory] = field(default_factory=list)

    @classmethod
    def of(cls, runs: Iterable[Run]) -> "History":
        """Return the history of runs in any order. Those of cases are large, so none of them is kept."""
        benchmark_runs, log = [], CaseLog()
        for run in runs:
            for piece in taken_apart(run):
                if piece.command == "bench":
                    benchmark_runs.append(piece)
                elif piece.command == "conformance":
                    log.add(piece)
        return cls(benchmark_runs, trends_of(benchmark_runs), log.histories())
