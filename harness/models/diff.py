"""`diff`: whether a new model would break the clients of an old one."""

import functools
from collections.abc import Sequence

from harness.findings import FindingKind
from harness.models import interface
from harness.models.agreement import NOTHING_COMPARED, Outcome, Policy, agree
from harness.models.inputs.files import RawRequest
from harness.models.inputs.fit import fit_requests
from harness.models.judgement import Judgement
from harness.models.runs.plan import plan_pairs
from harness.models.runs.run import SignatureRun
from harness.models.runs.runner import RunSettings, run_plans
from harness.models.savedmodel.model import SavedModel
from harness.models.search.plans import searched_pairs
from harness.models.search.rounding import measure_rounding
from harness.models.serving.in_diff import judge_warmup, with_serving
from harness.models.serving.warmup import WARMUP_FILE
from harness.models.tables.compare import compare_assets, compare_tables
from harness.results.faults import Fault
from harness.results.model import Run
from harness.results.status import Evidence, Status
from harness.results.subject import Aspect, Model, ModelAspect
from harness.workers.jobs import Job

OLD_NEVER_ANSWERED = FindingKind(
    "old_never_answered",
    "OLD answered no request, so no values were compared: {error}",
    "See `tfharness check` on OLD, or give real requests with --inputs.",
)

_STATUSES = {
    Outcome.FAILS: Status.CHANGED,
    Outcome.DIFFERS: Status.CHANGED,
    Outcome.GIVES_NAN: Status.RUN_FAILED,
    Outcome.INCONCLUSIVE: Status.INCONCLUSIVE,
    Outcome.SAME: Status.SAME,
}


def diff_models(old: SavedModel, new: SavedModel, raw_requests: Sequence[RawRequest], settings: RunSettings) -> Run:
    """Return how the tags, signatures, values, tables and assets differ, on the one runtime of `settings`.

    Raises:
        BadInputError: A request does not fit `old`.
    """
    (target,) = settings.targets
    about = functools.partial(ModelAspect, Model(new.label, new.path_as_given))
    judgements = {about(Aspect.TAGS, tags): each for tags, each in interface.compare_tags(old, new).items()}
    for signature in old.graph.signatures | new.graph.signatures:
        compare = functools.partial(interface.compare_signature, old, new, signature)
        judgements[about(Aspect.SIGNATURE, signature)] = Judgement.contained(compare, signature)
    judgements[about(Aspect.SIZE)] = Judgement.contained(functools.partial(interface.compare_size, old, new))

    pairs = []
    for signature, plans in plan_pairs(old, new, fit_requests(old, raw_requests), settings.allow_writes).items():
        if isinstance(plans, Judgement):
            judgements[about(Aspect.VALUES, signature)] = plans
        elif plans is not None:
            pairs.append(plans)

    new_plans = dict(searched_pairs(pairs, target, settings))
    runs = run_plans({target: [*new_plans, *new_plans.values()]}, settings)
    paired_runs = [
        pair
        for old_plan, new_plan in new_plans.items()
        for pair in zip(runs.by_plan[old_plan], runs.by_plan[new_plan], strict=False)
    ]
    measure_rounding(paired_runs, [target], settings)
    for old_run, new_run in paired_runs:
        signature = old_run.plan.signature
        compare = functools.partial(_compare_values, old_run, new_run, settings)
        subject = about(Aspect.VALUES, signature, old_run.backend.loader.value)
        judgements[subject] = Judgement.contained(compare, signature)
    judgements = with_serving(judgements, old, new, paired_runs)
    if warmup := judge_warmup(new, settings):
        judgements[about(Aspect.ASSET, WARMUP_FILE)] = warmup

    signatures = [plan.signature for plan in new_plans if any(run.answers for run in runs.by_plan[plan])]
    contents = functools.partial(_compare_contents, old, new, signatures, settings)
    for (aspect, name), judgement in settings.scheduler.run({target.name: contents})[target.name].items():
        judgements[about(aspect, name)] = judgement

    results = [judgement.as_result(subject, target.name) for subject, judgement in judgements.items()]
    return Run("diff", [*runs.lost_runtimes, *results], runs.parts)


def _compare_contents(
    old: SavedModel, new: SavedModel, signatures: Sequence[str], settings: RunSettings, job: Job
) -> dict[tuple[Aspect, str], Judgement]:
    """Return the judgements on the tables that those signatures read, and on the assets."""
    try:
        tables = compare_tables(old, new, signatures, settings, job)
        are_tables_same = bool(tables) and all(table.status is Status.SAME for table in tables.values())
        assets = compare_assets(old, new, are_tables_same)
    except Exception as error:
        return {(Aspect.CONTENTS, ""): Judgement.of_fault(Fault.of(error))}
    judgements = {(Aspect.TABLE, name): judgement for name, judgement in tables.items()}
    return judgements | {(Aspect.ASSET, name): judgement for name, judgement in assets.items()}


def _compare_values(old: SignatureRun, new: SignatureRun, settings: RunSettings) -> Judgement:
    signature = old.plan.signature
    for run in (old, new):
        if run.fault and run.fault.status.evidence is Evidence.NONE:  # That is no fault of either model's.
            return Judgement.of_fault(run.fault, signature)
    if not old.answers:
        finding = OLD_NEVER_ANSWERED.at(signature=signature, error=old.first_error)
        return Judgement(Status.NO_INPUTS, [finding], dict(NOTHING_COMPARED))
    agreement = agree(old, new, Policy("OLD", settings.tolerances))
    return Judgement(_STATUSES[agreement.outcome], agreement.findings, agreement.measures)
