"""Comparing two arrays, and saying how they differ."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.compare.tolerance import Tolerance, default_tolerance

Array = NDArray[Any]


@dataclass(frozen=True)
class Rules:
    """`rtol` and `atol` replace the defaults of the actual value's dtype on `device`."""

    device: str = "cpu"
    rtol: float | None = None
    atol: float | None = None
    same_dtype: bool = False

    def tolerance(self, dtype: str) -> Tolerance:
        default = default_tolerance(dtype, self.device)
        return Tolerance(
            default.rtol if self.rtol is None else self.rtol, default.atol if self.atol is None else self.atol
        )


def array_difference(actual: Array, expected: Array, rules: Rules) -> str | None:
    if actual.shape != expected.shape:
        return f"shape {actual.shape}, expected {expected.shape}"
    kinds = {_kind(actual), _kind(expected)}
    other_dtype = rules.same_dtype and actual.dtype != expected.dtype and kinds != {"text"}
    if other_dtype or (actual.size and len(kinds) > 1 and kinds != {"integer", "float"}):
        return f"dtype {actual.dtype}, expected {expected.dtype}"
    if "float" in kinds and actual.size:
        return _float_difference(actual, expected, rules.tolerance(actual.dtype.name))
    wrong = np.asarray(_as_bytes(actual) != _as_bytes(expected))
    return _describe(actual, expected, wrong, int(wrong.argmax()), "first") if wrong.any() else None


def _float_difference(actual: Array, expected: Array, tolerance: Tolerance) -> str | None:
    got, want = (x.ravel().astype(np.complex128 if x.dtype.kind == "c" else np.float64) for x in (actual, expected))
    wrong = ~np.isclose(got, want, rtol=tolerance.rtol, atol=tolerance.atol, equal_nan=True)
    if not wrong.any():
        return None
    with np.errstate(all="ignore"):
        gap = np.where(wrong, np.nan_to_num(np.abs(got - want), nan=np.inf, posinf=np.inf), 0.0)
        relative = np.where(wrong, gap / np.abs(want), 0.0).max()
    enough = [
        f"{name}={_round_up(size):.2g}" for name, size in (("atol", gap.max()), ("rtol", relative)) if size < np.inf
    ]
    advice = f"{' or '.join(enough)} would pass" if enough else "no tolerance would pass"
    return f"{_describe(actual, expected, wrong, int(gap.argmax()), 'worst')}\nallowed {tolerance}; {advice}"


def _describe(actual: Array, expected: Array, wrong: Array, flat_index: int, label: str) -> str:
    index = tuple(int(i) for i in np.unravel_index(flat_index, actual.shape))
    values = f"{actual[index]!s}, expected {expected[index]!s}"
    if not index:
        return values
    return f"{wrong.sum()} of {actual.size} elements differ; the {label} is at {list(index)}: {values}"


def _round_up(size: float) -> float:
    step = 10.0 ** (np.floor(np.log10(size)) - 1)
    return float((np.floor(size / step) + 1) * step)


def _kind(array: Array) -> str:
    if array.dtype.kind in "fc" or array.dtype.name == "bfloat16":
        return "float"
    return {"i": "integer", "u": "integer", "b": "bool"}.get(array.dtype.kind, "text")


def _as_bytes(array: Array) -> Array:
    """TensorFlow's strings are bytes; a case may write them as text."""
    if _kind(array) != "text":
        return array
    encoded = [item.encode() if isinstance(item, str) else item for item in array.ravel().tolist()]
    return np.array(encoded, dtype=object).reshape(array.shape)
