"""The answers of a Keras file's model as it was saved, and how a run of a file stands against them."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from harness.compare.tolerance import Override
from harness.findings import Finding, FindingKind
from harness.models.agreement import Agreement, Outcome, Policy, agree
from harness.models.failures import NO_INPUT_WORKED
from harness.models.inputs.fit import fit_requests
from harness.models.inputs.raw import RawRequest
from harness.models.inputs.request import Request, parts_of, size_of
from harness.models.judgement import Judgement
from harness.models.keras_files.model import SIGNATURE
from harness.models.keras_runs.trace import Trace
from harness.models.keras_runs.tracing import WRITER_FAILS
from harness.models.loaders import LoaderError, LoaderName
from harness.models.runs.exercise import load_order, run_alone
from harness.models.runs.plan import plan_model, request_template
from harness.models.runs.run import Backend, SignatureRun
from harness.models.runs.runner import RunSettings
from harness.models.search.plans import Search
from harness.models.worker.client import ModelWorker
from harness.results.status import Status

DTYPE_CHANGED = FindingKind(
    "dtype_changed",
    "Against {against}: `{output}` is {new}, and was {old}.",
    "If clients cannot tolerate this change, stay with {against}.",
)


def baseline_run(
    trace: Trace, raw_requests: Sequence[RawRequest], settings: RunSettings, runtime: str, writer: ModelWorker
) -> SignatureRun:
    """Search a trace for requests, and return its answers to them. Raise LoaderError if it gives none."""
    plan = plan_model(trace, fit_requests(trace, raw_requests), settings.allow_writes)[SIGNATURE]
    if isinstance(plan, Judgement):
        raise LoaderError(plan.status, *plan.findings)
    search = Search(plan)
    search.run(writer)
    run = run_alone(search.plan(), Backend(runtime, LoaderName.SESSION), load_order(trace, LoaderName.SESSION), writer)
    if run.answers:
        return run
    if run.load_error or plan.is_from_user:
        raise LoaderError(Status.BAD_INPUT, WRITER_FAILS.at(major=trace.file.major, error=run.first_error))
    template = request_template(trace, SIGNATURE)
    raise LoaderError(Status.NO_INPUTS, NO_INPUT_WORKED.at(error=run.first_error, template=template))


def agree_in_dtype_too(
    baseline: SignatureRun, candidate: SignatureRun, against: str, tolerances: Mapping[str, Override]
) -> Agreement:
    """Return `agree` of two runs. A Keras file declares no dtype for an output, so only its answers show another."""
    agreement = agree(baseline, candidate, Policy(against, tolerances))
    changes = list(_dtype_changes(baseline, candidate, against))
    if not changes or agreement.outcome is Outcome.FAILS:
        return agreement
    causes = agreement.causes if agreement.outcome is Outcome.DIFFERS else []
    return dataclasses.replace(agreement, outcome=Outcome.DIFFERS, causes=[*causes, *changes], notes=[])


def _dtype_changes(baseline: SignatureRun, candidate: SignatureRun, against: str) -> Iterator[Finding]:
    for request_id in sorted(baseline.answers.keys() & candidate.answers.keys())[:1]:
        old, new = baseline.answers[request_id], candidate.answers[request_id]
        for name in sorted(old.keys() & new.keys()):
            was, now = (parts_of(outputs[name])[0].dtype.name for outputs in (old, new))
            if was != now:
                yield DTYPE_CHANGED.at(signature=SIGNATURE, output=name, against=against, old=was, new=now)


def smallest_differing_request(baseline: SignatureRun, candidate: SignatureRun, agreement: Agreement) -> Request:
    """Return the smallest request that shows a failure or a difference. Any shows one in a dtype."""
    failing = [request_id for request_id in candidate.errors if request_id in baseline.answers]
    differing = [request_ids[0] for request_ids in agreement.differing_requests.values()]
    return min(map(baseline.plan.request, failing or differing or baseline.answers), key=size_of)
