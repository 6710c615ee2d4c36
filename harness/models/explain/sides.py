"""The two sides of an explanation, each a model in a worker, and what the command asks of them."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.compat.types import Array
from harness.matrix.jobs import Job
from harness.matrix.worker_process import START_SECONDS, Launch, Worker, start_worker
from harness.models.calls.messages import Order, PackedArray, Ready, Reply, pack
from harness.models.explain.messages import Fetch, Open, Record, Unfold, Unfolded
from harness.models.inputs.request import Request
from harness.models.savedmodel.model import SavedModel
from harness.models.tables.find import lookup_tables

WORKER = "harness.models.explain.worker"


class ModelError(Exception):
    """TensorFlow refused to load or to run a side's model. The message is its own."""


@dataclass
class Side:
    """One model in one worker.

    Attributes:
        name: What findings call it: `OLD`, `NEW` or a runtime.
        model: The model.
        launch: How its worker was started.
        worker: That worker.
        timeout: The seconds that the worker may take over one order.
    """

    name: str
    model: SavedModel
    launch: Launch
    worker: Worker
    timeout: float
    _loaded: Open | None = field(default=None, init=False)

    def ask(self, order: Order) -> Reply:
        """Return the worker's reply, which may be an error."""
        self.worker.order(order)
        return self.worker.receive(Reply, self.timeout)

    def open(self, has_grappler: bool = True) -> None:
        """Load the model, unless it is loaded in that way already. Raise ModelError if it does not load."""
        order = Open(str(self.model.folder), self.model.tags, has_grappler)
        if order != self._loaded:
            self._loaded = None
            self._demand(order)
            self._loaded = order

    def unfold(self, signature: str, opens_compiled: bool) -> Unfolded:
        """Return a signature's steps, which `fetch` and `record` then run. Raise ModelError if that cannot be done."""
        reply = self._demand(Unfold(signature, lookup_tables(self.model.graph, [signature]), opens_compiled))
        assert isinstance(reply, Unfolded)
        return reply

    def fetch(self, request: Request, replaced: Mapping[int, Array], steps: Sequence[int]) -> list[Array]:
        """Return the values of some steps, in a run where those of others are replaced."""
        outputs = self._demand(Fetch(pack(request), _packed(replaced), list(steps))).outputs or {}
        return [outputs[str(step)][0].unpack() for step in steps]

    def record(self, request: Request, replaced: Mapping[int, Array], folder: Path) -> None:
        """Have each step's value written to `folder`."""
        folder.mkdir(exist_ok=True)
        self._demand(Record(pack(request), _packed(replaced), str(folder)))

    @contextlib.contextmanager
    def restarted_with(self, variables: Mapping[str, str], job: Job) -> Iterator["Side"]:
        """Yield the same model in another worker, which starts with those environment variables."""
        environment = self.launch.environment
        launch = replace(
            self.launch, environment=replace(environment, overrides={**environment.overrides, **variables})
        )
        with start_worker(launch, job) as worker:
            worker.receive(Ready, START_SECONDS)
            yield replace(self, launch=launch, worker=worker)

    def _demand(self, order: Order) -> Reply:
        reply = self.ask(order)
        if reply.error:
            raise ModelError(reply.error)
        return reply


@dataclass(frozen=True)
class Asked:
    """One request to one side, and the output of its answer that is in question."""

    side: Side
    signature: str
    request: Request
    output: str

    @property
    def has_compiled_function(self) -> bool:
        """Whether XLA compiles any part of the signature."""
        return any(use.is_compiled for use in self.side.model.graph.by_signature[self.signature])


def _packed(arrays: Mapping[int, Array]) -> dict[int, PackedArray]:
    return {step: PackedArray.of(array) for step, array in arrays.items()}
