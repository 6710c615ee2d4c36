"""A request to a signature, and the arrays that it holds."""

from typing import TypeAlias

import numpy as np

from harness.compat.types import Array

Value: TypeAlias = Array | list[Array]
"""One input or output. A sparse one is its indices, values and shape, and a ragged one its values and row splits."""

Request: TypeAlias = dict[str, Value]
"""A signature's inputs, by name."""

Outputs: TypeAlias = dict[str, Value]
"""A signature's answer to one request, by name."""

RequestsBySignature: TypeAlias = dict[str, list[Request]]

MOST_ELEMENTS = 20_000_000
"""The limit on the size of one input."""

_STAND_IN_DTYPES = {"string": "object", "bfloat16": "float32"}


class UnsupportedInputError(Exception):
    """No value can be made for an input. The message says why."""


def parts_of(value: Value) -> list[Array]:
    """Return the arrays of a value: one, if it is dense."""
    if isinstance(value, list):
        return value
    return [value]


def size_of(values: Request | Outputs) -> int:
    """Return the count of elements in a request or an answer."""
    return sum(part.size for value in values.values() for part in parts_of(value))


def strings_in(value: Value) -> list[bytes]:
    """Return the elements of a value that holds strings."""
    return [text for part in parts_of(value) if part.dtype == object for text in part.flat]


def from_parts(parts: list[Array]) -> Value:
    """Return the value that has those arrays."""
    if len(parts) == 1:
        return parts[0]
    return parts


def numpy_dtype(dtype: str) -> np.dtype[np.generic]:
    """Return the NumPy dtype that holds values of a TensorFlow dtype. NumPy has no bfloat16, so that is float32."""
    try:
        return np.dtype(_STAND_IN_DTYPES.get(dtype, dtype))
    except TypeError:
        raise UnsupportedInputError(f"there is no way to write a value of {dtype}") from None
