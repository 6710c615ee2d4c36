"""TF Serving's rules that only a run can settle: whether it could send each answer, and whether a warmup passes."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from harness.findings import Finding, FindingKind
from harness.models.fleet import Fleet
from harness.models.graph.effects import file_writer
from harness.models.inputs.choose import Origin
from harness.models.inputs.fit import SentRequest, fit_warmup
from harness.models.inputs.raw import Api
from harness.models.inputs.request import Outputs, Request
from harness.models.loaders import LoaderName
from harness.models.runs.plan import SignaturePlan
from harness.models.runs.run import SignatureRun
from harness.models.runs.runner import RunSettings, run_plans
from harness.models.savedmodel.model import SavedModel
from harness.models.serving import batch_axis, classify_regress
from harness.models.serving.in_files import graph_warnings
from harness.models.serving.warmup import WARMUP_FILE, read_warmup
from harness.portability.protos import Shape
from harness.results.model import Result
from harness.results.status import MODEL_DOES_NOT_RUN, Evidence, Status
from harness.results.subject import Model, Signature

WARMUP_FAILS = FindingKind(
    "warmup_fails",
    "TF Serving will refuse this model, since a request in {file} fails: {error}",
    "Write that file again, with requests that the model answers.",
)
WARMUP_NOT_RUN = FindingKind("warmup_not_run", "The requests in {file} were not put. {error}", is_warning=True)

SERVERS_LOADER = LoaderName.CPP
"""The loader that TF Serving builds on, whose runs stand for the server's."""


class WarmupFinding(NamedTuple):
    """What is to be said of a model's warmup on one runtime."""

    model: SavedModel
    runtime: str
    finding: Finding


class _Call(NamedTuple):
    """All of a call that the rules look at: its API if that is known, and the shapes of its tensors."""

    api: Api | None
    inputs: tuple[Shape, ...]
    outputs: tuple[tuple[str, Shape], ...]

    @classmethod
    def of(cls, request: Request, answer: Outputs) -> "_Call | None":
        """Return None if a tensor is sparse or ragged. No API carries that, and it has a warning of its own."""
        inputs = tuple(value.shape for value in request.values() if not isinstance(value, list))
        outputs = tuple((name, value.shape) for name, value in answer.items() if not isinstance(value, list))
        if len(inputs) < len(request) or len(outputs) < len(answer):
            return None
        return cls(request.api if isinstance(request, SentRequest) else None, inputs, outputs)


def server_findings(run: SignatureRun, status: Status) -> list[Finding]:
    """Return what `check` says of a run that stands for the server's. Notes are only for one that is `ok`."""
    if run.backend.loader is not SERVERS_LOADER or not run.answers:
        return []
    in_graph = [warning for warning in graph_warnings(run.plan.model) if warning.signature in ("", run.plan.signature)]
    by_message = {finding.message: finding for finding in (*in_graph, *answer_findings(run))}
    return [finding for finding in by_message.values() if finding.is_warning or status is Status.OK]


def answer_findings(run: SignatureRun, sent: SignaturePlan | None = None) -> list[Finding]:
    """Return why a server could not send the answers of a run, with one finding of each kind.

    It is a warning if a client is known to call that way, and otherwise a note.

    Args:
        run: The run.
        sent: The plan that has the requests as they were sent, if the run's own has them under other names.
    """
    calls = (_Call.of((sent or run.plan).request(request_id), answer) for request_id, answer in run.answers.items())
    findings: dict[str, Finding] = {}
    for call in dict.fromkeys(filter(None, calls)):
        for finding in _misfits(run.plan.model, run.plan.signature, call):
            if finding.kind not in findings or finding.is_warning > findings[finding.kind].is_warning:
                findings[finding.kind] = finding
    return list(findings.values())


