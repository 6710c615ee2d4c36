"""The calls that make up one signature's run, and what they show about state and chance.

A model is loaded twice, and both copies get the same calls. State then moves alike in both, and chance does not.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from harness.models.calls.messages import Call, Reply, pack, unpack
from harness.models.calls.plan import RequestId
from harness.models.calls.run import SignatureRun
from harness.models.closeness import value_difference
from harness.models.inputs.request import Outputs
from harness.models.savedmodel.effects import random_op

COPIES = 2
_FIRST_COPY, _SECOND_COPY = range(COPIES)
# One coin toss repeats itself half of the time. With this many more on each copy, the chance is below 1 in 30 million.
_ROUNDS_FOR_CHANCE = 12


@dataclass(frozen=True)
class Exercise:
    """Fills in `run`, by having a worker that holds the model make each call."""

    run: SignatureRun
    ask_worker: Callable[[Call], Reply]

    def put_requests(self) -> None:
        """Put each group of the plan, until one has an answer."""
        run = self.run
        draws = random_op(run.plan.model.graph, run.plan.signature) is not None
        for group, requests in enumerate(run.plan.groups):
            request_ids = [RequestId(group, place) for place in range(len(requests))]
            for request_id in request_ids:
                self._keep(request_id, self._call(_FIRST_COPY, request_id))
            for request_id in request_ids:
                run.random_outputs |= self._changed(
                    run.answers.get(request_id, {}), self._call(_SECOND_COPY, request_id)
                )
            if draws:
                for request_id in request_ids:
                    self._look_for_chance(request_id)
            if run.answers:
                self._look_for_state(max(run.answers))
                break
        if draws:  # A seeded draw is the same in both copies, but not on another release.
            run.random_outputs |= run.unsteady_outputs

    def _look_for_state(self, request_id: RequestId) -> None:
        """Put an answered request again, and time that call, which is a warm one."""
        reply = self._call(_FIRST_COPY, request_id)
        self._call(_SECOND_COPY, request_id)
        self.run.timings["latency_seconds"] = round(reply.seconds, 6)
        self.run.unsteady_outputs |= self._changed(self.run.answers[request_id], reply)

    def _look_for_chance(self, request_id: RequestId) -> None:
        """Put a request many times, since an output with few possible values can repeat itself by luck."""
        run = self.run
        first_answer = previous_answer = run.answers.get(request_id, {})
        changes: Counter[str] = Counter()
        for _ in range(_ROUNDS_FOR_CHANCE):
            replies = [self._call(copy, request_id) for copy in range(COPIES)]
            for reply in replies:
                run.unsteady_outputs |= self._changed(first_answer, reply)
                if bool(reply.error) != (request_id in run.errors):
                    run.flaky_requests.add(request_id)
            changes.update(self._changed(previous_answer, replies[_FIRST_COPY]))
            previous_answer = unpack(replies[_FIRST_COPY].outputs or {})
        run.restless_outputs |= {name for name, count in changes.items() if count == _ROUNDS_FOR_CHANCE}

    def _call(self, copy: int, request_id: RequestId) -> Reply:
        plan = self.run.plan
        return self.ask_worker(Call(copy, plan.signature, pack(plan.request(request_id))))

    def _keep(self, request_id: RequestId, reply: Reply) -> None:
        if reply.outputs is None:
            self.run.errors[request_id] = reply.error
        else:
            self.run.answers[request_id] = unpack(reply.outputs)

    def _changed(self, earlier: Outputs, reply: Reply) -> set[str]:
        """Return the outputs of an earlier answer that a reply to the same request does not match."""
        later = unpack(reply.outputs or {})
        specs = self.run.plan.model.output_specs(self.run.plan.signature)
        return {name for name in earlier if value_difference(later.get(name), earlier[name], specs.get(name))}
