"""What `check` says of one run of a Keras file, with the causes that the sweeps know."""

import dataclasses
from collections.abc import Mapping, Sequence

from harness.compare.tolerance import Override
from harness.findings import Finding, FindingKind
from harness.models.agreement import NOTHING_COMPARED, Outcome
from harness.models.check_signature import STATUSES, UNSTEADY_OUTPUT
from harness.models.failures import LOAD_FAILED
from harness.models.judgement import Judgement
from harness.models.keras_files.model import SIGNATURE, KerasFile
from harness.models.keras_files.outlook import known_causes, offer_move
from harness.models.keras_runs.baseline import agree_in_dtype_too
from harness.models.keras_runs.trace import Trace
from harness.models.runs.run import SignatureRun
from harness.results.status import Evidence, Status

CHANGE_NOT_SHOWN = FindingKind(
    "change_not_shown",
    "No request showed this change. They go through a graph, as in `predict`, and it may need an eager call.",
)

_MOST_CAUSES_SHOWN = 3


def judge_run(baseline: SignatureRun, run: SignatureRun, tolerances: Mapping[str, Override]) -> Judgement:
    """Return the judgement on a run through `tf.keras`, against the answers of the model as it was saved."""
    trace = baseline.plan.model
    assert isinstance(trace, Trace)
    judgement = failure_to_load(run)
    if judgement is None:
        agreement = agree_in_dtype_too(baseline, run, baseline.backend.runtime, tolerances)
        judgement = Judgement(STATUSES[agreement.outcome], agreement.findings, agreement.measures)
        if agreement.outcome is Outcome.GIVES_NAN:  # It does so under any Keras.
            return judgement
    if judgement.status is Status.OK and not run.plan.is_from_user and not tolerances:
        judgement = _unless_a_change_is_certain(judgement, trace.file, run.backend.runtime)
    findings = judgement.findings
    if judgement.status.evidence is Evidence.WRONG:
        findings = with_causes(findings, trace.file, run.backend.runtime, judgement.status is Status.DIFFERS)
    unsteady = [UNSTEADY_OUTPUT.at(signature=SIGNATURE, output=name) for name in sorted(run.changed_on_repeat)]
    measures = {"inputs": run.plan.origin.value, **run.timings, **NOTHING_COMPARED, **judgement.measures}
    return Judgement(judgement.status, [*findings, *unsteady, *trace.warnings], measures)


def _unless_a_change_is_certain(agreed: Judgement, file: KerasFile, runtime: str) -> Judgement:
    """Return a pass as it is, or as inconclusive if the sweeps have shown that Keras 3 changes such a model."""
    changes = [cause.finding for cause in known_causes(file, runtime) if cause.is_certain and cause.is_silent]
    if file.major != 2 or not changes:
        return agreed
    return Judgement(Status.INCONCLUSIVE, [changes[0], CHANGE_NOT_SHOWN.at(signature=SIGNATURE)], agreed.measures)


def failure_to_load(run: SignatureRun) -> Judgement | None:
    """Return the judgement on a run that ended before it had any answers to compare."""
    if run.fault:
        return Judgement.of_fault(run.fault, SIGNATURE)
    if run.load_error:
        return Judgement(Status.LOAD_FAILED, [LOAD_FAILED.at(signature=SIGNATURE, error=run.load_error)])
    return None


def with_causes(symptoms: Sequence[Finding], file: KerasFile, runtime: str, is_silent: bool) -> list[Finding]:
    """Return the findings of a failure or a difference, with what `inspect` foresees of that kind, and the repair."""
    causes = [cause.finding for cause in known_causes(file, runtime) if cause.is_silent == is_silent]
    offer = offer_move(file, runtime)
    if causes or offer:  # Their remedies replace the general one.
        symptoms = [dataclasses.replace(finding, remedy="") for finding in symptoms]
    return [*symptoms, *causes[:_MOST_CAUSES_SHOWN], *offer]
