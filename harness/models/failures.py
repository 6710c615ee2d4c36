"""Why a run of `check` did not load or did not answer, and what the user can do about it."""

import dataclasses
import re
from collections.abc import Sequence

from harness.findings import Finding, FindingKind
from harness.models.agreement import errors_that_count, failure_by_chance
from harness.models.judgement import Judgement
from harness.models.loaders import LoaderName
from harness.models.repair.offer import offer_repair
from harness.models.runs.plan import GIVE_INPUTS, request_template
from harness.models.runs.run import SignatureRun
from harness.portability.inspection import Outlook
from harness.portability.ops import EXAMPLE_PARSERS
from harness.portability.rules.refused_setting import NEEDS_ONEDNN
from harness.portability.rules.uninitialized_resource import UNRESTORED_VARIABLE
from harness.results.status import Status

LOAD_FAILED = FindingKind("load_failed", "At load: {error}")
CALL_FAILED = FindingKind("call_failed", "When called: {error}")
NO_INPUT_WORKED = FindingKind("no_input_worked", "No generated input worked; the first gave {error}", GIVE_INPUTS)
FOR_SERVERS_ONLY = FindingKind(
    "for_servers_only",
    "It parses tf.Example records, which only a server is sent, and the model has a signature that takes tensors.",
)

_MOST_CAUSES_SHOWN = 3
_ERROR_WITHOUT_ONEDNN = re.compile("ND?HWC|dilat|strides", re.IGNORECASE)
_ERROR_OF_THE_GRAPH = re.compile(
    "^UnimplementedError|^FailedPreconditionError|not registered|No registered|Resource .* does not exist"
    "|is not in the graph|must feed a value for placeholder|Detected unsupported operations"
    "|both fed and fetched|fed more than once"
)


def failure_of(run: SignatureRun, all_runs: Sequence[SignatureRun]) -> Judgement | None:
    """Return the judgement on a run that did not load, or did not answer what it should have."""
    plan = run.plan
    if run.fault and run.fault.status is Status.RUN_FAILED:
        (failure,) = Judgement.of_fault(run.fault, plan.signature).findings
        return _explained(Status.RUN_FAILED, failure, run, all_runs)
    if run.fault and run.fault.status is Status.CONVERT_FAILED and _is_for_servers_only(run):
        return Judgement(Status.UNSUPPORTED, [FOR_SERVERS_ONLY.at(signature=plan.signature)])
    if run.fault and run.backend.loader.converts and run.fault.status in (Status.CONVERT_FAILED, Status.LOAD_FAILED):
        return _explained_conversion(Judgement.of_fault(run.fault, plan.signature), run)
    if run.fault:
        return Judgement.of_fault(run.fault, plan.signature)
    if run.load_error:
        return _explained(
            Status.LOAD_FAILED, LOAD_FAILED.at(signature=plan.signature, error=run.load_error), run, all_runs
        )
    native = [other for other in all_runs if not other.backend.loader.converts]
    errors = list(errors_that_count(run, native).values())
    by_chance = failure_by_chance([run, *native])
    if not run.answers and not by_chance and _can_never_run(run, all_runs):
        errors = list(run.errors.values())
    if errors:
        return _explained(Status.RUN_FAILED, CALL_FAILED.at(signature=plan.signature, error=errors[0]), run, all_runs)
    if by_chance:
        return Judgement(Status.RUN_FAILED, [dataclasses.replace(by_chance, is_warning=False)])
    if not run.answers:
        template = request_template(plan.model, plan.signature)
        finding = NO_INPUT_WORKED.at(signature=plan.signature, error=run.first_error, template=template)
        return Judgement(Status.NO_INPUTS, [finding])
    return None


def with_cause_of_wrong_values(judgement: Judgement, run: SignatureRun) -> Judgement:
    """Return the judgement on a run's answers, with the cause if LiteRT's are wrong and the rules know why.

    Its converter opens a model as the Session loader does, and says nothing of a variable that this never restores.
    """
    if run.backend.loader is not LoaderName.LITERT or judgement.status not in (Status.DIFFERS, Status.RUN_FAILED):
        return judgement
    causes = [cause for cause in _breaks_predicted_by_inspect(run) if cause.kind == UNRESTORED_VARIABLE.name]
    if not causes:
        return judgement
    symptoms = [dataclasses.replace(finding, remedy="") for finding in judgement.findings]
    offer = offer_repair(run.plan.model, run.backend.runtime)
    return dataclasses.replace(judgement, findings=[*symptoms, *causes, *offer])


