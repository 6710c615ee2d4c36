"""The special values of a field: those that the graph looks for, and those that people send and bell curves lack."""

import itertools
from collections.abc import Iterable

import numpy as np

from harness.compat.types import Array
from harness.models.inputs.fields import Encoding, Field
from harness.models.inputs.texts import untidy_texts

_FLOATS = (0, 1, -1, 0.5, 10, -10, 100, 1000, -1000, 100_000, 0.001)
_INTEGERS = (0, 1, -1, 7, 40, 255, 1000, 100_003, 2**24 + 1, 2**31 - 2, 2**33 + 5)  # float32 holds none over 2**24.
_SIZES = (1, 2, 5, 17)
_LARGEST_SIZE = 1024


def values_from_the_graph(field: Field, like: Field | None = None) -> list[Array]:
    """Return rows on and beside each constant that a field meets, between those, and well beyond them.

    `like` is the same field of the model that the requests are made for, if that is another.
    """
    like = like or field
    if like.encoding is not Encoding.TEXT or (field.spec.dtype == "string") != (like.spec.dtype == "string"):
        return []
    if field.spec.dtype == "string":
        return _strings([*field.markers, *field.table_keys])
    width = (like.spec.shape or (1,))[-1]
    rows = [part for row in field.landmarks.rows for part in ([row] if len(row) == width else row[:, None])]
    numbers = sorted({float(row[0]) for row in rows if len(row) == 1 and np.isfinite(row[0])})
    if numbers:
        reach = max(numbers[-1] - numbers[0], abs(numbers[0]), abs(numbers[-1]), 1)
        between = [(low + high) / 2 for low, high in itertools.pairwise(numbers) if high - low > reach / 100]
        rows += [np.array([number]) for number in (numbers[-1] + reach, numbers[0] - reach, *between)]
    rows += [np.array([key]) for key in field.table_keys if isinstance(key, int)]
    return _sensible(rows, like)


def common_values(field: Field) -> list[Array]:
    """Return rows that suit any field of its kind: zero, signs and magnitudes, or untidy text."""
    if field.encoding is not Encoding.TEXT:
        return []
    if field.spec.dtype == "string":
        return _strings(untidy_texts([key for key in field.table_keys if isinstance(key, bytes)]))
    numbers: Iterable[float] = _INTEGERS if field.holds_integers else _FLOATS
    if field.landmarks.is_size:
        numbers = _SIZES
    return _sensible([np.array([number], float) for number in numbers], field)


def key_of(row: Array) -> str:
    """Return a text that equal rows share."""
    return repr(row.tolist())


def _strings(texts: Iterable[int | bytes]) -> list[Array]:
    return [np.array([text], object) for text in dict.fromkeys(texts) if isinstance(text, bytes)]


def _sensible(rows: Iterable[Array], field: Field) -> list[Array]:
    """Return the rows that the graph does not show to be senseless, each once."""
    if field.is_mask:
        return [np.ones(1)]
    lowest, highest = -np.inf, np.inf
    if field.spec.dtype == "bool":
        lowest, highest = 0, 1
    elif field.id_limit:
        lowest, highest = 0, field.id_limit - 1
    elif field.landmarks.is_size:
        lowest, highest = 0, _LARGEST_SIZE
    if field.holds_integers or field.spec.dtype == "bool":
        rows = [np.round(row) for row in rows if np.isfinite(row).all()]
    kept = [row for row in rows if not np.any((row < lowest) | (row > highest))]
    return list({key_of(row): row for row in kept}.values())
