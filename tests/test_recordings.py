import json
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from harness.compare.nested import Rules, mismatches
from harness.conformance.recordings import decode, encode

CASE = """
import numpy as np
def test_answer(implementation, assert_as_recorded):
    assert_as_recorded({{"value": np.float32({upstream} if implementation == "upstream" else {reference})}})
"""


def test_recorded_values_are_replayed_and_rechecked(project):
    project.write("cases/test_x.py", CASE.format(upstream=1, reference=1))
    assert "no recording" in project.conformance().results["test_x.py::test_answer[reference]"]["detail"]

    project.write("cases/test_x.py", CASE.format(upstream=1, reference=2))
    assert project.run("record", "--python", sys.executable, "--suites", "cases").code == 0
    stored = json.loads((project.folder / "cases/recordings/x.json").read_text())
    assert stored["cases"]["test_answer"]["provenance"]["tensorflow"] == "2.15.1"
    assert project.conformance().statuses == {"test_answer[reference]": "failed", "test_answer[upstream]": "passed"}

    project.write("cases/test_x.py", CASE.format(upstream=3, reference=1))
    assert project.conformance().statuses == {"test_answer[reference]": "passed", "test_answer[upstream]": "failed"}


LEAVES = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats()
    | st.text()
    | st.binary()
    | arrays.arrays(
        st.sampled_from([np.float16, np.float32, np.int64, np.bool_]), arrays.array_shapes(min_dims=0, min_side=0)
    )
)


@given(
    st.recursive(
        LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text("$ab") | st.integers(), inner), max_leaves=6
    )
)
def test_any_value_survives_strict_json(value):
    restored = decode(json.loads(json.dumps(encode(value), allow_nan=False)))
    assert mismatches(restored, value, Rules(rtol=0, atol=0, same_dtype=True)) == []