def _is_for_servers_only(run: SignatureRun) -> bool:
    """Return whether its signature parses examples, in a model that has another to convert."""
    by_signature = run.plan.model.graph.by_signature
    parses = {name: any(use.node.op in EXAMPLE_PARSERS for use in uses) for name, uses in by_signature.items()}
    return parses[run.plan.signature] and not all(parses.values())


def _can_never_run(run: SignatureRun, all_runs: Sequence[SignatureRun]) -> bool:
    """Return whether a run that answered nothing failed for a cause that no request of the user's would fix."""
    if _breaks_predicted_by_inspect(run) or not run.plan.model.input_specs(run.plan.signature):
        return True
    faults = [other.fault for other in all_runs if other.fault and other.backend.runtime == run.backend.runtime]
    if any(fault.status is Status.RUN_FAILED for fault in faults):
        return True
    distinct_errors = set(run.errors.values())
    return len(distinct_errors) == 1 and _ERROR_OF_THE_GRAPH.search(run.first_error) is not None


def _breaks_predicted_by_inspect(run: SignatureRun) -> list[Finding]:
    verdict = run.plan.model.portability_on(run.backend.runtime)
    if verdict is None:
        return []
    if verdict.status is Outlook.BREAKS:
        return verdict.causes[:_MOST_CAUSES_SHOWN]
    if _ERROR_WITHOUT_ONEDNN.search(run.first_error):
        return [cause for cause in verdict.causes if cause.kind == NEEDS_ONEDNN.name][:_MOST_CAUSES_SHOWN]
    return []


def _explained(status: Status, failure: Finding, run: SignatureRun, all_runs: Sequence[SignatureRun]) -> Judgement:
    """Return the judgement on a failure. Where the rules know its cause, their remedy replaces the general one."""
    if causes := _breaks_predicted_by_inspect(run):
        return Judgement(status, [failure, *causes, *offer_repair(run.plan.model, run.backend.runtime)])
    return Judgement(status, [dataclasses.replace(failure, remedy=_general_remedy(run, all_runs))])


def _explained_conversion(failure: Judgement, run: SignatureRun) -> Judgement:
    """Return a converter's failure with the causes that the rules know, which its own error seldom names.

    One that lists the ops that it lacks has said why, and gets only what is known of those ops.
    """
    model, runtime = run.plan.model, run.backend.runtime
    lacking = [op for finding in failure.findings if isinstance(ops := finding.facts.get("ops"), list) for op in ops]
    if lacking and (verdict := model.portability_on(runtime)):
        causes = [cause for cause in verdict.causes if cause.op in lacking][:_MOST_CAUSES_SHOWN]
        own = failure.findings
    else:
        causes = _breaks_predicted_by_inspect(run)
        own = [dataclasses.replace(finding, remedy="") for finding in failure.findings]
    if not causes:
        return failure
    return Judgement(failure.status, [*own, *causes, *offer_repair(model, runtime)])


def _general_remedy(run: SignatureRun, all_runs: Sequence[SignatureRun]) -> str:
    """Return the nearest place that answered what `run` did not."""
    if run.backend.loader.converts and any(other.answers for other in all_runs if other is not run):
        return "TensorFlow answers that request. Give the inputs fixed shapes, or rewrite the op that the error names."
    working = [other.backend for other in all_runs if other.answers.keys() - run.answers.keys()]
    for backend in working:
        if backend.loader is run.backend.loader:
            return f"Serve it on {backend.runtime}, or export it again on {run.backend.runtime}."
    if working:
        return f"Use the {working[0].loader.value} loader, or correct the model and export it again."
    if run.plan.is_from_user and run.errors:
        return "Nothing that was tried answers that request, so correct it or the model."
    return "Nothing that was tried can run it, so correct the model and export it again."
