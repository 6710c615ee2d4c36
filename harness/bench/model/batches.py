"""Requests of several batch sizes, from those that a model has answered."""

from collections.abc import Mapping, Sequence

import numpy as np

from harness.bench.model.workload import Batch
from harness.compat.types import Array
from harness.models.inputs.request import MOST_ELEMENTS, Request, parts_of
from harness.models.savedmodel.specs import TensorSpec
from harness.models.worker.arrays import pack

_BATCH_SIZES = (1, 8, 64)


def batches_from(answered: Sequence[Request], specs: Mapping[str, TensorSpec]) -> list[Batch]:
    """Return the first request as it is, and then the usual sizes, if the signature leaves the batch size open."""
    first = Batch(_rows(answered[0]), pack(answered[0]))
    columns = _resizable_columns(max(answered, key=_rows), specs)
    if not columns:
        return [first]
    row_size = max(column[:1].size for column in columns.values())
    sizes = [size for size in _BATCH_SIZES if size != first.rows and size * row_size <= MOST_ELEMENTS]
    return [first, *(Batch(size, pack(_resized(columns, size)), is_resized=True) for size in sizes)]


def _rows(request: Request) -> int:
    """Return the length of its first input, or 1 if that has none."""
    for value in request.values():
        if shape := parts_of(value)[0].shape:
            return int(shape[0])
    return 1


def _resizable_columns(request: Request, specs: Mapping[str, TensorSpec]) -> dict[str, Array]:
    """Return all its inputs, or none unless each is dense, has the same number of rows, and may have more."""
    columns = {}
    rows = _rows(request)
    for name, value in request.items():
        if isinstance(value, list) or not rows or value.shape[:1] != (rows,):
            return {}
        if not specs[name].takes((rows + 1, *value.shape[1:])):
            return {}
        columns[name] = value
    return columns


def _resized(columns: Mapping[str, Array], rows: int) -> Request:
    """Return the first rows, repeated if they are too few."""
    return {name: np.resize(column, (rows, *column.shape[1:])) for name, column in columns.items()}
