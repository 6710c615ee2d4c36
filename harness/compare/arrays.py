"""Comparing two arrays, and saying how they differ."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from harness.compare.tolerance import Tolerance, default_tolerance
from harness.compat.types import Array


class _Kind(Enum):
    FLOAT = auto()
    INTEGER = auto()
    BOOL = auto()
    TEXT = auto()


_KIND_BY_CODE = {"f": _Kind.FLOAT, "c": _Kind.FLOAT, "i": _Kind.INTEGER, "u": _Kind.INTEGER, "b": _Kind.BOOL}
_BLOCK = 1 << 16  # Floats are widened this many at a time, which needs little memory and stays in the cache.


@dataclass(frozen=True)
class Rules:
    """How strictly to compare. `rtol` and `atol` replace the defaults of the actual value's dtype on `device`."""

    device: str = "cpu"
    rtol: float | None = None
    atol: float | None = None
    same_dtype: bool = False

    def tolerance(self, dtype: str) -> Tolerance:
        """Return the tolerance for values of that dtype."""
        tolerance = default_tolerance(dtype, self.device)
        if self.rtol is not None:
            tolerance = Tolerance(self.rtol, tolerance.atol)
        if self.atol is not None:
            tolerance = Tolerance(tolerance.rtol, self.atol)
        return tolerance


def array_difference(actual: Array, expected: Array, rules: Rules) -> str | None:
    """Return how two arrays differ, or None. For floats, a second line says which tolerance would pass."""
    if actual.shape != expected.shape:
        return f"shape {actual.shape}, expected {expected.shape}"
    kinds = {_kind(actual), _kind(expected)}
    breaks_dtype_rule = rules.same_dtype and actual.dtype != expected.dtype and kinds != {_Kind.TEXT}
    are_comparable = not actual.size or len(kinds) == 1 or kinds == {_Kind.INTEGER, _Kind.FLOAT}
    if breaks_dtype_rule or not are_comparable:
        return f"dtype {actual.dtype}, expected {expected.dtype}"
    if _Kind.FLOAT in kinds and actual.size:
        return _float_difference(actual, expected, rules.tolerance(actual.dtype.name))
    wrong = np.asarray(_as_bytes(actual) != _as_bytes(expected))
    if not wrong.any():
        return None
    return _describe(actual, expected, wrong, int(wrong.argmax()), "first")


def _float_difference(actual: Array, expected: Array, tolerance: Tolerance) -> str | None:
    wrong = np.zeros(actual.size, bool)
    worst_index, largest_gap, largest_relative_gap = 0, -1.0, 0.0
    flat_actual, flat_expected = actual.ravel(), expected.ravel()
    for start in range(0, actual.size, _BLOCK):
        block = slice(start, start + _BLOCK)
        if np.array_equal(flat_actual[block], flat_expected[block]):
            continue
        got, want = _widened(flat_actual[block]), _widened(flat_expected[block])
        wrong[block] = ~np.isclose(got, want, rtol=tolerance.rtol, atol=tolerance.atol, equal_nan=True)
        if not wrong[block].any():
            continue
        with np.errstate(all="ignore"):
            gap = np.where(wrong[block], np.nan_to_num(np.abs(got - want), nan=np.inf, posinf=np.inf), 0.0)
            relative_gap = np.where(wrong[block], gap / np.abs(want), 0.0)
        if gap.max() > largest_gap:
            worst_index, largest_gap = start + int(gap.argmax()), gap.max()
        largest_relative_gap = np.maximum(largest_relative_gap, relative_gap.max())
    if not wrong.any():
        return None
    needed = {"atol": largest_gap, "rtol": largest_relative_gap}
    enough = " or ".join(f"{name}={_round_up(size):.2g}" for name, size in needed.items() if size < np.inf)
    worst = _describe(actual, expected, wrong, worst_index, "worst")
    return f"{worst}\nallowed {tolerance}; {enough or 'no tolerance'} would pass"


def _widened(array: Array) -> Array:
    if array.dtype.kind == "c":
        return array.astype(np.complex128)
    return array.astype(np.float64)


def _describe(actual: Array, expected: Array, wrong: Array, flat_index: int, label: str) -> str:
    index = tuple(int(i) for i in np.unravel_index(flat_index, actual.shape))
    values = f"{actual[index]!s}, expected {expected[index]!s}"
    if not index:
        return values
    return f"{wrong.sum()} of {actual.size} elements differ; the {label} is at {list(index)}: {values}"


def _round_up(size: float) -> float:
    step = 10.0 ** (np.floor(np.log10(size)) - 1)
    return float((np.floor(size / step) + 1) * step)


def _kind(array: Array) -> _Kind:
    if array.dtype.name == "bfloat16":
        return _Kind.FLOAT
    return _KIND_BY_CODE.get(array.dtype.kind, _Kind.TEXT)


def _as_bytes(array: Array) -> Array:
    """Return an array with its text encoded. TensorFlow's strings are bytes, and a case may write them as text."""
    if _kind(array) is not _Kind.TEXT:
        return array
    encoded = [item.encode() if isinstance(item, str) else item for item in array.ravel().tolist()]
    return np.array(encoded, dtype=object).reshape(array.shape)
