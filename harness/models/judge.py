"""The judgement of `check` on one run of a signature, in the light of all its runs."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence

from harness.compare.arrays import Rules
from harness.findings import Finding, FindingKind
from harness.models.answers import (
    CONSTANT_ANSWER,
    NO_VALUES,
    NOTHING_COMPARED,
    Comparison,
    compare_answers,
    ignores_its_inputs,
)
from harness.models.calls.plan import GIVE_INPUTS, request_template
from harness.models.calls.run import SignatureRun
from harness.models.edge_answers import compare_edges
from harness.models.judgement import Judgement
from harness.models.loaders import LoaderName
from harness.models.repair.offer import offer_repair
from harness.models.savedmodel.features import PARSE_OPS
from harness.models.savedmodel.file_rules.missing_asset import UNFETCHED_ASSET
from harness.models.savedmodel.file_rules.outside_file import OUTSIDE_FILE
from harness.portability.rules.refused_setting import NEEDS_ONEDNN
from harness.portability.subject import Outlook
from harness.results.status import Status

LOAD_FAILED = FindingKind("load_failed", "At load: {error}")
CALL_FAILED = FindingKind("call_failed", "When called: {error}")
NO_INPUT_WORKED = FindingKind("no_input_worked", "No made-up input worked; the first gave {error}", GIVE_INPUTS)
NO_OTHER_ANSWERS = FindingKind(
    "no_other_answers",
    "It answered, but no other loader or runtime did, so nothing was compared.",
    "Name one more runtime with --tf.",
)
UNSTEADY_OUTPUT = FindingKind(
    "unsteady_output",
    "The same request gets another `{output}` the second time. Augmentation or dropout may be on, or it keeps state.",
    is_warning=True,
)
SOME_BATCH_SIZES = FindingKind(
    "some_batch_sizes", "It answers only some of the batch sizes that its signature allows: {error}", is_warning=True
)
EDGES_CUT_SHORT = FindingKind(
    "edges_cut_short",
    "Not every edge request was compared. {error}",
    "Give real requests with --inputs.",
    is_warning=True,
)
CRASHED_AFTER_OTHERS = FindingKind(
    "crashed_after_others",
    "It crashed a process that had run other models, and answered in a new one.",
    "Check it by itself a few times, to rule out a rare crash of its own.",
    is_warning=True,
)
FOR_SERVERS_ONLY = FindingKind(
    "for_servers_only",
    "It parses tf.Example records, which only a server is sent, and the model has a signature that takes tensors.",
)

_MOST_CAUSES_SHOWN = 3
_ERROR_WITHOUT_ONEDNN = re.compile("ND?HWC|dilat|strides", re.IGNORECASE)
_DEPEND_ON_THE_MACHINE = (NEEDS_ONEDNN.name, OUTSIDE_FILE.name, UNFETCHED_ASSET.name)
_ERROR_OF_THE_GRAPH = re.compile(
    "^UnimplementedError|^FailedPreconditionError|not registered|No registered|Resource .* does not exist"
    "|is not in the graph|must feed a value for placeholder|Detected unsupported operations"
    "|both fed and fetched|fed more than once"
)


def judge_run(
    run: SignatureRun, all_runs: Sequence[SignatureRun], tolerances: Mapping[str, Rules] | None = None
) -> Judgement:
    """Return the judgement on `run`.

    Args:
        run: The run to judge.
        all_runs: Those of its plan, in the order of the runtimes and loaders.
        tolerances: The user's own, by output.
    """
    peers = _peers(run, all_runs)
    judgement = _failure(run, peers) or _agreement(run, peers, tolerances or {})
    if judgement.status in (Status.OK, Status.DIFFERS):
        judgement = _with_edges(judgement, run, peers, tolerances or {})
    measures = {"inputs": run.plan.origin.value, **run.timings, **NOTHING_COMPARED, **judgement.measures}
    return Judgement(judgement.status, [*judgement.findings, *_warnings(run)], measures)


def _peers(run: SignatureRun, all_runs: Sequence[SignatureRun]) -> list[SignatureRun]:
    """Return the runs that `run` is judged among. A converted model is held to TensorFlow on its runtime alone.

    A converted one never shows that TensorFlow is wrong. It is a peer only where nothing else could be compared.
    """
    native = [other for other in all_runs if not other.side.loader.converts]
    if run.side.loader.converts:
        return [*(other for other in native if other.side.runtime == run.side.runtime), run]
    if sum(bool(other.answers) for other in native) == 1 and run.answers:
        return [*native, *(other for other in all_runs if other.side.loader.converts)]
    return native


def _failure(run: SignatureRun, all_runs: Sequence[SignatureRun]) -> Judgement | None:
    """Return the judgement on a run that did not load, or did not answer what it should have."""
    plan = run.plan
    if run.fault and run.fault.status is Status.RUN_FAILED:
        (failure,) = Judgement.of_fault(run.fault, plan.signature).findings
        return _explained(Status.RUN_FAILED, failure, run, all_runs)
    if run.fault and run.fault.status is Status.CONVERT_FAILED and _is_for_servers_only(run):
        return Judgement(Status.UNSUPPORTED, [FOR_SERVERS_ONLY.at(signature=plan.signature)])
    if run.fault:
        return Judgement.of_fault(run.fault, plan.signature)
    if run.load_error:
        return _explained(
            Status.LOAD_FAILED, LOAD_FAILED.at(signature=plan.signature, error=run.load_error), run, all_runs
        )
    if errors := _errors_that_count(run, all_runs):
        return _explained(Status.RUN_FAILED, CALL_FAILED.at(signature=plan.signature, error=errors[0]), run, all_runs)
    if not run.answers:
        template = request_template(plan.model, plan.signature)
        finding = NO_INPUT_WORKED.at(signature=plan.signature, error=run.first_error, template=template)
        return Judgement(Status.NO_INPUTS, [finding])
    return None


def _is_for_servers_only(run: SignatureRun) -> bool:
    """Return whether its signature parses examples, in a model that has another to convert."""
    by_signature = run.plan.model.graph.by_signature
    parses = {name: any(use.node.op in PARSE_OPS for use in uses) for name, uses in by_signature.items()}
    return parses[run.plan.signature] and not all(parses.values())


def _errors_that_count(run: SignatureRun, all_runs: Sequence[SignatureRun]) -> list[str]:
    """Return the errors that count against the model.

    A generated request may itself be invalid, so it counts only if another run answered it, or if no request could
    have been answered.
    """
    if run.plan.is_from_user or (not run.answers and _can_never_run(run, all_runs)):
        return list(run.errors.values())
    answered_elsewhere = {
        request_id for other in all_runs if not other.side.loader.converts for request_id in other.answers
    }
    return [error for request_id, error in run.errors.items() if request_id in answered_elsewhere]


def _can_never_run(run: SignatureRun, all_runs: Sequence[SignatureRun]) -> bool:
    """Return whether a run that answered nothing failed for a cause that no request of the user's would mend."""
    if _foretold_breaks(run) or not run.plan.model.input_specs(run.plan.signature):
        return True
    faults = [other.fault for other in all_runs if other.fault and other.side.runtime == run.side.runtime]
    if any(fault.status is Status.RUN_FAILED for fault in faults):
        return True
    distinct_errors = set(run.errors.values())
    return len(distinct_errors) == 1 and _ERROR_OF_THE_GRAPH.search(run.first_error) is not None


