"""What a bisect asks of its cases or its benchmarks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeAlias

from harness.bisect.search import Mark
from harness.bisect.steps import Span, Step
from harness.findings import Finding
from harness.matrix.extras import Extra
from harness.results.model import Part, Result, Run
from harness.results.model_verdicts import shortened
from harness.workers.jobs import Scheduler

MOST_ATTEMPTS = 3
"""How often a noisy trial is made before its step is skipped."""


@dataclass(frozen=True)
class Difference:
    """A case or a benchmark that differs. `after` is its result on the bad side, and `before` a case's on the good."""

    id: str
    after: Result
    before: Result | None = None


@dataclass(frozen=True)
class Ends:
    """What the two ends show.

    Attributes:
        differences: What to search for.
        alike: The results on the bad side of what was judged on both, and does not differ.
        unsettled: The ids of those that are too noisy to say.
        parts: What the bad side ran with.
    """

    differences: list[Difference] = field(default_factory=list)
    alike: list[Result] = field(default_factory=list)
    unsettled: list[str] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)


@dataclass(frozen=True)
class Observation:
    """What one trial says of one difference: its `mark`, and for a skip the `reason`. A noisy one is worth a repeat."""

    mark: Mark
    result: Result | None = None
    reason: str = ""
    is_noisy: bool = False


def gist(result: Result) -> str:
    """Return a result's status with the first line of its detail."""
    first_line = shortened(result.detail.partition("\n")[0]).rstrip(".:")
    return ", ".join(filter(None, [result.status, first_line]))


RunTrial: TypeAlias = Callable[[Step, Sequence[Difference]], Run]
"""Makes a trial as `Trials.run` does, or takes it from the journal."""


class Trials(Protocol):
    """Cases or benchmarks, and how to read their results. Its `repr` says all that decides those but the code."""

    @property
    def sources(self) -> Sequence[Path]:
        """The files and folders of the cases or the benchmarks."""

    @property
    def extras(self) -> Sequence[Extra]:
        """What `--with` adds."""

    @property
    def scheduler(self) -> Scheduler:
        """What runs the trials, and knows whether the user has stopped one."""

    def run(self, span: Span, step: Step, differences: Sequence[Difference]) -> Run:
        """Try a step, on everything or else on only `differences`."""

    def compare_ends(self, span: Span, run_trial: RunTrial) -> Ends:
        """Find out what differs between the good side and the bad."""

    def observe(self, difference: Difference, run: Run) -> Observation:
        """Return what a trial says of one difference."""

    def remarks(self, difference: Difference, observations: Sequence[Observation]) -> list[Finding]:
        """Return what the trials of a finished search show beside its answer."""
