"""Comparing two sides over fresh process pairs, with more pairs only for the verdicts that are still open."""

import contextlib
import random
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.bench.figures import judge_samples
from harness.bench.layouts import laid_out
from harness.bench.messages import BenchRequest, Collection, Finished
from harness.bench.sides import ROLES, Side
from harness.bench.turns import Sample, take_turns
from harness.bench.verdicts import LOOKS
from harness.matrix.environments import Environment
from harness.matrix.extras import Extra
from harness.matrix.jobs import Job
from harness.matrix.supervisor import supervise
from harness.matrix.worker_process import START_SECONDS, Launch, Worker
from harness.results.errors import BadInputError
from harness.results.faults import Fault, stopped_by
from harness.results.model import Result, Run
from harness.results.status import Status


@dataclass(frozen=True)
class BenchPlan:
    """The options of `bench`. `device` is empty for the host, and `least_effect` is a share, not a percentage."""

    paths: Sequence[Path]
    keyword: str = ""
    full: bool = False
    device: str = ""
    least_effect: float = 0.03
    budget: float = 420.0
    timeout: float = 600.0
    extras: Sequence[Extra] = ()


def compare(sides: Sequence[Side], plan: BenchPlan, machine: dict[str, str], job: Job) -> Run:
    """Time the benchmarks of `plan` on a baseline and a candidate. An error that ends it early becomes a result."""
    ledger = _Ledger(plan, runtime=sides[1].target.name)
    stops = []
    launches: list[Launch] = []
    try:
        with contextlib.ExitStack() as stack:
            layouts = [stack.enter_context(laid_out(side, plan.paths)) for side in sides]
            for side, layout in zip(sides, layouts, strict=True):
                request = BenchRequest(
                    layout, side.implementation, side.variables, plan.keyword, plan.full, plan.device
                )
                launches.append(Launch(side.target.prepare(job), "harness.bench.worker", request, layout.cwd))
            _run_pairs(launches, ledger, job)
    except Exception as error:
        stops.append(stopped_by(error))

    context: dict[str, object] = {"machine": machine, "least_effect": plan.least_effect}
    environments = {role: launch.environment for role, launch in zip(ROLES, launches, strict=False)}
    for role, side in zip(ROLES, sides, strict=True):
        context[role] = {
            "side": side.text,
            "commit": side.commit,
            **_packages(environments.get(role)),
            **ledger.versions.get(role, {}),
        }
    return Run("bench", [*stops, *ledger.results()], context=context)


def _packages(environment: Environment | None) -> dict[str, object]:
    """Return what a result records of a side's environment, if that was built."""
    if environment is None:
        return {}
    return {**environment.versions, "extras": environment.extra_pins}


def _run_pairs(launches: Sequence[Launch], ledger: "_Ledger", job: Job) -> None:
    deadline = time.monotonic() + ledger.plan.budget
    for number in range(1, LOOKS[-1] + 1):
        supervise(_ProcessPair(number, launches, ledger, job, deque(ledger.open_benchmarks())), job)
        if number in LOOKS:
            ledger.settle_clear_verdicts()
        is_over_budget = number >= LOOKS[0] and time.monotonic() > deadline
        if is_over_budget or not ledger.open_benchmarks():
            return


