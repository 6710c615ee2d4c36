"""The cases of one runtime, which any number of workers take from one queue."""

import dataclasses
import itertools
import shlex
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.conformance import kept_files
from harness.conformance.estimate import TimeEstimate
from harness.conformance.expectations import Expectation, unmatched, with_expectations
from harness.conformance.launcher import Launcher
from harness.conformance.messages import CaseOutcome, Collection
from harness.conformance.plan import Plan
from harness.conformance.variants import Variant
from harness.conformance.worker_queue import WorkerQueue
from harness.matrix.layers import with_layers
from harness.matrix.targets import Target
from harness.results.errors import BadInputError, CancelledError, EnvironmentFailedError
from harness.results.faults import Fault, stopped_by
from harness.results.model import LEFT_TO_FULL, Part, Result
from harness.results.status import Status
from harness.results.subject import CaseFile, WholeRun
from harness.workers.environment import Environment
from harness.workers.jobs import DONE, Job
from harness.workers.supervisor import supervise

# Neighbouring cases may share a costly fixture, but slow ones stand together too.
_CASES_TAKEN_AT_ONCE = 4
_LEFT_OUT = CaseOutcome(Status.UNSUPPORTED, LEFT_TO_FULL.message, findings=[LEFT_TO_FULL.at()])
_NOT_REACHED = CaseOutcome(Status.UNSUPPORTED, "The run stopped at an earlier case, as pytest was told to.")


