"""The judgement of `explain` on one signature: finding a request that the sides answer otherwise, and explaining it."""

from dataclasses import dataclass, replace

from harness.findings import Finding, FindingKind
from harness.matrix.jobs import Job
from harness.models import interface
from harness.models.answers import CONSTANT_ANSWER, compare_answers, ignores_its_inputs
from harness.models.calls import run as runs
from harness.models.calls.exercise import Exercise
from harness.models.calls.plan import RequestId, SignaturePlan
from harness.models.calls.run import SignatureRun
from harness.models.closeness import value_difference
from harness.models.explain.draws import draws_behind, share_draws
from harness.models.explain.locate import locate
from harness.models.explain.sides import Asked, ModelError, Side
from harness.models.inputs.json_requests import format_request
from harness.models.inputs.request import from_parts, parts_of
from harness.models.judgement import Judgement
from harness.models.loaders import LoaderName
from harness.results.status import Status

_SEE_CHECK = "`explain` needs answers from both sides. See `tfharness check`."
LOAD_FAILED = FindingKind("load_failed", "{side} does not load: {error}", _SEE_CHECK)
CALL_FAILED = FindingKind("call_failed", "{side} fails when it is called: {error}", _SEE_CHECK)
NO_INPUT_WORKED = FindingKind(
    "no_input_worked", "No generated input worked on either side: {error}", "Give real requests with --inputs."
)
SHOWN_BY = FindingKind("shown_by", "It shows on the {origin} request {number}: {text}")
NOT_LOCATED = FindingKind("not_located", "The op was not found, since the graph could not be inlined and run: {error}")
OUTPUT_GONE = FindingKind(
    "output_gone",
    "NEW has no output like `{output}`, so it was not compared.",
    "See `tfharness diff`.",
    is_warning=True,
)
DRAWS_SHARED = FindingKind(
    "draws_shared",
    "`{node}` ({op}) is random. Both sides were given the same draws, and it is not blamed.",
    is_warning=True,
)
DRAWS_NOT_SHARED = FindingKind(
    "random_op", "`{node}` ({op}) is random, and its draws could not be given to both sides.", is_warning=True
)

_LONGEST_REQUEST_SHOWN = 200
_MOST_ELEMENTS_KEPT = 1000
_MOST_RANDOM_OPS_SHOWN = 3


def explain_signature(old: Side, new: Side, old_plan: SignaturePlan, new_plan: SignaturePlan, job: Job) -> Judgement:
    """Return the judgement on one signature. The plans hold the same requests, under each model's names."""
    for side in (old, new):
        try:
            side.open()
        except ModelError as error:
            return Judgement(Status.LOAD_FAILED, [LOAD_FAILED.at(side=side.name, error=str(error))])
    names = interface.new_output_names(old.model, new.model, old_plan.signature)
    both = _Both(old, new, _exercised(old, old_plan), _exercised(new, new_plan), names)
    random = {
        name for name in names if name in both.old_run.random_outputs or names[name] in both.new_run.random_outputs
    }
    notes: list[Finding] = []
    try:
        uncompared = both.share_draws(random, notes)
    except ModelError:  # It may fail by chance, too.
        uncompared = random
    comparison = compare_answers(both.new_run, both.old_run, names, uncompared, against=old.name)
    notes = [*comparison.left_out, *notes[:_MOST_RANDOM_OPS_SHOWN]]
    notes += [OUTPUT_GONE.at(output=name) for name in old.model.output_specs(old_plan.signature) if name not in names]

    if comparison.differences:
        output = comparison.differences[0].output
        request_id = both.smallest_request_that_shows(output)
        at_outputs = [replace(finding, remedy="") for finding in comparison.differences]
        shown_by = _shown_by(old_plan, request_id)
        try:
            located = locate(*both.asked(request_id, output), output in random, job)
        except ModelError as error:
            findings = [NOT_LOCATED.at(error=str(error)), *at_outputs, shown_by, *notes]
            return Judgement(Status.DIVERGES, findings, comparison.measures)
        findings = [*located.findings, *at_outputs, shown_by, *notes]
        return Judgement(Status.DIVERGES, findings, {**comparison.measures, "errors": located.errors})
    if failure := both.failure():
        return failure
    if not comparison.elements:
        return Judgement(Status.INCONCLUSIVE, [comparison.why_nothing(old_plan.signature), *notes], comparison.measures)
    if ignores_its_inputs(both.old_run):
        notes.append(CONSTANT_ANSWER.at())
    return Judgement(Status.SAME, notes, comparison.measures)


