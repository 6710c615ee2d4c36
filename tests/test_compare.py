import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.compare.nested import Rules, mismatches
from harness.compare.tolerance import Profile


def problems(actual, expected, **rules):
    return "\n".join(map(str, mismatches(actual, expected, Rules(**rules))))


def test_a_mismatch_shows_the_place_the_worst_element_and_both_values():
    text = problems({"a": [np.float32([[1, 2], [3, 9]])]}, {"a": [[[1, 2.1], [3, 4]]]})
    for part in ("value['a'][0]", "2 of 4 elements", "worst is at [1, 1]: 9.0, expected 4.0", "atol=5.1 or rtol=1.3"):
        assert part in text


@pytest.mark.parametrize(
    ("actual", "expected", "named"),
    [
        (np.zeros((2, 1)), np.zeros(2), "shape"),
        ({"a": 1}, {"b": 1}, "missing keys"),
        ([1, 2], [1], "2 items"),
        (np.float32("nan"), 1.0, "no tolerance"),
        (np.float32("inf"), -np.inf, "no tolerance"),
        (np.int64(2**53 + 1), 2**53, "expected"),
        (True, 1, "dtype"),
        (b"1", 1, "dtype"),
        (None, 0, "dtype"),
        ({}, [], "a dict"),
    ],
)
def test_unlike_values_differ(actual, expected, named):
    assert named in problems(actual, expected)


def test_tolerance_goes_by_dtype_and_device_unless_the_case_sets_it():
    assert problems(np.float16(1.001), 1.0) == ""
    assert problems(np.float32(1.001), 1.0)
    assert problems(np.float32(1.001), 1.0, profile=Profile.CASE_ON_GPU) == ""
    assert problems(np.float32(1.001), 1.0, atol=0.01) == ""
    assert problems(np.float64(1.000001), 1.0)
    assert problems(np.float64(1), np.float32(1), same_dtype=True)


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_the_suggested_tolerance_passes(expected, gap):
    name, size = re.search(r"; (atol)=(\S+)", problems(expected + gap, expected)).groups()
    assert problems(expected + gap, expected, **{name: float(size)}) == ""