def put_warmups(models: Iterable[SavedModel], settings: RunSettings) -> list[WarmupFinding]:
    """Put each model's warmup requests on each runtime, whatever else it is asked, and return what went wrong.

    Raises:
        BadInputError: TF Serving would refuse a model's file before it put a request.
    """
    plans = [
        SignaturePlan(model, signature, [requests], Origin.WARMUP)
        for model in models
        for signature, requests in fit_warmup(model).items()
        if settings.allow_writes or not file_writer(model.graph, signature)  # Its other results say that it is refused.
    ]
    if not plans:
        return []
    as_a_server = dataclasses.replace(settings, loaders=[SERVERS_LOADER], tries_edges=False)
    runs = run_plans(dict.fromkeys(settings.targets, plans), as_a_server)
    found = []
    for plan in plans:
        runs_by_runtime = {run.backend.runtime: run for run in runs.by_plan[plan]}
        for target in settings.targets:
            if finding := _warmup_finding(plan, runs_by_runtime.get(target.name)):
                found.append(WarmupFinding(plan.model, target.name, finding))
    return found


def with_serving(results: Sequence[Result], fleet: Fleet, label: str, warmups: Iterable[WarmupFinding]) -> list[Result]:
    """Return one model's results of `check`, with what is amiss in its place in the store and in its warmup.

    A warmup request that fails is a load that fails through `cpp`, whichever loaders were asked for.
    """
    model = fleet.models[label]
    warnings = [*fleet.locations[label].warnings, *read_warmup(model).warnings]
    by_place = {(result.subject, result.runtime): result for result in results}
    if warnings and results:  # They are about the whole model, so they are said once.
        first = results[0]
        by_place[first.subject, first.runtime] = first.with_findings([*first.findings, *warnings])
    for _, runtime, finding in (found for found in warmups if found.model is model):
        subject = Signature(Model(label, model.path_as_given), finding.signature, SERVERS_LOADER.value)
        result = by_place.get((subject, runtime), Result(subject, runtime, Status.INCONCLUSIVE))
        if finding.is_warning and result.status in MODEL_DOES_NOT_RUN:
            continue  # Its own failure says why the warmup was not put.
        if not finding.is_warning and result.status not in MODEL_DOES_NOT_RUN:
            result = dataclasses.replace(result, status=Status.LOAD_FAILED, advisory=False, reason="")
            result = result.with_findings([finding, *result.findings])
        else:
            result = result.with_findings([*result.findings, finding])
        by_place[subject, runtime] = result
    return list(by_place.values())


def _warmup_finding(plan: SignaturePlan, run: SignatureRun | None) -> Finding | None:
    place = {"signature": plan.signature, "file": WARMUP_FILE}
    if run is None:
        return WARMUP_NOT_RUN.at(**place, error="The runtime was lost.")
    if run.load_error or (run.fault and run.fault.status.evidence is Evidence.NONE):
        return WARMUP_NOT_RUN.at(**place, error=run.first_error)
    # The server puts each request once, so one that fails only when it is put again does not count.
    errors = [error for request_id, error in run.errors.items() if request_id not in run.answers]
    if run.fault:
        errors.append(run.fault.detail)
    for request_id, answer in run.answers.items():
        call = _Call.of(plan.request(request_id), answer)
        if call and call.api and (refusal := _api_misfit(call.api, plan.model, plan.signature, call)):
            errors.append(refusal.message)
    return WARMUP_FAILS.at(**place, error=errors[0]) if errors else None


def _misfits(model: SavedModel, signature: str, call: _Call) -> Iterator[Finding]:
    api = call.api if call.api in (Api.CLASSIFY, Api.REGRESS) else classify_regress.declared_api(model, signature)
    if api and (refusal := _api_misfit(api, model, signature, call)):
        yield refusal

    unbatched = None
    if batch_axis.takes_batches(model, signature):
        unbatched = batch_axis.batching_misfit(signature, call.inputs, dict(call.outputs))
    if unbatched:
        yield unbatched
    if not_by_row := batch_axis.instances_misfit(signature, dict(call.outputs)):
        if call.api is Api.INSTANCES:
            yield not_by_row.as_warning()
        elif unbatched:
            yield not_by_row


def _api_misfit(api: Api, model: SavedModel, signature: str, call: _Call) -> Finding | None:
    """Return why Classify or Regress would fail on that call."""
    reason = classify_regress.signature_misfit(api, model, signature)
    match call.inputs:
        case [(examples,)] if examples and not reason:  # They feed one vector, which is never empty.
            reason = classify_regress.shape_misfit(api, dict(call.outputs), examples)
    return classify_regress.API_REFUSES.at(signature=signature, api=api.value, reason=reason) if reason else None
