"""What is kept in memory of each tensor, and finding the few that may agree with one, without comparing it with all."""

import functools
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from harness.compat.types import Array
from harness.models.explain.distance import rounding_of, sample_of, squeezed, typical_size
from harness.models.worker.messages import Step

Form: TypeAlias = tuple[object, ...]

_LARGEST_NUMBER = 1e300  # So that no sum over a sample overflows.
_ROUNDING_OF_A_CHECKSUM = 1e-12
_MOST_LOOKALIKES = 8


@dataclass(frozen=True)
class Summary:
    """A tensor's value in brief.

    Attributes:
        form: Only values of one form can agree.
        sample: Some of its elements, from the same places for any value of that form.
        typical: The size of a typical element.
        rounding: The error up to which another value agrees with it.
    """

    form: Form
    sample: Array
    typical: float
    rounding: float

    @classmethod
    def of(cls, value: Array, step: Step) -> "Summary":
        """Return the summary of a value of that step."""
        form = (step.from_inputs, value.dtype.kind in "SO", *squeezed(value.shape))
        return cls(form, sample_of(value), typical_size(value), rounding_of(step.dtype))

    @functools.cached_property
    def numbers(self) -> Array:
        """The sample as finite floats, with a hash for each string."""
        if self.sample.dtype.kind in "SO":
            return np.array([zlib.crc32(text) for text in self.sample], float)
        numbers = np.nan_to_num(self.sample.real.astype(float), posinf=0, neginf=0)
        return numbers.clip(-_LARGEST_NUMBER, _LARGEST_NUMBER)

    @functools.cached_property
    def checksum(self) -> float:
        """A weighted sum of the sample. Uneven weights tell apart values whose plain sums are alike, as a softmax's."""
        return float(self.numbers @ _weights(self.numbers.size))

    @functools.cached_property
    def leeway(self) -> float:
        """How far the checksum of a value that agrees with this one can be from its own, as no weight is over 1."""
        sizes = np.abs(self.sample) if self.sample.dtype.kind == "c" else np.abs(self.numbers)
        largest_gaps = (sizes + min(self.typical, _LARGEST_NUMBER)) * (self.rounding + _ROUNDING_OF_A_CHECKSUM)
        return float(np.nansum(largest_gaps))


class SampleIndex:
    """The summaries of one side's steps that have one form, as arrays that NumPy can search at once."""

    def __init__(self, summaries: Mapping[int, Summary]) -> None:
        self._summaries = summaries
        self._steps = np.array(list(summaries))
        self._checksums = np.array([summary.checksum for summary in summaries.values()])
        self._leeways = np.array([summary.leeway for summary in summaries.values()])

    def may_agree_with(self, summary: Summary) -> list[int]:
        """Return every step that agrees with a value, whichever of the two is OLD's, and few that do not."""
        is_near = np.abs(self._checksums - summary.checksum) <= np.maximum(self._leeways, summary.leeway)
        return list(map(int, self._steps[is_near]))

    def most_like(self, summary: Summary) -> list[int]:
        """Return the few steps whose samples are nearest to a value's."""
        gaps = np.abs(self._samples - summary.numbers).sum(axis=1)
        return list(map(int, self._steps[np.argsort(gaps, kind="stable")[:_MOST_LOOKALIKES]]))

    @functools.cached_property
    def _samples(self) -> Array:
        return np.stack([summary.numbers for summary in self._summaries.values()])


@functools.cache
def _weights(count: int) -> Array:
    return np.random.default_rng(0).uniform(-1, 1, count)
