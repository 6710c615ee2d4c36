"""Changes to one number or string: an operand that is a constant, or an attribute."""

import functools
import random
from collections.abc import Iterator

import numpy as np

from harness.compat.types import Array
from harness.models.repair.body import Body
from harness.models.savedmodel.tensors import array_of
from harness.portability.protos import AttrValue, NodeDef, dtype_name, message
from maintenance.power.edit import Edit
from maintenance.power.flow import Flow, Place

KIND = "constant"

_BINARY = """Add AddV2 BiasAdd Sub Mul RealDiv DivNoNan FloorDiv FloorMod Pow SquaredDifference Maximum Minimum Equal
    NotEqual Less LessEqual Greater GreaterEqual"""
# The operands that are values. Shapes and axes are not here, since a change to one merely makes every call fail.
_VALUE_SLOTS = {
    **dict.fromkeys(_BINARY.split(), (0, 1)),
    **dict.fromkeys(("Select", "SelectV2", "ClipByValue"), (1, 2)),
    **dict.fromkeys(("UpperBound", "LowerBound"), (0,)),
    **dict.fromkeys(("LookupTableFindV2", "PadV2", "RaggedTensorToTensor"), (2,)),
    **dict.fromkeys(("SparseToDense", "SparseFillEmptyRows"), (3,)),
    **dict.fromkeys(("StringSplit", "StringSplitV2"), (1,)),
    "OneHot": (2, 3),
}
_FLOAT_ATTRIBUTES = {"LeakyRelu": "alpha", "FusedBatchNorm": "epsilon", "FusedBatchNormV3": "epsilon"}
_HASHES = ("StringToHashBucketFast", "StringToHashBucketStrong", "SparseCross")
_DTYPES = ("float32", "float64", "int32", "int64", "string")
_FACTORS = (0.5, 0.9, 1.1, 2.0)


def changes(flow: Flow, chance: random.Random) -> Iterator[Edit]:
    """Yield one change to each constant that the data meets."""
    met: set[Place] = set()
    for place, node in flow.nodes():
        for slot in _VALUE_SLOTS.get(node.op, ()):
            constant = flow.constant(place, slot)
            if constant and constant[0] not in met:
                met.add(constant[0])
                yield from _change_to_operand(*constant, node.op, chance)
        for name, new in _changed_attributes(node, chance):
            text = f"{name} of {node.op}, at {place}"
            yield Edit.of_each(KIND, text, {place}, functools.partial(_set_attribute, name, new))


def _change_to_operand(place: Place, constant: NodeDef, reader: str, chance: random.Random) -> Iterator[Edit]:
    tensor = constant.attr["value"].tensor
    if dtype_name(tensor.dtype) not in _DTYPES:
        return
    values = array_of(tensor).flatten()
    if not values.size:
        return
    index = chance.randrange(values.size)
    old = values[index]
    values[index] = _moved_boundary(values, index) if reader.endswith("Bound") else _changed(old, chance)
    if values[index] == old:  # An infinity, or a boundary that has no room.
        return
    new = message("AttrValue")(tensor={"dtype": tensor.dtype, "tensor_shape": tensor.tensor_shape})
    if values.dtype == object:
        new.tensor.string_val.extend(values)
    else:
        new.tensor.tensor_content = values.tobytes()
    text = f"{old!s} to {values[index]!s} for {reader}, at {place}"
    yield Edit.of_each(KIND, text, {place}, functools.partial(_set_attribute, "value", new))


def _changed_attributes(node: NodeDef, chance: random.Random) -> Iterator[tuple[str, AttrValue]]:
    attribute = message("AttrValue")
    if node.op == "Bucketize" and node.attr["boundaries"].list.f:
        boundaries = np.array(node.attr["boundaries"].list.f)
        index = chance.randrange(boundaries.size)
        boundaries[index] = _moved_boundary(boundaries, index)
        yield "boundaries", attribute(list={"f": boundaries.tolist()})
    elif node.op in _HASHES and node.attr["num_buckets"].i > 1:
        yield "num_buckets", attribute(i=node.attr["num_buckets"].i - 1)
    elif (name := _FLOAT_ATTRIBUTES.get(node.op, "")) in node.attr:
        yield name, attribute(f=_changed(node.attr[name].f, chance))


def _changed(value: bytes | np.integer | float, chance: random.Random) -> bytes | float:
    if isinstance(value, bytes):
        return value + b"x"
    if isinstance(value, np.integer):
        return int(value) + 1 if value <= 0 else int(value) - 1  # Inwards, so that an id stays within its table.
    return float(value) * chance.choice(_FACTORS) or 0.1


def _moved_boundary(boundaries: Array, index: int) -> float:
    """Return a value halfway to the next boundary, or 1 past the last, so that they stay in order."""
    if index + 1 == boundaries.size:
        return float(boundaries[index]) + 1
    return float(boundaries[index] + boundaries[index + 1]) / 2


def _set_attribute(name: str, value: AttrValue, body: Body, node: NodeDef) -> None:
    node.attr[name].CopyFrom(value)
