"""Comparing nested values, and saying where they differ."""

import reprlib
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from harness.compare.arrays import Rules, array_difference
from harness.compare.plain import to_plain

_MOST_SHOWN = 5


@dataclass(frozen=True)
class Mismatch:
    """One place, such as `value['a'][0]`, where two nested values differ."""

    path: str
    problem: str
    actual: object
    expected: object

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
        raise AssertionError("\n".join(lines))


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
    return array_difference(arrays[0], arrays[1], rules)


def _show(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"{' '.join(np.array2string(value, threshold=12, separator=', ').split())} ({value.dtype})"
    short = reprlib.Repr()
    short.maxstring = short.maxother = 200
    return short.repr(value)
