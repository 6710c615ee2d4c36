"""Edge requests: a generated request that a model answered, with large, negative, zero or boundary values in it."""

import re
from collections.abc import Sequence
from enum import Enum

import numpy as np

from harness.compat.types import Array
from harness.models.graph.dataflow import Flow, Scope, Site
from harness.models.graph.effects import random_op
from harness.models.inputs.constraints import constraints_on
from harness.models.inputs.flattened import flattened_inputs
from harness.models.inputs.request import Request
from harness.models.savedmodel.model import SavedModel
from harness.portability.protos import attribute, dtype_name


class Edge(Enum):
    """The kinds of edge request. Each value is the word for it in a finding."""

    LARGE = "large"
    NEGATIVE = "negative"
    ZERO = "zero"
    BOUNDARY = "boundary"


# Seven values, repeated, line up with few axes. The most telling stands first, for an input of one element.
_FLOATS: dict[Edge, Sequence[float]] = {
    Edge.LARGE: (100, -100, 90, 30, -30, 200, 20),
    Edge.NEGATIVE: (-7, -0.25, 3, -2, -10, 5, -1.75),
    Edge.ZERO: (0,),
    Edge.BOUNDARY: (2.5, -0.5, 1, 0.5, -1, 6, -3),  # Where rounding ties, and where activations have corners.
}
_INTEGERS: dict[Edge, Sequence[float]] = {
    Edge.LARGE: (2**24 + 1, 1000, 3, 100_003, 7, 2**26 + 3, 40_000),  # float32 cannot hold those over 2**24.
    Edge.NEGATIVE: (-7, -1, 3, -2, -100, 5, -11),
    Edge.ZERO: (0,),
    Edge.BOUNDARY: (255, 256, 127, 128, -128, -129, 1),
}

_DIVISIONS = frozenset("Div FloorDiv FloorMod Mod TruncateDiv TruncateMod".split())  # noqa: SIM905
_ARITHMETIC = _DIVISIONS | frozenset(
    """Abs Add AddN AddV2 BitwiseAnd BitwiseOr BitwiseXor ClipByValue Invert Maximum Minimum Mul Neg Relu Sign Square
    SquaredDifference Sub""".split()  # noqa: SIM905
)
_REDUCTIONS = frozenset("Cumsum Max Mean Min Prod Sum".split())  # noqa: SIM905
_TAKE_ANY_VALUE = frozenset(
    """AsString Cast Equal Greater GreaterEqual Identity IdentityN Less LessEqual NoOp NotEqual Pack PartitionedCall
    Select SelectV2 Shape Size StatefulPartitionedCall ZerosLike""".split()  # noqa: SIM905
)
_TAKE_ANY_FIRST_INPUT = frozenset(
    """ArgMax ArgMin ExpandDims GatherV2 Pad Reshape Slice Squeeze StridedSlice Tile Transpose Unpack""".split()  # noqa: SIM905
)
_CHANGES_STATE = re.compile(
    "^Assign|^Resource(Scatter|Apply|StridedSliceAssign)|^Scatter(Nd)?(Add|Sub|Update)|^LookupTable(Insert|Remove)"
)


def edge_requests(model: SavedModel, signature: str, answered: Request) -> dict[Edge, Request]:
    """Return a request of each kind that the graph allows, with the shapes of `answered`.

    A signature that draws at random or changes the model's state gets none.
    """
    graph = model.graph
    if random_op(graph, signature) or any(_CHANGES_STATE.match(use.node.op) for use in graph.by_signature[signature]):
        return {}
    scope = Scope(graph)
    flattened = flattened_inputs(model.input_specs(signature))
    structure = {name for one_input in flattened for name in one_input.parts if name != one_input.values}
    requests: dict[Edge, Request] = {}
    for place, (name, info) in enumerate(sorted(graph.inputs(signature).items())):
        array = answered.get(name)
        if not isinstance(array, np.ndarray) or not array.size or name in structure:
            continue
        for edge, values in _values_for(array, Flow.of_tensor(scope, info.name), model).items():
            rotated = np.roll(values, -2 * place)  # So that two inputs meet with unlike signs.
            requests.setdefault(edge, dict(answered))[name] = _filled(array, rotated)
    return {edge: requests[edge] for edge in Edge if edge in requests}


def _values_for(array: Array, flow: Flow, model: SavedModel) -> dict[Edge, Sequence[float]]:
    if array.dtype.kind not in "fiu":
        return {}
    constraints = constraints_on(flow, model.folder / "assets")
    if constraints.id_limit:
        return {Edge.ZERO: (0,), Edge.BOUNDARY: (constraints.id_limit - 1, 0)}
    if array.dtype.kind == "f":
        return _FLOATS
    uses = _uses_as_a_number(flow)
    if uses is None:
        return {}
    left_out = set()
    if array.dtype.kind == "u":
        left_out.add(Edge.NEGATIVE)
    if any(site.node.op in _DIVISIONS and slot == 1 for site, slot in uses):
        left_out.add(Edge.ZERO)
    return {edge: values for edge, values in _INTEGERS.items() if edge not in left_out}


def _uses_as_a_number(integers: Flow) -> list[tuple[Site, int]] | None:
    """Return the uses of integers and of all that is computed from them, or None if one may be a size or an index."""
    uses = []
    flows = [integers]
    for flow in flows:  # It grows as arithmetic is followed.
        for site, slot in flow.uses():
            uses.append((site, slot))
            op = site.node.op
            if op in _ARITHMETIC or (op in _REDUCTIONS and slot == 0):
                result = Flow(site.scope, site.node.name)
                if result not in flows and not _is_on_floats(site):
                    flows.append(result)
            elif not _takes_any_value(site, slot):
                return None
    return uses


def _takes_any_value(site: Site, slot: int) -> bool:
    op = site.node.op
    if op == "ConcatV2":
        return slot < attribute(site.node, "N").i
    return op in _TAKE_ANY_VALUE or (slot == 0 and (op in _TAKE_ANY_FIRST_INPUT or _is_on_floats(site)))


def _is_on_floats(site: Site) -> bool:
    return "float" in dtype_name(attribute(site.node, "T").type)


def _filled(like: Array, values: Array) -> Array:
    if like.dtype.kind in "iu":
        limits = np.iinfo(like.dtype)
        values = np.array([min(max(int(value), limits.min), limits.max) for value in values])
    return np.resize(values.astype(like.dtype), like.shape)
