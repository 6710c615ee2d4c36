"""What came of putting one plan to one loader on one runtime."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.findings import Json
from harness.models.graph.effects import random_op
from harness.models.inputs.edges import Edge
from harness.models.inputs.request import Outputs
from harness.models.loaders import LoaderName
from harness.models.runs.plan import RequestId, SignaturePlan
from harness.results.faults import Fault


class Backend(NamedTuple):
    """A runtime and a loader."""

    runtime: str
    loader: LoaderName


class EdgeId(NamedTuple):
    """An edge request: its kind, and the request whose shapes it has."""

    edge: Edge
    like: RequestId


@dataclass(frozen=True, eq=False)
class SignatureRun:
    """The answers of one signature.

    Attributes:
        plan: What was asked.
        backend: Who was asked.
        on_gpu: Whether it ran on a GPU.
        load_error: Why the model did not load.
        fault: The crash, the hang or the error of our own that ended the run.
        is_retry: Whether a first try crashed, in a worker that had run other models.
        answers: The outputs for each request that was answered.
        errors: The error for each request that was not, or not when it was put again.
        changed_on_repeat: The outputs that changed when a request was put again.
        random_outputs: Those that change by chance, and so cannot be compared. A counter changes, but not by chance.
        changed_on_every_call: The random ones that changed at each of many calls, which no luck explains.
        flaky_errors: The error for each request that a signature with a random op answered at another call.
        edge_answers, edge_errors: The same for the edge requests.
        edge_fault: The crash or the hang that ended those.
        timings: The seconds for a load and for a call.
    """

    plan: SignaturePlan
    backend: Backend
    on_gpu: bool = field(default=False, kw_only=True)
    load_error: str = ""
    fault: Fault | None = None
    is_retry: bool = False
    answers: Mapping[RequestId, Outputs] = field(default_factory=dict)
    errors: Mapping[RequestId, str] = field(default_factory=dict)
    changed_on_repeat: Set[str] = frozenset()
    random_outputs: Set[str] = frozenset()
    changed_on_every_call: Set[str] = frozenset()
    flaky_errors: Mapping[RequestId, str] = field(default_factory=dict)
    edge_answers: Mapping[EdgeId, Outputs] = field(default_factory=dict)
    edge_errors: Mapping[EdgeId, str] = field(default_factory=dict)
    edge_fault: Fault | None = None
    timings: Mapping[str, Json] = field(default_factory=dict)

    @property
    def first_error(self) -> str:
        """The first thing that went wrong, or nothing."""
        if self.fault:
            return self.fault.detail
        return self.load_error or next(iter(self.errors.values()), "")

    @property
    def ordinary_answers(self) -> dict[RequestId, Outputs]:
        """Its answers to all but the probes."""
        return {key: outputs for key, outputs in self.answers.items() if not self.plan.is_probe(key)}

    @property
    def has_random_op(self) -> bool:
        """Whether its signature draws random numbers."""
        return random_op(self.plan.model.graph, self.plan.signature) is not None
