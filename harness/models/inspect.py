"""`inspect`: what each model holds, and which runtimes can run it."""

import dataclasses
from collections.abc import Collection, Sequence

from harness.findings import Finding, describe
from harness.models.fleet import Fleet, lost_model
from harness.models.judgement import Judgement
from harness.models.repair.offer import offer_repair
from harness.models.savedmodel.describe import describe_model
from harness.models.savedmodel.model import SavedModel
from harness.models.serving.in_files import findings_without_a_run
from harness.results.model import Result, Run
from harness.results.status import Status
from harness.results.subject import Model


def inspect_models(fleet: Fleet, required: Collection[str]) -> Run:
    """Return a result for each model on each runtime of the matrix. A break fails only on a `required` runtime."""
    results = list(fleet.unreadable)
    descriptions = {}
    for label, model in fleet.models.items():
        try:
            descriptions[model.path_as_given] = describe_model(model)
            serving = [*fleet.locations[label].warnings, *findings_without_a_run(model)]
            results += _results(label, model, serving, required)
        except Exception as error:
            results.append(lost_model(model.path_as_given, error, label))
    return Run("inspect", results, context={"models": descriptions})


def _results(label: str, model: SavedModel, serving: Sequence[Finding], required: Collection[str]) -> list[Result]:
    """A repair is offered for each required runtime, or else once, for the newest runtime that needs it."""
    offers = {runtime: offer for runtime in model.portability if (offer := offer_repair(model, runtime))}
    offered_on = required or list(offers)[-1:]
    results = []
    for runtime, verdict in model.portability.items():
        offer = offers.get(runtime, []) if runtime in offered_on else []
        status = Status.named(verdict.status.value)
        warnings = [finding for finding in serving if finding.is_warning]
        notes = [finding for finding in serving if not finding.is_warning and status is Status.OK]
        judgement = Judgement(status, [*verdict.findings, *offer, *warnings, *notes])
        result = judgement.as_result(Model(label, model.path_as_given), runtime)
        detail = "\n".join(filter(None, [verdict.detail, describe(offer), describe(notes)]))
        is_advisory = bool(result.exit_code) and runtime not in required
        results.append(dataclasses.replace(result, detail=detail, advisory=is_advisory))
    return results