def _exercised(side: Side, plan: SignaturePlan) -> SignatureRun:
    run = SignatureRun(plan, runs.Side(side.name, LoaderName.SESSION))
    Exercise(run, side.ask).put_requests()
    return run


@dataclass(frozen=True)
class _Both:
    """Both sides with their answers. `names` has NEW's name for each output of OLD."""

    old: Side
    new: Side
    old_run: SignatureRun
    new_run: SignatureRun
    names: dict[str, str]

    @property
    def shared_requests(self) -> list[RequestId]:
        return [request_id for request_id in self.old_run.answers if request_id in self.new_run.answers]

    def asked(self, request_id: RequestId, output: str) -> tuple[Asked, Asked]:
        old_plan, new_plan = self.old_run.plan, self.new_run.plan
        return (
            Asked(self.old, old_plan.signature, old_plan.request(request_id), output),
            Asked(self.new, new_plan.signature, new_plan.request(request_id), self.names[output]),
        )

    def share_draws(self, random: set[str], notes: list[Finding]) -> set[str]:
        """Replace the answers for random outputs with ones from the same draws. Return the outputs where that fails."""
        if not random:
            return set()
        signature = self.old_run.plan.signature
        old_graph, new_graph = (side.unfold(signature, opens_compiled=True) for side in (self.old, self.new))
        uncompared = set()
        found: dict[str, Finding] = {}
        for request_id in self.shared_requests:
            old, new = self.asked(request_id, min(random))
            draws = share_draws(old, new, old_graph, new_graph)
            sides = (
                (old, old_graph, draws.old, self.old_run, {name: name for name in sorted(random)}),
                (new, new_graph, draws.new, self.new_run, {name: self.names[name] for name in sorted(random)}),
            )
            for asked, graph, shared, run, outputs in sides:
                steps = [step for output in outputs.values() for step in graph.output_steps[output]]
                values = dict(zip(steps, asked.side.fetch(asked.request, shared, steps), strict=True))
                for name, output in outputs.items():
                    run.answers[request_id][output] = from_parts([values[step] for step in graph.output_steps[output]])
                    for step in draws_behind(graph, output):
                        found.setdefault(step.path, DRAWS_SHARED.at(node=step.path, op=step.draws))
                    for step in draws_behind(graph, output, list(shared)):
                        found[step.path] = DRAWS_NOT_SHARED.at(node=step.path, op=step.draws)
                        uncompared.add(name)
        notes += found.values()
        return uncompared

    def smallest_request_that_shows(self, output: str) -> RequestId:
        plan = self.old_run.plan
        spec = plan.model.output_specs(plan.signature).get(output)

        def shows(request_id: RequestId) -> bool:
            actual, expected = self.new_run.answers[request_id], self.old_run.answers[request_id]
            return value_difference(actual.get(self.names[output]), expected.get(output), spec) is not None

        return min(filter(shows, self.shared_requests), key=lambda request_id: _size(plan, request_id))

    def failure(self) -> Judgement | None:
        """Return the judgement on a side that fails on a request which is real, or which the other side answers."""
        for side, run, other in ((self.new, self.new_run, self.old_run), (self.old, self.old_run, self.new_run)):
            for request_id, error in run.errors.items():
                is_valid = run.plan.is_from_user or request_id in other.answers
                if is_valid and request_id not in run.flaky_requests | other.flaky_requests:
                    return Judgement(Status.RUN_FAILED, [CALL_FAILED.at(side=side.name, error=error)])
        if not self.old_run.answers and not self.new_run.answers:
            return Judgement(Status.NO_INPUTS, [NO_INPUT_WORKED.at(error=self.old_run.first_error)])
        return None


def _size(plan: SignaturePlan, request_id: RequestId) -> int:
    return sum(part.size for value in plan.request(request_id).values() for part in parts_of(value))


def _shown_by(plan: SignaturePlan, request_id: RequestId) -> Finding:
    """Return the finding that names a request. A small generated one is there whole, and a real one never."""
    request = plan.request(request_id)
    shapes = {name: [list(part.shape) for part in parts_of(value)] for name, value in request.items()}
    text = ", ".join(f"`{name}` of shape {' and '.join(map(str, parts))}" for name, parts in shapes.items()) + "."
    line = None
    if not plan.is_from_user and _size(plan, request_id) <= _MOST_ELEMENTS_KEPT:
        line = format_request(plan.signature, request)
        if len(line) <= _LONGEST_REQUEST_SHOWN:
            text = line
    return SHOWN_BY.at(origin=plan.origin.value, number=request_id.place + 1, text=text, request=line)
