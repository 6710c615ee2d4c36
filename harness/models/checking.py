"""The results of `check`: each runtime's outcomes, against those of the first runtime that had any."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

from harness.models import values
from harness.models.describing import portability
from harness.models.reading import Model
from harness.models.running import LOADERS, Outcome, Runner, Trial
from harness.models.trials import how_to_give
from harness.portability.verdicts import Verdict
from harness.results.model import Result

_WHY = "Augmentation or dropout may be on, or it keeps state."


def result_for(
    model: Model, label: str, loader: str, signature: str, runtime: str, status: str, detail: str, **more: Any
) -> Result:
    name = f"{label}::{signature}[{loader}]"
    return Result(name, runtime, status, detail, case=name, model=model.given, **more)


def judge(trial: Trial, label: str, runners: list[Runner]) -> Iterator[Result]:
    found = {
        (each.target.name, loader): each.outcomes[trial, loader]
        for each in runners
        for loader in LOADERS
        if (trial, loader) in each.outcomes
    }
    valid = {key for outcome in found.values() for key in outcome.outputs}
    random = {name for outcome in found.values() for name in values.random_outputs(trial, outcome)}
    predicted = functools.cache(lambda: portability(trial.model))
    for (runtime, loader), outcome in found.items():
        has_trouble = outcome.fault or len(outcome.outputs) < len(outcome.answers)
        status, detail = _status(trial, outcome, valid, predicted().get(runtime) if has_trouble else None)
        if status == "ok":
            by_runtime = {name: each for (name, own), each in found.items() if own == loader}
            status, detail = _against_first(trial, outcome, by_runtime, random)
        more = {"warnings": list(_warnings(trial, outcome, random)), "measures": outcome.measures}
        yield result_for(trial.model, label, loader, trial.signature, runtime, status, detail, **more)


def _status(trial: Trial, outcome: Outcome, valid: set[str], predicted: Verdict | None) -> tuple[str, str]:
    """A made-up request counts only if it works somewhere."""
    cause = predicted.detail if predicted and predicted.status == "breaks" else ""
    remedy = cause or "Serve it where it works, or export it again on this runtime."
    if outcome.fault:
        status, detail = outcome.fault
        return status, f"At load: {detail}\n{remedy}" if status == "load_failed" else detail
    errors = {key: answer for key, answer in outcome.answers.items() if isinstance(answer, str)}
    if counted := [
        error for key, error in errors.items() if key in valid or trial.is_given or (cause and not outcome.outputs)
    ]:
        return "run_failed", f"When called: {counted[0]}\n{remedy}"
    if not outcome.outputs:
        return (
            "no_inputs",
            f"No made-up input worked; the first gave {next(iter(errors.values()))}\n"
            + how_to_give(trial.model, trial.signature),
        )
    return "ok", ""


def _against_first(
    trial: Trial, outcome: Outcome, by_runtime: Mapping[str, Outcome], random: set[str]
) -> tuple[str, str]:
    runtime, first = next((runtime, each) for runtime, each in by_runtime.items() if each.outputs)
    found = values.differences(trial, outcome, first, {name: name for name in values.dtypes_of(trial)}, random)
    if found:
        return (
            "differs",
            f"Against {runtime}: {' '.join(found)}\nCheck that its clients can bear that, or keep it on {runtime}.",
        )
    return "ok", ""


def _warnings(trial: Trial, outcome: Outcome, random: set[str]) -> Iterator[str]:
    if varying := values.changing(trial, outcome, outcome.repeated):
        yield f"The same request gets another {sorted(varying)} the second time. " + _WHY
    if random and outcome.outputs:
        yield f"{sorted(random)} is random, so its values were not compared."
    group = outcome.probe.partition(".")[0]
    if not trial.is_given and (
        failed := [
            answer for key, answer in outcome.answers.items() if key.startswith(f"{group}.") and isinstance(answer, str)
        ]
    ):
        yield f"It answers only some of the batch sizes that its signature allows: {failed[0]}"
    rows = {repr(row) for outputs in outcome.outputs.values() for row in _rows(outputs)}
    if len(outcome.outputs) > 1 and trial.groups[0][0] and len(rows) == 1:
        yield "No input changed the output, so the comparison shows little. Give real requests with --inputs."


def _rows(outputs: dict[str, Any]) -> Iterator[object]:
    """The first and the last example's outputs, so that batches of unlike sizes can be held together."""
    for end in (0, -1):
        yield [value[end].tolist() if getattr(value, "ndim", 0) and len(value) else value for value in outputs.values()]
