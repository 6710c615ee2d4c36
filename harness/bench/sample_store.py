"""The samples of a comparison so far, and which benchmarks should get more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.bench import documents, figures, noise
from harness.bench.baseline import Baseline
from harness.bench.messages import Collection, Finished
from harness.bench.plan import BenchPlan
from harness.bench.samples import Outcome, Sample
from harness.bench.sides import ROLES
from harness.bench.trial import KindOfNoise, Trial
from harness.bench.verdicts import LOOKS
from harness.findings import Json
from harness.results.changes import lies_in
from harness.results.faults import Fault
from harness.results.model import Result
from harness.results.status import Status
from harness.results.subject import Benchmark

_WAVES_WORTH_STARTING = 2  # One more wave seldom settles a benchmark, so it gets one only if there is time for two.
_WAVES_KEPT_FOR_AN_ANSWER = 10  # As many as lead from the first look to the last, at two pairs each.


@dataclass
class BenchmarkSamples:
    """One benchmark.

    Attributes:
        fingerprint: A digest of its source.
        cost: The seconds that its latest samples took, all told.
        latest: Its result at the latest look.
    """

    fingerprint: str
    samples: list[Sample] = field(default_factory=list)
    trial: Trial | None = None
    cost: float = 0.0
    latest: Result | None = None

    @property
    def has_an_answer(self) -> bool:
        """Whether the latest look came to any verdict."""
        return self.latest is not None and self.latest.status is not Status.INCONCLUSIVE

    @property
    def current_result(self) -> Result | None:
        """That of the latest look, if no pair has been added since. The same pairs are never judged twice."""
        if self.latest and self.latest.measures.get("pairs") == len(self.samples):
            return self.latest
        return None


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

    def look(self) -> None:
        """Judge each open benchmark that has the pairs for a look, and settle it if they are enough.

        It is done once all have had their turn, since each verdict draws on the noise of the others.
        """
        due = [name for name in self._open_names() if len(self.entries[name].samples) in LOOKS]
        for name, result in self._judge(due).items():
            self.entries[name].latest = result
            has_all_its_pairs = len(self.entries[name].samples) >= self.plan.most_pairs
            if has_all_its_pairs or figures.is_final(result, self.plan.least_effect):
                self._settled[name] = result

    def worth_sampling(self, seconds_left: float) -> list[str]:
        """Return the open benchmarks that the next processes should time.

        Each gets the pairs of a first look. After that, quick ones go before slow ones. One that has an answer gets
        only the time that those with none could not use, and that is not kept for the profiles.
        """
        open_names = self._open_names()
        if unseen := [name for name in open_names if len(self.entries[name].samples) < LOOKS[0]]:
            return unseen
        looks = [entry.latest for entry in self.entries.values() if entry.latest]
        changed = [result.id for result in looks if figures.time_has_changed(result)]
        seconds_left -= sum(self.entries[name].cost for name in changed if self.plan.profiles(name))
        unanswered = [name for name in open_names if not self.entries[name].has_an_answer]
        chosen = self._quickest_that_fit(unanswered, seconds_left)
        seconds_left -= _WAVES_KEPT_FOR_AN_ANSWER * sum(self.entries[name].cost for name in chosen)
        chosen += self._quickest_that_fit([name for name in open_names if name not in unanswered], seconds_left)
        return [name for name in open_names if name in chosen]

    def _quickest_that_fit(self, names: Sequence[str], seconds: float) -> list[str]:
        chosen = []
        for name in sorted(names, key=lambda name: self.entries[name].cost):
            seconds -= self.entries[name].cost * _WAVES_WORTH_STARTING
            if seconds < 0:
                break
            chosen.append(name)
        return chosen

    def add(self, name: str, outcome: Outcome, cost: float) -> None:
        """Keep a benchmark's new samples, or settle it if they do not count."""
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
        return None

    def settle(self, name: str, status: Status, detail: str) -> None:
        """Give a benchmark, or a broken file, a result that rests on no timing."""
        self._settled[name] = Result(Benchmark.from_pytest(name), self.runtime, status, detail)

    def results(self) -> list[Result]:
        """Return the broken files, then the benchmarks in the order in which they were collected."""
        broken_files = [result for name, result in self._settled.items() if name not in self.entries]
        results = self._judge([name for name in self._open_names() if self.entries[name].samples]) | self._settled
        return [*broken_files, *(results[name] for name in self.entries if name in results)]

    def replace(self, result: Result) -> None:
        """Settle a benchmark with a result that says more than its timing did."""
        self._settled[result.id] = result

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

    def _open_names(self) -> list[str]:
        return [name for name in self.entries if name not in self._settled]

    def _judge(self, names: Sequence[str]) -> dict[str, Result]:
        kinds = {entry.trial.kind_of_noise for entry in self.entries.values() if entry.trial}
        standards = {kind: self._standards(kind) for kind in kinds}
        return {name: self.entries[name].current_result or self._judge_one(name, standards) for name in names}

    def _standards(self, kind: KindOfNoise) -> figures.Standards:
        alike = [entry.samples for entry in self.entries.values() if entry.trial and entry.trial.kind_of_noise == kind]
        alike = [samples for samples in alike if samples and not samples[0].has_own_timer]
        return figures.Standards(
            len(self.entries) // self.plan.copies,
            self.plan.least_effect,
            noise.typical_variance([sample.log_ratio for sample in samples] for samples in alike),
            noise.typical_variance([sample.first_log_ratio for sample in samples] for samples in alike),
        )

    def _judge_one(self, name: str, by_kind: Mapping[KindOfNoise, figures.Standards]) -> Result:
        entry = self.entries[name]
        assert entry.trial is not None, "A sample comes with its clock."
        standards = by_kind[entry.trial.kind_of_noise]
        if entry.samples[0].has_own_timer:
            standards = figures.Standards(standards.benchmark_count, standards.least_effect)
        try:
            result = figures.judge_samples(name, self.runtime, entry.samples, entry.trial, standards)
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
