"""Files of requests."""

import base64
import json
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.models.inputs.examples import serialize_example
from harness.models.inputs.files import read_requests
from harness.models.inputs.fit import fit_requests
from harness.models.savedmodel.read import read_model
from harness.results.errors import BadInputError


def record(content):
    return struct.pack("<Q", len(content)) + b"crc!" + content + b"crc!"


ROW = [1.0, 2.0, 3.0]
EXAMPLE = serialize_example({"id": ("int64", [1]), "image": ("string", [b"\xff"])})
B64 = {"b64": base64.b64encode(EXAMPLE).decode()}


@pytest.mark.parametrize(
    ("model", "content", "expected"),
    [
        ("dense", json.dumps({"instances": [ROW]}), [[ROW]]),
        ("dense", json.dumps({"instances": [{"x": ROW}, {"x": ROW}]}, indent=2), [[ROW, ROW]]),
        (
            "dense",
            "\ufeff" + json.dumps({"inputs": [ROW]}) + "\r\n\r\n" + json.dumps({"inputs": {"x": [ROW]}}),
            [[ROW], [ROW]],
        ),
        ("parsed_example", json.dumps({"instances": [B64], "signature_name": "serving_default"}), [[EXAMPLE]]),
        ("parsed_example", json.dumps({"examples": [{"id": 1}], "context": {"image": {"b64": "_w"}}}), [[EXAMPLE]]),
        ("parsed_example", record(EXAMPLE) * 2, [[EXAMPLE, EXAMPLE]]),
        ("dense", {"x": np.float64([ROW])}, [[ROW]]),
    ],
    ids=["rows", "named_rows", "lines", "b64", "examples", "tfrecord", "npz"],
)
def test_each_form_of_inputs(user, tmp_path, model, content, expected):
    with (tmp_path / "inputs").open("wb") as file:
        np.savez(file, **content) if isinstance(content, dict) else file.write(
            content if isinstance(content, bytes) else content.encode()
        )
    fitted = fit_requests(read_model(str(user.folder / "models/2.15" / model)), read_requests(tmp_path / "inputs"))
    assert [request["x"].tolist() for request in fitted["serving_default"]] == expected


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "empty"),
        ("{}", "keys"),
        ('{"inputs": {"z": 1}}', "'x'"),
        ('{"inputs": [[1]]}', "shape"),
        ('{"inputs": [["a"]]}', "numbers"),
        ("[" * 10**5, "Cannot read"),
    ],
    ids=["empty", "no_form", "name", "shape", "dtype", "deep"],
)
def test_inputs_that_do_not_fit_are_named(user, tmp_path, text, named):
    (tmp_path / "inputs").write_text(text)
    with pytest.raises(BadInputError, match=named):
        fit_requests(read_model(str(user.folder / "models/2.15/dense")), read_requests(tmp_path / "inputs"))


@given(
    st.sampled_from([b"", b"PK\3\4", b"\x1f\x8b", record(b"a"), b'{"inputs": ', b'{"instances": [']),
    st.binary(max_size=30),
)
def test_any_inputs_file_is_refused_or_fitted(user, start, rest):
    (user.folder / "fuzz").write_bytes(start + rest)
    try:
        assert fit_requests(
            read_model(str(user.folder / "models/2.15/parsed_example")), read_requests(user.folder / "fuzz")
        )
    except BadInputError:
        return
