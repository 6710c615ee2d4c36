"""How far apart two values of a tensor are."""

from dataclasses import dataclass

import numpy as np

from harness.compat.types import Array

_BLOCK = 1 << 18
_SAMPLE_SIZE = 256
# The error up to which two tensors agree. That of float32 is the relative tolerance of `check`.
_ROUNDING = {"float64": 1e-9, "float32": 1e-4, "float16": 1e-2, "bfloat16": 5e-2, "complex128": 1e-9, "complex64": 1e-4}


@dataclass(frozen=True)
class Distance:
    """The difference between two values.

    Attributes:
        error: For floats, the largest difference, as a share of the element's own size plus that of a typical element.
            For anything else, the share of the elements that differ. It is infinite if the shapes differ.
        gap: The largest absolute difference between two floats.
    """

    error: float = 0.0
    gap: float = 0.0


def rounding_of(dtype: str) -> float:
    """Return the error up to which two tensors of a dtype agree."""
    return _ROUNDING.get(dtype, 0.0)


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return a shape without its axes of length 1, which two exports may well place otherwise."""
    return tuple(size for size in shape if size != 1)


def sample_of(value: Array) -> Array:
    """Return some elements of a value, from the same places for any value of its size."""
    flat = value.reshape(-1)
    if flat.size <= _SAMPLE_SIZE:
        return np.array(flat)
    return np.array(flat[np.sort(np.random.default_rng(0).integers(flat.size, size=_SAMPLE_SIZE))])


def typical_size(value: Array) -> float:
    """Return the median size of a value's elements, less zeros and overflows. A mask of -1e9 does not move it far."""
    if value.dtype.kind not in "fc":
        return 0.0
    sizes = np.abs(sample_of(value))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.quantile(sizes, 0.5, method="lower")) if sizes.size else 0.0


def distance(old: Array, new: Array, typical: float) -> Distance:
    """Return how far `new` is from `old`, whose typical element has that size."""
    if squeezed(old.shape) != squeezed(new.shape) or (old.dtype.kind in "SO") != (new.dtype.kind in "SO"):
        return Distance(np.inf, np.inf)
    old, new = old.reshape(-1), new.reshape(-1)
    if old.dtype.kind not in "fc" and new.dtype.kind not in "fc":
        return Distance(np.count_nonzero(old != new) / max(1, old.size))
    error = gap = 0.0
    for start in range(0, old.size, _BLOCK):
        before, after = old[start : start + _BLOCK], new[start : start + _BLOCK]
        differs = (before != after) & ((before == before) | (after == after))  # Two NaNs agree.
        if differs.any():
            wide = np.result_type(before, after, np.float64)
            before, after = before[differs].astype(wide), after[differs].astype(wide)
            with np.errstate(all="ignore"):
                gaps = np.nan_to_num(np.abs(after - before), nan=np.inf, posinf=np.inf)
                errors = np.nan_to_num(gaps / (np.abs(before) + typical), nan=np.inf, posinf=np.inf)
            error, gap = max(error, float(errors.max())), max(gap, float(gaps.max()))
    return Distance(error, gap)