def _foretold_breaks(run: SignatureRun) -> list[Finding]:
    verdict = run.plan.model.portability.get(run.side.runtime)
    if verdict is None or run.side.loader.converts:
        return []
    if verdict.status is Outlook.BREAKS:
        return verdict.causes[:_MOST_CAUSES_SHOWN]
    if _ERROR_WITHOUT_ONEDNN.search(run.first_error):
        return [cause for cause in verdict.causes if cause.kind == NEEDS_ONEDNN.name][:_MOST_CAUSES_SHOWN]
    return []


def _explained(status: Status, failure: Finding, run: SignatureRun, all_runs: Sequence[SignatureRun]) -> Judgement:
    """Return the judgement on a failure. Where the rules know its cause, their remedy replaces the general one."""
    if causes := _foretold_breaks(run):
        return Judgement(status, [failure, *causes, *offer_repair(run.plan.model, run.side.runtime)])
    return Judgement(status, [dataclasses.replace(failure, remedy=_general_remedy(run, all_runs))])


def _general_remedy(run: SignatureRun, all_runs: Sequence[SignatureRun]) -> str:
    """Return the nearest place that answered what `run` did not."""
    if run.side.loader.converts and any(other.answers for other in all_runs if other is not run):
        return "TensorFlow answers that request. Give the inputs fixed shapes, or rewrite the op that the error names."
    working = [other.side for other in all_runs if other.answers.keys() - run.answers.keys()]
    for side in working:
        if side.loader is run.side.loader:
            return f"Serve it on {side.runtime}, or export it again on {run.side.runtime}."
    if working:
        return f"Use the {working[0].loader.value} loader, or correct the model and export it again."
    if run.plan.is_from_user and run.errors:
        return "Nothing that was tried answers that request, so correct it or the model."
    return "Nothing that was tried can run it, so correct the model and export it again."


