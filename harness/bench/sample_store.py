"""The samples of a comparison so far, and which benchmarks should get more."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.bench import documents, figures
from harness.bench.baseline import Baseline
from harness.bench.messages import Collection, Finished
from harness.bench.plan import BenchPlan
from harness.bench.samples import Outcome, Sample
from harness.bench.sides import ROLES
from harness.bench.trial import Trial
from harness.bench.verdicts import LOOKS
from harness.findings import Json
from harness.results.changes import lies_in
from harness.results.faults import Fault
from harness.results.model import Result
from harness.results.status import Status
from harness.results.subject import Benchmark


@dataclass
class BenchmarkSamples:
    """One benchmark.

    Attributes:
        fingerprint: A digest of its source.
        cost: The seconds that its latest samples took, all told.
    """

    fingerprint: str
    samples: list[Sample] = field(default_factory=list)
    trial: Trial | None = None
    cost: float = 0.0


@dataclass
class SampleStore:
    """The samples of each benchmark, and the results that need no more.

    Attributes:
        first_documents: By role, the JSON that pytest-benchmark wrote in that side's first process.
    """

    plan: BenchPlan
    runtime: str
    baseline: Baseline = field(default_factory=Baseline)
    versions: dict[str, dict[str, str]] = field(default_factory=dict)
    entries: dict[str, BenchmarkSamples] = field(default_factory=dict)
    first_documents: dict[str, dict[str, Any]] = field(default_factory=dict)
    _settled: dict[str, Result] = field(default_factory=dict)

    def start(self, collections: dict[str, Collection]) -> None:
        """Learn the benchmarks from what each side collected."""
        for role, collection in collections.items():
            self.versions[role] = collection.versions
            for name, fingerprint in collection.fingerprints.items():
                if not self.plan.names or name in self.plan.names:
                    self.entries[name] = BenchmarkSamples(fingerprint)
        for role, collection in collections.items():
            # Under a revision that today's benchmarks are too new for, the candidate's runs decide what to say.
            if role == "baseline" and self.baseline.commit:
                continue
            for module, detail in collection.broken_modules.items():
                if not self.plan.names or any(lies_in(name, module) for name in self.plan.names):
                    self.settle(module, Status.FAILED, f"On the {role}: {detail}")
            for name in self.entries.keys() - collection.fingerprints.keys():
                self.settle(name, Status.MISSING, f"The {role} has no such benchmark.")

    def worth_sampling(self, seconds_left: float) -> list[str]:
        """Return the open benchmarks that the next processes should time.

        Each gets the pairs of a first look. After that none takes more than an equal share of the time that is left,
        so a slow benchmark waits until the quick ones have their verdicts.
        """
        open_names = [name for name in self.entries if name not in self._settled]
        if unseen := [name for name in open_names if len(self.entries[name].samples) < LOOKS[0]]:
            return unseen
        by_cost = sorted(open_names, key=lambda name: self.entries[name].cost)
        while by_cost and self.entries[by_cost[-1]].cost * len(by_cost) > seconds_left:
            by_cost.pop()
        return [name for name in open_names if name in by_cost]

    def add(self, name: str, outcome: Outcome, cost: float) -> None:
        """Keep a benchmark's new samples, and settle it if they are enough or if they do not count."""
        for endings in outcome.endings:
            if detail := _describe_unpassed(endings):
                return self._settle_unpassed(name, endings, detail)
        if not outcome.samples:
            return self.settle(name, Status.MISSING, "The test did not call `benchmark` on both sides.")

        entry = self.entries[name]
        # A first process may compile kernels for the card, which the driver then keeps for the later ones.
        is_a_rehearsal = bool(self.plan.device) and entry.trial is None
        if not is_a_rehearsal:
            entry.samples += outcome.samples
        entry.trial, entry.cost = outcome.trial, cost
        if len(entry.samples) in LOOKS:
            result = self._judge(name)
            if figures.is_final(result) or len(entry.samples) >= self.plan.most_pairs:
                self._settled[name] = result
        return None

    def settle(self, name: str, status: Status, detail: str) -> None:
        """Give a benchmark, or a broken file, a result that rests on no timing."""
        self._settled[name] = Result(Benchmark.from_pytest(name), self.runtime, status, detail)

    def results(self) -> list[Result]:
        """Return the broken files, then the benchmarks in the order in which they were collected."""
        results = [result for name, result in self._settled.items() if name not in self.entries]
        for name, entry in self.entries.items():
            if name in self._settled:
                results.append(self._settled[name])
            elif entry.samples:
                results.append(self._judge(name))
        return results

    def documents(self) -> dict[str, dict[str, Json]]:
        """Return, by role, the timings of that side in pytest-benchmark's format."""
        timed = {result.id: self.entries[result.id].samples for result in self.results() if result.measures}
        return {
            role: documents.with_all_processes(
                document, {name: [getattr(sample, role).seconds for sample in timed[name]] for name in timed}
            )
            for role, document in self.first_documents.items()
        }

    def _settle_unpassed(self, name: str, endings: tuple[Finished, Finished], detail: str) -> None:
        self.settle(name, _status_of_unpassed(endings), detail)
        if endings[1].status is Status.PASSED:
            self._settled[name] = self.baseline.only_it_fails(Benchmark.from_pytest(name), self._settled[name])

    def _judge(self, name: str) -> Result:
        entry = self.entries[name]
        assert entry.trial is not None, "A sample comes with its clock."
        count = len(self.entries) // self.plan.copies
        try:
            result = figures.judge_samples(
                name, self.runtime, entry.samples, entry.trial, count, self.plan.least_effect
            )
        except Exception as error:
            fault = Fault.of(error)
            return Result(Benchmark.from_pytest(name), self.runtime, fault.status, fault.detail)
        result.measures["fingerprint"] = entry.fingerprint
        return result


def _describe_unpassed(endings: Sequence[Finished]) -> str:
    by_role = zip(ROLES, endings, strict=True)
    return "\n".join(f"On the {role}: {ending.detail}" for role, ending in by_role if ending.status != Status.PASSED)


def _status_of_unpassed(endings: Sequence[Finished]) -> Status:
    statuses = {ending.status for ending in endings}
    if Status.FAILED in statuses:
        return Status.FAILED
    if Status.PASSED in statuses:
        return Status.MISSING
    return Status.UNSUPPORTED
