"""How far apart two values of a tensor are."""

from dataclasses import dataclass

import numpy as np

from harness.compare.arrays import FormDifference, compare_arrays
from harness.compare.tolerance import Profile, Tolerance, tolerance_for
from harness.compat.types import Array

_SAMPLE_SIZE = 256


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
    return tolerance_for(Profile.INNER_TENSOR, dtype).rtol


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
    """Return the median size of a value's finite elements other than 0. A mask of -1e9 does not move it far."""
    if value.dtype.kind not in "fc":
        return 0.0
    sizes = np.abs(sample_of(value))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.quantile(sizes, 0.5, method="lower")) if sizes.size else 0.0


def distance(old: Array, new: Array, typical: float) -> Distance:
    """Return how far `new` is from `old`, whose typical element has that size."""
    old, new = (value.view(np.uint8) if value.dtype == bool else value for value in (old, new))
    difference = compare_arrays(new.squeeze(), old.squeeze(), Tolerance(), floor=typical)
    if difference is None:
        return Distance()
    if isinstance(difference, FormDifference):
        return Distance(np.inf, np.inf)
    if difference.largest_gap is None or difference.largest_relative_gap is None:
        return Distance(difference.count / difference.size)
    return Distance(difference.largest_relative_gap, difference.largest_gap)
