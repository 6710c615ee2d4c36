"""The calls that make up one signature's run, and what they show about state and chance.

Each request is put twice. Where an answer then changes, or the model has a random op, the model is loaded anew and gets
the same calls in the same order. State moves alike both times, and chance does not.
"""

import functools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from harness.models.calls.messages import Call, Reply, pack, unpack
from harness.models.calls.plan import RequestId
from harness.models.calls.run import EdgeId, SignatureRun
from harness.models.closeness import value_difference
from harness.models.inputs.edges import edge_requests
from harness.models.inputs.privacy import without_text_of
from harness.models.inputs.request import Outputs
from harness.models.savedmodel.effects import draws_at_load, random_op

# One coin toss repeats itself half of the time. With this many more on each load, the chance is below 1 in 30 million.
_ROUNDS_FOR_CHANCE = 12


@dataclass(frozen=True)
class Exercise:
    """Fills in `run`, by having a worker that holds the model make each call."""

    run: SignatureRun
    ask_worker: Callable[[Call], Reply]
    _calls: list[RequestId] = field(default_factory=list)

    def put_requests(self) -> None:
        """Put each group of the plan, until one has an answer."""
        run = self.run
        for group, requests in enumerate(run.plan.groups):
            request_ids = [RequestId(group, place) for place in range(len(requests))]
            for request_id in request_ids:
                self._keep(request_id, self._call(request_id))
            if self._draws:
                for request_id in request_ids:
                    self._look_for_chance(request_id)
            if run.answers:
                break
        for request_id in run.answers:
            self._look_for_state(request_id)
        self._take_draws_as_random()

    @property
    def needs_replay(self) -> bool:
        """Whether only a second load can tell which outputs are random."""
        return self._draws or bool(self.run.unsteady_outputs) or draws_at_load(self.run.plan.model.graph)

    def replay(self, ask_worker: Callable[[Call], Reply]) -> None:
        """Make the same calls on a fresh load of the model. A first answer that is not the same is random."""
        run = self.run
        seen = set()
        for request_id in self._calls:
            reply = ask_worker(self._order(request_id))
            if request_id not in seen:
                run.random_outputs |= self._changed(run.answers.get(request_id, {}), reply)
            seen.add(request_id)
            if self._draws:
                self._note_repeat(request_id, reply)
        self._take_draws_as_random()

    @functools.cached_property
    def _draws(self) -> bool:
        return random_op(self.run.plan.model.graph, self.run.plan.signature) is not None

    def _take_draws_as_random(self) -> None:
        """A seeded draw is the same after each load, but not on another release."""
        if self._draws:
            self.run.random_outputs |= self.run.unsteady_outputs

    def _look_for_state(self, request_id: RequestId) -> None:
        """Put an answered request again, and time that call, which is a warm one."""
        reply = self._call(request_id)
        self.run.timings["latency_seconds"] = round(reply.seconds, 6)
        self.run.unsteady_outputs |= self._changed(self.run.answers[request_id], reply)

    def _look_for_chance(self, request_id: RequestId) -> None:
        """Put a request many times, since an output with few possible values can repeat itself by luck."""
        run = self.run
        previous_answer = run.answers.get(request_id, {})
        changes: Counter[str] = Counter()
        for _ in range(_ROUNDS_FOR_CHANCE):
            reply = self._call(request_id)
            self._note_repeat(request_id, reply)
            changes.update(self._changed(previous_answer, reply))
            previous_answer = unpack(reply.outputs or {})
        run.restless_outputs |= {name for name, count in changes.items() if count == _ROUNDS_FOR_CHANCE}

    def _note_repeat(self, request_id: RequestId, reply: Reply) -> None:
        run = self.run
        run.unsteady_outputs |= self._changed(run.answers.get(request_id, {}), reply)
        if bool(reply.error) != (request_id in run.errors):
            run.flaky_requests.add(request_id)

    def _call(self, request_id: RequestId) -> Reply:
        self._calls.append(request_id)
        return self.ask_worker(self._order(request_id))

    def _order(self, request_id: RequestId) -> Call:
        plan = self.run.plan
        return Call(plan.signature, pack(plan.request(request_id)))

    def _keep(self, request_id: RequestId, reply: Reply) -> None:
        plan = self.run.plan
        if reply.outputs is not None:
            self.run.answers[request_id] = plan.answer_pool.unpack(reply.outputs)
        elif plan.is_from_user:
            self.run.errors[request_id] = without_text_of(plan.request(request_id), reply.error)
        else:
            self.run.errors[request_id] = reply.error

    def _changed(self, earlier: Outputs, reply: Reply) -> set[str]:
        """Return the outputs of an earlier answer that a reply to the same request does not match."""
        later = unpack(reply.outputs or {})
        specs = self.run.plan.model.output_specs(self.run.plan.signature)
        return {name for name in earlier if value_difference(later.get(name), earlier[name], specs.get(name))}


def put_edge_requests(run: SignatureRun, ask_worker: Callable[[Call], Reply]) -> None:
    """Put each edge request once. They have the shapes of the last request that was answered."""
    plan, like = run.plan, max(run.answers)
    for edge, request in edge_requests(plan.model, plan.signature, plan.request(like)).items():
        reply = ask_worker(Call(plan.signature, pack(request)))
        if reply.outputs is None:
            run.edge_errors[EdgeId(edge, like)] = reply.error
        else:
            run.edge_answers[EdgeId(edge, like)] = plan.answer_pool.unpack(reply.outputs)
