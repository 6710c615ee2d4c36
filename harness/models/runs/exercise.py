"""The calls that make up one signature's run, and what they show about state and chance.

Each request is put twice. Where an answer then changes, or the model has a random op, the model is loaded anew and gets
the same calls in the same order. State moves alike both times, and chance does not.
"""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from typing import Any

from harness.models.graph.effects import draws_at_load
from harness.models.inputs.edges import edge_requests
from harness.models.inputs.privacy import without_text_of
from harness.models.inputs.request import Outputs
from harness.models.keras_runs.trace import Trace
from harness.models.loaders import LoaderName
from harness.models.runs.plan import RequestId, SignaturePlan
from harness.models.runs.run import Backend, EdgeId, SignatureRun
from harness.models.savedmodel.model import SavedModel
from harness.models.values import compare_values, nan_in_every_example
from harness.models.worker.arrays import pack, unpack
from harness.models.worker.client import ModelWorker
from harness.models.worker.messages import Call, Load, Order, Reply

# One coin toss repeats itself half of the time. With this many more on each load, the chance is below 1 in 30 million.
_ROUNDS_FOR_CHANCE = 12


def load_order(model: SavedModel, loader: LoaderName) -> Order:
    """Return the order that opens a model. The `keras` loader opens the file that it was traced from."""
    if loader is LoaderName.KERAS:
        assert isinstance(model, Trace)
        return model.load
    return Load(loader, str(model.folder), model.tags)


def run_alone(plan: SignaturePlan, backend: Backend, load: Order, worker: ModelWorker) -> SignatureRun:
    """Return the run of one plan on a worker that the caller holds, and leave the model in its hand."""
    exercise = Exercise(SignatureRun(plan, backend))
    if error := worker.ask(load).error:
        return dataclasses.replace(exercise.run, load_error=error)
    exercise.put_requests(worker)
    if exercise.needs_replay:
        worker.demand(load, Reply)
        exercise.replay(worker)
    return exercise.run


