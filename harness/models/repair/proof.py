"""Running a repaired copy through every default loader, and comparing its answers with those of its source."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

from harness.findings import Finding, FindingKind
from harness.matrix.targets import Target
from harness.models import interface
from harness.models.agreement import Agreement, Outcome, Policy, agree
from harness.models.check_signature import check_run
from harness.models.judgement import Judgement
from harness.models.repair.offer import REPAIRABLE
from harness.models.repair.refusal import NotCompiledError, UnrepairableError
from harness.models.runs.plan import SignaturePlan
from harness.models.runs.run import SignatureRun
from harness.models.runs.runner import Runs, RunSettings, run_plans
from harness.models.savedmodel.model import SavedModel
from harness.models.search.plans import searched
from harness.models.search.rounding import measure_rounding
from harness.portability.compiled import compiled_calls
from harness.results.errors import BadInputError, CancelledError, EnvironmentFailedError
from harness.results.status import ExitCode, Status

DOES_NOT_RUN = FindingKind("does_not_run", "Signature {signature} does not pass through the {loader} loader.")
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


def run_whole(plans_by_target: Mapping[Target, Sequence[SignaturePlan]], settings: RunSettings) -> Runs:
    """Return the run of each plan through each loader. A run that was lost proves nothing, so that raises."""
    runs = run_plans(plans_by_target, settings)
    if settings.scheduler.was_interrupted:
        raise CancelledError
    losses = [(lost.runtime, lost.status, lost.detail) for lost in runs.lost_runtimes]
    losses += [(run.backend.runtime, run.fault.status, run.fault.detail) for run in runs.finished if run.fault]
    for runtime, status, detail in losses:
        if status is Status.BAD_INPUT:
            raise BadInputError(detail)
        if status is Status.ENVIRONMENT_FAILED:
            raise EnvironmentFailedError(f"{runtime}: {detail}")
    return runs


def require_running(plans: Sequence[SignaturePlan], runs: Runs, settings: RunSettings) -> None:
    """Raise UnrepairableError unless each loader answers each plan, and they agree, as `check` would find."""
    for plan in plans:
        for run in runs.by_plan[plan]:
            judgement = check_run(run, runs.by_plan[plan], settings.tolerances)
            if judgement.status.exit_code is ExitCode.SUCCESS and run.answers:
                continue
            failure = DOES_NOT_RUN.at(signature=plan.signature, loader=run.backend.loader.value)
            causes = [finding for finding in judgement.findings if finding.kind != REPAIRABLE.name]
            if _ERROR_OF_XLA.search(run.first_error):
                calls = compiled_calls(plan.model.graph, plan.model.graph.by_signature[plan.signature])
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
    # The search is on the copy, since a Session may not run the source at all.
    source = plans[0].model
    copy_plans = searched([dataclasses.replace(plan, model=copy) for plan in plans], settings.targets, settings)
    plans = [dataclasses.replace(plan, model=source) for plan in copy_plans]
    plans_by_target = {settings.targets[0]: list(copy_plans)}
    plans_by_target.setdefault(references[0], []).extend(plans)
    runs = run_whole(plans_by_target, settings)
    require_running(copy_plans, runs, settings)

    source_runs = {plan: _answering(runs, plan) for plan in plans}
    for reference in references[1:]:
        if unanswered := [plan for plan in plans if not source_runs[plan]]:
            later_runs = run_whole({reference: unanswered}, settings)
            source_runs |= {plan: _answering(later_runs, plan) for plan in unanswered}

    paired_runs = [
        (source_run, copy_run)
        for plan, copy_plan in zip(plans, copy_plans, strict=True)
        for source_run in source_runs[plan]
        for copy_run in runs.by_plan[copy_plan]
    ]
    measure_rounding(paired_runs, [*references, settings.targets[0]], settings)

    findings: list[Finding] = []
    agreements = []
    for plan, copy_plan in zip(plans, copy_plans, strict=True):
        if not source_runs[plan]:
            tried = " or ".join(reference.name for reference in references)
            findings.append(SOURCE_RUNS_NOWHERE.at(signature=plan.signature, runtimes=tried))
            continue
        agreements.append(_fullest_agreement(source_runs[plan], runs.by_plan[copy_plan], settings))
        findings += [*agreements[-1].notes, *agreements[-1].warnings]
        if not agreements[-1].elements:
            findings.append(NOTHING_TO_COMPARE.at(signature=plan.signature))
        else:  # Any reason why the two cannot be called the same.
            findings += [cause.as_warning() for cause in agreements[-1].causes]
    elements = sum(agreement.elements for agreement in agreements)
    if elements:
        runtimes = dict.fromkeys(run.backend.runtime for answering in source_runs.values() for run in answering)
        findings.insert(0, COMPARED.at(runtimes=" and ".join(runtimes), elements=elements))
    requests = sum(agreement.requests for agreement in agreements)
    return Judgement(Status.REPAIRED, findings, {"requests_compared": requests, "elements_compared": elements})


def _answering(runs: Runs, plan: SignaturePlan) -> list[SignatureRun]:
    return [run for run in runs.by_plan[plan] if run.answers]


def _fullest_agreement(
    source_runs: Sequence[SignatureRun], copy_runs: Sequence[SignatureRun], settings: RunSettings
) -> Agreement:
    """Compare the copy, through each loader, with the source through each. Raise UnrepairableError if any two part."""
    random = {name for run in source_runs for name in run.random_outputs}
    agreements = []
    for source in source_runs:
        policy = Policy(f"the source on {source.backend.runtime}", settings.tolerances, random)
        agreements += [agree(source, run, policy) for run in copy_runs]
    for agreement in agreements:
        if agreement.outcome not in (Outcome.SAME, Outcome.INCONCLUSIVE):
            raise UnrepairableError(*(dataclasses.replace(cause, remedy="") for cause in agreement.causes))
    return max(agreements, key=lambda agreement: agreement.elements)
