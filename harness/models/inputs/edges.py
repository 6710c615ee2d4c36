"""Edge requests: a generated request that a model answered, with large, negative, zero or boundary values in it."""

from collections.abc import Iterator, Sequence
from enum import Enum

import numpy as np

from harness.compat.types import Array
from harness.models.graph.dataflow import Flow, Site
from harness.models.graph.effects import random_op
from harness.models.inputs.fields import Field, SignatureFields
from harness.models.inputs.flattened import flattened_inputs
from harness.models.inputs.request import Request
from harness.models.savedmodel.model import SavedModel
from harness.portability import ops
from harness.portability.protos import attribute, dtype_name
from harness.walk import walk


class Edge(Enum):
    """The kinds of edge request. Each value is the word for it in a finding."""

    LARGE = "large"
    NEGATIVE = "negative"
    ZERO = "zero"
    BOUNDARY = "boundary"


# Seven values, repeated, line up with few axes. The likeliest to show a fault is first, for an input of one element.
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


def edge_requests(model: SavedModel, signature: str, answered: Request) -> dict[Edge, Request]:
    """Return a request of each kind that the graph allows, with the shapes of `answered`.

    A signature that draws at random or changes the model's state gets none.
    """
    graph = model.graph
    if random_op(graph, signature) or any(_changes_state(use.node.op) for use in graph.by_signature[signature]):
        return {}
    flattened = flattened_inputs(model.input_specs(signature))
    structure = {name for one_input in flattened for name in one_input.parts if name != one_input.values}
    requests: dict[Edge, Request] = {}
    for place, (name, field) in enumerate(SignatureFields(model, signature).inputs.items()):
        array = answered.get(name)
        if not isinstance(array, np.ndarray) or not array.size or name in structure:
            continue
        for edge, values in _values_for(array, field).items():
            rotated = np.roll(values, -2 * place)  # So that two inputs meet with unlike signs.
            requests.setdefault(edge, dict(answered))[name] = _filled(array, rotated)
    return {edge: requests[edge] for edge in Edge if edge in requests}


def _values_for(array: Array, field: Field) -> dict[Edge, Sequence[float]]:
    if array.dtype.kind not in "fiu" or field.is_mask:
        return {}
    if field.id_limit:
        return {Edge.ZERO: (0,), Edge.BOUNDARY: (field.id_limit - 1, 0)}
    if array.dtype.kind == "f":
        return _FLOATS
    uses = _uses_as_a_number(field.flow)
    if uses is None:
        return {}
    left_out = set()
    if array.dtype.kind == "u":
        left_out.add(Edge.NEGATIVE)
    if any(site.node.op in ops.INTEGER_DIVISIONS and slot == 1 for site, slot in uses):
        left_out.add(Edge.ZERO)
    return {edge: values for edge, values in _INTEGERS.items() if edge not in left_out}


def _uses_as_a_number(integers: Flow) -> list[tuple[Site, int]] | None:
    """Return the uses of integers and of all that is computed from them, or None if one may be a size or an index."""
    uses = []
    for flow in walk([integers], _integer_results):
        for site, slot in flow.uses():
            if not _is_arithmetic(site, slot) and not _takes_any_value(site, slot):
                return None
            uses.append((site, slot))
    return uses


def _integer_results(integers: Flow) -> Iterator[Flow]:
    for site, slot in integers.uses():
        if _is_arithmetic(site, slot) and not _is_on_floats(site):
            yield Flow(site.scope, site.node.name)


def _is_arithmetic(site: Site, slot: int) -> bool:
    return site.node.op in ops.INTEGER_ARITHMETIC or (site.node.op in ops.REDUCTIONS and slot == 0)


def _changes_state(op: str) -> bool:
    return ops.writes_variable(op) or op in ops.TABLE_EDITS


def _takes_any_value(site: Site, slot: int) -> bool:
    op = site.node.op
    if op == "ConcatV2":
        return slot < attribute(site.node, "N").i
    return op in ops.TAKE_ANY_VALUE or (slot == 0 and (op in ops.TAKE_ANY_FIRST_INPUT or _is_on_floats(site)))


def _is_on_floats(site: Site) -> bool:
    return "float" in dtype_name(attribute(site.node, "T").type)


def _filled(like: Array, values: Array) -> Array:
    if like.dtype.kind in "iu":
        limits = np.iinfo(like.dtype)
        values = np.array([min(max(int(value), limits.min), limits.max) for value in values])
    return np.resize(values.astype(like.dtype), like.shape)
