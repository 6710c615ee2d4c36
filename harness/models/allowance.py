"""How far one output of an answer may be from the baseline's."""

from dataclasses import dataclass, field

import numpy as np

from harness.compare.arrays import Difference, compare_arrays, differing_elements
from harness.compare.tolerance import JITTER, JITTER_MARGIN, Override, Profile, Tolerance, tolerance_for
from harness.compat.types import Array


@dataclass(frozen=True)
class Allowance:
    """What decides whether two values of one output, for one request, are the same.

    Attributes:
        dtype: That which the baseline computed in. A lower precision does not earn itself a looser tolerance.
        override: The user's own tolerance.
        scale: The size of the output's largest ordinary value, or 1 if that is less. The default `atol` is for 1.
        moves: How far jitter moved each element, or None if that is not known. Without it, only the plain tolerance
            holds, since a small value may be nothing but rounding.
        is_real: Whether the request is the user's. Rounding then excuses nothing beyond the plain tolerance.
    """

    dtype: str
    override: Override = field(default_factory=Override)
    scale: float = 1.0
    moves: Array | None = None
    is_real: bool = False

    def difference(self, actual: Array, expected: Array) -> Difference | None:
        """Return how `actual` differs by more than is allowed, or None."""
        default = tolerance_for(Profile.ANSWER, self.dtype)
        plain = self.override.applied_to(default)
        are_alike = actual.shape == expected.shape and actual.dtype.kind == expected.dtype.kind
        if self.moves is None or not are_alike or not actual.size:
            return compare_arrays(actual, expected, plain)
        if expected.dtype.kind not in "fc":
            differs = differing_elements(actual, expected, plain)
            if not self.is_real:
                differs = differs & (self.moves == 0)
        else:
            scaled = self.override.applied_to(Tolerance(default.rtol, default.atol * self.scale))
            differs = differing_elements(actual, expected, scaled) & ~self._within_rounding(actual, expected, scaled)
            if self.is_real:
                differs = differs | differing_elements(actual, expected, plain)
            if self.override == Override() and expected.dtype.kind == "f":
                differs = differs | self._flipped_tops(actual, expected)
        return compare_arrays(np.where(differs, actual, expected), expected, Tolerance())

    def _margins(self, shape: tuple[int, ...]) -> Array:
        assert self.moves is not None
        return np.broadcast_to(JITTER_MARGIN * self.moves, shape)

    def _within_rounding(self, actual: Array, expected: Array, tolerance: Tolerance) -> Array:
        margins = self._margins(expected.shape)
        with np.errstate(all="ignore"):
            allowed = margins + tolerance.atol + tolerance.rtol * np.abs(expected)
            return np.asarray(np.isinf(margins) | ((margins > 0) & (np.abs(actual - expected) <= allowed)))

    def _flipped_tops(self, actual: Array, expected: Array) -> Array:
        """Mark the top two of each row of scores whose top class is another, unless they tie but for rounding."""
        flipped = np.zeros(expected.shape, bool)
        if expected.ndim < 2 or expected.shape[-1] < 2:
            return flipped
        tops = np.stack([expected.argmax(-1), actual.argmax(-1)], axis=-1)
        scores, margins = (np.take_along_axis(each, tops, -1) for each in (expected, self._margins(expected.shape)))
        with np.errstate(all="ignore"):
            margins = margins + JITTER_MARGIN * JITTER.get(self.dtype, 0) * np.abs(scores)
            is_clear = scores[..., 0] - scores[..., 1] > margins.sum(-1)
        np.put_along_axis(flipped, tops, is_clear[..., None], -1)
        return flipped
