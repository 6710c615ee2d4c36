"""`inspect`: what each model holds, and which runtimes can run it."""

import dataclasses
from collections.abc import Collection

from harness.models.fleet import Fleet, lost_model
from harness.models.judgement import Judgement
from harness.models.savedmodel.describe import describe_model
from harness.models.savedmodel.model import SavedModel
from harness.results.model import Result, Run
from harness.results.status import Status


def inspect_models(fleet: Fleet, required: Collection[str]) -> Run:
    """Return a result for each model on each runtime of the matrix. A break fails only on a `required` runtime."""
    results = list(fleet.unreadable)
    descriptions = {}
    for label, model in fleet.models.items():
        try:
            results += [_result(label, model, runtime, runtime in required) for runtime in model.portability]
            descriptions[model.path_as_given] = describe_model(model)
        except Exception as error:
            results.append(lost_model(model.path_as_given, error, label))
    return Run("inspect", results, context={"models": descriptions})


def _result(label: str, model: SavedModel, runtime: str, is_required: bool) -> Result:
    verdict = model.portability[runtime]
    result = Judgement(Status.named(verdict.status.value), verdict.findings).as_result(label, runtime, model)
    return dataclasses.replace(result, detail=verdict.detail, advisory=bool(result.exit_code) and not is_required)
