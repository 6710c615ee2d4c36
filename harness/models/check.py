"""`check`: whether each loader of each runtime loads a model, and gives the same answers as the first."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.findings import FindingKind
from harness.matrix.extras import Extra
from harness.matrix.targets import Target
from harness.models.agreement import NAN_ANSWER
from harness.models.answers import SHOWN_BY
from harness.models.check_signature import check_run
from harness.models.config import Config, ModelSettings
from harness.models.fleet import Fleet, lost_model
from harness.models.inputs.choose import Origin
from harness.models.inputs.edges import edge_requests
from harness.models.inputs.files import RawRequest, read_requests, save_requests
from harness.models.inputs.fit import fit_requests, fit_warmup
from harness.models.inputs.request import Request, RequestsBySignature
from harness.models.judgement import Judgement
from harness.models.runs.plan import RequestId, SignaturePlan, plan_model
from harness.models.runs.run import Backend, SignatureRun
from harness.models.runs.runner import RunSettings, run_plans
from harness.models.savedmodel.model import SavedModel
from harness.models.search.plans import searched
from harness.models.search.rounding import measure_rounding
from harness.models.serving.in_runs import put_warmups, with_serving
from harness.results.faults import stopped_by
from harness.results.model import Part, Result, Run
from harness.results.status import Status
from harness.results.subject import Model, Signature, UntestedModel, WholeRun

UNUSED_CONFIG = FindingKind(
    "unused_config", "The config was not applied in full: {reason}", "Correct that name, or leave it out of the config."
)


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


def check_fleet(
    fleet: Fleet,
    raw_requests: Sequence[RawRequest],
    settings: RunSettings,
    config: Config | None = None,
    targets_with: Callable[[Sequence[Extra]], Sequence[Target]] | None = None,
) -> Checked:
    """Check each model. Those that need the same packages and imports share workers, and no others do.

    Args:
        fleet: The models.
        raw_requests: The requests for each model that `config` gives none.
        settings: Where and how they run.
        config: What each model needs besides.
        targets_with: Returns the targets of `settings` with more packages. A `config` that names any needs it.
    """
    checked = Checked(list(fleet.unreadable), {}, {}, first_runtime=settings.targets[0].name)
    for sentence in (config or Config()).unused(fleet):
        unused = Judgement(Status.INCONCLUSIVE, [UNUSED_CONFIG.at(reason=sentence)])
        checked.problems.append(unused.as_result(WholeRun(), ""))
    read_once = functools.cache(read_requests)
    groups: dict[tuple[tuple[Extra, ...], tuple[str, ...]], dict[str, Candidate]] = defaultdict(dict)
    for label, model in fleet.models.items():
        model_settings = (config or Config()).settings_of(fleet.locations[label])
        try:
            requests = raw_requests
            if model_settings.inputs:
                requests = read_once(model_settings.inputs)
            fit_warmup(model)  # A server refuses a model for a bad warmup file, whatever other requests there are.
            candidate = Candidate(model, fit_requests(model, requests), model_settings)
        except Exception as error:
            checked.problems.append(lost_model(model.path_as_given, error, label))
            continue
        groups[model_settings.packages, model_settings.imports][label] = candidate
        checked.results_by_model[label] = []

    parts = []
    for (packages, imports), candidates in groups.items():
        group_settings = dataclasses.replace(settings, imports=[*settings.imports, *imports])
        if packages and targets_with:
            group_settings = dataclasses.replace(group_settings, targets=targets_with(packages))
        group = check_candidates(candidates, group_settings)
        warmups = put_warmups([candidate.model for candidate in candidates.values()], group_settings)
        for label, results in group.results_by_model.items():
            checked.results_by_model[label] = with_serving(results, fleet, label, warmups)
        checked.answered.update(group.answered)
        parts += group.parts
        if len(groups) > 1:
            checked.problems.extend(_for_each_model(group.problems, candidates))
        else:
            checked.problems.extend(group.problems)
    checked.parts.extend(_part_of(target.name, parts, fleet.shard) for target in settings.targets)
    return checked


def check_candidates(candidates: Mapping[str, Candidate], settings: RunSettings) -> Checked:
    """Call each signature of each model through each loader on each runtime, and judge the answers."""
    checked = Checked([], {label: [] for label in candidates}, {label: {} for label in candidates})
    backends = [Backend(target.name, loader) for target in settings.targets for loader in settings.loaders]

    def report(label: str, signature: str, backend: Backend, judgement: Judgement) -> None:
        subject = Signature(Model(label, candidates[label].model.path_as_given), signature, backend.loader.value)
        result = judgement.as_result(subject, backend.runtime)
        checked.results_by_model[label].append(_with_acceptance(result, backend, candidates[label].settings))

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
        answered = {request_id for run in runs_of_plan for request_id in run.ordinary_answers}
        answered |= _probes_in_findings(plan, checked.results_by_model[label])
        checked.answered[label][plan.signature] = [plan.request(request_id) for request_id in sorted(answered)]
        checked.answered[label][plan.signature] += _edge_requests_in_findings(
            plan, runs_of_plan, checked.results_by_model[label]
        )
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


def _for_each_model(lost_runtimes: Sequence[Result], candidates: Mapping[str, Candidate]) -> list[Result]:
    """Return the loss of a runtime as a result of each model that it cost, since other models did run there."""
    return [
        dataclasses.replace(lost, subject=UntestedModel(label, candidate.model.path_as_given))
        for label, candidate in candidates.items()
        for lost in lost_runtimes
    ]


def _part_of(runtime: str, parts_of_groups: Sequence[Part], shard: tuple[int, int]) -> Part:
    """Return one part for a runtime, with the packages that any model was given there."""
    parts = [part for part in parts_of_groups if part.runtime == runtime]
    versions = {name: version for part in parts for name, version in part.versions.items()}
    return Part(runtime, *shard, versions=versions, extras=sorted({pin for part in parts for pin in part.extras}))


def _with_acceptance(result: Result, backend: Backend, settings: ModelSettings) -> Result:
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
