"""Whether two values of one output are close enough to be called the same."""

import dataclasses

import numpy as np

from harness.compare.arrays import Rules, array_difference
from harness.compare.tolerance import Tolerance, default_tolerance
from harness.compat.types import Array
from harness.models.inputs.request import Value, parts_of
from harness.models.savedmodel.specs import TensorSpec

# Wider than a case's: a release may sum in another order, and a deep network adds those errors up.
_FLOAT32_TOLERANCE = Tolerance(rtol=1e-4, atol=1e-5)


def value_difference(
    actual: Value | None, expected: Value | None, declared: TensorSpec | None, allowed: Rules | None = None
) -> str | None:
    """Return a phrase for how `actual` differs, or None.

    The tolerance is that of the expected value's dtype, so that a lower precision does not earn itself a looser one.

    Args:
        actual: The value that is judged, or None if its answer lacks the output.
        expected: The value that it is held to, or None likewise.
        declared: The spec of the expected output.
        allowed: The user's own `rtol` or `atol` for it.
    """
    if actual is None and expected is None:
        return None
    if actual is None or expected is None:
        return "only one of the two answers has it"
    actual_parts, expected_parts = parts_of(actual), parts_of(expected)
    if len(actual_parts) != len(expected_parts):
        return f"{len(actual_parts)} parts, expected {len(expected_parts)}"
    for actual_part, expected_part in zip(actual_parts, expected_parts, strict=True):
        tolerance = _tolerance(expected_part, declared)
        rules = Rules(rtol=tolerance.rtol, atol=tolerance.atol)
        if allowed and allowed.rtol is not None:
            rules = dataclasses.replace(rules, rtol=allowed.rtol)
        if allowed and allowed.atol is not None:
            rules = dataclasses.replace(rules, atol=allowed.atol)
        if problem := array_difference(actual_part, expected_part, rules):
            return problem.partition("\n")[0]
    return None


def far_apart(actual: Array, expected: Array) -> Array:
    """Return which elements of two arrays of one shape are not close enough to be called the same."""
    if expected.dtype.kind not in "fc" or actual.dtype.kind not in "fc":
        return np.asarray(actual != expected)
    tolerance = _tolerance(expected, None)
    with np.errstate(all="ignore"):
        return ~np.isclose(actual, expected, rtol=tolerance.rtol, atol=tolerance.atol, equal_nan=True)


def _tolerance(expected: Array, declared: TensorSpec | None) -> Tolerance:
    dtype = expected.dtype.name
    if declared is not None and declared.dtype == "bfloat16":  # Its values travel as float32.
        dtype = declared.dtype
    if dtype == "float32":
        return _FLOAT32_TOLERANCE
    return default_tolerance(dtype, "cpu")
