"""The calls that make up one signature's run, and what they show about state and chance.

A model is loaded twice, and both copies get the same calls. State then moves alike in both, and chance does not.
"""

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


@dataclass(frozen=True)
class Exercise:
    """Fills in `run`, by having a worker that holds the model make each call."""

    run: SignatureRun
    ask_worker: Callable[[Call], Reply]

    def put_requests(self) -> None:
        """Put each group of the plan, until one has an answer. Then put its last answered request again."""
        run = self.run
        for group, requests in enumerate(run.plan.groups):
            request_ids = [RequestId(group, place) for place in range(len(requests))]
            for request_id in request_ids:
                self._keep(request_id, self._call(_FIRST_COPY, request_id))
            second_replies = {request_id: self._call(_SECOND_COPY, request_id) for request_id in request_ids}
            if run.answers:
                last = max(run.answers)
                run.random_outputs |= self._changed(run.answers[last], second_replies[last])
                self._repeat(last)
                return

    def _repeat(self, request_id: RequestId) -> None:
        run = self.run
        reply = self._call(_FIRST_COPY, request_id)
        self._call(_SECOND_COPY, request_id)
        run.timings["latency_seconds"] = round(reply.seconds, 6)
        run.unsteady_outputs |= self._changed(run.answers[request_id], reply)
        if random_op(
            run.plan.model.graph, run.plan.signature
        ):  # A seeded draw repeats itself, but on one release only.
            run.random_outputs |= run.unsteady_outputs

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
