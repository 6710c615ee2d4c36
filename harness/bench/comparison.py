"""Comparing two sides over fresh process pairs, with more pairs only for the verdicts that are still open."""

import contextlib
import dataclasses
import json
import random
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.bench import clocks
from harness.bench.baseline import Baseline
from harness.bench.causes.profiling import find_causes
from harness.bench.client import BenchWorker
from harness.bench.layouts import laid_out, root_of
from harness.bench.messages import BenchRequest, Collection, Document, Layout, WriteDocument
from harness.bench.plan import BenchPlan
from harness.bench.rounds import Pair
from harness.bench.sample_store import SampleStore
from harness.bench.samples import Sampling, take_samples
from harness.bench.sides import ROLES, Side
from harness.conformance.revisions import Revision
from harness.results.errors import BadInputError
from harness.results.faults import Fault, stopped_by
from harness.results.model import Run
from harness.results.status import Status
from harness.workers.environment import Environment
from harness.workers.jobs import Job
from harness.workers.supervisor import supervise
from harness.workers.worker_process import START_SECONDS, Launch, Worker


def compare(sides: Sequence[Side], plan: BenchPlan, machine: dict[str, str], job: Job) -> Run:
    """Time the benchmarks of `plan` on a baseline and a candidate. An error that ends it early becomes a result."""
    baseline = Baseline(sides[0].commit, root_of(sides[0], plan.paths))
    sample_store = SampleStore(plan, runtime=sides[1].target.name, baseline=baseline)
    has_one_runtime = sides[0].target.flags == sides[1].target.flags
    stops = []
    launches: list[Launch] = []
    try:
        with contextlib.ExitStack() as stack:
            layouts = [stack.enter_context(laid_out(side, plan.paths)) for side in sides]
            for side, (layout, revision) in zip(sides, layouts, strict=True):
                launches.append(_launch(side, layout, revision, plan, has_one_runtime, job))
            _run_waves(launches, sample_store, job)
            find_causes(launches, sample_store, job)
    except Exception as error:
        stops.append(stopped_by(error))

    documents = sample_store.documents()
    context: dict[str, object] = {"machine": machine, "least_effect": plan.least_effect, "pytest_benchmark": documents}
    if plan.workload is None:
        context["options"] = plan.flags
    environments = {role: launch.environment for role, launch in zip(ROLES, launches, strict=False)}
    for role, side in zip(ROLES, sides, strict=True):
        context[role] = {
            "side": side.text,
            "runtime": side.target.name,
            "commit": side.commit,
            **_packages(environments.get(role)),
            **sample_store.versions.get(role, {}),
        }
        if side.commit and role in documents:  # pytest-benchmark saw the working tree, or no repository.
            documents[role]["commit_info"] = {"id": side.commit, "dirty": False}
    return Run("bench", [*stops, *sample_store.results()], context=context)


def _launch(
    side: Side, layout: Layout, revision: Revision | None, plan: BenchPlan, has_one_runtime: bool, job: Job
) -> Launch:
    environment = side.target.prepare(job)
    request = BenchRequest(
        layout,
        side.implementation,
        side.variables,
        plan.keyword,
        plan.full,
        plan.device,
        plan.workload,
        is_installed=environment.project is not None,
        leaves_out_tensorflows_own=has_one_runtime and plan.selects_nothing,
    )
    if revision:
        environment = revision.importing_from_it(environment)
        request = dataclasses.replace(request, origins=revision.origins(environment))
    return Launch(environment, "harness.bench.worker", request, layout.cwd, runs_users_tests=request.is_users)


def _packages(environment: Environment | None) -> dict[str, object]:
    """Return what a result records of a side's environment, if that was built."""
    if environment is None:
        return {}
    return {**environment.versions, "extras": environment.extra_pins}


