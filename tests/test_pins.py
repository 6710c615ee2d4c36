"""An expectation accepts one wrong value, and no other."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.compare.pins import Pin
from harness.compare.tolerance import Override

LARGE = np.linspace(-2, 3, 500, dtype=np.float32)


def is_same(one, other):
    return Pin.of([one], Override()).matches(Pin.of([other], Override()).text)


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (np.float32(1.03), np.float32(1.031)),
        (np.float32([1, np.nan]), np.float32([np.nan, 1])),
        (np.float32([1]), np.float64([1])),
        (np.float32([[1, 2]]), np.float32([[1], [2]])),
        (np.int64([2**60]), np.int64([2**60 + 1])),
        (np.complex64([1 + 1j]), np.complex64([1 - 1j])),
        (["dense_1"], ["dense_2"]),
        ({"a": 1}, {"b": 1}),
        (LARGE, LARGE * 1.001),
        (LARGE, LARGE[::-1]),
        (LARGE, changed(LARGE, 7, np.inf)),
        (changed(LARGE, 0, 3e38), changed(changed(LARGE, 0, 3e38), 250, 0.6)),
    ],
)
def test_another_value_has_another_pin(one, other):
    assert (is_same(one, one), is_same(one, other)) == (True, False)


@given(st.integers(1, 2000), st.sampled_from([1e-3, 1, 1e20]), st.integers(0, 99))
def test_a_pin_is_short_and_survives_rounding(size, scale, seed):
    random = np.random.default_rng(seed)
    values = (random.normal(size=size) * scale).astype(np.float32)
    assert is_same(values, (values * (1 + random.uniform(-1e-5, 1e-5, size))).astype(np.float32))
    assert len(Pin.of([values], Override()).text) <= 100


DRIFTING = """
import os, numpy as np
DRIFT = float(os.environ["DRIFT"])

def test_by_the_fixture(assert_matches):
    assert_matches(np.float32([1, 2]) * DRIFT, [1, 2])

def test_by_an_assertion():
    assert 1 * DRIFT == 1

def test_by_numpy():
    np.testing.assert_allclose([DRIFT], [1])
"""


def test_an_accepted_drift_excuses_no_other(project):
    project.write("cases/test_drift.py", DRIFTING)

    def statuses(drift):
        project.variables["DRIFT"] = drift
        return set(project.conformance().statuses.values())

    assert statuses("1.03") == {"failed"}
    project.run("expectations", "update", "--file", "cases/expectations.toml", "--reason", "It drifts.")
    assert [statuses("1.03"), statuses("1.5")] == [{"expected_failure"}, {"failed"}]


def test_an_entry_that_is_written_after_the_run_is_pinned_and_its_names_are_checked(project):
    project.write("cases/test_drift.py", DRIFTING)
    project.variables["DRIFT"] = "2"
    project.conformance()
    file = project.write(
        "cases/expectations/drift.toml",
        """
        schema = 1
        [[expectation]]
        case = ["test_drift.py::test_by_*", "test_drift.py::test_gone"]
        reason = "It doubles."
        proof = "test_drift.py::test_remedy"
        """,
    )
    assert project.run("expectations", "update", "--file", file).out == "pinned test_drift.py::test_by_the_fixture\n"
    assert '"float32[2] 2.0 4.0"' in file.read_text()
    failed = [name for name, result in project.conformance().results.items() if result["status"] == "failed"]
    assert failed == ["expectation test_drift.py::test_gone", "proof test_drift.py::test_remedy"]
