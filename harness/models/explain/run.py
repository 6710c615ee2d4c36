"""`explain`: for each signature, whether two sides agree, and if not, where they part."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from harness.findings import FindingKind
from harness.matrix.jobs import Job
from harness.matrix.supervisor import supervise
from harness.matrix.worker_process import START_SECONDS, Launch, Worker
from harness.models.calls.messages import Ready, Start
from harness.models.calls.plan import SignaturePlan, plan_model
from harness.models.calls.runner import RunSettings
from harness.models.diff import plan_for_new
from harness.models.explain.judge import explain_signature
from harness.models.explain.sides import WORKER, Side
from harness.models.inputs.fit import fit_requests
from harness.models.inputs.raw import RawRequest
from harness.models.judgement import Judgement
from harness.models.savedmodel.model import SavedModel
from harness.results.errors import BadInputError
from harness.results.faults import Fault, stopped_by
from harness.results.model import Part, Result, Run
from harness.results.status import Status

OTHER_INPUTS = FindingKind(
    "other_inputs", "The two models take other inputs, so no request fits both.", "See `tfharness diff`."
)


def explain_models(old: SavedModel, new: SavedModel, raw_requests: Sequence[RawRequest], settings: RunSettings) -> Run:
    """Return a result for each signature that both models have.

    OLD runs on the first target of `settings` and NEW on the last. One model on two runtimes is given as both.

    Raises:
        BadInputError: A request does not fit `old`, or the models have no signature in common.
    """
    if not old.graph.signatures.keys() & new.graph.signatures.keys():
        raise BadInputError(
            f"There is no signature to call in both: {old.path_as_given} has {list(old.graph.signatures)}, "
            f"and {new.path_as_given} has {list(new.graph.signatures)}. Export them with one of the same name."
        )
    work = _Work(old, new, settings)
    for signature, old_plan in plan_model(old, fit_requests(old, raw_requests), settings.allow_writes).items():
        if signature not in new.graph.signatures:
            continue
        if isinstance(old_plan, Judgement):
            work.judgements[signature] = old_plan
        elif isinstance(new_plan := plan_for_new(old_plan, new, settings.allow_writes), SignaturePlan):
            work.waiting.append((old_plan, new_plan))
        else:
            work.judgements[signature] = new_plan or Judgement(Status.NO_INPUTS, [OTHER_INPUTS.at(signature=signature)])

    runtime = settings.targets[-1].name
    problems = settings.scheduler.run({runtime: work.carry_out})[runtime]
    results = [_result(judgement, signature, runtime, new) for signature, judgement in sorted(work.judgements.items())]
    return Run("explain", [*problems, *results], work.parts)


def _result(judgement: Judgement, signature: str, runtime: str, model: SavedModel) -> Result:
    findings = [replace(finding, signature=signature) for finding in judgement.findings]
    result = replace(judgement, findings=findings).as_result(f"{model.label}::{signature}[session]", runtime, model)
    nodes = [finding.node for finding in findings if finding.kind == "first_difference"]
    variables = [str(finding.facts["variable"]) for finding in findings if "variable" in finding.facts]
    return replace(result, node=next(iter(nodes), ""), variable=next(iter(variables), ""))


@dataclass
class _Work:
    """The supervisor's work: each pair of plans in `waiting` becomes a judgement."""

    old: SavedModel
    new: SavedModel
    settings: RunSettings
    waiting: deque[tuple[SignaturePlan, SignaturePlan]] = field(default_factory=deque)
    judgements: dict[str, Judgement] = field(default_factory=dict)
    parts: list[Part] = field(default_factory=list)
    _launches: list[Launch] = field(default_factory=list)
    _sides: list[Side] = field(default_factory=list)
    _job: Job = field(default_factory=Job)

    def carry_out(self, job: Job) -> list[Result]:
        """Do all of it, and return the result that says why it ended early, if it did."""
        self._job = job
        if not self.waiting:
            return []
        try:
            for target in self.settings.targets:
                environment = target.prepare(job)
                self.parts.append(Part(target.name, versions=environment.versions, extras=environment.extra_pins))
                start = Start(list(self.settings.imports), environment.unrequested)
                self._launches.append(Launch(environment, WORKER, start))
            supervise(self, job)
        except Exception as error:
            return [stopped_by(error, job.name)]
        return []

    def launches(self) -> Sequence[Launch]:
        return [self._launches[0], self._launches[-1]]

    def greet(self, workers: Sequence[Worker]) -> None:
        for worker in workers:
            worker.receive(Ready, START_SECONDS)
        names = [target.name for target in self.settings.targets]
        if len(names) == 1:
            names = ["OLD", "NEW"]
        sides = zip(names, (self.old, self.new), self.launches(), workers, strict=True)
        self._sides = [Side(*side, self.settings.timeout) for side in sides]

    def handle(self, item: tuple[SignaturePlan, SignaturePlan], workers: Sequence[Worker]) -> None:
        self._job.announce(f"{len(self.judgements)}/{len(self.judgements) + 1 + len(self.waiting)}")
        old, new = self._sides
        self.judgements[item[0].signature] = explain_signature(old, new, *item, self._job)

    def blame(self, item: tuple[SignaturePlan, SignaturePlan], fault: Fault) -> None:
        self.judgements[item[0].signature] = Judgement.of_fault(fault, item[0].signature)
