"""`check`: whether each loader of each runtime loads a model, and gives the same answers as the first."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.matrix.extras import Extra
from harness.matrix.targets import Target
from harness.models.calls.plan import SignaturePlan, plan_model
from harness.models.calls.run import Side, SignatureRun
from harness.models.calls.runner import RunSettings, run_plans
from harness.models.config import Config, ModelSettings
from harness.models.fleet import Fleet, lost_model
from harness.models.inputs.choose import Origin
from harness.models.inputs.edges import edge_requests
from harness.models.inputs.files import RawRequest, read_requests, save_requests
from harness.models.inputs.fit import fit_requests
from harness.models.inputs.request import Request, RequestsBySignature
from harness.models.judge import judge_run
from harness.models.judgement import Judgement
from harness.models.savedmodel.model import SavedModel
from harness.results.faults import stopped_by
from harness.results.model import Part, Result, Run
from harness.results.status import Status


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
        first_runtime: The one that the others were held to.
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
    read_once = functools.cache(read_requests)
    groups: dict[tuple[tuple[Extra, ...], tuple[str, ...]], dict[str, Candidate]] = defaultdict(dict)
    for label, model in fleet.models.items():
        model_settings = (config or Config()).settings_of(fleet.locations[label])
        try:
            requests = raw_requests
            if model_settings.inputs:
                requests = read_once(model_settings.inputs)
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
        checked.results_by_model.update(group.results_by_model)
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
    sides = [Side(target.name, loader) for target in settings.targets for loader in settings.loaders]

    def report(label: str, signature: str, side: Side, judgement: Judgement) -> None:
        result_id = f"{label}::{signature}[{side.loader.value}]"
        result = judgement.as_result(result_id, side.runtime, candidates[label].model)
        checked.results_by_model[label].append(_with_acceptance(result, side, candidates[label].settings))

    labels: dict[SignaturePlan, str] = {}
    for label, candidate in candidates.items():
        for signature, plan in plan_model(candidate.model, candidate.requests, settings.allow_writes).items():
            if isinstance(plan, SignaturePlan):
                labels[plan] = label
                continue
            for side in sides:
                report(label, signature, side, plan)

    runs = run_plans(list(labels), settings)
    checked.problems.extend(runs.lost_runtimes)
    checked.parts.extend(runs.parts)
    for plan, label in labels.items():
        runs_of_plan = runs.by_plan[plan]
        for run in runs_of_plan:
            judge = functools.partial(judge_run, run, runs_of_plan, candidates[label].settings.tolerances)
            report(label, plan.signature, run.side, Judgement.contained(judge, plan.signature))
        answered = {request_id for run in runs_of_plan for request_id in run.answers}
        checked.answered[label][plan.signature] = [plan.request(request_id) for request_id in sorted(answered)]
        checked.answered[label][plan.signature] += _telling_edges(plan, runs_of_plan, checked.results_by_model[label])
    return checked


def _telling_edges(plan: SignaturePlan, runs: Sequence[SignatureRun], results: Sequence[Result]) -> list[Request]:
    """Return the edge requests that a finding is about, so that they can be saved and put again."""
    findings = [finding for result in results for finding in result.findings if finding.signature == plan.signature]
    kinds = [finding.facts.get("request") for finding in findings]
    telling = dict.fromkeys(key for run in runs for key in run.edge_answers if key.edge.value in kinds)
    return [edge_requests(plan.model, plan.signature, plan.request(key.like))[key.edge] for key in telling]


def _for_each_model(lost_runtimes: Sequence[Result], candidates: Mapping[str, Candidate]) -> list[Result]:
    """Return the loss of a runtime as a result of each model that it cost, since other models did run there."""
    return [
        dataclasses.replace(lost, id=label, model=candidate.model.path_as_given)
        for label, candidate in candidates.items()
        for lost in lost_runtimes
    ]


def _part_of(runtime: str, parts_of_groups: Sequence[Part], shard: tuple[int, int]) -> Part:
    """Return one part for a runtime, with the packages that any model was given there."""
    parts = [part for part in parts_of_groups if part.runtime == runtime]
    versions = {name: version for part in parts for name, version in part.versions.items()}
    return Part(runtime, *shard, versions=versions, extras=sorted({pin for part in parts for pin in part.extras}))


def _with_acceptance(result: Result, side: Side, settings: ModelSettings) -> Result:
    """Return a result that fails nothing, if each of its differences is accepted."""
    if result.status is not Status.DIFFERS:
        return result
    reasons = []
    for difference in (finding for finding in result.findings if not finding.is_warning):
        covering = [acceptance for acceptance in settings.accepted if acceptance.covers(difference, side)]
        if not covering:
            return result
        reasons.append(covering[0].reason)
    return dataclasses.replace(result, advisory=True, reason=" ".join(dict.fromkeys(reasons)))
