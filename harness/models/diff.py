"""`diff`: whether a new model would break the clients of an old one."""

import functools
from collections.abc import Mapping, Sequence

from harness.findings import Finding, FindingKind
from harness.matrix.jobs import Job
from harness.models import interface
from harness.models.answers import CONSTANT_ANSWER, NOTHING_COMPARED, compare_answers, ignores_its_inputs
from harness.models.calls.plan import SignaturePlan, plan_model, refusal_to_write
from harness.models.calls.run import SignatureRun
from harness.models.calls.runner import RunSettings, run_plans
from harness.models.inputs.files import RawRequest
from harness.models.inputs.fit import fit_requests
from harness.models.judgement import Judgement
from harness.models.savedmodel.effects import random_op
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.weights import have_same_weights
from harness.models.tables.compare import compare_assets, compare_tables
from harness.results.errors import BadInputError
from harness.results.faults import Fault
from harness.results.model import Run
from harness.results.status import Evidence, Status

OLD_NEVER_ANSWERED = FindingKind(
    "old_never_answered",
    "OLD answered no request, so no values were compared: {error}",
    "See `tfharness check` on OLD, or give real requests with --inputs.",
)
NEW_FAILS = FindingKind(
    "new_fails", "NEW fails on a request that OLD answers: {error}", "See `tfharness check` on NEW."
)
NOW_RANDOM = FindingKind("now_random", "`{output}` is now random.", "Export it with dropout and augmentation off.")
WEIGHTS_DIFFER = FindingKind(
    "weights_differ",
    "The values that were compared agree, but the weights are not the same, and what was left out may show that.",
)


def diff_models(old: SavedModel, new: SavedModel, raw_requests: Sequence[RawRequest], settings: RunSettings) -> Run:
    """Return how the tags, signatures, values, tables and assets differ, on the one runtime of `settings`.

    Raises:
        BadInputError: A request does not fit `old`.
    """
    (target,) = settings.targets
    judgements = _compare_interfaces(old, new)

    try:
        old_plans = plan_model(old, fit_requests(old, raw_requests), settings.allow_writes)
    except BadInputError:
        raise
    except Exception as error:
        old_plans = dict.fromkeys(old.graph.signatures, Judgement.of_fault(Fault.of(error)))

    new_plans: dict[SignaturePlan, SignaturePlan] = {}
    for signature, old_plan in old_plans.items():
        if isinstance(old_plan, Judgement):
            judgements[f"values of {signature}"] = old_plan
            continue
        try:
            new_plan = plan_for_new(old_plan, new, settings.allow_writes)
        except Exception as error:
            new_plan = Judgement.of_fault(Fault.of(error), signature)
        if isinstance(new_plan, SignaturePlan):
            new_plans[old_plan] = new_plan
        elif new_plan is not None:
            judgements[f"values of {signature}"] = new_plan

    runs = run_plans([*new_plans, *new_plans.values()], settings)
    for old_plan, new_plan in new_plans.items():
        for old_run, new_run in zip(runs.by_plan[old_plan], runs.by_plan[new_plan], strict=False):
            result_id = f"values of {old_plan.signature}[{old_run.side.loader.value}]"
            judgements[result_id] = Judgement.contained(
                functools.partial(_compare_values, old_run, new_run), old_plan.signature
            )

    signatures = [plan.signature for plan in new_plans if any(run.answers for run in runs.by_plan[plan])]
    contents = functools.partial(_compare_contents, old, new, signatures, settings)
    judgements |= settings.scheduler.run({target.name: contents})[target.name]

    results = [judgement.as_result(result_id, target.name, new) for result_id, judgement in judgements.items()]
    return Run("diff", [*runs.lost_runtimes, *results], runs.parts)


def _compare_interfaces(old: SavedModel, new: SavedModel) -> dict[str, Judgement]:
    judgements = {f"tags {tags}": judgement for tags, judgement in interface.compare_tags(old, new).items()}
    for signature in old.graph.signatures | new.graph.signatures:
        judgements[f"signature {signature}"] = Judgement.contained(
            functools.partial(interface.compare_signature, old, new, signature), signature
        )
    judgements["size"] = Judgement.contained(functools.partial(interface.compare_size, old, new))
    return judgements


