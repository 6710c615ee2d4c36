"""Comparing nested values, and saying where they differ."""

import reprlib
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from harness.compare.arrays import ElementDifference, FormDifference, compare_arrays, is_text
from harness.compare.mismatch_error import MismatchError
from harness.compare.pins import Pin
from harness.compare.plain import to_plain
from harness.compare.tolerance import Override, Profile, tolerance_for
from harness.compat.types import Array

_MOST_SHOWN = 5


@dataclass(frozen=True)
class Rules:
    """How strictly a case compares. `rtol` and `atol` replace the profile's for the actual value's dtype."""

    profile: Profile = Profile.CASE
    rtol: float | None = None
    atol: float | None = None
    same_dtype: bool = False


@dataclass(frozen=True)
class Mismatch:
    """One place, such as `value['a'][0]`, where two nested values differ."""

    path: str
    problem: str
    actual: object
    expected: object

    def sample(self) -> tuple[str, str, str]:
        """Return a place, and the actual and the expected value there, in few words: the worst element of an array."""
        if isinstance(self.actual, np.ndarray) and isinstance(self.expected, np.ndarray):
            difference = compare_arrays(self.actual, self.expected, tolerance_for(Profile.CASE, self.actual.dtype.name))
            if isinstance(difference, ElementDifference):
                index = str(list(difference.index)) if difference.index else ""
                return self.path + index, str(difference.actual), str(difference.expected)
            forms = [f"{array.dtype.name} of shape {list(array.shape)}" for array in (self.actual, self.expected)]
            if forms[0] != forms[1]:
                return self.path, forms[0], forms[1]
        return self.path, _show(self.actual), _show(self.expected)

    def __str__(self) -> str:
        body = f"{self.problem}\nactual:   {_show(self.actual)}\nexpected: {_show(self.expected)}"
        return f"{self.path} differs:\n{textwrap.indent(body, '  ')}"


def mismatches(actual: object, expected: object, rules: Rules) -> list[Mismatch]:
    """Return each place where two nests of tensors, arrays, protos and plain values differ."""
    return list(_walk("value", to_plain(actual), to_plain(expected), rules))


def assert_matches(actual: object, expected: object, rules: Rules) -> None:
    """Raise an AssertionError that shows the first few places where two nested values differ, if any do."""
    __tracebackhide__ = True
    found = mismatches(actual, expected, rules)
    lines = [str(mismatch) for mismatch in found[:_MOST_SHOWN]]
    if len(found) > _MOST_SHOWN:
        lines.append(f"and {len(found) - _MOST_SHOWN} more places")
    if lines:
        pin = Pin.of([mismatch.actual for mismatch in found], Override(rules.rtol, rules.atol))
        raise MismatchError("\n".join(lines), found[0], pin)


def _walk(path: str, actual: object, expected: object, rules: Rules) -> Iterator[Mismatch]:
    problem = None
    if isinstance(actual, dict) and isinstance(expected, dict):
        missing = [key for key in expected if key not in actual]
        extra = [key for key in actual if key not in expected]
        problem = "; ".join(f"{name} keys {keys}" for name, keys in (("missing", missing), ("extra", extra)) if keys)
        for key in expected:
            if key in actual:
                yield from _walk(f"{path}[{key!r}]", actual[key], expected[key], rules)
    elif isinstance(actual, list) and isinstance(expected, list):
        if len(actual) != len(expected):
            problem = f"{len(actual)} items, expected {len(expected)}"
        else:
            for index, pair in enumerate(zip(actual, expected, strict=True)):
                yield from _walk(f"{path}[{index}]", *pair, rules)
    else:
        problem = _leaf_difference(actual, expected, rules)
    if problem:
        yield Mismatch(path, problem, actual, expected)


def _leaf_difference(actual: object, expected: object, rules: Rules) -> str | None:
    other_type = f"a {type(actual).__name__}, expected a {type(expected).__name__}"
    if isinstance(actual, dict) or isinstance(expected, dict):
        return other_type
    if not any(isinstance(value, np.ndarray | int | float | complex | bytes) for value in (actual, expected)):
        if actual == expected:
            return None
        return "not equal"
    try:
        arrays = [np.array(value, object if isinstance(value, bytes) else None) for value in (actual, expected)]
    except ValueError:  # A ragged list.
        return other_type
    return _array_difference(arrays[0], arrays[1], rules)


def _array_difference(actual: Array, expected: Array, rules: Rules) -> str | None:
    """Return how two arrays differ, or None. For floats, a second line says which tolerance would pass."""
    if rules.same_dtype and actual.dtype.name != expected.dtype.name and not (is_text(actual) and is_text(expected)):
        return str(FormDifference("dtype", actual.dtype, expected.dtype))
    tolerance = Override(rules.rtol, rules.atol).applied_to(tolerance_for(rules.profile, actual.dtype.name))
    match compare_arrays(actual, expected, tolerance):
        case None:
            return None
        case ElementDifference(largest_gap=float(gap), largest_relative_gap=float(relative_gap)) as difference:
            needed = {"atol": gap, "rtol": relative_gap}
            enough = " or ".join(f"{name}={_round_up(size):.2g}" for name, size in needed.items() if size < np.inf)
            return f"{difference}\nallowed {tolerance}; {enough or 'no tolerance'} would pass"
        case difference:
            return str(difference)


def _round_up(size: float) -> float:
    step = 10.0 ** (np.floor(np.log10(size)) - 1)
    return float((np.floor(size / step) + 1) * step)


def _show(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"{' '.join(np.array2string(value, threshold=12, separator=', ').split())} ({value.dtype})"
    short = reprlib.Repr()
    short.maxstring = short.maxother = 200
    return short.repr(value)
