"""Files of requests are used as they were given, or refused. None of this needs TensorFlow."""

import base64
import bz2
import gzip
import io
import json
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from harness.models.inputs import files
from harness.models.inputs.choose import Origin, choose_requests
from harness.models.inputs.examples import serialize_example
from harness.models.inputs.files import read_requests, save_requests
from harness.models.inputs.fit import fit_requests
from harness.models.inputs.records import checksum
from harness.models.savedmodel.model import SavedModel
from harness.models.serving.warmup import WARMUP_FILE
from harness.portability.graph import Graph
from harness.portability.protos import message
from harness.results.errors import BadInputError

LOGS = Path(__file__).with_name("logs.tfrecord")
"""Written with tensorflow-serving-api 2.15.1 and tf.io.TFRecordWriter. `test_each_kind_of_log` says what it holds."""

PARSER = """
node { name: "keys" op: "Const" attr { key: "value" value { tensor { dtype: DT_STRING string_val: ["id", "image", "age"] } } } }
node {
  name: "parse" op: "ParseExampleV2" input: ["x", "", "", "keys", ""]
  attr { key: "Tdense" value { list { type: [DT_INT64, DT_STRING, DT_FLOAT] } } }
  attr { key: "dense_shapes" value { list { shape: [{}, {}, {}] } } }
}
"""  # noqa: E501


def model_of(folder=Path("model"), **inputs):
    """A model with one signature, whose inputs have those dtypes and any shape. It parses a string `x` as Examples."""
    proto = message("SavedModel")()
    meta_graph = proto.meta_graphs.add()
    text_format.Parse(PARSER, meta_graph.graph_def)
    for name, dtype in inputs.items():
        text = f'name: "{name}:0" dtype: DT_{dtype} tensor_shape {{ unknown_rank: true }}'
        text_format.Parse(text, meta_graph.signature_def["serving_default"].inputs[name])
    return SavedModel("model", folder, proto, Graph(meta_graph))


def records(*contents):
    def checked(content):
        return content + struct.pack("<I", checksum(content))

    return b"".join(checked(struct.pack("<Q", len(content))) + checked(content) for content in contents)