def _agreement(run: SignatureRun, all_runs: Sequence[SignatureRun], tolerances: Mapping[str, Rules]) -> Judgement:
    """Return how a run's answers stand against the others.

    It is held to the first runtime that answered through its loader, and to the first loader that answered on its
    runtime. A difference is blamed on the later of two runs, so a first one only needs to have been compared.
    """
    signature = run.plan.signature
    names = {name: name for name in run.plan.model.output_specs(signature)}
    random = {name for other in all_runs for name in other.random_outputs}

    def compare_with(other: SignatureRun) -> Comparison:
        return compare_answers(run, other, names, random, _name_of(other, beside=run), tolerances)

    same_loader, same_runtime = _answering_like(run, all_runs)
    references = _references(run, all_runs)
    comparisons = [compare_with(reference) for reference in references]
    differences = [finding for comparison in comparisons for finding in comparison.differences]
    if not references:
        comparisons = [compare_with(later) for later in (*same_loader[1:2], *same_runtime[1:2])]
    fullest = max(comparisons, key=lambda comparison: comparison.elements, default=None)

    own_values = compare_with(run)
    if fullest and differences:
        return Judgement(Status.DIFFERS, [*differences, *fullest.left_out], fullest.measures)
    if not own_values.elements:
        return Judgement(Status.INCONCLUSIVE, [NO_VALUES.at(signature=signature), *own_values.left_out])
    if fullest is None:
        return Judgement(Status.INCONCLUSIVE, [NO_OTHER_ANSWERS.at(signature=signature), *own_values.left_out])
    if not fullest.elements:
        return Judgement(Status.INCONCLUSIVE, [fullest.why_nothing(signature), *fullest.left_out])
    return Judgement(Status.OK, fullest.left_out, fullest.measures)


def _answering_like(
    run: SignatureRun, all_runs: Sequence[SignatureRun]
) -> tuple[list[SignatureRun], list[SignatureRun]]:
    """Return the runs that answered through its loader, and those that answered on its runtime."""
    answering = [other for other in all_runs if other.answers]
    same_loader = [other for other in answering if other.side.loader is run.side.loader]
    return same_loader, [other for other in answering if other.side.runtime == run.side.runtime]


def _references(run: SignatureRun, all_runs: Sequence[SignatureRun]) -> list[SignatureRun]:
    return [runs[0] for runs in _answering_like(run, all_runs) if runs[0] is not run]


def _with_edges(
    judgement: Judgement, run: SignatureRun, all_runs: Sequence[SignatureRun], tolerances: Mapping[str, Rules]
) -> Judgement:
    """Add what the edge requests show. Between two runs of TensorFlow itself, that is only ever a warning."""
    comparisons = [
        compare_edges(run, other, _name_of(other, beside=run), tolerances) for other in _references(run, all_runs)
    ]
    if not comparisons:
        return judgement
    known = {finding.output for finding in judgement.findings if not finding.is_warning}
    differences = [finding for each in comparisons for finding in each.differences if finding.output not in known]
    failures = [finding for each in comparisons for finding in each.failures]
    measures = {**judgement.measures, "edge_requests_compared": max(each.requests for each in comparisons)}
    if not run.side.loader.converts:
        warnings = [finding.as_warning() for finding in (*failures, *differences)]
        return Judgement(judgement.status, [*judgement.findings, *warnings], measures)
    status = judgement.status
    if failures:
        status = Status.RUN_FAILED
    elif differences:
        status = Status.DIFFERS
    return Judgement(status, [*failures, *judgement.findings, *differences], measures)


def _name_of(other: SignatureRun, beside: SignatureRun) -> str:
    if other.side.runtime == beside.side.runtime:
        return f"the {other.side.loader.value} loader"
    return other.side.runtime


def _warnings(run: SignatureRun) -> Iterator[Finding]:
    plan = run.plan
    if not run.answers:
        return
    for name in sorted(run.unsteady_outputs):
        yield UNSTEADY_OUTPUT.at(signature=plan.signature, output=name)
    answered_group = min(run.answers).group
    errors = [error for request_id, error in run.errors.items() if request_id.group == answered_group]
    if errors and not plan.is_from_user:
        yield SOME_BATCH_SIZES.at(signature=plan.signature, error=errors[0])
    if run.is_retry:
        yield CRASHED_AFTER_OTHERS.at(signature=plan.signature)
    if run.edge_fault:
        yield EDGES_CUT_SHORT.at(signature=plan.signature, error=run.edge_fault.detail)
    if ignores_its_inputs(run):
        yield CONSTANT_ANSWER.at(signature=plan.signature)
    if run.side.loader is LoaderName.CPP:
        yield from _foretold_warnings(run)


def _foretold_warnings(run: SignatureRun) -> list[Finding]:
    """Return what `inspect` warns of. A model that answers here may still be one that a server cannot offer."""
    verdict = run.plan.model.portability.get(run.side.runtime)
    if verdict is None:
        return []
    doubts = [cause for cause in verdict.causes if cause.kind in _DEPEND_ON_THE_MACHINE]
    if doubts:
        doubts += offer_repair(run.plan.model, run.side.runtime)
    warnings = [finding for finding in verdict.findings if finding.is_warning]
    return [finding.as_warning() for finding in (*doubts, *warnings) if finding.signature in ("", run.plan.signature)]
