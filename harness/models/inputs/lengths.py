"""The lengths that a graph needs of its inputs, and those at which it begins to do something else."""

import itertools
import math
from collections.abc import Iterator

from harness.models.graph.dependence import Dependent
from harness.models.inputs.fields import Field, SignatureFields
from harness.models.inputs.recipe import USUAL_LENGTH
from harness.models.savedmodel.stored import known_shape
from harness.portability import ops
from harness.portability.protos import attribute

_LONGEST = 500_000
_LONGEST_SIDE_OF_AN_IMAGE = 1024

_BROADCASTS = {"Add", "AddV2", "Sub", "Mul", "RealDiv"}
_ATTENTION = {"BatchMatMulV2", "BatchMatMulV3", "Einsum"}  # Its memory grows with the square of the length.
_LENGTHS_OF_SIGNALS = (1024, 16_000)


def needed_lengths(fields: SignatureFields) -> list[dict[str, int]]:
    """Return lengths to try, by input, on a model that fails on short inputs or gives them empty answers.

    An input may have to fill a table of positions after its strides, or to outlast what is cropped from it.
    """
    tries = []
    for name, field in fields.inputs.items():
        if field.spec.shape is not None and None not in field.spec.shape:
            continue
        reached = [each for each in fields.dependents if name in each.inputs_at(*each.slots)]
        strides = list(itertools.accumulate(filter(None, map(_stride, reached)), lambda a, b: a * b, initial=1))
        crops = [sum(map(abs, ends)) for ends in map(_slice_ends, reached) if ends]
        sizes = {size for each in reached for size in _fixed_sizes(each)}
        sizes |= {crop + USUAL_LENGTH for crop in (*crops, sum(crops)) if crop >= USUAL_LENGTH}
        lengths = {size * stride for size in sizes for stride in strides}
        longest = _LONGEST_SIDE_OF_AN_IMAGE if _open_axes(field) > 1 else _LONGEST
        tries += [(length, name) for length in lengths if length <= longest]
    alone = [{name: length} for length, name in sorted(tries)]
    together = [dict.fromkeys(fields.inputs, length) for length in sorted({length for length, _ in tries})]
    return alone + together if len(fields.inputs) > 1 else alone


def lengths_of_signals(fields: SignatureFields) -> list[dict[str, int]]:
    """Return lengths to try last, for a signal that is cut into frames, or that goes through wide convolutions."""
    if any(dependent.site.node.op in _ATTENTION for dependent in fields.dependents):
        return []
    floats = [name for name, field in fields.inputs.items() if "float" in field.spec.dtype and _open_axes(field) < 2]
    return [dict.fromkeys(floats, length) for length in _LENGTHS_OF_SIGNALS if floats]


def _open_axes(field: Field) -> int:
    """Return the count of an input's unknown sizes, without that of the batch."""
    return (field.spec.shape or ())[1:].count(None)


def turning_lengths(fields: SignatureFields) -> list[int]:
    """Return the lengths that a slice ends at, or that the graph compares a size with, each with its neighbours."""
    ends: set[int] = set()
    for dependent in fields.dependents:
        ends.update(map(abs, _slice_ends(dependent)))
        site = dependent.site
        if not dependent.slots and site.node.op in ops.ORDER_COMPARISONS | ops.EQUALITIES | ops.EXTREMES | {"Sub"}:
            ends.update(end for slot in (0, 1) for end in site.constant(slot) if isinstance(end, int))
    return sorted({end + step for end in ends if 2 < end < _LONGEST for step in (-1, 0, 1)})


def _stride(dependent: Dependent) -> int:
    """Return by how much an op shortens its input, or 0 if it does not."""
    stride = max(attribute(dependent.site.node, "strides").list.i, default=1)
    return stride if stride > 1 else 0


def _slice_ends(dependent: Dependent) -> list[int]:
    site = dependent.site
    if site.node.op not in ("StridedSlice", "Slice") or not dependent.inputs_at(0):
        return []
    return [end for slot in (1, 2) for end in site.constant(slot) if isinstance(end, int) and end]


def _fixed_sizes(dependent: Dependent) -> Iterator[int]:
    """Yield the sizes that an op forces on an open axis, by setting it against a tensor of a fixed shape."""
    site = dependent.site
    if site.node.op == "Reshape" and dependent.slots == [0]:
        sizes = [size for size in site.constant(1) if isinstance(size, int) and size > USUAL_LENGTH]
        if sizes and None in (known_shape(site.source(0)) or (None,))[1:]:
            yield from (*sizes, math.prod(sizes))
    if site.node.op not in _BROADCASTS or len(dependent.slots) != 1:
        return
    (slot,) = dependent.slots
    own, other = known_shape(site.source(slot)), known_shape(site.source(1 - slot))
    for own_size, size in zip(reversed(own or (None,) * 3), reversed(other or ()), strict=False):
        if own_size is None and size and size > 1:
            yield size
