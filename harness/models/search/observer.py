"""Putting requests to the tapped copy of one model, and keeping count of the regions that they reach."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.models.inputs.fields import SignatureFields
from harness.models.inputs.request import Outputs, Request
from harness.models.search.decisions import Decision, Region
from harness.models.worker.arrays import pack, unpack
from harness.models.worker.client import ModelWorker
from harness.models.worker.messages import LoadTapped, Observe, Observed, Reply


class Goal(NamedTuple):
    """One region of one decision, by their places."""

    decision: int
    region: int


@dataclass(frozen=True)
class Observation:
    """An answer, the CPU time that it took, and how near it came to each region that was still missed."""

    outputs: Outputs
    seconds: float
    offsets: Mapping[int, Sequence[float]]

    def offset_from(self, goal: Goal) -> float:
        """Return how far the request was above a region: 0 if it reached it, and infinity if its node did not run."""
        return self.offsets[goal.decision][goal.region]


class Observer:
    """One model and its decisions. `names` gives the model's own name for each input of a request."""

    def __init__(
        self, fields: SignatureFields, decisions: Sequence[Decision], names: Mapping[str, str] | None = None
    ) -> None:
        self.fields = fields
        self.decisions = decisions
        self._names = names or {}
        self.goals = [
            Goal(place, region) for place, each in enumerate(decisions) for region in range(len(each.regions))
        ]
        self.missed = set(self.goals)
        self.last_error = ""

    def load(self, worker: ModelWorker) -> None:
        """Have a worker load the tapped copy, or raise ModelError."""
        model = self.fields.model
        worker.demand(LoadTapped(str(model.folder), model.tags, [each.watch for each in self.decisions]), Reply)
        self._worker = worker

    def observe(self, request: Request, is_watched: bool = True) -> Observation | None:
        """Return what a request does, or None if the model fails on it. Watching takes time of its own."""
        watches = frozenset(goal.decision for goal in self.missed if is_watched)
        renamed = {self._names.get(name, name): value for name, value in request.items()}
        reply = self._worker.ask(Observe(self.fields.signature, pack(renamed), watches=watches))
        if not isinstance(reply, Observed):
            self.last_error = reply.error
            return None
        return Observation(unpack(reply.outputs or {}), reply.seconds, reply.offsets)

    def newly_reached(self, observation: Observation) -> set[Goal]:
        """Return the regions that a request reached, and none that was counted before."""
        return {goal for goal in self.missed if observation.offset_from(goal) == 0}

    def count(self, observation: Observation) -> None:
        """Note that a request will be compared."""
        self.missed -= self.newly_reached(observation)

    def missed_regions(self) -> Iterator[tuple[Decision, Region]]:
        """Yield the regions that no request has reached, nearest to the inputs first."""
        for goal in sorted(self.missed):
            yield self.decisions[goal.decision], self.decisions[goal.decision].regions[goal.region]
