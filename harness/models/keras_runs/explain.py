"""`explain` of Keras files: whether two loads agree, and if not, the first layer that differs."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from harness.findings import Finding
from harness.matrix.targets import Target
from harness.models.agreement import Outcome
from harness.models.explain.run import OTHER_INPUTS
from harness.models.explain.signature import STATUSES
from harness.models.inputs.raw import RawRequest
from harness.models.judgement import Judgement
from harness.models.keras_files.model import SIGNATURE, KerasFile
from harness.models.keras_files.outlook import known_causes, offer_move
from harness.models.keras_runs.baseline import agree_in_dtype_too, baseline_run, smallest_differing_request
from harness.models.keras_runs.judging import failure_to_load, with_causes
from harness.models.keras_runs.layers import first_differing_layer
from harness.models.keras_runs.tracing import refuse_unless_runnable, trace_file
from harness.models.keras_runs.workers import with_workers
from harness.models.keras_runs.writer import writer_of
from harness.models.loaders import LoaderError, LoaderName
from harness.models.runs.exercise import run_alone
from harness.models.runs.run import Backend
from harness.models.runs.runner import RunSettings
from harness.models.search.rounding import measurements_for
from harness.models.worker.client import ModelWorker
from harness.models.worker.keras_messages import LoadKeras
from harness.results.faults import Fault
from harness.results.model import Run
from harness.results.status import Status
from harness.results.subject import Model, Signature


class _Opening(NamedTuple):
    """A file, and where `tf.keras` loads it."""

    file: KerasFile
    target: Target


def explain_keras_files(
    old: KerasFile, new: KerasFile, raw_requests: Sequence[RawRequest], settings: RunSettings
) -> Run:
    """Return the one result. Two files are each loaded by their writer.

    One file, which is given as both, is loaded on the two targets of `settings`, or by its writer and on the one.
    """
    writer = writer_of(old, settings)
    before, after = _Opening(old, writer), _Opening(new, settings.targets[-1])
    if new is not old:
        after = _Opening(new, writer_of(new, settings))
    elif len(settings.targets) > 1:
        before = _Opening(old, settings.targets[0])

    def task(*workers: ModelWorker) -> Judgement:
        return _explain(before, after, raw_requests, settings, *workers)

    try:
        for file in (old, new):
            refuse_unless_runnable(file, settings)
        outcome, parts = with_workers([writer, before.target, after.target], task, settings)
    except LoaderError as error:
        outcome, parts = Fault.of(error), []
    judgement = Judgement.of_fault(outcome, SIGNATURE) if isinstance(outcome, Fault) else outcome
    subject = Signature(Model(new.label, new.path_as_given), SIGNATURE, LoaderName.KERAS.value)
    result = judgement.as_result(subject, after.target.name)
    layers = [finding.node for finding in judgement.findings if finding.kind == "first_layer"]
    return Run("explain", [dataclasses.replace(result, node="".join(layers))], parts)


def _explain(
    before: _Opening,
    after: _Opening,
    raw_requests: Sequence[RawRequest],
    settings: RunSettings,
    writer: ModelWorker,
    old_worker: ModelWorker,
    new_worker: ModelWorker,
) -> Judgement:
    if [spec.dtype for spec in before.file.inputs.values()] != [spec.dtype for spec in after.file.inputs.values()]:
        return Judgement(Status.NO_INPUTS, [OTHER_INPUTS.at()])
    trace = trace_file(before.file, settings, writer)
    plan = baseline_run(trace, raw_requests, settings, before.target.name, writer).plan
    is_one_file = after.file is before.file
    new_load = trace.load
    if not is_one_file:
        new_load = dataclasses.replace(LoadKeras.of(after.file, settings.allow_code, before.file), compiles=False)
    sides = [(trace.load, old_worker), (new_load, new_worker)]
    runs = []
    for opening, (load, worker) in zip((before, after), sides, strict=True):
        runs.append(run_alone(plan, Backend(opening.target.name, LoaderName.KERAS), load, worker))
        if failure := failure_to_load(runs[-1]):
            return Judgement(failure.status, with_causes(failure.findings, opening.file, opening.target.name, False))
    old, new = runs
    for measurement in measurements_for([(old, new)]):
        measurement.carry_out(writer)
    agreement = agree_in_dtype_too(old, new, before.target.name if is_one_file else "OLD", settings.tolerances)
    if agreement.outcome not in (Outcome.FAILS, Outcome.DIFFERS):
        return Judgement(STATUSES[agreement.outcome], agreement.findings, agreement.measures)
    layer = first_differing_layer(sides, smallest_differing_request(old, new, agreement), blames_masks=True)
    symptoms = [dataclasses.replace(finding, remedy="") for finding in agreement.findings]
    causes = _causes_at(layer, after) if is_one_file else []
    return Judgement(STATUSES[agreement.outcome], [layer, *causes, *symptoms], agreement.measures)


def _causes_at(layer: Finding, opening: _Opening) -> list[Finding]:
    causes = [cause.finding for cause in known_causes(opening.file, opening.target.name) if layer.node in cause.layers]
    return [*causes, *offer_move(opening.file, opening.target.name)]