class Exercise:
    """Makes a run, call by call, with a worker that holds the model. `run` is what is known so far."""

    def __init__(self, run: SignatureRun) -> None:
        self.run = run
        self._plan = run.plan
        self._draws = run.has_random_op
        self._calls: list[RequestId] = []

    def update(self, **changes: Any) -> None:
        """Replace fields of `run`."""
        self.run = dataclasses.replace(self.run, **changes)

    def put_requests(self, worker: ModelWorker) -> None:
        """Put each group until one has an answer, and then the probes. NaN may only mean that a group was not valid."""
        answers: dict[RequestId, Outputs] = {}
        errors: dict[RequestId, str] = {}
        self.update(answers=answers, errors=errors)
        for group, requests in enumerate(self._plan.groups):
            request_ids = [RequestId(group, place) for place in range(len(requests))]
            for request_id in request_ids:
                reply = self._call(request_id, worker)
                if reply.outputs is None:
                    errors[request_id] = self._error_in(reply, request_id)
                else:
                    answers[request_id] = self._plan.unpack_answer(reply.outputs)
            if self._draws:
                for request_id in request_ids:
                    self._look_for_chance(request_id, worker)
            if answers and not nan_in_every_example(list(answers.values())):
                break
        for request_id in answers:
            self._look_for_state(request_id, worker)
        self._take_draws_as_random()
        for request_id in self._plan.probe_ids if answers else ():
            reply = self._call(request_id, worker)
            if reply.outputs is not None:
                answers[request_id] = self._plan.unpack_answer(reply.outputs)
            elif not self._draws:  # Else it may have failed by chance.
                self.update(errors={**self.run.errors, request_id: reply.error})

    def put_edge_requests(self, worker: ModelWorker) -> None:
        """Put each edge request once. They have the shapes of the last request that was answered."""
        plan, like = self._plan, max(self.run.ordinary_answers)
        answers: dict[EdgeId, Outputs] = {}
        errors: dict[EdgeId, str] = {}
        self.update(edge_answers=answers, edge_errors=errors)
        for edge, request in edge_requests(plan.model, plan.signature, plan.request(like)).items():
            reply = worker.ask(Call(plan.signature, pack(request)))
            if reply.outputs is None:
                errors[EdgeId(edge, like)] = reply.error
            else:
                answers[EdgeId(edge, like)] = plan.unpack_answer(reply.outputs)

    @property
    def needs_replay(self) -> bool:
        """Whether only a second load can tell which outputs are random."""
        return self._draws or bool(self.run.changed_on_repeat) or draws_at_load(self._plan.model.graph)

    def replay(self, worker: ModelWorker) -> None:
        """Make the same calls on a fresh load of the model. A first answer that is not the same is random."""
        seen = set()
        for request_id in self._calls:
            reply = worker.ask(self._order(request_id))
            if request_id not in seen:
                self._note_random(self._changed(self.run.answers.get(request_id, {}), reply))
            seen.add(request_id)
            if self._draws and not self._plan.is_probe(request_id):
                self._note_repeat(request_id, reply)
        self._take_draws_as_random()

    def _take_draws_as_random(self) -> None:
        """A seeded draw is the same after each load, but not on another release."""
        if self._draws:
            self._note_random(self.run.changed_on_repeat)

    def _note_random(self, outputs: Iterable[str]) -> None:
        self.update(random_outputs={*self.run.random_outputs, *outputs})

    def _look_for_state(self, request_id: RequestId, worker: ModelWorker) -> None:
        """Put an answered request again, and time that call, which is a warm one."""
        reply = self._call(request_id, worker)
        self.update(timings={**self.run.timings, "latency_seconds": round(reply.seconds, 6)})
        if reply.error and not self._draws:  # Its state makes it fail, as surely on any load.
            self.update(errors={**self.run.errors, request_id: self._error_in(reply, request_id)})
        else:
            self._note_repeat(request_id, reply)

    def _look_for_chance(self, request_id: RequestId, worker: ModelWorker) -> None:
        """Put a request many times, since an output with few possible values can repeat itself by luck."""
        previous_answer = self.run.answers.get(request_id, {})
        changes: Counter[str] = Counter()
        for _ in range(_ROUNDS_FOR_CHANCE):
            reply = self._call(request_id, worker)
            self._note_repeat(request_id, reply)
            changes.update(self._changed(previous_answer, reply))
            previous_answer = unpack(reply.outputs or {})
        always = {name for name, count in changes.items() if count == _ROUNDS_FOR_CHANCE}
        self.update(changed_on_every_call=self.run.changed_on_every_call | always)

    def _note_repeat(self, request_id: RequestId, reply: Reply) -> None:
        run = self.run
        self.update(changed_on_repeat=run.changed_on_repeat | self._changed(run.answers.get(request_id, {}), reply))
        if bool(reply.error) != (request_id in run.errors):
            error = run.errors.get(request_id) or self._error_in(reply, request_id)
            self.update(flaky_errors={**run.flaky_errors, request_id: error})

    def _call(self, request_id: RequestId, worker: ModelWorker) -> Reply:
        self._calls.append(request_id)
        return worker.ask(self._order(request_id))

    def _order(self, request_id: RequestId) -> Call:
        return Call(self._plan.signature, pack(self._plan.request(request_id)))

    def _error_in(self, reply: Reply, request_id: RequestId) -> str:
        if self._plan.is_from_user:
            return without_text_of(self._plan.request(request_id), reply.error)
        return reply.error

    def _changed(self, earlier: Outputs, reply: Reply) -> set[str]:
        """Return the outputs of an earlier answer that a reply to the same request does not match."""
        later = unpack(reply.outputs or {})
        specs = self._plan.model.output_specs(self._plan.signature)
        return {name for name in earlier if compare_values(later.get(name), earlier[name], specs.get(name))}
