"""`explain`: for each signature, whether two sides agree, and if not, where they part."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from harness.findings import FindingKind
from harness.models.explain.sessions import ModelSession
from harness.models.explain.signature import explain_signature
from harness.models.inputs.fit import fit_requests
from harness.models.inputs.raw import RawRequest
from harness.models.judgement import Judgement
from harness.models.loaders import LoaderName
from harness.models.runs.plan import PlanPair, plan_pairs
from harness.models.runs.runner import Runs, RunSettings
from harness.models.savedmodel.model import SavedModel
from harness.models.search.plans import Search
from harness.models.worker.client import ModelWorker, Tasks, launch_in
from harness.results.errors import BadInputError
from harness.results.faults import Fault, stopped_by
from harness.results.model import Part, Result, Run
from harness.results.status import Status
from harness.results.subject import Model, Signature
from harness.workers.jobs import Job
from harness.workers.supervisor import supervise

OTHER_INPUTS = FindingKind(
    "other_inputs", "The two models take other inputs, so no request fits both.", "See `tfharness diff`."
)
SIGNATURE_GONE = FindingKind("signature_gone", "NEW has no such signature.", "See `tfharness diff`.")


def explain_models(old: SavedModel, new: SavedModel, raw_requests: Sequence[RawRequest], settings: RunSettings) -> Run:
    """Return a result for each signature of `old`.

    OLD runs on the first target of `settings` and NEW on the last. One model on two runtimes is given as both.

    Raises:
        BadInputError: A request does not fit `old`, or the models have no signature in common.
    """
    if not old.graph.signatures.keys() & new.graph.signatures.keys():
        raise BadInputError(
            f"There is no signature to call in both: {old.path_as_given} has {list(old.graph.signatures)}, "
            f"and {new.path_as_given} has {list(new.graph.signatures)}. Export them with one of the same name."
        )
    judgements: dict[str, Judgement] = {}
    pairs = []
    for signature, plans in plan_pairs(old, new, fit_requests(old, raw_requests), settings.allow_writes).items():
        if signature not in new.graph.signatures:
            judgements[signature] = Judgement(Status.DIVERGES, [SIGNATURE_GONE.at()])
        elif isinstance(plans, PlanPair):
            pairs.append(plans)
        else:
            judgements[signature] = plans or Judgement(Status.NO_INPUTS, [OTHER_INPUTS.at()])

    runtime = settings.targets[-1].name
    count = min(settings.scheduler.at_a_time, len(pairs))
    jobs = {
        f"{runtime} ({first + 1})" if first else runtime: _Share(pairs[first::count], settings, judgements).carry_out
        for first in range(count)
    }
    runs = Runs.joined(list(settings.scheduler.run(jobs).values()))
    results = [_result(judgement, signature, runtime, new) for signature, judgement in sorted(judgements.items())]
    return Run("explain", [*runs.lost_runtimes, *results], runs.parts)


def _result(judgement: Judgement, signature: str, runtime: str, model: SavedModel) -> Result:
    findings = [replace(finding, signature=signature) for finding in judgement.findings]
    subject = Signature(Model(model.label, model.path_as_given), signature, LoaderName.SESSION.value)
    result = replace(judgement, findings=findings).as_result(subject, runtime)
    nodes = [finding.node for finding in findings if finding.kind == "first_difference"]
    variables = [str(finding.facts["variable"]) for finding in findings if "variable" in finding.facts]
    return replace(result, node=next(iter(nodes), ""), variable=next(iter(variables), ""))


@dataclass
class _Share:
    """The signatures that one pair of workers explains. It adds to `judgements`."""

    pairs: Sequence[PlanPair]
    settings: RunSettings
    judgements: dict[str, Judgement]
    _sessions: list[ModelSession] = field(default_factory=list)

    def carry_out(self, job: Job) -> Runs:
        """Explain each, and return the environments, and the result that says why it ended early if it did."""
        runs, targets = Runs(), self.settings.targets
        tasks: Tasks[Judgement] = Tasks([], self.settings.timeout)
        tasks.waiting += [
            (pair.old.signature, functools.partial(self._explain, tasks, pair, job)) for pair in self.pairs
        ]
        try:
            environments = [target.prepare(job) for target in targets]
            for target, environment in zip(targets, environments, strict=True):
                runs.parts.append(Part(target.name, versions=environment.versions, extras=environment.extra_pins))
            tasks.worker_launches = [launch_in(environments[end], self.settings.imports) for end in (0, -1)]
            supervise(tasks, job)
        except Exception as error:
            runs.lost_runtimes.append(stopped_by(error, targets[-1].name))
        for signature, outcome in tasks.outcomes.items():
            self.judgements[signature] = Judgement.of_fault(outcome) if isinstance(outcome, Fault) else outcome
        return runs

    def _explain(self, tasks: Tasks[Judgement], plans: PlanPair, job: Job, *workers: ModelWorker) -> Judgement:
        job.announce(f"{len(tasks.outcomes)}/{len(self.pairs)}")
        search = Search(plans.old, plans.new.model)
        search.run(workers[0])
        plans = search.pair()
        if workers != tuple(session.worker for session in self._sessions):  # They are the first, or replace lost ones.
            names = [target.name for target in self.settings.targets]
            if len(names) == 1:
                names = ["OLD", "NEW"]
            models = [plan.model for plan in plans]
            self._sessions = list(map(ModelSession, names, models, tasks.worker_launches, workers))
        old, new = self._sessions
        old.forget_the_load()
        return explain_signature(old, new, plans, self.settings.tolerances, job)