@dataclass(eq=False)
class RuntimeRun:
    """One runtime's share of a run. `work` may be called from several threads, each of which gets a worker.

    Attributes:
        was_cut_short: Whether `-x`, or `quit` in the debugger, has ended it.
        complaint: Why pytest failed a session after its last case.
    """

    target: Target
    plan: Plan
    expectations: Sequence[Expectation]
    part: Part
    launcher: Launcher
    collection: Collection | None = None
    outcomes: dict[Variant, CaseOutcome] = field(default_factory=dict)
    stop: Result | None = None
    estimate: TimeEstimate = field(default_factory=TimeEstimate)
    was_cut_short: bool = False
    complaint: str = ""
    _failure_count: int = 0
    _recorded: dict[str, str] = field(default_factory=dict)
    _selected: list[Variant] = field(default_factory=list)
    _untaken: deque[Variant] = field(default_factory=deque)
    _environment: Environment | None = None
    _layers: dict[tuple[str, ...], Environment | Fault] = field(default_factory=dict)
    _worker_numbers: Iterator[int] = field(default_factory=itertools.count)
    _was_prepared: bool = False
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def work(self, job: Job, progress: Callable[[], str]) -> None:
        """Run cases until none is left to take, announcing `progress`. An error that ends the run is kept in `stop`."""
        try:
            job.check_cancelled()
            environment = self._prepare(job)
            if environment is None:
                return
            if self.collection is None:
                job.announce("starting")
            from_the_back = next(self._worker_numbers) % 2 == 1
            supervise(WorkerQueue(self, self.launcher.launch_in(environment), job, progress, from_the_back), job)
        except Exception as error:
            self.stop = self.stop or stopped_by(error, self.target.name)
        if self.stop or self.was_cut_short or len(self.outcomes) == len(self._selected):
            job.announce(DONE)

    def results(self) -> list[Result]:
        """Return what was found, in the suites' order, with the expectations applied."""
        variants = [variant for variant in self._selected if variant in self.outcomes or self.was_cut_short]
        results = [self._result(variant, self.outcomes.get(variant, _NOT_REACHED)) for variant in variants]
        if self.collection and self.plan.shard == 1:
            results += self._about_the_suites(self.collection)
        if self.complaint:
            results.append(Result(WholeRun("pytest"), self.target.name, Status.FAILED, self.complaint))
        if self.stop:
            results.append(self.stop)
        return results

    def may_have_untaken_cases(self) -> bool:
        """Return whether a further worker could find something to do."""
        return self.collection is None or (bool(self._untaken) and not self.was_cut_short)

    def add_outcome(self, variant: Variant, outcome: CaseOutcome) -> None:
        """Keep what happened to a case, and its files if it fails the run."""
        has_failed = bool(self._result(variant, outcome).exit_code)
        with self._lock:
            if has_failed and outcome.folder and self.plan.kept_files:
                whereabouts = kept_files.keep(Path(outcome.folder), self.plan.kept_files, self.target.name)
                outcome = dataclasses.replace(outcome, notes=(*outcome.notes, whereabouts))
            if self.plan.record and outcome.status is Status.PASSED:
                self._recorded.setdefault(variant.case, outcome.recorded)
            self.outcomes[variant] = outcome
            self.estimate.add(variant, outcome.seconds)
            self._failure_count += has_failed
            if outcome.has_quit and not self._failure_count:  # Or else the cases that were left would count as fine.
                self.stop = stopped_by(CancelledError(), self.target.name)
            most_failures = self.collection.most_failures if self.collection else 0
            if outcome.has_quit or 0 < most_failures <= self._failure_count:
                self.was_cut_short = True

    def recorded_by_another(self, variant: Variant) -> str | None:
        """Return what a recording run has got of the same case with another Keras, as JSON."""
        return self._recorded.get(variant.case)

    def count(self) -> str:
        """Return how many of its cases have run, for the user."""
        return f"{len(self.outcomes)}/{len(self._selected)}"

    def set_collection(self, collection: Collection) -> None:
        """Fill the queue. Every worker collects the same, so the first speaks for all."""
        with self._lock:
            if self.collection is None:
                self._selected = self.plan.select(collection.matching)
                self.outcomes = dict.fromkeys(filter(self.plan.leaves_out, self._selected), _LEFT_OUT)
                self._untaken = deque(variant for variant in self._selected if variant not in self.outcomes)
                self.estimate = TimeEstimate(self._untaken)
                versions = self.part.versions | collection.versions
                self.part = dataclasses.replace(self.part, device=collection.device, versions=versions)
                self.collection = collection

    def take_cases(self, from_the_back: bool) -> list[Variant]:
        """Return a few neighbouring cases from one end of the queue, which no other worker will then get."""
        with self._lock:
            count = min(_CASES_TAKEN_AT_ONCE, len(self._untaken))
            if from_the_back:
                return [self._untaken.pop() for _ in range(count)][::-1]
            return [self._untaken.popleft() for _ in range(count)]

    def with_layers(self, environment: Environment, names: tuple[str, ...], job: Job) -> Environment | Fault:
        """Return the environment with the layers that a case needs, or why it cannot be had. Each is tried once."""
        if names not in self._layers:
            try:
                self._layers[names] = layered = with_layers(environment, names, job)
            except (BadInputError, EnvironmentFailedError) as error:
                self._layers[names] = Fault.of(error)
            else:
                with self._lock:
                    self.part = dataclasses.replace(self.part, versions=layered.versions | self.part.versions)
        return self._layers[names]

    def _prepare(self, job: Job) -> Environment | None:
        """Return the environment, which only the first worker builds. None if that failed."""
        with self._lock:
            if not self._was_prepared:
                self._was_prepared = True
                environment = self._environment = self.target.prepare(job)
                self.part = dataclasses.replace(self.part, versions=environment.versions, extras=environment.extra_pins)
            return self._environment

    def _about_the_suites(self, collection: Collection) -> list[Result]:
        """Return the modules that are broken; or else the expectations that match no case."""
        runtime = self.target.name
        # Arguments for pytest may leave files out, and a recording run has only upstream's variants.
        if not (collection.broken_modules or self.plan.pytest_arguments or self.plan.record):
            return list(unmatched(self.expectations, collection.variants, runtime))
        return [
            Result(CaseFile(module), runtime, outcome.status, outcome.detail)
            for module, outcome in collection.broken_modules.items()
        ]

    def _result(self, variant: Variant, outcome: CaseOutcome) -> Result:
        as_it_was = Result(
            variant.subject,
            self.target.name,
            outcome.status,
            outcome.detail,
            outcome.seconds,
            findings=outcome.findings,
        )
        if self.plan.record and outcome.status is Status.PASSED:  # It was compared with itself.
            return as_it_was
        result = with_expectations(as_it_was, self.part, self.expectations)
        if outcome.excuse and result == as_it_was and not self.plan.is_isolated:
            result = dataclasses.replace(result, status=Status.EXPECTED_FAILURE, reason=outcome.excuse)
        if result.exit_code:
            result = dataclasses.replace(result, detail="\n".join(filter(None, [result.detail, *outcome.notes])))
        if result.exit_code or result.status is Status.EXPECTED_FAILURE:
            device = ["--device=gpu"] if self.target.card else []
            rerun = ["tfharness", "conformance", *self.target.flags, *device, *self.plan.flags_for(variant)]
            return dataclasses.replace(result, rerun=shlex.join(rerun))
        return result