def _run_waves(launches: Sequence[Launch], sample_store: SampleStore, job: Job) -> None:
    deadline = time.monotonic() + sample_store.plan.budget
    pair_count = 1
    if sample_store.plan.may_overlap:
        pair_count = len(clocks.timing_cores())
    names: list[str] = []  # The first workers tell which there are.
    while True:
        wave = _Wave(launches, pair_count, sample_store, job, deque(names))
        supervise(wave, job)
        sample_store.look()
        # One start is that of the next wave, and one that of the profiles.
        names = sample_store.worth_sampling(deadline - time.monotonic() - 2 * wave.seconds_to_start)
        if not names:
            return


def _refuse_empty_paths(collections: Sequence[Collection]) -> None:
    """A side that lacks a benchmark, or cannot import it, has results of its own to say so."""
    if all(collection.empty_paths and not collection.broken_modules for collection in collections):
        name = collections[0].empty_paths[0].name
        raise BadInputError(f"{name} holds no benchmark. Give files whose tests use the `benchmark` fixture.")


@dataclass
class _Wave:
    """The work of fresh pairs of workers, one for each core: a sample from each pair, of each benchmark."""

    sides: Sequence[Launch]
    pair_count: int
    sample_store: SampleStore
    job: Job
    waiting: deque[str]
    seconds_to_start: float = 0.0
    _seconds_of_rounds: float = 0.0
    _launched_at: float = 0.0
    _roles: list[str] = field(default_factory=list)

    def launches(self) -> Sequence[Launch]:
        """Return the sides of each pair in random order, so that neither always starts first."""
        self._launched_at = time.monotonic()
        self._roles = [role for _ in range(self.pair_count) for role in random.sample(ROLES, len(ROLES))]
        return [self.sides[ROLES.index(role)] for role in self._roles]

    def greet(self, workers: Sequence[Worker]) -> None:
        collections = {
            role: worker.receive(Collection, START_SECONDS) for role, worker in zip(self._roles, workers, strict=True)
        }
        if not self.sample_store.versions:
            _refuse_empty_paths(list(collections.values()))
            self.sample_store.start({role: collections[role] for role in ROLES})
            self.waiting.extend(self.sample_store.worth_sampling(self.sample_store.plan.budget))
        # Processes that were slow to start, for the sake of few benchmarks, are worth more rounds.
        self.seconds_to_start = time.monotonic() - self._launched_at
        self._seconds_of_rounds = self.seconds_to_start / max(1, len(self.waiting))

    def handle(self, item: str, workers: Sequence[Worker]) -> None:
        plan, entry = self.sample_store.plan, self.sample_store.entries[item]
        self.job.announce(f"{len(entry.samples) + self.pair_count} pairs: {item}")
        sampling = Sampling(self._seconds_of_rounds, plan.least_effect, entry.trial, plan.may_overlap)
        start = time.monotonic()
        outcome = take_samples(self._pairs(workers), item, sampling)
        self.sample_store.add(item, outcome, cost=time.monotonic() - start)
        if not self.waiting and not self.sample_store.first_documents:
            self._fetch_documents(workers)

    def blame(self, item: str, fault: Fault) -> None:
        status = fault.status
        if status in (Status.CRASHED, Status.TIMED_OUT):
            status = Status.FAILED
        self.sample_store.settle(item, status, fault.detail)

    def _fetch_documents(self, workers: Sequence[Worker]) -> None:
        first_pair = dict(zip(self._roles[: len(ROLES)], workers, strict=False))
        for worker in first_pair.values():
            worker.order(WriteDocument())
        for role, worker in first_pair.items():
            if text := worker.receive(Document, START_SECONDS).text:
                self.sample_store.first_documents[role] = json.loads(text)

    def _pairs(self, workers: Sequence[Worker]) -> list[Pair]:
        clients: dict[str, list[BenchWorker]] = {role: [] for role in ROLES}
        for role, worker in zip(self._roles, workers, strict=True):
            clients[role].append(BenchWorker(role, worker, self.sample_store.plan.timeout))
        return list(map(Pair, clients["baseline"], clients["candidate"]))
