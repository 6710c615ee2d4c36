"""The cases of one runtime, which any number of workers take from one queue."""

import dataclasses
import itertools
import shlex
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from harness.conformance.estimate import TimeEstimate
from harness.conformance.expectations import Expectation, unmatched, with_expectations
from harness.conformance.messages import CaseOutcome, Collection, RunCase
from harness.conformance.plan import DEFAULT_TIMEOUT, Plan
from harness.conformance.variants import Variant
from harness.matrix.layers import with_layers
from harness.matrix.targets import Target
from harness.results.errors import BadInputError, EnvironmentFailedError
from harness.results.faults import Fault, stopped_by
from harness.results.model import BUILT_IN, LEFT_TO_FULL, Part, Result
from harness.results.status import Status
from harness.results.subject import CaseFile
from harness.workers.environment import Environment
from harness.workers.jobs import DONE, Job
from harness.workers.supervisor import supervise
from harness.workers.worker_process import START_SECONDS, Launch, Worker, WorkerLostError

# Neighbouring cases may share a costly fixture, but slow ones stand together too.
_CASES_TAKEN_AT_ONCE = 4
_LEFT_OUT = CaseOutcome(Status.UNSUPPORTED, LEFT_TO_FULL.message, findings=[LEFT_TO_FULL.at()])


@dataclass(eq=False)
class RuntimeRun:
    """One runtime's share of a run. `work` may be called from several threads, each of which gets a worker."""

    target: Target
    plan: Plan
    expectations: Sequence[Expectation]
    part: Part
    collection: Collection | None = None
    outcomes: dict[Variant, CaseOutcome] = field(default_factory=dict)
    stop: Result | None = None
    estimate: TimeEstimate = field(default_factory=TimeEstimate)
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
            supervise(
                _WorkerQueue(self, environment, job, progress, from_the_back=next(self._worker_numbers) % 2 == 1), job
            )
        except Exception as error:
            self.stop = self.stop or stopped_by(error, self.target.name)
        if self.stop or len(self.outcomes) == len(self._selected):
            job.announce(DONE)

    def results(self) -> list[Result]:
        """Return what was found, in the suites' order, with the expectations applied."""
        results = [self._result(variant) for variant in self._selected if variant in self.outcomes]
        if self.collection and self.plan.shard == 1:
            results += self._about_the_suites(self.collection)
        if self.stop:
            results.append(self.stop)
        return results

    def may_have_untaken_cases(self) -> bool:
        """Return whether a further worker could find something to do."""
        return self.collection is None or bool(self._untaken)

    def add_outcome(self, variant: Variant, outcome: CaseOutcome) -> None:
        """Keep what happened to a case."""
        with self._lock:
            self.outcomes[variant] = outcome
            self.estimate.add(variant, outcome.seconds)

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
        if not collection.broken_modules:
            return list(unmatched(self.expectations, collection.variants, runtime))
        return [
            Result(CaseFile(module), runtime, outcome.status, outcome.detail)
            for module, outcome in collection.broken_modules.items()
        ]

    def _result(self, variant: Variant) -> Result:
        outcome = self.outcomes[variant]
        result = Result(
            variant.subject,
            self.target.name,
            outcome.status,
            outcome.detail,
            outcome.seconds,
            findings=outcome.findings,
        )
        result = with_expectations(result, self.part, self.expectations)
        if result.exit_code or result.status is Status.EXPECTED_FAILURE:
            return dataclasses.replace(result, rerun=self._rerun_command(variant))
        return result

    def _rerun_command(self, variant: Variant) -> str:
        words = ["tfharness", "conformance", *self.target.flags, "--case", variant.id]
        if variant.implementation not in ("", *BUILT_IN):
            words += ["--impl", variant.implementation]
        if not self.plan.is_bundled:
            words += ["--suites", str(self.plan.suites)]
        for file in self.plan.expectations:
            words += ["--expectations", str(file)]
        if self.plan.timeout != DEFAULT_TIMEOUT:
            words += ["--timeout", f"{self.plan.timeout:g}"]
        return shlex.join(words)


@dataclass
class _WorkerQueue:
    """The work of one worker, and of those that replace it.

    Every second worker works from the back of the queue, so that two do not both set up each file's fixtures.
    """

    run: RuntimeRun
    environment: Environment
    job: Job
    progress: Callable[[], str]
    from_the_back: bool
    waiting: deque[Variant] = field(default_factory=deque)

    def launches(self) -> list[Launch]:
        return [Launch(self.environment, "harness.conformance.worker", self.run.plan)]

    def greet(self, workers: Sequence[Worker]) -> None:
        self.run.set_collection(workers[0].receive(Collection, 2 * START_SECONDS))
        self._next_id()

    def handle(self, item: Variant, workers: Sequence[Worker]) -> None:
        self.job.announce(self.progress())
        environment = self.run.with_layers(self.environment, item.layers, self.job)
        if isinstance(environment, Fault):
            raise WorkerLostError(environment.status, environment.detail)  # Its fixtures were kept for this case.
        workers[0].order(RunCase(item.id, self._next_id(), tuple(map(str, environment.layers))))
        self.run.add_outcome(item, workers[0].receive(CaseOutcome, self.run.plan.timeout))

    def blame(self, item: Variant, fault: Fault) -> None:
        self.run.add_outcome(item, CaseOutcome(fault.status, fault.detail))

    def _next_id(self) -> str | None:
        """Return the id of the case that this worker will run next, taking more from the queue if need be."""
        if not self.waiting:
            self.waiting.extend(self.run.take_cases(self.from_the_back))
        if not self.waiting:
            return None
        return self.waiting[0].id
