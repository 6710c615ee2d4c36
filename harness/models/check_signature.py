"""What `check` says of one run of a signature: which other runs it is compared with, and what else to warn of."""

from collections.abc import Iterator, Mapping, Sequence

from harness.compare.tolerance import Override
from harness.findings import Finding, FindingKind
from harness.models.agreement import NOTHING_COMPARED, Agreement, Outcome, Policy, agree
from harness.models.failures import failure_of, with_cause_of_wrong_values
from harness.models.judgement import Judgement
from harness.models.loaders import LoaderName
from harness.models.repair.offer import offer_repair
from harness.models.runs.run import SignatureRun
from harness.models.savedmodel.file_rules.missing_asset import UNFETCHED_ASSET
from harness.models.savedmodel.file_rules.outside_file import OUTSIDE_FILE
from harness.models.serving.in_runs import server_findings
from harness.portability.rules.refused_setting import NEEDS_ONEDNN
from harness.results.status import Status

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

_DEPEND_ON_THE_MACHINE = (NEEDS_ONEDNN.name, OUTSIDE_FILE.name, UNFETCHED_ASSET.name)
STATUSES = {
    Outcome.FAILS: Status.RUN_FAILED,
    Outcome.DIFFERS: Status.DIFFERS,
    Outcome.GIVES_NAN: Status.RUN_FAILED,
    Outcome.INCONCLUSIVE: Status.INCONCLUSIVE,
    Outcome.SAME: Status.OK,
}


def check_run(
    run: SignatureRun, all_runs: Sequence[SignatureRun], tolerances: Mapping[str, Override] | None = None
) -> Judgement:
    """Return the judgement on `run`.

    Args:
        run: The run to judge.
        all_runs: Those of its plan, in the order of the runtimes and loaders.
        tolerances: The user's own, by output.
    """
    peers = _peers(run, all_runs)
    judgement = failure_of(run, peers) or with_cause_of_wrong_values(_compared(run, peers, tolerances or {}), run)
    measures = {"inputs": run.plan.origin.value, **run.timings, **NOTHING_COMPARED, **judgement.measures}
    return Judgement(
        judgement.status, [*judgement.findings, *_warnings(run), *server_findings(run, judgement.status)], measures
    )


def _peers(run: SignatureRun, all_runs: Sequence[SignatureRun]) -> list[SignatureRun]:
    """Return the runs that `run` is judged among.

    A converted model is compared with TensorFlow on its runtime alone, and never shows that TensorFlow is wrong. It
    is a peer only where nothing else could be compared.
    """
    native = [other for other in all_runs if not other.backend.loader.converts]
    if run.backend.loader.converts:
        return [*(other for other in native if other.backend.runtime == run.backend.runtime), run]
    if sum(bool(other.answers) for other in native) == 1 and run.answers:
        return [*native, *(other for other in all_runs if other.backend.loader.converts)]
    return native


def _compared(run: SignatureRun, peers: Sequence[SignatureRun], tolerances: Mapping[str, Override]) -> Judgement:
    """Return how a run's answers stand against the others.

    Its baselines are the first runtime that answered through its loader, and the first loader that answered on its
    runtime. A difference is blamed on the later of two runs, so a first one only needs to have been compared.
    """
    answering = [other for other in peers if other.answers]
    same_loader = [other for other in answering if other.backend.loader is run.backend.loader]
    same_runtime = [other for other in answering if other.backend.runtime == run.backend.runtime]
    baselines = [runs[0] for runs in (same_loader, same_runtime) if runs[0] is not run]
    random = {name for other in peers for name in other.random_outputs}

    def against(other: SignatureRun) -> Agreement:
        policy = Policy(_name_of(other, beside=run), tolerances, random, compares_edges=other in baselines)
        return agree(other, run, policy)

    agreements = [against(other) for other in baselines or (*same_loader[1:2], *same_runtime[1:2])]
    fullest = max(agreements, key=lambda agreement: agreement.elements, default=None)
    warnings = list({warning.message: warning for each in agreements for warning in each.warnings}.values())
    for outcome in (Outcome.FAILS, Outcome.DIFFERS) if baselines else ():
        if fullest and any(each.outcome is outcome for each in agreements):
            causes = [
                cause for each in agreements if each.outcome in (outcome, Outcome.DIFFERS) for cause in each.causes
            ]
            return Judgement(STATUSES[outcome], [*causes, *warnings], fullest.measures)

    alone = against(run)
    if alone.outcome is not Outcome.SAME:
        return Judgement(STATUSES[alone.outcome], alone.findings)
    if fullest is None:
        return Judgement(Status.INCONCLUSIVE, [NO_OTHER_ANSWERS.at(signature=run.plan.signature), *alone.warnings])
    if fullest.outcome is Outcome.INCONCLUSIVE:
        return Judgement(Status.INCONCLUSIVE, fullest.findings)
    if not fullest.elements:
        return Judgement(Status.INCONCLUSIVE, warnings, fullest.measures)
    return Judgement(Status.OK, [*alone.notes, *warnings], fullest.measures)


def _name_of(other: SignatureRun, beside: SignatureRun) -> str:
    if other.backend.runtime == beside.backend.runtime:
        return f"the {other.backend.loader.value} loader"
    return other.backend.runtime


def _warnings(run: SignatureRun) -> Iterator[Finding]:
    plan = run.plan
    if not run.answers:
        return
    for name in sorted(run.changed_on_repeat):
        yield UNSTEADY_OUTPUT.at(signature=plan.signature, output=name)
    answered_group = min(run.answers).group
    errors = [error for request_id, error in run.errors.items() if request_id.group == answered_group]
    if errors and not plan.is_from_user and not run.flaky_errors:
        yield SOME_BATCH_SIZES.at(signature=plan.signature, error=errors[0])
    if run.is_retry:
        yield CRASHED_AFTER_OTHERS.at(signature=plan.signature)
    if run.edge_fault:
        yield EDGES_CUT_SHORT.at(signature=plan.signature, error=run.edge_fault.detail)
    if run.backend.loader is LoaderName.CPP:
        yield from _warnings_of_inspect(run)


def _warnings_of_inspect(run: SignatureRun) -> list[Finding]:
    """Return what `inspect` warns of. A model that answers here may still be one that a server cannot offer."""
    verdict = run.plan.model.portability_on(run.backend.runtime)
    if verdict is None:
        return []
    doubts = [cause for cause in verdict.causes if cause.kind in _DEPEND_ON_THE_MACHINE]
    if doubts:
        doubts += offer_repair(run.plan.model, run.backend.runtime)
    warnings = [finding for finding in verdict.findings if finding.is_warning]
    return [finding.as_warning() for finding in (*doubts, *warnings) if finding.signature in ("", run.plan.signature)]
