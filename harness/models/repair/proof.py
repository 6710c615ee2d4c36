"""Running a repaired copy through every default loader, and holding it to the answers of its source."""

import dataclasses
import re
from collections.abc import Iterator, Sequence

from harness.findings import Finding, FindingKind
from harness.matrix.targets import Target
from harness.models import interface
from harness.models.answers import CONSTANT_ANSWER, Comparison, compare_answers, ignores_its_inputs
from harness.models.calls.plan import SignaturePlan
from harness.models.calls.run import SignatureRun
from harness.models.calls.runner import RunSettings, run_plans
from harness.models.judge import judge_run
from harness.models.judgement import Judgement
from harness.models.repair.offer import REPAIRABLE
from harness.models.repair.refusal import NotCompiledError, UnrepairableError
from harness.models.savedmodel.model import SavedModel
from harness.portability.compiled import compiled_calls
from harness.results.errors import BadInputError, CancelledError, EnvironmentFailedError
from harness.results.status import ExitCode, Status

DOES_NOT_RUN = FindingKind("does_not_run", "Signature {signature} does not pass through the {loader} loader.")
FAILS_ON_REQUEST = FindingKind(
    "fails_on_request", "Through the {loader} loader, the copy fails on a request that the source answers: {error}"
)
COMPARED = FindingKind("compared", "It gives the answers of the source on {runtimes}. Values compared: {elements:,}.")
SOURCE_RUNS_NOWHERE = FindingKind(
    "source_runs_nowhere",
    "The values of signature {signature} were not compared, since the source gave no answer on {runtimes}.",
    is_warning=True,
)
NOTHING_TO_COMPARE = FindingKind(
    "nothing_to_compare", "The values of signature {signature} were not compared, as none could be.", is_warning=True
)

_ERROR_OF_XLA = re.compile("tf2xla|XLA")

RunsBySignature = dict[str, list[SignatureRun]]


def run_on(target: Target, plans: Sequence[SignaturePlan], settings: RunSettings) -> RunsBySignature:
    """Return the run of each plan through each loader. A run that was lost proves nothing, so that raises."""
    runs = run_plans(plans, dataclasses.replace(settings, targets=[target]))
    if settings.scheduler.was_interrupted:
        raise CancelledError
    losses = [(lost.status, lost.detail) for lost in runs.lost_runtimes]
    losses += [(run.fault.status, run.fault.detail) for run in runs.finished if run.fault]
    for status, detail in losses:
        if status is Status.BAD_INPUT:
            raise BadInputError(detail)
        if status is Status.ENVIRONMENT_FAILED:
            raise EnvironmentFailedError(f"{target.name}: {detail}")
    return {plan.signature: runs.by_plan[plan] for plan in plans}


def require_running(runs: RunsBySignature) -> None:
    """Raise UnrepairableError unless each loader answers, and they agree, as `check` would find."""
    for signature, runs_of_signature in runs.items():
        for run in runs_of_signature:
            judgement = judge_run(run, runs_of_signature)
            if judgement.status.exit_code is not ExitCode.SUCCESS or not run.answers:
                failure = DOES_NOT_RUN.at(signature=signature, loader=run.side.loader.value)
                causes = [finding for finding in judgement.findings if finding.kind != REPAIRABLE.name]
                if _ERROR_OF_XLA.search(run.first_error):
                    graph = run.plan.model.graph
                    calls = compiled_calls(graph, graph.by_signature[signature])
                    raise NotCompiledError({function.signature.name for _, function in calls}, failure, *causes)
                raise UnrepairableError(failure, *causes)


def prove(
    copy: SavedModel, plans: Sequence[SignaturePlan], references: Sequence[Target], settings: RunSettings
) -> Judgement:
    """Return what shows that a copy is right, or raise UnrepairableError.

    Args:
        copy: The repaired model.
        plans: The requests for each signature of the source.
        references: Where to run the source. The next is tried only for signatures that have no answer yet.
        settings: Its one target is where the copy must run.
    """
    for plan in plans:
        signature = interface.compare_signature(plan.model, copy, plan.signature)
        if signature.status is not Status.SAME:
            raise UnrepairableError(*signature.findings)
    copy_runs = run_on(settings.targets[0], [dataclasses.replace(plan, model=copy) for plan in plans], settings)
    require_running(copy_runs)

    source_runs: RunsBySignature = {}
    for reference in references:
        if unanswered := [plan for plan in plans if plan.signature not in source_runs]:
            runs = run_on(reference, unanswered, settings)
            source_runs |= {name: runs[name] for name in runs if any(run.answers for run in runs[name])}
    return _evidence(copy_runs, source_runs, tried=[reference.name for reference in references])


def _evidence(copy_runs: RunsBySignature, source_runs: RunsBySignature, tried: Sequence[str]) -> Judgement:
    findings: list[Finding] = []
    comparisons = []
    for signature, runs in copy_runs.items():
        if signature not in source_runs:
            findings.append(SOURCE_RUNS_NOWHERE.at(signature=signature, runtimes=" or ".join(tried)))
            continue
        comparison = max(_compare(runs, source_runs[signature]), key=lambda comparison: comparison.elements)
        comparisons.append(comparison)
        findings += comparison.left_out
        if not comparison.elements:
            findings.append(NOTHING_TO_COMPARE.at(signature=signature))
        elif ignores_its_inputs(runs[0]):
            findings.append(CONSTANT_ANSWER.at(signature=signature))
    elements = sum(comparison.elements for comparison in comparisons)
    if elements:
        runtimes = dict.fromkeys(runs[0].side.runtime for runs in source_runs.values())
        findings.insert(0, COMPARED.at(runtimes=" and ".join(runtimes), elements=elements))
    requests = sum(len(comparison.requests) for comparison in comparisons)
    return Judgement(Status.REPAIRED, findings, {"requests_compared": requests, "elements_compared": elements})


def _compare(copy_runs: Sequence[SignatureRun], source_runs: Sequence[SignatureRun]) -> Iterator[Comparison]:
    """Hold the copy, through each loader, to the source through each loader that answered."""
    plan = source_runs[0].plan
    names = {name: name for name in plan.model.output_specs(plan.signature)}
    random = {name for run in source_runs for name in run.random_outputs}
    for source in (run for run in source_runs if run.answers):
        for run in copy_runs:
            for request in sorted((source.answers.keys() & run.errors.keys()) - source.flaky_requests)[:1]:
                loader, error = run.side.loader.value, run.errors[request]
                raise UnrepairableError(FAILS_ON_REQUEST.at(signature=plan.signature, loader=loader, error=error))
            comparison = compare_answers(run, source, names, random, f"the source on {source.side.runtime}")
            if comparison.differences:
                raise UnrepairableError(*(dataclasses.replace(found, remedy="") for found in comparison.differences))
            yield comparison
