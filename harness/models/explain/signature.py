"""What `explain` says of one signature: finding a request that the sides answer otherwise, and explaining it."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace

from harness.compare.tolerance import Override
from harness.findings import Finding, FindingKind
from harness.models import interface
from harness.models.agreement import Agreement, Outcome, Policy, agree, errors_that_count
from harness.models.explain.draws import draws_behind, share_draws
from harness.models.explain.locate import locate
from harness.models.explain.sessions import ModelSession, OutputQuery
from harness.models.graph.effects import draws_at_load
from harness.models.inputs.privacy import without_text_of
from harness.models.inputs.request import from_parts
from harness.models.judgement import Judgement
from harness.models.loaders import LoaderName
from harness.models.runs.exercise import Exercise
from harness.models.runs.plan import PlanPair, RequestId, SignaturePlan
from harness.models.runs.run import Backend, SignatureRun
from harness.models.search import rounding
from harness.models.worker.client import ModelError
from harness.results.status import Status
from harness.workers.jobs import Job

_SEE_CHECK = "`explain` needs answers from both sides. See `tfharness check`."
LOAD_FAILED = FindingKind("load_failed", "{side} does not load: {error}", _SEE_CHECK)
CALL_FAILED = FindingKind("call_failed", "{side} fails when it is called: {error}", _SEE_CHECK)
NO_INPUT_WORKED = FindingKind(
    "no_input_worked", "No generated input worked on either side: {error}", "Give real requests with --inputs."
)
NOT_LOCATED = FindingKind("not_located", "The op was not found, since the graph could not be inlined and run: {error}")
DRAWS_SHARED = FindingKind(
    "draws_shared",
    "`{node}` ({op}) is random. Both sides were given the same draws, and it is not blamed.",
    is_warning=True,
)
DRAWS_NOT_SHARED = FindingKind(
    "random_op", "`{node}` ({op}) is random, and its draws could not be given to both sides.", is_warning=True
)

_MOST_RANDOM_OPS_SHOWN = 3
STATUSES = {
    Outcome.FAILS: Status.RUN_FAILED,
    Outcome.DIFFERS: Status.DIVERGES,
    Outcome.GIVES_NAN: Status.RUN_FAILED,
    Outcome.INCONCLUSIVE: Status.INCONCLUSIVE,
    Outcome.SAME: Status.SAME,
}


def explain_signature(
    old: ModelSession, new: ModelSession, plans: PlanPair, tolerances: Mapping[str, Override], job: Job
) -> Judgement:
    """Return the judgement on one signature."""
    for session in (old, new):
        try:
            session.open()
        except ModelError as error:
            return Judgement(Status.LOAD_FAILED, [LOAD_FAILED.at(side=session.name, error=str(error))])
    names = interface.new_output_names(old.model, new.model, plans.old.signature)
    both = _Both(old, new, _exercised(old, plans.old), _exercised(new, plans.new), names, tolerances)
    random = both.random_outputs
    for measurement in rounding.measurements_for([(both.old_run, both.new_run)]):
        session = old if measurement.is_baseline else new
        measurement.carry_out(session.worker)
        session.open(anew=True)
    try:
        both, notes = both.with_shared_draws()
    except ModelError:  # It may fail by chance, too.
        notes = []
    agreement = agree(both.old_run, both.new_run, Policy(old.name, tolerances))
    agreement = replace(agreement, warnings=[*agreement.warnings, *notes[:_MOST_RANDOM_OPS_SHOWN]])
    if agreement.differing_requests:
        return _located(both, agreement, random, job)
    return both.failure() or Judgement(STATUSES[agreement.outcome], agreement.findings, agreement.measures)


def _exercised(session: ModelSession, plan: SignaturePlan) -> SignatureRun:
    exercise = Exercise(SignatureRun(plan, Backend(session.name, LoaderName.SESSION)))
    exercise.put_requests(session.worker)
    if draws_at_load(plan.model.graph):  # A call's own draws need no second load, as they are shared.
        session.open(anew=True)
        exercise.replay(session.worker)
    return exercise.run


@dataclass(frozen=True)
class _Both:
    """Both sides with their answers. `names` has NEW's name for each output of OLD."""

    old: ModelSession
    new: ModelSession
    old_run: SignatureRun
    new_run: SignatureRun
    names: dict[str, str]
    tolerances: Mapping[str, Override]

    @property
    def random_outputs(self) -> set[str]:
        """OLD's names of the outputs that are random on either side."""
        in_new = {name for name, new_name in self.names.items() if new_name in self.new_run.random_outputs}
        return in_new | (self.names.keys() & self.old_run.random_outputs)

    def queries(self, request_id: RequestId, output: str) -> tuple[OutputQuery, OutputQuery]:
        old_plan, new_plan = self.old_run.plan, self.new_run.plan
        return (
            OutputQuery(
                self.old, old_plan.signature, old_plan.request(request_id), output, self.tolerances.get(output)
            ),
            OutputQuery(self.new, new_plan.signature, new_plan.request(request_id), self.names[output]),
        )

    def with_shared_draws(self) -> tuple["_Both", list[Finding]]:
        """Return both with their random outputs answered anew from the same draws, and a note on each random op.

        An output stays random where that cannot be done.
        """
        random = sorted(self.random_outputs)
        if not random:
            return self, []
        signature = self.old_run.plan.signature
        old_graph, new_graph = (session.inline(signature, opens_compiled=True) for session in (self.old, self.new))
        old_answers, new_answers = dict(self.old_run.answers), dict(self.new_run.answers)
        still_random = {  # No op of the signature draws these, so a load does.
            name
            for name in random
            if not draws_behind(old_graph, name) and not draws_behind(new_graph, self.names[name])
        }
        notes: dict[str, Finding] = {}
        for request_id in sorted(old_answers.keys() & new_answers.keys()):
            old, new = self.queries(request_id, random[0])
            draws = share_draws(old, new, old_graph, new_graph)
            for query, graph, shared, answers, outputs in (
                (old, old_graph, draws.old, old_answers, {name: name for name in random}),
                (new, new_graph, draws.new, new_answers, {name: self.names[name] for name in random}),
            ):
                steps = [step for output in outputs.values() for step in graph.output_steps[output]]
                values = dict(zip(steps, query.session.fetch(query.request, shared, steps), strict=True))
                for name, output in outputs.items():
                    value = from_parts([values[step] for step in graph.output_steps[output]])
                    answers[request_id] = answers[request_id] | {output: value}
                    for step in draws_behind(graph, output):
                        notes.setdefault(step.path, DRAWS_SHARED.at(node=step.path, op=step.draws))
                    for step in draws_behind(graph, output, list(shared)):
                        notes[step.path] = DRAWS_NOT_SHARED.at(node=step.path, op=step.draws)
                        still_random.add(name)
        old_run = _random_only_in(replace(self.old_run, answers=old_answers), still_random)
        new_run = _random_only_in(
            replace(self.new_run, answers=new_answers), {self.names[name] for name in still_random}
        )
        return replace(self, old_run=old_run, new_run=new_run), list(notes.values())

    def failure(self) -> Judgement | None:
        """Return the judgement on a side that fails, which leaves no two answers to explain."""
        for session, run, other in ((self.new, self.new_run, self.old_run), (self.old, self.old_run, self.new_run)):
            for request_id, error in errors_that_count(run, [other]).items():
                if run is self.new_run or not run.plan.is_probe(request_id):  # NEW may take more than OLD does.
                    return Judgement(Status.RUN_FAILED, [CALL_FAILED.at(side=session.name, error=error)])
        if not self.old_run.answers and not self.new_run.answers:
            return Judgement(Status.NO_INPUTS, [NO_INPUT_WORKED.at(error=self.old_run.first_error)])
        return None


def _random_only_in(run: SignatureRun, outputs: Set[str]) -> SignatureRun:
    return replace(
        run, random_outputs=run.random_outputs & outputs, changed_on_every_call=run.changed_on_every_call & outputs
    )


def _located(both: _Both, agreement: Agreement, random: Set[str], job: Job) -> Judgement:
    """Return where the sides part, on the smallest request that shows the first output to differ."""
    plan = both.old_run.plan
    output, requests = next(iter(agreement.differing_requests.items()))
    request_id = requests[0]
    at_outputs = [replace(cause, remedy="") for cause in agreement.causes]
    findings = [*at_outputs, *agreement.warnings]
    try:
        located = locate(*both.queries(request_id, output), output in random, job)
    except ModelError as error:
        cause = without_text_of(plan.request(request_id), str(error)) if plan.is_from_user else str(error)
        return Judgement(Status.DIVERGES, [NOT_LOCATED.at(error=cause), *findings], agreement.measures)
    return Judgement(Status.DIVERGES, [*located.findings, *findings], {**agreement.measures, "errors": located.errors})
