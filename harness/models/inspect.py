"""`inspect`: what each model holds, and which runtimes can run it."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence

from harness.findings import Finding, describe
from harness.matrix.runtimes import listed
from harness.models.fleet import Fleet, lost_model
from harness.models.judgement import Judgement
from harness.models.keras_files.describe import describe_keras_file
from harness.models.keras_files.model import KerasFile
from harness.models.keras_files.outlook import offer_move, outlook_of
from harness.models.repair.offer import offer_repair
from harness.models.savedmodel.describe import describe_model
from harness.models.savedmodel.model import SavedModel
from harness.models.serving.in_files import findings_without_a_run
from harness.portability.rules.refused_setting import NEEDS_ONEDNN
from harness.results.model import Result, Run, base_of, runtime_order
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
    for label, file in fleet.keras_files.items():
        try:
            outlooks = {runtime: outlook_of(file, runtime) for runtime in _runtimes_with(required)}
            descriptions[file.path_as_given] = describe_keras_file(file, outlooks)
            results += _results_of_a_keras_file(label, file, outlooks, required)
        except Exception as error:
            results.append(lost_model(file.path_as_given, error, label))
    return Run("inspect", results, context={"models": descriptions})


def _runtimes_with(required: Collection[str]) -> list[str]:
    """Return the runtimes of the matrix, and any variant that is required."""
    return sorted({*(runtime.name for runtime in listed()), *required}, key=runtime_order)


def _results(label: str, model: SavedModel, serving: Sequence[Finding], required: Collection[str]) -> list[Result]:
    """A repair is offered for each required runtime, or else once, for the newest runtime that needs it."""
    runtimes = _runtimes_with(required)
    offers = {runtime: offer for runtime in runtimes if (offer := offer_repair(model, runtime))}
    offered_on = required or list(offers)[-1:]
    results = []
    for runtime in runtimes:
        verdict = model.portability[base_of(runtime)]
        offer = offers.get(runtime, []) if runtime in offered_on else []
        status = Status.named(verdict.status.value)
        lacks_onednn = "TF_ENABLE_ONEDNN_OPTS=0" in runtime.split("+")
        if lacks_onednn and any(cause.kind == NEEDS_ONEDNN.name for cause in verdict.causes):
            status = Status.BREAKS
        warnings = [finding for finding in serving if finding.is_warning]
        notes = [finding for finding in serving if not finding.is_warning and status is Status.OK]
        judgement = Judgement(status, [*verdict.findings, *offer, *warnings, *notes])
        result = judgement.as_result(Model(label, model.path_as_given), runtime)
        detail = "\n".join(filter(None, [verdict.detail, describe(offer), describe(notes)]))
        is_advisory = bool(result.exit_code) and runtime not in required
        results.append(dataclasses.replace(result, detail=detail, advisory=is_advisory))
    return results


def _results_of_a_keras_file(
    label: str, file: KerasFile, outlooks: Mapping[str, Judgement], required: Collection[str]
) -> list[Result]:
    """The repair is offered as it is for a SavedModel."""
    failing = [runtime for runtime, outlook in outlooks.items() if outlook.status.exit_code]
    results = []
    for runtime, outlook in outlooks.items():
        offer = offer_move(file, runtime) if runtime in failing and runtime in (required or failing[-1:]) else []
        result = Judgement(outlook.status, [*outlook.findings, *offer]).as_result(
            Model(label, file.path_as_given), runtime
        )
        results.append(dataclasses.replace(result, advisory=runtime in failing and runtime not in required))
    return results