@dataclass
class _Ledger:
    """The samples of each benchmark so far, and the results that need no more."""

    plan: BenchPlan
    runtime: str
    versions: dict[str, dict[str, str]] = field(default_factory=dict)
    _fingerprints: dict[str, str] = field(default_factory=dict)
    _samples: dict[str, list[Sample]] = field(default_factory=dict)
    _settled: dict[str, Result] = field(default_factory=dict)

    def start(self, collections: dict[str, Collection]) -> None:
        """Learn the benchmarks from what each side collected."""
        for role, collection in collections.items():
            self.versions[role] = collection.versions
            self._fingerprints |= collection.fingerprints
        self._samples = {name: [] for name in self._fingerprints}
        for role, collection in collections.items():
            for module, detail in collection.broken_modules.items():
                self.settle(module, Status.FAILED, f"On the {role}: {detail}")
            for name in self._fingerprints.keys() - collection.fingerprints.keys():
                self.settle(name, Status.MISSING, f"The {role} has no such benchmark.")

    def open_benchmarks(self) -> list[str]:
        return [name for name in self._samples if name not in self._settled]

    def add(self, name: str, endings: Sequence[Finished], sample: Sample | None) -> None:
        """Keep a pair's sample, or settle the benchmark if the pair gave none that counts."""
        unpassed = {role: ending for role, ending in zip(ROLES, endings, strict=True) if ending.status != Status.PASSED}
        if unpassed:
            detail = "\n".join(f"On the {role}: {ending.detail}" for role, ending in unpassed.items())
            self.settle(name, _status_of_unpassed(endings), detail)
        elif sample is None:
            self.settle(name, Status.MISSING, "The test did not call `benchmark` on both sides.")
        else:
            self._samples[name].append(sample)

    def settle(self, name: str, status: Status, detail: str) -> None:
        self._settled[name] = Result(name, self.runtime, status, detail, case=name)

    def settle_clear_verdicts(self) -> None:
        for name in self.open_benchmarks():
            result = self._judge(name)
            if result.status is not Status.INCONCLUSIVE:
                self._settled[name] = result

    def results(self) -> list[Result]:
        """Return the broken files, then the benchmarks in the order in which they were collected."""
        results = [result for name, result in self._settled.items() if name not in self._samples]
        for name, samples in self._samples.items():
            if name in self._settled:
                results.append(self._settled[name])
            elif samples:
                results.append(self._judge(name))
        return results

    def _judge(self, name: str) -> Result:
        try:
            result = judge_samples(name, self.runtime, self._samples[name], len(self._samples), self.plan.least_effect)
        except Exception as error:
            fault = Fault.of(error)
            return Result(name, self.runtime, fault.status, fault.detail, case=name)
        result.measures["fingerprint"] = self._fingerprints[name]
        return result


def _refuse_empty_paths(collections: Sequence[Collection]) -> None:
    """A side that lacks a benchmark, or cannot import it, has results of its own to say so."""
    if all(collection.empty_paths and not collection.broken_modules for collection in collections):
        name = collections[0].empty_paths[0].name
        raise BadInputError(f"{name} holds no benchmark. Give files whose tests use the `benchmark` fixture.")


def _status_of_unpassed(endings: Sequence[Finished]) -> Status:
    statuses = {ending.status for ending in endings}
    if Status.FAILED in statuses:
        return Status.FAILED
    if Status.PASSED in statuses:
        return Status.MISSING
    return Status.UNSUPPORTED


@dataclass
class _ProcessPair:
    """The work of one fresh pair of workers: a sample of each open benchmark."""

    number: int
    sides: Sequence[Launch]
    ledger: _Ledger
    job: Job
    waiting: deque[str]
    _is_swapped: bool = False

    def launches(self) -> Sequence[Launch]:
        """Return the sides in random order, so that neither always starts first."""
        self._is_swapped = random.random() < 0.5
        if self._is_swapped:
            return self.sides[::-1]
        return self.sides

    def greet(self, workers: Sequence[Worker]) -> None:
        collections = [worker.receive(Collection, START_SECONDS) for worker in self._baseline_first(workers)]
        if not self.ledger.versions:
            _refuse_empty_paths(collections)
            self.ledger.start(dict(zip(ROLES, collections, strict=True)))
            self.waiting.extend(self.ledger.open_benchmarks())

    def handle(self, item: str, workers: Sequence[Worker]) -> None:
        self.job.announce(f"{self.number}: {item}")
        endings, sample = take_turns(self._baseline_first(workers), item, self.ledger.plan.timeout)
        self.ledger.add(item, endings, sample)

    def blame(self, item: str, fault: Fault) -> None:
        status = fault.status
        if status in (Status.CRASHED, Status.TIMED_OUT):
            status = Status.FAILED
        self.ledger.settle(item, status, fault.detail)

    def _baseline_first(self, workers: Sequence[Worker]) -> Sequence[Worker]:
        if self._is_swapped:
            return workers[::-1]
        return workers
