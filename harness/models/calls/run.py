"""What came of putting one plan to one loader on one runtime."""

from dataclasses import dataclass, field
from typing import NamedTuple

from harness.findings import Json
from harness.models.calls.plan import RequestId, SignaturePlan
from harness.models.inputs.edges import Edge
from harness.models.inputs.request import Outputs
from harness.models.loaders import LoaderName
from harness.results.faults import Fault


class Side(NamedTuple):
    """A runtime and a loader."""

    runtime: str
    loader: LoaderName


class EdgeId(NamedTuple):
    """An edge request: its kind, and the request whose shapes it has."""

    edge: Edge
    like: RequestId


@dataclass
class SignatureRun:
    """The answers of one signature.

    Attributes:
        plan: What was asked.
        side: Who was asked.
        load_error: Why the model did not load.
        fault: The crash, the hang or the error of our own that ended the run.
        is_retry: Whether a first try crashed, in a worker that had run other models.
        answers: The outputs for each request that was answered.
        errors: The error for each request that was not.
        unsteady_outputs: Those that changed when a request was put again.
        random_outputs: Those that change by chance, and so cannot be compared. A counter is unsteady, but not random.
        restless_outputs: The random ones that changed at each of many calls, which no luck explains.
        flaky_requests: Those that a signature with a random op answered at one call, and not at another.
        edge_answers, edge_errors: The same for the edge requests.
        edge_fault: The crash or the hang that ended those.
        timings: The seconds for a load and for a call.
    """

    plan: SignaturePlan
    side: Side
    load_error: str = ""
    fault: Fault | None = None
    is_retry: bool = False
    answers: dict[RequestId, Outputs] = field(default_factory=dict)
    errors: dict[RequestId, str] = field(default_factory=dict)
    unsteady_outputs: set[str] = field(default_factory=set)
    random_outputs: set[str] = field(default_factory=set)
    restless_outputs: set[str] = field(default_factory=set)
    flaky_requests: set[RequestId] = field(default_factory=set)
    edge_answers: dict[EdgeId, Outputs] = field(default_factory=dict)
    edge_errors: dict[EdgeId, str] = field(default_factory=dict)
    edge_fault: Fault | None = None
    timings: dict[str, Json] = field(default_factory=dict)

    @property
    def first_error(self) -> str:
        """The first thing that went wrong, or nothing."""
        if self.fault:
            return self.fault.detail
        return self.load_error or next(iter(self.errors.values()), "")
