"""Dense inputs that are really the parts of one sparse or ragged input, and so must agree with each other.

TensorFlow flattens such an input to `x`, `x_1` and `x_2`. People flatten it to `x_indices`, `x_values` and so on.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from harness.models.savedmodel.specs import Layout, TensorSpec


@dataclass(frozen=True)
class FlattenedInput:
    """The names of an input's parts in their usual order, which of them holds its values, and its rank."""

    layout: Layout
    parts: list[str]
    values: str
    rank: int


def flattened_inputs(specs: Mapping[str, TensorSpec]) -> Iterator[FlattenedInput]:
    """Yield each sparse or ragged input that the names and specs of a signature's inputs suggest."""
    for name in specs:
        stem = re.sub("(indices|values)$", "", name)
        if flattened := _sparse(name, stem, specs) or _ragged(name, stem, specs):
            yield flattened


def _sparse(indices: str, stem: str, specs: Mapping[str, TensorSpec]) -> FlattenedInput | None:
    if not _is_index(specs[indices], rank=2):
        return None
    namings = [
        (f"{indices}_1", f"{indices}_2"),
        (f"{stem}values", f"{stem}dense_shape"),
        (f"{stem}values", f"{stem}shape"),
    ]
    for values, shape in namings:
        has_values = values in specs and len(specs[values].shape or ()) == 1
        if has_values and shape in specs and _is_index(specs[shape], rank=1):
            _, rank = specs[indices].shape or (None, None)
            return FlattenedInput(Layout.SPARSE, [indices, values, shape], values, rank or 2)
    return None


def _ragged(values: str, stem: str, specs: Mapping[str, TensorSpec]) -> FlattenedInput | None:
    spec = specs[values]
    if not spec.is_dense or not spec.shape or spec.shape[0] is not None:
        return None
    split_specs = (TensorSpec("int64", (None,)), TensorSpec("int32", (None,)))
    splits = [name for name in (f"{values}_1", f"{values}_2", f"{stem}row_splits") if specs.get(name) in split_specs]
    if not splits or values in splits:
        return None
    return FlattenedInput(Layout.RAGGED, [values, *splits], values, rank=1 + len(splits))


def _is_index(spec: TensorSpec, rank: int) -> bool:
    return spec.is_dense and spec.dtype == "int64" and len(spec.shape or ()) == rank