def saved_by(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def zipped(name):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, "{}")
    return file.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """The values of `x` in each request of a file, for a model whose `x` has a dtype."""
    path = tmp_path_factory.mktemp("inputs") / "file"

    def values(dtype, content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [one["x"].tolist() for one in fit_requests(model_of(x=dtype), read_requests(path))["serving_default"]]

    return values


ROW = [1.0, 2.0, 3.0]
LINE = json.dumps({"inputs": [ROW]}) + "\n"
EXAMPLE = serialize_example({"id": ("int64", [1]), "image": ("string", [b"\xff"])})
WIDER_EXAMPLE = serialize_example({"id": ("int64", [1]), "unparsed": ("float32", [0.5])})
TWO = records(b"one", b"two")
GZIP_LOOKALIKE = b"a" * 0x8B1F  # Its length is spelt as gzip's sign.
FORMS = {
    "rows": ("FLOAT", json.dumps({"instances": [ROW]}), [[ROW]]),
    "named_rows": ("FLOAT", json.dumps({"instances": [{"x": ROW}, {"x": ROW}]}, indent=2), [[ROW, ROW]]),
    "lines": ("FLOAT", "\ufeff" + LINE + "\r\n\r\n" + json.dumps({"inputs": {"x": [ROW]}}), [[ROW], [ROW]]),
    "utf_16": ("FLOAT", LINE.encode("utf-16"), [[ROW]]),
    "extra_column": ("FLOAT", '{"inputs": {"x": [1], "request_id": "a"}}', [[1.0]]),
    "infinity": ("FLOAT", '{"inputs": [-Infinity, 1]}', [[-np.inf, 1.0]]),
    "large_ids": ("UINT64", '{"inputs": [18446744073709551615, 1]}', [[2**64 - 1, 1]]),
    "b64": ("STRING", json.dumps({"instances": [{"b64": base64.b64encode(EXAMPLE).decode()}]}), [[EXAMPLE]]),
    "trailing_zero": ("STRING", r'{"inputs": ["a\u0000"]}', [[b"a\0"]]),
    "examples": ("STRING", '{"examples": [{"id": true}], "context": {"image": {"b64": "/w"}}}', [[EXAMPLE]]),
    "extra_feature": ("STRING", '{"examples": [{"id": [1], "unparsed": 0.5}]}', [[WIDER_EXAMPLE]]),
    "joined_jsonl_gz": ("FLOAT", gzip.compress(LINE.encode()) * 2, [[ROW], [ROW]]),
    "tfrecord": ("STRING", records(EXAMPLE, EXAMPLE), [[EXAMPLE, EXAMPLE]]),
    "long_tfrecord": ("STRING", records(*[b"a"] * 300), [[b"a"] * 256, [b"a"] * 44]),
    "gzip_lookalike": ("STRING", records(GZIP_LOOKALIKE), [[GZIP_LOOKALIKE]]),
    "joined_gzip": ("STRING", gzip.compress(TWO) * 2, [[b"one", b"two"] * 2]),
    "joined_zlib": ("STRING", zlib.compress(TWO) * 2, [[b"one", b"two"] * 2]),
    "npz": ("FLOAT", saved_by(np.savez, x=np.float64([ROW])), [[ROW]]),
    "npy": ("INT32", saved_by(np.save, np.float64(ROW)), [[1, 2, 3]]),
    "npy_of_text": ("STRING", saved_by(np.save, np.array(["é"])), [["é".encode()]]),
}
REFUSALS = {
    "empty": ("FLOAT", "", "empty"),
    "no_form": ("FLOAT", "{}", "just one of the keys"),
    "broken_line": ("FLOAT", LINE + '{"inputs": [1,]}', "line 2"),
    "deep": ("FLOAT", "[" * 10**5, "nest too deep"),
    "other_name": ("FLOAT", '{"inputs": {"z": 1}}', "'x'"),
    "name_twice": ("FLOAT", '{"inputs": {"x": 1, "x": 2}}', "'x' twice"),
    "signature_as_number": ("FLOAT", '{"inputs": 1, "signature_name": 0}', "not a string"),
    "text_as_float": ("FLOAT", '{"inputs": [1, "2"]}', "must hold numbers, and has '2'"),
    "null": ("FLOAT", '{"inputs": [1, null]}', "has null"),
    "true_as_float": ("FLOAT", '{"inputs": [1.5, true]}', "has true"),
    "float_as_int": ("INT32", '{"inputs": [1.0]}', "no decimal point"),
    "int_as_bool": ("BOOL", '{"inputs": [1]}', "true or false"),
    "number_as_text": ("STRING", '{"inputs": ["a", 1]}', "must hold strings"),
    "uneven": ("FLOAT", '{"inputs": [[1], [1, 2]]}', "different lengths"),
    "past_float32": ("FLOAT", '{"inputs": [1e300]}', r"1e\+300, which float32"),
    "past_float16": ("HALF", '{"inputs": [70000]}', "which float16"),
    "past_float64": ("DOUBLE", '{"inputs": [1e999]}', "1e999 is too large"),
    "past_uint8": ("UINT8", '{"inputs": [256]}', "256, which uint8"),
    "past_int64": ("INT64", '{"inputs": [9223372036854775808]}', "which int64"),
    "web_safe_b64": ("STRING", '{"inputs": [{"b64": "_w"}]}', "standard base64"),
    "int_feature_as_float": ("STRING", '{"examples": [{"age": 1}]}', "as in 1.0"),
    "nested_feature": ("STRING", '{"examples": [{"id": [[1]]}]}', "flat list"),
    "feature_past_float32": ("STRING", '{"examples": [{"age": 1e300}]}', "which float32"),
    "no_known_feature": ("STRING", '{"examples": [{"aeg": 1.0}]}', "aeg"),
    "wrong_checksum": ("STRING", TWO.replace(b"two", b"twx"), "record 2 fails its checksum"),
    "wrong_first_length": ("STRING", b"\4" + TWO[1:], "record 1 is damaged"),
    "cut_record": ("STRING", TWO[:-1], "record 2 is cut short"),
    "cut_gzip": ("STRING", gzip.compress(TWO)[:-4], "cut short"),
    "cut_zlib": ("STRING", zlib.compress(TWO)[:-4], "cut short"),
    "bzip2": ("STRING", bz2.compress(TWO), "bzip2. Unpack it"),
    "zip": ("FLOAT", zipped("requests.json"), "Unzip it"),
    "pickled_npy": ("STRING", saved_by(np.save, np.array(["a"], object)), r"astype\(str\)"),
    "npz_past_float32": ("FLOAT", saved_by(np.savez, x=[1e300]), "which float32"),
    "npz_complex_as_float": ("FLOAT", saved_by(np.savez, x=[1 + 2j]), "which float32"),
    "npz_fraction_as_int": ("INT32", saved_by(np.savez, x=[1.5]), "which int32"),
    "log_then_other": ("FLOAT", LOGS.read_bytes() + records(EXAMPLE), "record 6 is no PredictionLog"),
}


@pytest.mark.parametrize(("dtype", "content", "expected"), FORMS.values(), ids=FORMS)
def test_each_form_of_inputs(read, dtype, content, expected):
    assert read(dtype, content) == expected


@pytest.mark.parametrize(("dtype", "content", "cause"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_names_its_cause(read, dtype, content, cause):
    with pytest.raises(BadInputError, match=cause):
        read(dtype, content)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zlib.compress])
def test_a_file_past_the_limit_is_refused_and_not_cut(read, monkeypatch, pack):
    monkeypatch.setattr(files, "MOST_BYTES", len(TWO) * 10)
    assert len(read("STRING", pack(TWO * 10))[0]) == 20
    with pytest.raises(BadInputError, match="limit"):
        read("STRING", pack(TWO * 11))


@given(
    st.sampled_from(
        [b"", b"PK\3\4", b"\x1f\x8b", b"\x78\x9c", b"\x93NUMPY\1\0", TWO, b'{"inputs": ', b'{"examples": [']
    ),
    st.binary(max_size=30),
)
def test_any_file_is_refused_or_fitted(read, start, rest):
    for content in (start + rest, records(rest)):
        try:
            assert read("STRING", content)
        except BadInputError:
            continue


@pytest.mark.parametrize(
    ("dtype", "held_as"),
    [("COMPLEX64", "c8"), ("HALF", "f2"), ("FLOAT", "f4"), ("DOUBLE", "f8"), ("UINT64", "u8"), ("BOOL", "?")],
)
@given(data=st.data())
def test_saved_inputs_read_back_the_same(read, tmp_path_factory, dtype, held_as, data):
    array, path = data.draw(arrays(held_as, (2, 2))), tmp_path_factory.mktemp("saved") / "requests.jsonl"
    save_requests(path, {"serving_default": [{"x": array}]}, are_real=False)
    np.testing.assert_array_equal(read(dtype, path.read_bytes()), [array.tolist()])


def test_each_kind_of_log():
    model = model_of(x="FLOAT", half="HALF", text="STRING")
    predict, padded, *others = read_requests(LOGS)
    requests = fit_requests(model, [predict, padded])["serving_default"]
    assert [{name: array.tolist() for name, array in request.items()} for request in requests] == [
        {"x": [[1.5, 2.5]], "half": 0.25, "text": [b"a", b"\xff"]},
        {"x": [1.0, 7.0, 7.0], "half": [0.0, 0.0], "text": b""},
    ]
    examples = [message("Example").FromString(raw.content[0]).features.feature for raw in others]
    assert [raw.signature for raw in others] == ["classify", "serving_default", "one", "two"]
    assert [sorted(features) for features in examples] == [["id"], ["id", "query"], ["id"], ["id"]]


def test_a_logged_tensor_must_have_the_inputs_dtype():
    with pytest.raises(BadInputError, match="x is float64 any shape, and got float32"):
        fit_requests(model_of(x="DOUBLE", half="HALF", text="STRING"), read_requests(LOGS)[:1])


def nested(*fields):
    """A proto of short strings, each given as its field's number and its bytes."""
    return b"".join(bytes([number << 3 | 2, len(content)]) + content for number, content in fields)


def warmed(folder, value, name=b"x"):
    tensor = text_format.Parse(f"dtype: DT_FLOAT float_val: {value}", message("TensorProto")()).SerializeToString()
    log = nested((6, nested((1, nested((2, nested((1, name), (2, tensor))))))))
    (folder / WARMUP_FILE).parent.mkdir()
    (folder / WARMUP_FILE).write_bytes(records(log))
    return model_of(folder, x="FLOAT")


def test_given_requests_come_before_a_models_warmup_requests(tmp_path):
    model, request = warmed(tmp_path, 1.5), {"x": np.float32(7)}
    own, given = (choose_requests(model, "serving_default", one) for one in ({}, {"serving_default": [request]}))
    assert (own.origin, own.groups) == (Origin.WARMUP, [[{"x": 1.5}]])
    assert (given.origin, given.groups) == (Origin.GIVEN, [[request]])


def test_a_warmup_of_zeros_is_only_a_last_resort(tmp_path):
    chosen = choose_requests(warmed(tmp_path, 0), "serving_default", {})
    assert (chosen.origin, chosen.groups[0][0]["x"].any(), chosen.groups[-1]) == (Origin.GENERATED, True, [{"x": 0}])


def test_a_warmup_that_does_not_fit_its_model_is_not_passed_over(tmp_path):
    with pytest.raises(BadInputError, match=r"TF Serving will refuse this model .* got \['old_name'\]"):
        choose_requests(warmed(tmp_path, 1.5, b"old_name"), "serving_default", {})


def test_a_sequence_example_is_not_taken_for_a_log(read):
    feature = message("Feature")(int64_list={"value": [1]}).SerializeToString()
    sequence = nested((2, nested((1, nested((1, b"x1"), (2, nested((1, feature))))))))
    assert read("STRING", records(sequence)) == [[sequence]]
