"""Drawing the changes to a model: to a constant, to an op, to a comparison, and a dropped step."""

import functools
import itertools
import random
from collections.abc import Iterator

from harness.models.repair.body import Body
from harness.models.repair.splice import BOOL, STRING, Splice
from harness.models.savedmodel.tensors import array_of
from harness.portability.protos import NodeDef, attribute
from maintenance.power import constants
from maintenance.power.edit import Edit
from maintenance.power.flow import Flow, Place

OP, COMPARISON, DROPPED_STEP = "op", "comparison", "dropped step"
KINDS = (constants.KIND, OP, COMPARISON, DROPPED_STEP)


def _replacements_in(pairs: str) -> dict[str, str]:
    return dict(pair.split(">") for pair in pairs.split())


# Each op's replacement takes the same attributes, and gives its output the same name and shape.
_OTHER_OP = _replacements_in(
    """Relu>Relu6 Relu6>Relu Elu>Selu Selu>Elu Sigmoid>Tanh Tanh>Sigmoid
    Sqrt>Rsqrt Rsqrt>Sqrt Square>Abs Abs>Square Log>Log1p Log1p>Log Exp>Expm1 Floor>Ceil Ceil>Floor Round>Floor
    Add>Sub AddV2>Sub Sub>AddV2 Mul>AddV2 RealDiv>Mul DivNoNan>Mul FloorDiv>FloorMod FloorMod>FloorDiv
    Maximum>Minimum Minimum>Maximum LogicalAnd>LogicalOr LogicalOr>LogicalAnd IsNan>IsInf
    Sum>Mean Mean>Sum Max>Min Min>Max Any>All All>Any ArgMax>ArgMin ArgMin>ArgMax
    SparseSegmentSum>SparseSegmentMean SparseSegmentMean>SparseSegmentSum"""
)
_OTHER_COMPARISON = _replacements_in(
    """Less>LessEqual LessEqual>Less Greater>GreaterEqual GreaterEqual>Greater UpperBound>LowerBound
    LowerBound>UpperBound Equal>NotEqual NotEqual>Equal"""
)

_UNARY = """Relu Relu6 Elu Selu LeakyRelu Softplus Sigmoid Tanh Softmax Sqrt Rsqrt Square Abs Neg Log Log1p Exp Floor
    Ceil Round LogicalNot StringLower StringStrip StaticRegexReplace"""
# The inputs that may take the place of a dropped op's output.
_KEPT_SLOTS = {
    **dict.fromkeys([*_UNARY.split(), "BiasAdd", "Sub", "RealDiv", "DivNoNan", "Pow", "FloorMod", "ClipByValue"], (0,)),
    **dict.fromkeys(("Add", "AddV2", "Mul", "Maximum", "Minimum", "LogicalAnd", "LogicalOr"), (0, 1)),
    **dict.fromkeys(("Select", "SelectV2"), (1, 2)),
}
_REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Any", "All", "ArgMax", "ArgMin")
_NEUTRAL_OPERAND = {"Add": 0, "AddV2": 0, "BiasAdd": 0, "Sub": 0, "Mul": 1, "RealDiv": 1, "DivNoNan": 1, "Pow": 1}


def draw(flow: Flow, count: int, chance: random.Random) -> list[Edit]:
    """Return up to `count` changes. The kinds take turns, and within one every change is as likely as any other."""
    candidates = [*constants.changes(flow, chance), *_replacements(flow), *_dropped_steps(flow)]
    chance.shuffle(candidates)
    kinds = chance.sample(KINDS, len(KINDS))
    by_kind = [[edit for edit in candidates if edit.kind == kind] for kind in kinds]
    in_turns = itertools.chain.from_iterable(itertools.zip_longest(*by_kind))
    return list(filter(None, in_turns))[:count]


def _replacements(flow: Flow) -> Iterator[Edit]:
    for place, node in flow.nodes():
        if node.op in _REDUCTIONS and _reduces_single_elements(flow, place):
            continue
        for kind, others in ((OP, _OTHER_OP), (COMPARISON, _OTHER_COMPARISON)):
            other = others.get(node.op)
            if other and not (_is_neutral(flow, place, node.op, 1) and _is_neutral(flow, place, other, 1)):
                text = f"{node.op} to {other}, at {place}"
                yield Edit.of_each(kind, text, {place}, functools.partial(_replace, other))


def _dropped_steps(flow: Flow) -> Iterator[Edit]:
    for place, node in flow.nodes():
        for slot in _KEPT_SLOTS.get(node.op, ()):
            if flow.is_data(place, slot) and not _is_neutral(flow, place, node.op, 1 - slot):
                text = f"{node.op} to its input {slot}, at {place}"
                yield Edit.of_each(DROPPED_STEP, text, {place}, functools.partial(_drop, slot))


def _is_neutral(flow: Flow, place: Place, op: str, slot: int) -> bool:
    """Return whether an operand is a constant with which `op` does nothing, as in `x + 0` and `x * 1`."""
    constant = flow.constant(place, slot) if op in _NEUTRAL_OPERAND else None
    return constant is not None and bool((array_of(constant[1].attr["value"].tensor) == _NEUTRAL_OPERAND[op]).all())


def _reduces_single_elements(flow: Flow, place: Place) -> bool:
    """Return whether the graph declares that each axis of a reduction has the size 1."""
    shape, axes = flow.declared_shape(place, 0), flow.constant(place, 1)
    if shape is None or axes is None:
        return False
    return all(shape[axis] == 1 for axis in array_of(axes[1].attr["value"].tensor).flat)


def _replace(op: str, body: Body, node: NodeDef) -> None:
    node.op = op


def _drop(kept_slot: int, body: Body, node: NodeDef) -> None:
    dtype = attribute(node, "T").type or (BOOL if node.op.startswith("Logical") else STRING)
    Splice(body, node).finish({_output_name(body, node): (node.input[kept_slot], dtype)})


def _output_name(body: Body, node: NodeDef) -> str:
    """Return what a function calls the one output of a node, such as `activations`."""
    if body.function is None:
        return "output"
    references = [*body.function.ret.values(), *(name for other in body.nodes for name in other.input)]
    return next(name.split(":")[1] for name in references if name.startswith(f"{node.name}:"))
