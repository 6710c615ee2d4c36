"""Which requests to put to each signature of a model, or why there are none."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from harness.findings import FindingKind
from harness.models import interface
from harness.models.graph.effects import file_writer
from harness.models.inputs.choose import Origin, choose_requests
from harness.models.inputs.reach import Reach
from harness.models.inputs.request import Outputs, Request, RequestsBySignature, UnsupportedInputError
from harness.models.judgement import Judgement
from harness.models.savedmodel.model import SavedModel
from harness.models.worker.arrays import PackedArray, PackedValues, unpack
from harness.results.faults import Fault
from harness.results.status import Status

GIVE_INPUTS = "Write a real request to a file, and pass it with --inputs:\n{template}"
NO_SIGNATURE = FindingKind("no_signature", "The model has no signature to call.", "Export it with one.")
NO_INPUT_MADE = FindingKind("no_input_made", "No input was made: {reason}.", GIVE_INPUTS)
WRITES_FILES = FindingKind(
    "writes_files", "Its op {op} ({where}) writes files.", "If you trust it, pass --allow-writes."
)

_IN_PLACE_OF_A_SIGNATURE = "(none)"


class RequestId(NamedTuple):
    """Where a request stands in its plan."""

    group: int
    place: int


@dataclass(frozen=True, eq=False)
class SignaturePlan:
    """One signature, and the requests for it.

    Attributes:
        groups: Groups of ordinary requests. They are put in order, until one has an answer.
        probes: Generated requests with special values, which are put once each after that.
        reach: How much of the graph all those reach, if a search has measured it.
        rounding: How far jitter moved each element of an answer. It is filled for requests on which two runs differ.
    """

    model: SavedModel
    signature: str
    groups: list[list[Request]]
    origin: Origin
    probes: list[Request] = field(default_factory=list)
    reach: Reach | None = None
    rounding: dict[RequestId, Outputs] = field(default_factory=dict, init=False, repr=False)
    _arrays: dict[PackedArray, PackedArray] = field(default_factory=dict, init=False, repr=False)

    @property
    def is_from_user(self) -> bool:
        """Whether its requests are real ones, which the model must answer."""
        return self.origin is not Origin.GENERATED

    def request(self, request_id: RequestId) -> Request:
        """Return one of its requests."""
        group = self.probes if self.is_probe(request_id) else self.groups[request_id.group]
        return group[request_id.place]

    @property
    def probe_ids(self) -> list[RequestId]:
        """Where its probes stand: in a group after the last."""
        return [RequestId(len(self.groups), place) for place in range(len(self.probes))]

    def is_probe(self, request_id: RequestId) -> bool:
        """Return whether a request is one of its probes."""
        return request_id.group == len(self.groups)

    def for_model(self, model: SavedModel, names: Mapping[str, str]) -> "SignaturePlan":
        """Return the same requests for another model, which calls the inputs by `names`."""

        def renamed(requests: list[Request]) -> list[Request]:
            return [{names[name]: value for name, value in request.items()} for request in requests]

        return replace(self, model=model, groups=list(map(renamed, self.groups)), probes=renamed(self.probes))

    def unpack_answer(self, packed: PackedValues) -> Outputs:
        """Return an answer that shares the memory of any equal one, so that more runtimes and loaders cost none."""
        return unpack({name: [self._arrays.setdefault(part, part) for part in parts] for name, parts in packed.items()})


def plan_model(
    model: SavedModel, given: RequestsBySignature, allow_writes: bool
) -> dict[str, SignaturePlan | Judgement]:
    """Return, by signature, the plan for it or the judgement that says why it cannot be called."""
    if not model.graph.signatures:
        return {_IN_PLACE_OF_A_SIGNATURE: Judgement(Status.NO_INPUTS, [NO_SIGNATURE.at()])}
    plans: dict[str, SignaturePlan | Judgement] = {}
    for signature in model.graph.signatures:
        try:
            plans[signature] = _plan(model, signature, given, allow_writes)
        except Exception as error:
            plans[signature] = Judgement.of_fault(Fault.of(error), signature)
    return plans


class PlanPair(NamedTuple):
    """The same requests, under the names of two models."""

    old: SignaturePlan
    new: SignaturePlan


def plan_pairs(
    old: SavedModel, new: SavedModel, given: RequestsBySignature, allow_writes: bool
) -> dict[str, PlanPair | Judgement | None]:
    """Return, by signature of `old`, the plans for it or the judgement that says why it cannot be called.

    None stands for a signature that `new` lacks, or that takes other inputs there.
    """
    pairs: dict[str, PlanPair | Judgement | None] = {}
    for signature, plan in plan_model(old, given, allow_writes).items():
        try:
            pairs[signature] = plan if isinstance(plan, Judgement) else _pair(plan, new, allow_writes)
        except Exception as error:
            pairs[signature] = Judgement.of_fault(Fault.of(error), signature)
    return pairs


def _pair(old_plan: SignaturePlan, new: SavedModel, allow_writes: bool) -> PlanPair | Judgement | None:
    old, signature = old_plan.model, old_plan.signature
    if signature not in new.graph.signatures:
        return None
    names = interface.new_input_names(old, new, signature)
    if not len(names) == len(old.input_specs(signature)) == len(new.input_specs(signature)):
        return None
    if not allow_writes and (refusal := _refusal_to_write(new, signature)):
        return refusal
    return PlanPair(old_plan, old_plan.for_model(new, names))


def _refusal_to_write(model: SavedModel, signature: str) -> Judgement | None:
    """Return the refusal of a signature that writes files."""
    if writer := file_writer(model.graph, signature):
        return Judgement(Status.REFUSED, [writer.finding(WRITES_FILES, signature)])
    return None


def request_template(model: SavedModel, signature: str) -> str:
    """Return the outline of a JSON request, for the user to fill in."""
    inputs = ", ".join(f'"{name}": <{spec}>' for name, spec in model.input_specs(signature).items())
    return f'{{"signature_name": "{signature}", "inputs": {{{inputs}}}}}'


def _plan(
    model: SavedModel, signature: str, given: RequestsBySignature, allow_writes: bool
) -> SignaturePlan | Judgement:
    if not allow_writes and (refusal := _refusal_to_write(model, signature)):
        return refusal
    try:
        chosen = choose_requests(model, signature, given)
    except UnsupportedInputError as error:
        template = request_template(model, signature)
        return Judgement(
            Status.NO_INPUTS, [NO_INPUT_MADE.at(signature=signature, reason=str(error), template=template)]
        )
    return SignaturePlan(model, signature, chosen.groups, chosen.origin)
