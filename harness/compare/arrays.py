"""The one comparison of two arrays. It returns how they differ as data."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

import numpy as np

from harness.compare.tolerance import Tolerance
from harness.compat.types import Array


class _Kind(Enum):
    FLOAT = auto()
    INTEGER = auto()
    BOOL = auto()
    TEXT = auto()


_KIND_BY_CODE = {"f": _Kind.FLOAT, "c": _Kind.FLOAT, "i": _Kind.INTEGER, "u": _Kind.INTEGER, "b": _Kind.BOOL}
_BLOCK = 1 << 16  # Floats are widened this many at a time, which needs little memory and stays in the cache.


@dataclass(frozen=True)
class FormDifference:
    """Two values cannot be compared element by element, for their `shape`, their `dtype` or the like."""

    what: str
    actual: object
    expected: object

    def __str__(self) -> str:
        return f"{self.what} {self.actual}, expected {self.expected}"


@dataclass(frozen=True)
class ElementDifference:
    """Some elements of two arrays of one shape differ.

    Attributes:
        count: How many do.
        size: How many there are.
        index: The place of the float that is farthest off, or else of the first element that differs.
        actual, expected: The two values there.
        largest_gap: The largest absolute difference among them, if they are floats. It is infinite for a NaN.
        largest_relative_gap: The same, as a share of the expected element.
    """

    count: int
    size: int
    index: tuple[int, ...]
    actual: object
    expected: object
    largest_gap: float | None = None
    largest_relative_gap: float | None = None

    @property
    def where(self) -> str:
        """How many elements differ and where, with none of their values."""
        label = "first" if self.largest_gap is None else "worst"
        return f"{self.count} of {self.size} elements differ; the {label} is at {list(self.index)}"

    def __str__(self) -> str:
        values = f"{self.actual!s}, expected {self.expected!s}"
        if not self.index:
            return values
        return f"{self.where}: {values}"


Difference: TypeAlias = FormDifference | ElementDifference


def compare_arrays(actual: Array, expected: Array, tolerance: Tolerance, floor: float = 0.0) -> Difference | None:
    """Return how two arrays differ, or None. Two NaNs agree, and an integer can equal a float.

    Args:
        actual: The array that is judged.
        expected: The array that it should equal.
        tolerance: How far a float may be off.
        floor: Added to the size of an element for `largest_relative_gap`, so that one near zero does not decide it.
    """
    if actual.shape != expected.shape:
        return FormDifference("shape", actual.shape, expected.shape)
    if not actual.size:
        return None
    kinds = {_kind(actual), _kind(expected)}
    if len(kinds) > 1 and kinds != {_Kind.INTEGER, _Kind.FLOAT}:
        return FormDifference("dtype", actual.dtype, expected.dtype)
    if _Kind.FLOAT in kinds:
        return _compare_floats(actual, expected, tolerance, floor)
    differs = differing_elements(actual, expected, tolerance)
    if not differs.any():
        return None
    index = _index_of(int(differs.argmax()), actual)
    return ElementDifference(int(differs.sum()), actual.size, index, actual[index], expected[index])


def differing_elements(actual: Array, expected: Array, tolerance: Tolerance) -> Array:
    """Return, for each element of two arrays of one shape, whether it differs."""
    if _Kind.FLOAT not in (_kind(actual), _kind(expected)):
        return np.asarray(_as_bytes(actual) != _as_bytes(expected))
    if tolerance == Tolerance():  # The same as below, in a fraction of the time.
        return np.asarray((actual != expected) & ((actual == actual) | (expected == expected)))
    with np.errstate(all="ignore"):
        return ~np.isclose(_widened(actual), _widened(expected), tolerance.rtol, tolerance.atol, equal_nan=True)


def is_text(array: Array) -> bool:
    """Return whether an array holds strings, which NumPy has several dtypes for."""
    return _kind(array) is _Kind.TEXT


def _compare_floats(actual: Array, expected: Array, tolerance: Tolerance, floor: float) -> ElementDifference | None:
    count, worst, largest_gap, largest_relative_gap = 0, 0, -1.0, 0.0
    flat_actual, flat_expected = actual.ravel(), expected.ravel()
    for start in range(0, actual.size, _BLOCK):
        got, wanted = flat_actual[start : start + _BLOCK], flat_expected[start : start + _BLOCK]
        if np.array_equal(got, wanted):
            continue
        (places,) = differing_elements(got, wanted, tolerance).nonzero()
        if not places.size:
            continue
        got, wanted = _widened(got[places]), _widened(wanted[places])
        with np.errstate(all="ignore"):
            gaps = _nan_as_infinite(np.abs(got - wanted))
            relative_gaps = _nan_as_infinite(gaps / (np.abs(wanted) + floor))
        count += places.size
        if gaps.max() > largest_gap:
            worst, largest_gap = start + int(places[gaps.argmax()]), float(gaps.max())
        largest_relative_gap = max(largest_relative_gap, float(relative_gaps.max()))
    if not count:
        return None
    index = _index_of(worst, actual)
    return ElementDifference(
        count, actual.size, index, actual[index], expected[index], largest_gap, largest_relative_gap
    )


def _nan_as_infinite(sizes: Array) -> Array:
    return np.where(np.isnan(sizes), np.inf, sizes)


def _widened(array: Array) -> Array:
    if array.dtype.kind == "c":
        return array.astype(np.complex128, copy=False)
    return array.astype(np.float64, copy=False)


def _index_of(flat_index: int, array: Array) -> tuple[int, ...]:
    return tuple(int(place) for place in np.unravel_index(flat_index, array.shape))


def _kind(array: Array) -> _Kind:
    if array.dtype.kind in _KIND_BY_CODE:
        return _KIND_BY_CODE[array.dtype.kind]
    if array.dtype.name == "bfloat16":
        return _Kind.FLOAT
    return _Kind.TEXT


def _as_bytes(array: Array) -> Array:
    """Return an array with its text encoded. TensorFlow's strings are bytes, and a case may write them as text."""
    if not is_text(array) or array.dtype.kind == "S":
        return array
    encoded = [item.encode() if isinstance(item, str) else item for item in array.ravel().tolist()]
    return np.array(encoded, dtype=object).reshape(array.shape)
