"""`check`: whether each loader of each runtime loads a model, and gives the same answers as the first."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.models.calls.plan import SignaturePlan, plan_model
from harness.models.calls.run import Side
from harness.models.calls.runner import RunSettings, run_plans
from harness.models.fleet import Fleet, lost_model
from harness.models.inputs.files import RawRequest, save_requests
from harness.models.inputs.fit import fit_requests
from harness.models.inputs.request import RequestsBySignature
from harness.models.judge import judge_run
from harness.models.judgement import Judgement
from harness.models.savedmodel.model import SavedModel
from harness.results.faults import stopped_by
from harness.results.model import Part, Result, Run


@dataclass(frozen=True)
class Candidate:
    """A model, and the requests that came with it. A signature that has none gets generated ones."""

    model: SavedModel
    requests: RequestsBySignature


@dataclass(frozen=True)
class Checked:
    """What checking found.

    Attributes:
        problems: The results that are about no signature, such as an unreadable model or a lost runtime.
        results_by_model: The results of each model, by its label.
        answered: The requests that some runtime answered, by the model's label.
        parts: The environment of each runtime that was built.
    """

    problems: list[Result]
    results_by_model: dict[str, list[Result]]
    answered: dict[str, RequestsBySignature]
    parts: list[Part] = field(default_factory=list)

    @property
    def run(self) -> Run:
        """All its results."""
        results = [result for results in self.results_by_model.values() for result in results]
        return Run("check", [*self.problems, *results], self.parts)

    def save_answered(self, path: Path) -> None:
        """Write the answered requests of its one model. A failure is one more problem, and loses no result."""
        try:
            for requests in filter(None, self.answered.values()):
                save_requests(path, requests)
        except Exception as error:
            self.problems.append(stopped_by(error))


def check_fleet(fleet: Fleet, raw_requests: Sequence[RawRequest], settings: RunSettings) -> Checked:
    """Check each model, with the user's requests fitted to it."""
    problems = list(fleet.unreadable)
    candidates = {}
    for label, model in fleet.models.items():
        try:
            candidates[label] = Candidate(model, fit_requests(model, raw_requests))
        except Exception as error:
            problems.append(lost_model(model.path_as_given, error))
    checked = check_candidates(candidates, settings)
    return Checked([*problems, *checked.problems], checked.results_by_model, checked.answered, checked.parts)


def check_candidates(candidates: Mapping[str, Candidate], settings: RunSettings) -> Checked:
    """Call each signature of each model through each loader on each runtime, and judge the answers."""
    checked = Checked([], {label: [] for label in candidates}, {label: {} for label in candidates})
    sides = [Side(target.name, loader) for target in settings.targets for loader in settings.loaders]

    def report(label: str, signature: str, side: Side, judgement: Judgement) -> None:
        result_id = f"{label}::{signature}[{side.loader.value}]"
        checked.results_by_model[label].append(judgement.as_result(result_id, side.runtime, candidates[label].model))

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
            judgement = Judgement.contained(functools.partial(judge_run, run, runs_of_plan), plan.signature)
            report(label, plan.signature, run.side, judgement)
        answered = {request_id for run in runs_of_plan for request_id in run.answers}
        checked.answered[label][plan.signature] = [plan.request(request_id) for request_id in sorted(answered)]
    return checked
