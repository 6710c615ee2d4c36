"""`check`: whether each loader of each runtime loads a model, and gives the same answers as the first."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.models.agreement import NAN_ANSWER
from harness.models.answers import SHOWN_BY
from harness.models.check_signature import check_run
from harness.models.config import ModelSettings
from harness.models.inputs.choose import Origin
from harness.models.inputs.edges import edge_requests
from harness.models.inputs.files import save_requests
from harness.models.inputs.request import Request, RequestsBySignature
from harness.models.judgement import Judgement
from harness.models.runs.plan import RequestId, SignaturePlan, plan_model
from harness.models.runs.run import Backend, SignatureRun
from harness.models.runs.runner import RunSettings, run_plans
from harness.models.savedmodel.model import SavedModel
from harness.models.search.plans import searched
from harness.models.search.rounding import measure_rounding
from harness.results.faults import stopped_by
from harness.results.model import Part, Result, Run
from harness.results.status import Status
from harness.results.subject import Model, Signature


@dataclass(frozen=True)
class Candidate:
    """A model, with its requests and what a config says of it. A signature that has no request gets generated ones."""

    model: SavedModel
    requests: RequestsBySignature
    settings: ModelSettings = field(default_factory=ModelSettings)


@dataclass(frozen=True)
class Checked:
    """What checking found.

    Attributes:
        problems: The results that are about no signature, such as an unreadable model or a lost runtime.
        results_by_model: The results of each model, by its label.
        answered: The requests that some runtime answered, by the model's label.
        parts: The environment of each runtime that was built.
        first_runtime: The one that the others were compared with.
    """

    problems: list[Result]
    results_by_model: dict[str, list[Result]]
    answered: dict[str, RequestsBySignature]
    parts: list[Part] = field(default_factory=list)
    first_runtime: str = ""

    @property
    def run(self) -> Run:
        """All its results."""
        results = [result for results in self.results_by_model.values() for result in results]
        return Run("check", [*self.problems, *results], self.parts, context={"first_runtime": self.first_runtime})

    def note_answered(self, label: str, plan: SignaturePlan, runs: Sequence[SignatureRun]) -> None:
        """Keep the ordinary requests that were answered, and those that the model's results so far are about."""
        results = self.results_by_model[label]
        answered = {request_id for run in runs for request_id in run.ordinary_answers}
        answered |= _probes_in_findings(plan, results)
        requests = [plan.request(request_id) for request_id in sorted(answered)]
        self.answered[label][plan.signature] = requests + _edge_requests_in_findings(plan, runs, results)

    def save_answered(self, path: Path) -> None:
        """Write the answered requests of its one model. A failure is one more problem, and loses no result."""
        try:
            results = [result for results in self.results_by_model.values() for result in results]
            are_real = any(result.measures.get("inputs") not in (None, Origin.GENERATED.value) for result in results)
            for requests in self.answered.values():
                if any(requests.values()):
                    save_requests(path, requests, are_real)
        except Exception as error:
            self.problems.append(stopped_by(error))


def check_candidates(candidates: Mapping[str, Candidate], settings: RunSettings) -> Checked:
    """Call each signature of each model through each loader on each runtime, and judge the answers."""
    checked = Checked([], {label: [] for label in candidates}, {label: {} for label in candidates})
    backends = [Backend(target.name, loader) for target in settings.targets for loader in settings.loaders]

    def report(label: str, signature: str, backend: Backend, judgement: Judgement) -> None:
        subject = Signature(Model(label, candidates[label].model.path_as_given), signature, backend.loader.value)
        result = judgement.as_result(subject, backend.runtime)
        checked.results_by_model[label].append(with_acceptance(result, backend, candidates[label].settings))

    labels: dict[SignaturePlan, str] = {}
    for label, candidate in candidates.items():
        for signature, plan in plan_model(candidate.model, candidate.requests, settings.allow_writes).items():
            if isinstance(plan, SignaturePlan):
                labels[plan] = label
                continue
            for backend in backends:
                report(label, signature, backend, plan)

    if settings.searches:
        ends = list(dict.fromkeys([settings.targets[0], settings.targets[-1]]))
        labels = dict(zip(searched(list(labels), ends, settings), labels.values(), strict=True))
    runs = run_plans({target: list(labels) for target in settings.targets}, settings)
    if settings.searches:
        measure_rounding(
            (pair for plan in labels for pair in _with_the_first(runs.by_plan[plan])), settings.targets, settings
        )
    checked.problems.extend(runs.lost_runtimes)
    checked.parts.extend(runs.parts)
    for plan, label in labels.items():
        runs_of_plan = runs.by_plan[plan]
        tolerances = {**candidates[label].settings.tolerances, **settings.tolerances}
        for run in runs_of_plan:
            judgement = Judgement.contained(functools.partial(check_run, run, runs_of_plan, tolerances), plan.signature)
            report(label, plan.signature, run.backend, judgement)
        checked.note_answered(label, plan, runs_of_plan)
    return checked


def _with_the_first(runs: Sequence[SignatureRun]) -> list[tuple[SignatureRun, SignatureRun]]:
    """Return each run that answered, behind the first one that did."""
    answering = [run for run in runs if run.answers]
    return [(answering[0], run) for run in answering[1:]]


def _probes_in_findings(plan: SignaturePlan, results: Sequence[Result]) -> set[RequestId]:
    """Return the probes that show a difference, so that they can be saved and put again."""
    findings = [finding for result in results for finding in result.findings if finding.signature == plan.signature]
    numbers = [finding.facts["number"] for finding in findings if finding.facts.get("origin") == "probe"]
    return {request_id for request_id in plan.probe_ids if request_id.place + 1 in numbers}


def _edge_requests_in_findings(
    plan: SignaturePlan, runs: Sequence[SignatureRun], results: Sequence[Result]
) -> list[Request]:
    """Return the edge requests that a finding is about, so that they can be saved and put again."""
    findings = [finding for result in results for finding in result.findings if finding.signature == plan.signature]
    kinds = [finding.facts.get("request") for finding in findings]
    named = dict.fromkeys(key for run in runs for key in run.edge_answers if key.edge.value in kinds)
    return [edge_requests(plan.model, plan.signature, plan.request(key.like))[key.edge] for key in named]


def with_acceptance(result: Result, backend: Backend, settings: ModelSettings) -> Result:
    """Return a result that fails nothing, if each of its differences or of its NaN outputs is accepted."""
    causes = [finding for finding in result.findings if not finding.is_warning and finding.kind != SHOWN_BY.name]
    if result.status is not Status.DIFFERS and {cause.kind for cause in causes} != {NAN_ANSWER.name}:
        return result
    reasons = []
    for difference in causes:
        covering = [acceptance for acceptance in settings.accepted if acceptance.covers(difference, backend)]
        if not covering:
            return result
        reasons.append(covering[0].reason)
    return dataclasses.replace(result, advisory=True, reason=" ".join(dict.fromkeys(reasons)))
