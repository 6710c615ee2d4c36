"""The one judge of two runs. `check`, `diff`, `explain` and `repair` choose the pairs, and word the outcome."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from harness.compare.tolerance import Override
from harness.findings import Finding, FindingKind, Json
from harness.models import interface
from harness.models.answers import RANDOM_OUTPUT, OutputComparison, shown_by
from harness.models.edge_answers import compare_edges
from harness.models.inputs.reach import Reach
from harness.models.inputs.request import Value, parts_of, size_of
from harness.models.runs.plan import RequestId
from harness.models.runs.run import SignatureRun
from harness.models.savedmodel.weights import have_same_weights
from harness.models.values import has_nan, holds_nan, nan_in_every_example
from harness.models.worker.arrays import PackedArray

_GIVE_REAL_REQUESTS = "Give real requests with --inputs."

# Why a candidate does not agree.
NEW_FAILS = FindingKind(
    "new_fails", "It fails on a request that {against} answers: {error}", "See `tfharness check` on it."
)
NOW_RANDOM = FindingKind("now_random", "`{output}` is now random.", "Export it with dropout and augmentation off.")
NOW_STATEFUL = FindingKind(
    "now_stateful", "`{output}` now changes when a request is put again.", "Export it with its updates off."
)
NAN_ANSWER = FindingKind(
    "nan_answer",
    "`{output}` has NaN in its answer to {which}.",
    "Look for NaN in its weights, and for a division by zero. If it takes only some values, give them with --inputs.",
)

# Why nothing can be said.
NO_VALUES = FindingKind("no_values", "It ran, and gave no value that could be compared.")
NO_SHARED_REQUEST = FindingKind(
    "no_shared_request", "It and {against} answered no request in common, so nothing was compared.", _GIVE_REAL_REQUESTS
)
WEIGHTS_DIFFER = FindingKind(
    "weights_differ",
    "The values that were compared agree, but the weights are not the same, and what was left out may show that.",
)
DIFFERENCE_NOT_REACHED = FindingKind(
    "difference_not_reached",
    "The values that were compared agree, but the models differ where no request got to: {places}.",
    "Give a request that gets there with --inputs.",
)
EDIT_NOT_SHOWN = FindingKind(
    "edit_not_shown",
    "The values that were compared agree, but no request showed the effect of what has changed: {places}.",
    "Give a request that depends on it with --inputs.",
)
NOT_SEARCHED = FindingKind(
    "not_searched",
    "How much of the graph the requests reach is not known, since its tapped copy did not run: {error}",
    _GIVE_REAL_REQUESTS,
    is_warning=True,
)

# What a pass rests on.
REACHED = FindingKind(
    "reached", "The requests reached {reached:,} of {reachable:,} branches, buckets and table regions."
)
NOT_ALL_REACHED = FindingKind("reached", REACHED.message + " Not reached: {places}.")
IDLE_INPUTS = FindingKind("idle_inputs", "No request made {places} matter.")

# What a comparison did not see.
CONSTANT_ANSWER = FindingKind(
    "constant_answer",
    "No input changed the output, so the comparison shows little.",
    _GIVE_REAL_REQUESTS,
    is_warning=True,
)
OUTPUT_NOT_COMPARED = FindingKind(
    "output_gone", "It has no output like `{output}`, so that was not compared.", is_warning=True
)
REQUEST_NOT_COMPARED = FindingKind(
    "request_not_compared",
    "Real request {number} was not compared, since {against} fails on it: {error}",
    is_warning=True,
)
FAILS_BY_CHANCE = FindingKind(
    "fails_by_chance",
    "It fails by chance: the same request is answered at one call, and at another gives {error}",
    "No release is the cause. Correct or remove the model's random op, and export it again.",
    is_warning=True,
)

NOTHING_COMPARED: Mapping[str, Json] = {"requests_compared": 0, "elements_compared": 0}
"""The measures of a result about values, where no comparison was made."""

_MOST_PLACES_NAMED = 3


class Outcome(Enum):
    """How a candidate stands against its baseline, gravest first."""

    FAILS = auto()  # It does not answer what the baseline does.
    DIFFERS = auto()
    GIVES_NAN = auto()  # They agree, and both are broken.
    INCONCLUSIVE = auto()
    SAME = auto()


@dataclass(frozen=True)
class Policy:
    """How to compare.

    Attributes:
        against: What the findings call the baseline.
        tolerances: The user's own, by the baseline's name for each output.
        random_outputs: Those that other runs have shown to be random.
        compares_edges: Whether the answers to edge requests count.
    """

    against: str
    tolerances: Mapping[str, Override] = field(default_factory=dict)
    random_outputs: Set[str] = frozenset()
    compares_edges: bool = False


@dataclass(frozen=True)
class Agreement:
    """What comparing two runs showed.

    Attributes:
        outcome: The gravest thing that it showed.
        causes: The findings that decide that.
        warnings: What was not compared, and what else adds a doubt.
        requests, elements: How many were compared.
        edge_requests: How many of those both answered, if they count.
        differing_requests: For each output whose values differ, the requests that show it, the smallest first.
        reach: How much of the graph the requests reach, if that is known.
        notes: What a pass rests on.
    """

    outcome: Outcome
    causes: list[Finding]
    warnings: list[Finding]
    requests: int
    elements: int
    edge_requests: int | None
    differing_requests: dict[str, list[RequestId]]
    reach: Reach | None = None
    notes: list[Finding] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        """Its causes, its notes, and then its warnings."""
        return [*self.causes, *self.notes, *self.warnings]

    @property
    def measures(self) -> dict[str, Json]:
        """Its counts, as a result stores them."""
        measures: dict[str, Json] = {"requests_compared": self.requests, "elements_compared": self.elements}
        if self.edge_requests is not None:
            measures["edge_requests_compared"] = self.edge_requests
        if self.reach and not self.reach.error:
            measures |= {"reached": self.reach.reached, "reachable": self.reach.reachable}
        return measures


def agree(baseline: SignatureRun, candidate: SignatureRun, policy: Policy) -> Agreement:
    """Return whether `candidate` answers as `baseline` does. Their plans must hold the same requests."""
    names = interface.new_output_names(baseline.plan.model, candidate.plan.model, baseline.plan.signature)
    outputs, left_out = _compare_outputs(baseline, candidate, names, policy)
    warnings = [*left_out, *_blind_spots(baseline, candidate, policy)]
    elements = sum(sum(output.compared.values()) for output in outputs)
    requests = {request_id for output in outputs for request_id in output.compared}

    differing = [output for output in outputs if output.differences]
    differing_requests = {
        output.name: sorted(output.differences, key=lambda key: (size_of(baseline.plan.request(key)), key))
        for output in differing
    }
    failures = _new_failures(baseline, candidate, policy)
    differences = [
        *_newly_varying(baseline, candidate, names),
        *(output.finding(policy.against) for output in differing),
        *(shown_by(baseline.plan, request_ids[0]) for request_ids in list(differing_requests.values())[:1]),
    ]
    edge_requests = None
    if policy.compares_edges and elements:
        edges = compare_edges(candidate, baseline, policy.against, policy.tolerances)
        edge_requests = edges.requests
        at_edges = [finding for finding in edges.differences if finding.output not in differing_requests]
        if candidate.backend.loader.converts:
            failures += edges.failures
            differences += at_edges
        else:  # TensorFlow promises nothing of such values.
            warnings += [finding.as_warning() for finding in (*edges.failures, *at_edges)]

    if failures:
        outcome, causes = Outcome.FAILS, [*failures, *differences]
    elif differences:
        outcome, causes = Outcome.DIFFERS, differences
    elif causes := list(_nan_answers(candidate)):
        outcome = Outcome.GIVES_NAN
    elif doubt := _doubt(baseline, candidate, policy, elements, warnings):
        outcome, causes = Outcome.INCONCLUSIVE, [doubt]
    else:
        outcome = Outcome.SAME
    reach = baseline.plan.reach
    notes = list(_what_was_reached(reach, baseline.plan.signature)) if reach and outcome is Outcome.SAME else []
    return Agreement(
        outcome, causes, warnings, len(requests), elements, edge_requests, differing_requests, reach, notes
    )


def errors_that_count(run: SignatureRun, others: Sequence[SignatureRun]) -> dict[RequestId, str]:
    """Return the failed calls that count against a run's model.

    A generated request may itself be invalid, so it counts only if one of `others` answered it. One that fails by
    chance says nothing about this run rather than another.
    """
    answered = {request_id for other in others for request_id in other.answers}
    flaky = {request_id for each in (run, *others) for request_id in each.flaky_errors}
    return {
        request_id: error
        for request_id, error in run.errors.items()
        if (run.plan.is_from_user or request_id in answered) and request_id not in flaky
    }


def failure_by_chance(runs: Sequence[SignatureRun]) -> Finding | None:
    """Return the warning for runs of a signature that fails by chance. Any of them may have been lucky."""
    for run in runs:
        for error in run.flaky_errors.values():
            return FAILS_BY_CHANCE.at(signature=run.plan.signature, error=error)
    return None


def _doubt(
    baseline: SignatureRun, candidate: SignatureRun, policy: Policy, elements: int, warnings: Sequence[Finding]
) -> Finding | None:
    """Return the reason why two runs in which nothing differs still cannot be called the same."""
    signature = baseline.plan.signature
    if baseline.answers.keys().isdisjoint(candidate.answers):
        return NO_SHARED_REQUEST.at(signature=signature, against=policy.against)
    if not elements:
        return NO_VALUES.at(signature=signature)
    old, new = baseline.plan.model, candidate.plan.model
    reach = baseline.plan.reach or Reach()
    if reach.unproven:
        return DIFFERENCE_NOT_REACHED.at(signature=signature, places=_some_of(reach.unproven))
    if reach.small_edits:
        return EDIT_NOT_SHOWN.at(signature=signature, places=_some_of(reach.small_edits))
    if (warnings or reach.idle_fields) and old is not new and not have_same_weights(old, new, signature):
        return WEIGHTS_DIFFER.at(signature=signature)
    return None


def _what_was_reached(reach: Reach, signature: str) -> Iterator[Finding]:
    if reach.reachable and not reach.error:
        kind = NOT_ALL_REACHED if reach.missed else REACHED
        yield kind.at(
            signature=signature, reached=reach.reached, reachable=reach.reachable, places=_some_of(reach.missed)
        )
    if reach.idle_fields:
        yield IDLE_INPUTS.at(signature=signature, places=_some_of([f"`{label}`" for label in reach.idle_fields]))


def _some_of(places: Sequence[str]) -> str:
    named = "; ".join(places[:_MOST_PLACES_NAMED])
    return f"{named}; and {len(places) - _MOST_PLACES_NAMED:,} more" if len(places) > _MOST_PLACES_NAMED else named


def _compare_outputs(
    baseline: SignatureRun, candidate: SignatureRun, names: Mapping[str, str], policy: Policy
) -> tuple[list[OutputComparison], list[Finding]]:
    """Return the comparison of each output on the requests that both answered, and warnings of what was left out."""
    plan = baseline.plan
    shared = [request_id for request_id in baseline.answers if request_id in candidate.answers]
    if not shared:
        return [], []
    outputs, left_out = [], []
    for name in plan.model.output_specs(plan.signature):
        if name not in names:
            left_out.append(OUTPUT_NOT_COMPARED.at(signature=plan.signature, output=name))
        elif name in baseline.random_outputs | policy.random_outputs or names[name] in candidate.random_outputs:
            left_out.append(RANDOM_OUTPUT.at(signature=plan.signature, output=name))
        else:
            output = OutputComparison(baseline, candidate, name, names[name], policy.tolerances.get(name))
            for request_id in shared:
                output.add(request_id)
            outputs.append(output)
            left_out += output.left_out()
    return outputs, left_out


def _new_failures(baseline: SignatureRun, candidate: SignatureRun, policy: Policy) -> list[Finding]:
    """Return the first failure of the candidate where the baseline has none."""
    if candidate.fault or candidate.load_error:
        errors = [candidate.first_error] if baseline.answers else []
    else:
        counted = errors_that_count(candidate, [baseline])
        if not baseline.has_random_op:  # Then even a failure by chance is new.
            counted = {**candidate.errors, **candidate.flaky_errors}
        answered = [request_id for request_id in baseline.answers if request_id not in baseline.errors]
        errors = [counted[request_id] for request_id in answered if request_id in counted]
    return [
        NEW_FAILS.at(signature=baseline.plan.signature, against=policy.against, error=error) for error in errors[:1]
    ]


def _newly_varying(baseline: SignatureRun, candidate: SignatureRun, names: Mapping[str, str]) -> list[Finding]:
    """Return the outputs that are random, or that keep state, in a new model alone.

    A random output of the baseline may have repeated itself by luck. That is ruled out if only the candidate has a
    random op, or if its output changed at every call.
    """
    if baseline.plan.model is candidate.plan.model:
        return []
    proven = candidate.changed_on_every_call
    if candidate.has_random_op and not baseline.has_random_op:
        proven = candidate.random_outputs
    keeping_state = frozenset() if candidate.has_random_op else candidate.changed_on_repeat
    findings = []
    for name, new_name in names.items():
        if new_name in proven and name not in baseline.random_outputs:
            findings.append(NOW_RANDOM.at(signature=baseline.plan.signature, output=name))
        elif new_name in keeping_state and name not in baseline.changed_on_repeat:
            findings.append(NOW_STATEFUL.at(signature=baseline.plan.signature, output=name))
    return findings


def _nan_answers(run: SignatureRun) -> Iterator[Finding]:
    """Yield the outputs that are NaN for ordinary requests.

    A real request is ordinary unless it holds a NaN. A generated one may lie outside the model's domain, as a negative
    number does for a logarithm, so there it takes a NaN in every example.
    """
    plan = run.plan
    if not plan.is_from_user:
        for name in nan_in_every_example(list(run.ordinary_answers.values())):
            yield NAN_ANSWER.at(signature=plan.signature, output=name, which="every generated example")
        return
    first_request: dict[str, RequestId] = {}
    for request_id, outputs in run.answers.items():
        if not holds_nan(plan.request(request_id)):
            first_request = {name: request_id for name in outputs if has_nan(outputs[name])} | first_request
    for name, request_id in first_request.items():
        yield NAN_ANSWER.at(signature=plan.signature, output=name, which=f"real request {request_id.place + 1}")


def _blind_spots(baseline: SignatureRun, candidate: SignatureRun, policy: Policy) -> Iterator[Finding]:
    """Yield a warning for each thing, other than an output, that the comparison did not see."""
    plan = baseline.plan
    if plan.is_from_user:
        for request_id, error in list(errors_that_count(baseline, [candidate]).items())[:1]:
            number = request_id.place + 1
            yield REQUEST_NOT_COMPARED.at(signature=plan.signature, number=number, against=policy.against, error=error)
    if by_chance := failure_by_chance([baseline, candidate]):
        yield by_chance
    if plan.reach and plan.reach.error and baseline.answers and candidate.answers:
        yield NOT_SEARCHED.at(signature=plan.signature, error=plan.reach.error)
    if _ignores_its_inputs(baseline):
        yield CONSTANT_ANSWER.at(signature=plan.signature)


def _ignores_its_inputs(run: SignatureRun) -> bool:
    """Return whether the first and the last example of every answer are the same, whatever the request."""
    takes_inputs = bool(run.plan.groups[0][0])
    if not takes_inputs or len(run.answers) < 2:
        return False
    examples = set()
    for outputs in run.answers.values():
        for end in (0, -1):
            examples.add(tuple(part for value in outputs.values() for part in _example(value, end)))
        if len(examples) > 1:
            return False
    return True


def _example(value: Value, index: int) -> list[PackedArray]:
    if isinstance(value, np.ndarray) and value.ndim and len(value):
        value = value[[index]]
    return [PackedArray.of(part) for part in parts_of(value)]
