"""The two sides of an explanation, each a model in a worker's session, and what the command asks of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.compare.arrays import Difference
from harness.compare.tolerance import Override
from harness.compat.types import Array
from harness.models.inputs.request import Request, Value
from harness.models.savedmodel.model import SavedModel
from harness.models.tables.find import lookup_tables
from harness.models.values import compare_values
from harness.models.worker.arrays import PackedArray, pack
from harness.models.worker.client import ModelWorker
from harness.models.worker.messages import Fetch, InlinedSignature, InlineFunctions, LoadSession, Record, Reply
from harness.workers.worker_process import Launch


@dataclass
class ModelSession:
    """One model in one worker. Each method raises ModelError where TensorFlow refuses it.

    Attributes:
        name: What findings call it: `OLD`, `NEW` or a runtime.
        model: The model.
        launch: How its worker was started.
        worker: That worker.
    """

    name: str
    model: SavedModel
    launch: Launch
    worker: ModelWorker
    _loaded: LoadSession | None = field(default=None, init=False)

    def open(self, has_grappler: bool = True, anew: bool = False) -> None:
        """Load the model, unless it is loaded in that way already and need not be loaded `anew`."""
        order = LoadSession(str(self.model.folder), self.model.tags, has_grappler)
        if anew or order != self._loaded:
            self._loaded = None
            self.worker.demand(order, Reply)
            self._loaded = order

    def forget_the_load(self) -> None:
        """Note that the worker has since loaded something else."""
        self._loaded = None

    def inline(self, signature: str, opens_compiled: bool) -> InlinedSignature:
        """Return a signature's steps, which `fetch` and `record` then run."""
        tables = lookup_tables(self.model.graph, [signature])
        return self.worker.demand(InlineFunctions(signature, tables, opens_compiled), InlinedSignature)

    def fetch(self, request: Request, replaced: Mapping[int, Array], steps: Sequence[int]) -> list[Array]:
        """Return the values of some steps, in a run where those of others are replaced."""
        outputs = self.worker.demand(Fetch(pack(request), _packed(replaced), list(steps)), Reply).outputs or {}
        return [outputs[str(step)][0].unpack() for step in steps]

    def record(self, request: Request, replaced: Mapping[int, Array], folder: Path) -> None:
        """Have each step's value written to `folder`."""
        folder.mkdir(exist_ok=True)
        self.worker.demand(Record(pack(request), _packed(replaced), str(folder)), Reply)


@dataclass(frozen=True)
class OutputQuery:
    """One request to one session, the output of its answer that is in question, and the user's tolerance for that."""

    session: ModelSession
    signature: str
    request: Request
    output: str
    override: Override | None = None

    @property
    def has_compiled_function(self) -> bool:
        """Whether XLA compiles any part of the signature."""
        return any(use.is_compiled for use in self.session.model.graph.by_signature[self.signature])

    def compare(self, actual: Value, expected: Value) -> Difference | None:
        """Return how a value differs from one that this query gave, or None."""
        spec = self.session.model.output_specs(self.signature).get(self.output)
        return compare_values(actual, expected, spec, self.override)


def _packed(arrays: Mapping[int, Array]) -> dict[int, PackedArray]:
    return {step: PackedArray.of(array) for step, array in arrays.items()}
