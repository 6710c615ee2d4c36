"""`diff`: whether a new model would break the clients of an old one."""

from collections.abc import Sequence

from harness.findings import FindingKind
from harness.models import interface
from harness.models.answers import RANDOM_OUTPUT, differences
from harness.models.calls.plan import SignaturePlan, plan_model, refusal_to_write
from harness.models.calls.run import SignatureRun
from harness.models.calls.runner import RunSettings, run_plans
from harness.models.inputs.files import RawRequest
from harness.models.inputs.fit import fit_requests
from harness.models.judgement import Judgement
from harness.models.savedmodel.model import SavedModel
from harness.results.model import Run
from harness.results.status import Status

OLD_NEVER_ANSWERED = FindingKind(
    "old_never_answered",
    "OLD answered no request, so no values were compared: {error}",
    "See `tfharness check` on OLD, or give real requests with --inputs.",
)
NEW_FAILS = FindingKind(
    "new_fails", "NEW fails on a request that OLD answers: {error}", "See `tfharness check` on NEW."
)
NOW_RANDOM = FindingKind("now_random", "`{output}` is now random.", "Export it with dropout and augmentation off.")


def diff_models(old: SavedModel, new: SavedModel, raw_requests: Sequence[RawRequest], settings: RunSettings) -> Run:
    """Return how the tags, the signatures and the values differ, on the one runtime of `settings`.

    Raises:
        BadInputError: A request does not fit `old`.
    """
    (target,) = settings.targets
    judgements = _compare_interfaces(old, new)

    new_plans: dict[SignaturePlan, SignaturePlan] = {}
    for signature, old_plan in plan_model(old, fit_requests(old, raw_requests), settings.allow_writes).items():
        if isinstance(old_plan, Judgement):
            judgements[f"values of {signature}"] = old_plan
            continue
        match _plan_for_new(old_plan, new, settings.allow_writes):
            case SignaturePlan() as new_plan:
                new_plans[old_plan] = new_plan
            case Judgement() as refusal:
                judgements[f"values of {signature}"] = refusal

    runs = run_plans([*new_plans, *new_plans.values()], settings)
    for old_plan, new_plan in new_plans.items():
        for old_run, new_run in zip(runs.by_plan[old_plan], runs.by_plan[new_plan], strict=False):
            result_id = f"values of {old_plan.signature}[{old_run.side.loader.value}]"
            judgements[result_id] = _compare_values(old_run, new_run)

    results = [judgement.as_result(result_id, target.name, new) for result_id, judgement in judgements.items()]
    return Run("diff", [*runs.lost_runtimes, *results])


def _compare_interfaces(old: SavedModel, new: SavedModel) -> dict[str, Judgement]:
    judgements = {f"tags {tags}": judgement for tags, judgement in interface.compare_tags(old, new).items()}
    for signature in old.graph.signatures | new.graph.signatures:
        judgements[f"signature {signature}"] = interface.compare_signature(old, new, signature)
    judgements["size"] = interface.compare_size(old, new)
    return judgements


def _plan_for_new(old_plan: SignaturePlan, new: SavedModel, allow_writes: bool) -> SignaturePlan | Judgement | None:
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
    return SignaturePlan(new, signature, groups, old_plan.is_from_user)


def _compare_values(old: SignatureRun, new: SignatureRun) -> Judgement:
    signature = old.plan.signature
    if not old.answers:
        return Judgement(Status.NO_INPUTS, [OLD_NEVER_ANSWERED.at(signature=signature, error=old.first_error)])
    if unanswered := sorted(old.answers.keys() - new.answers.keys()):
        error = new.errors.get(unanswered[0], new.first_error)
        return Judgement(Status.CHANGED, [NEW_FAILS.at(signature=signature, error=error)])
    names = interface.new_output_names(old.plan.model, new.plan.model, signature)
    now_random = [name for name in names if names[name] in new.random_outputs and name not in old.random_outputs]
    changes = [NOW_RANDOM.at(signature=signature, output=name) for name in now_random]
    changes += differences(new, old, names, old.random_outputs, against="OLD")
    notes = [RANDOM_OUTPUT.at(signature=signature, output=name) for name in sorted(old.random_outputs)]
    if changes:
        return Judgement(Status.CHANGED, [*changes, *notes])
    return Judgement(Status.SAME, notes)