def _compare_contents(
    old: SavedModel, new: SavedModel, signatures: Sequence[str], settings: RunSettings, job: Job
) -> dict[str, Judgement]:
    """Return the judgements on the assets, and on the tables that those signatures read."""
    try:
        tables = compare_tables(old, new, signatures, settings, job)
        are_tables_same = bool(tables) and all(table.status is Status.SAME for table in tables.values())
        return tables | compare_assets(old, new, are_tables_same)
    except Exception as error:
        return {"tables and assets": Judgement.of_fault(Fault.of(error))}


def plan_for_new(old_plan: SignaturePlan, new: SavedModel, allow_writes: bool) -> SignaturePlan | Judgement | None:
    """Return the same requests under NEW's names, or None if the signature's own result says that they cannot fit."""
    old, signature = old_plan.model, old_plan.signature
    if signature not in new.graph.signatures:
        return None
    names = interface.new_input_names(old, new, signature)
    if not len(names) == len(old.input_specs(signature)) == len(new.input_specs(signature)):
        return None
    if not allow_writes and (refusal := refusal_to_write(new, signature)):
        return refusal
    groups = [[{names[name]: request[name] for name in request} for request in group] for group in old_plan.groups]
    return SignaturePlan(new, signature, groups, old_plan.origin)


def _compare_values(old: SignatureRun, new: SignatureRun) -> Judgement:
    signature = old.plan.signature
    for run in (old, new):
        if run.fault and run.fault.status.evidence is Evidence.NONE:  # That is no fault of either model's.
            return Judgement.of_fault(run.fault, signature)
    if not old.answers:
        finding = OLD_NEVER_ANSWERED.at(signature=signature, error=old.first_error)
        return Judgement(Status.NO_INPUTS, [finding], dict(NOTHING_COMPARED))

    names = interface.new_output_names(old.plan.model, new.plan.model, signature)
    random = {name for name in names if name in old.random_outputs or names[name] in new.random_outputs}
    comparison = compare_answers(new, old, names, random, against="OLD")

    def judged(status: Status, *findings: Finding) -> Judgement:
        return Judgement(status, [*findings, *comparison.left_out], comparison.measures)

    if changes := [*_new_failures(old, new), *_now_random(old, new, names), *comparison.differences]:
        return judged(Status.CHANGED, *changes)
    if not comparison.elements:
        return judged(Status.INCONCLUSIVE, comparison.why_nothing(signature))
    doubts = []
    if ignores_its_inputs(old):
        doubts.append(CONSTANT_ANSWER.at(signature=signature))
    if (doubts or comparison.left_out) and not have_same_weights(old.plan.model, new.plan.model, signature):
        return judged(Status.INCONCLUSIVE, WEIGHTS_DIFFER.at(signature=signature), *doubts)
    return judged(Status.SAME, *doubts)


def _new_failures(old: SignatureRun, new: SignatureRun) -> list[Finding]:
    """Return the first failure of NEW on a request that OLD answers, unless both may fail by chance."""
    if new.fault or new.load_error:
        return [NEW_FAILS.at(signature=old.plan.signature, error=new.first_error)]
    failed = old.answers.keys() & new.errors.keys()
    if _draws(old):
        failed -= old.flaky_requests | new.flaky_requests
    return [NEW_FAILS.at(signature=old.plan.signature, error=new.errors[first]) for first in sorted(failed)[:1]]


def _now_random(old: SignatureRun, new: SignatureRun, names: Mapping[str, str]) -> list[Finding]:
    """Return the outputs that are random in NEW alone.

    A random output of OLD may have repeated itself by luck. That is ruled out if only NEW has a random op, or if NEW's
    output changed at every call.
    """
    proven = new.restless_outputs
    if _draws(new) and not _draws(old):
        proven = new.random_outputs
    outputs = [name for name in names if names[name] in proven and name not in old.random_outputs]
    return [NOW_RANDOM.at(signature=old.plan.signature, output=name) for name in outputs]


def _draws(run: SignatureRun) -> bool:
    return random_op(run.plan.model.graph, run.plan.signature) is not None
