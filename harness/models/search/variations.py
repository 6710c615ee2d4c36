"""The recipes that are tried on every model, each a variation on one that it answers."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.compat.types import Array
from harness.models.inputs.fields import Encoding, SignatureFields
from harness.models.inputs.lengths import turning_lengths
from harness.models.inputs.recipe import Recipe
from harness.models.inputs.specials import common_values, key_of, values_from_the_graph

_SCALES = (8.0, 100.0, 0.02, 3000.0)
_SCALE_BELOW_A_NORMS_FLOOR = 1e-8
_OPS_OF_A_NORM = {"Square", "Maximum", "Rsqrt"}
_PADDINGS = (0.5, -0.5)
_MOST_PADDED_ALONE = 8
_LENGTHS = (1, 40, 300)
_LONGEST = 5000
_MOST_TURNING_LENGTHS = 12


class Special(NamedTuple):
    """A special value for one field."""

    label: str
    row: Array


def specials(own: SignatureFields, other: SignatureFields | None) -> list[Special]:
    """Return the special values of all fields, the likeliest to show a difference first, and the fields in turn.

    With two models, those come first that only one of them has a constant for.
    """
    differing, shared, common = [], [], []
    for label, field in own.leaves.items():
        ours = theirs = {key_of(row): row for row in values_from_the_graph(field)}
        if other and label in other.leaves:
            theirs = {key_of(row): row for row in values_from_the_graph(other.leaves[label], like=field)}
        both = theirs | ours
        differing.append([Special(label, row) for key, row in both.items() if (key in ours) != (key in theirs)])
        shared.append([Special(label, row) for key, row in ours.items() if key in theirs])
        common.append([Special(label, row) for row in common_values(field) if key_of(row) not in both])
    return [*_in_turn(differing), *_in_turn([*shared, *common])]


def _in_turn(lists: Iterable[Sequence[Special]]) -> list[Special]:
    return [special for turn in itertools.zip_longest(*lists) for special in turn if special is not None]


def of_shape_and_scale(base: Recipe, batch: int, models: Sequence[SignatureFields]) -> Iterator[Recipe]:
    """Yield recipes with larger and smaller floats, with padding, and with other lengths."""
    yield from (replace(base, batch=batch, scale=scale) for scale in _SCALES)
    yield from (replace(base, batch=min(batch, 4), padding=padding) for padding in _PADDINGS)
    turning = sorted({length for fields in models for length in turning_lengths(fields) if length <= _LONGEST})
    yield from (replace(base, length=length) for length in (*_LENGTHS, *turning[-_MOST_TURNING_LENGTHS:]))
    # What a layer makes of two masks shows only where they differ.
    sequences = [label for label, field in models[0].inputs.items() if len(field.spec.shape or ()) > 1]
    for label in sequences[:_MOST_PADDED_ALONE] if len(sequences) > 1 else ():
        yield from (replace(base, batch=min(batch, 4), padding=padding, padded=label) for padding in _PADDINGS)
    if any({each.site.node.op for each in fields.dependents} >= _OPS_OF_A_NORM for fields in models):
        yield replace(base, batch=min(batch, 4), scale=_SCALE_BELOW_A_NORMS_FLOOR)


def with_missing_features(base: Recipe, fields: SignatureFields) -> Iterator[Recipe]:
    """Yield a recipe for each feature of a `tf.Example`, in which that one is missing."""
    for field in fields.inputs.values():
        if field.encoding in (Encoding.EXAMPLE, Encoding.SEQUENCE_EXAMPLE):
            yield from (replace(base, omitted={feature.label}) for feature in field.parts.values())


def mixtures(base: Recipe, batch: int, rows: Mapping[str, Sequence[Array]]) -> Iterator[Recipe]:
    """Yield batches in which each field has a special value half of the time, for what only shows in company."""
    yield replace(base, batch=batch, mixed=rows, seed=1)
    yield replace(base, batch=batch, mixed=rows, seed=2, scale=_SCALES[0])
