"""A wrong value as one line of text, by which an expectation accepts that value and no other.

A small value is written out. A larger one is a digest of all in it that is exact, and a few sums of its floats, so that
it still matches after another processor's rounding.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from harness.compare.arrays import compare_arrays
from harness.compare.tolerance import Override, Profile, Tolerance, tolerance_for
from harness.compat.types import Array

_LONGEST_WRITTEN_OUT = 100
_DIGITS = 7
_FINEST = Tolerance(rtol=1e-6)  # What that many digits can hold.
_DIGEST = "digest "
_FLOAT = re.compile(r"(?<![\w.])-?\d+(?:\.\d+(?:e[-+]\d+)?|e[-+]\d+)(?![\w.])")


@dataclass(frozen=True)
class Pin:
    """The text of a value, and how far its floats may be from those of another text that stands for the same."""

    text: str
    tolerance: Tolerance

    @classmethod
    def of(cls, values: Sequence[object], override: Override) -> "Pin":
        """Return the pin of some plain values, which a case compared with that tolerance of its own."""
        floats: list[Array] = []
        text = " ".join(word for value in values for word in _words(value, floats))
        tolerances = [tolerance_for(Profile.ANSWER, array.dtype.name) for array in floats]
        tolerances += [_FINEST, override.applied_to(Tolerance())]
        tolerance = Tolerance(
            float(max(each.rtol for each in tolerances)), float(max(each.atol for each in tolerances))
        )
        numbers = np.concatenate([np.zeros(0), *map(_finite_parts, floats)])
        if numbers.size < _LONGEST_WRITTEN_OUT:
            written_out = " ".join([text, *map(_float_text, numbers)]).strip()
            if len(written_out) <= _LONGEST_WRITTEN_OUT:
                return cls(written_out, tolerance)
        digest = f"{_DIGEST}x{zlib.crc32(text.encode()):08x}"
        return cls(" ".join([digest, *map(_float_text, _sums(numbers))]), tolerance)

    def matches(self, text: str) -> bool:
        """Return whether `text` stands for the same value."""
        if _FLOAT.split(text) != _FLOAT.split(self.text):
            return False
        actual, expected = (np.array(_FLOAT.findall(each), float) for each in (self.text, text))
        rtol, atol = self.tolerance.rtol, self.tolerance.atol
        if text.startswith(_DIGEST) and expected.size:  # A sum may be near zero, and is as exact as its terms.
            atol += rtol * expected[0]
        return compare_arrays(actual, expected, Tolerance(rtol, atol)) is None


def _words(value: object, floats: list[Array]) -> Iterator[str]:
    """Yield all that is exact in a value, and add its arrays of floats to `floats`."""
    if isinstance(value, dict):
        for key in sorted(value, key=str):
            yield f"{key}:"
            yield from _words(value[key], floats)
    elif isinstance(value, list):
        yield "["
        for item in value:
            yield from _words(item, floats)
        yield "]"
    elif isinstance(value, np.ndarray | float | complex):
        array = np.asarray(value)
        is_float = array.dtype.kind in "fc" or array.dtype.name == "bfloat16"
        yield f"{array.dtype.name}{list(array.shape)}"
        if is_float:
            floats.append(array)
            parts = _real_parts(array)
            yield from (f"{parts[place]}@{place}" for place in np.flatnonzero(~np.isfinite(parts)))
        else:
            yield repr(array.ravel().tolist())
    else:
        yield repr(value)


def _real_parts(array: Array) -> Array:
    if array.dtype.kind == "c":
        return np.stack([array.real, array.imag], -1).ravel().astype(float)
    return array.ravel().astype(float)


def _finite_parts(array: Array) -> Array:
    parts = _real_parts(array)
    return parts[np.isfinite(parts)]


def _sums(numbers: Array) -> list[float]:
    """Return the numbers' typical size, and three sums of them with fixed weights of either sign."""
    if not numbers.size:
        return []
    damped = np.arcsinh(numbers)  # So that a huge one does not hide the rest.
    places = np.arange(1.0, numbers.size + 1)
    sums = [np.sum(damped * np.sin(turn * places**2)) / np.sqrt(numbers.size) for turn in (1, 2, 3)]
    return [float(np.sqrt(np.mean(damped**2))), *map(float, sums)]


def _float_text(number: float) -> str:
    return repr(float(f"{number:.{_DIGITS}g}"))
