"""What TF Serving asks of a model, as `inspect`, `check` and `diff` apply it."""

import gzip
import json
import shutil
import subprocess

import pytest
from google.protobuf import text_format

from harness.models.inputs.examples import serialize_example
from harness.models.savedmodel.read import read_model
from harness.models.serving.in_files import findings_without_a_run
from harness.models.serving.warmup import WARMUP_FILE
from harness.portability.protos import message
from harness.results.errors import BadInputError

from .test_inputs import records
from .warm import WarmProject

MODELS = """
import keras, tensorflow as tf
PAIRS, EXAMPLES = tf.TensorSpec([None, 2], name="x"), tf.TensorSpec([None], tf.string, "inputs")

def save(name, **functions):
    traced = {key: tf.function(f, [spec], autograph=False) for key, (spec, f) in functions.items()}
    tf.saved_model.save(tf.Module(), name, traced)

def parsed(examples):
    return tf.io.parse_example(examples, {"x": tf.io.FixedLenFeature([1], tf.float32)})["x"]

compiled = tf.function(lambda x: x * 2, jit_compile=True)
save("plain", serving_default=(PAIRS, lambda x: {"y": tf.debugging.check_numerics(x, "x") * 2}))
save("anchors", serving_default=(PAIRS, lambda x: {"y": x * 2, "anchors": tf.ones([5, 2])}))
save("squeezed", serving_default=(PAIRS, lambda x: {"y": tf.squeeze(x[:, :1])}))
save("compiled", serving_default=(PAIRS, lambda x: {"y": compiled(x)}))
save("examples",
    scores=(EXAMPLES, lambda inputs: {"scores": parsed(inputs)}),
    outputs=(EXAMPLES, lambda inputs: {"outputs": parsed(inputs)}),
    flat=(EXAMPLES, lambda inputs: {"scores": parsed(inputs)[:, 0]}),
    doubles=(EXAMPLES, lambda inputs: {"outputs": tf.cast(parsed(inputs), tf.float64)}),
    twice=(EXAMPLES, lambda inputs: {"outputs": tf.tile(parsed(inputs), [2, 1])}),
)
save("capitals", serving_default=(tf.TensorSpec([None], name="Age"), lambda age: {"y": age * 2}))
tf.saved_model.save(keras.Sequential([keras.Input((2,)), keras.layers.Dense(2)]), "unrestored")
save("python", serving_default=(PAIRS, lambda x: {"y": tf.numpy_function(abs, [x], tf.float32)}))
"""
CLASSIFY, REGRESS, MULTI_INFERENCE, PREDICT = 2, 3, 4, 6
EXAMPLE = serialize_example({"x": ("float32", [1.5])})


@pytest.fixture(scope="module")
def user(tmp_path_factory, python_of):
    project = WarmProject(tmp_path_factory.mktemp("serving"))
    subprocess.run([python_of("2.22"), "-c", MODELS], cwd=project.folder, check=True, capture_output=True)
    project.write("rows.json", '{"instances": [[1.0, 2.0], [3.0, 4.0]]}')
    project.write("columns.json", '{"inputs": [[1.0, 2.0], [3.0, 4.0]]}')
    return project


def field(number, *parts):
    """A proto's field that holds a string or another proto, of under 16 KiB."""
    content = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return bytes([number << 3 | 2, len(content) & 0x7F | 0x80, len(content) >> 7]) + content


def predict(values="1, 2", name="x", dtype="FLOAT", columns=2, signature="", outputs=()):
    text = f"dtype: DT_{dtype} tensor_shape {{ dim {{ size: 1 }} dim {{ size: {columns} }} }} float_val: [{values}]"
    tensor = text_format.Parse(text, message("TensorProto")()).SerializeToString()
    request = [field(1, field(3, signature)), field(2, field(1, name), field(2, tensor))]
    return field(PREDICT, field(1, *request, *(field(3, output) for output in outputs)))


def with_examples(kind, signature):
    return field(kind, field(1, field(1, field(3, signature)), field(2, field(1, field(1, EXAMPLE)))))


def multi_inference(*tasks):
    written = [
        field(1, field(1, field(1, model), field(3, signature)), field(2, f"tensorflow/serving/{method}"))
        for model, signature, method in map(str.split, tasks, " " * len(tasks))
    ]
    return field(MULTI_INFERENCE, field(1, *written, field(2, field(1, field(1, EXAMPLE)))))


@pytest.fixture
def warmed(user, tmp_path):
    def copy(name, content):
        folder = shutil.copytree(user.folder / name, tmp_path / name)
        (folder / WARMUP_FILE).parent.mkdir()
        (folder / WARMUP_FILE).write_bytes(content)
        return str(folder)

    return copy


def outcome(user, command, *words):
    """The exit code under --strict, and the kinds of TF Serving's findings. A warning ends in `!`."""
    finished = user.run(command, *words, "--tf", "2.22", "--strict", "--json")
    findings = [each for result in json.loads(finished.out)["results"] for each in result.get("findings", ())]
    ours = [each for each in findings if "TF Serving" in each["message"]]
    return finished.code, {each["kind"] + "!" * each.get("is_warning", False) for each in ours}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("plain", b'{"instances": [[1.0, 2.0]]}', "fails its checksum"),
        ("plain", gzip.compress(records(predict())), "compressed"),
        ("plain", records(predict())[:-1], "cut short"),
        ("plain", records(predict()) * 1001, "over 1,000 records"),
        ("plain", records(b"\xff"), "no PredictionLog"),
        ("plain", records(predict(), predict(name="old")), r"record 2, .* got \['old'\]"),
        ("plain", records(predict(dtype="DOUBLE")), "got float64"),
        ("plain", records(predict(signature="old")), "names 'old'"),
        ("plain", records(predict(outputs=["old"])), "output_filter"),
        ("plain", records(predict(outputs=["y", "y"])), "output_filter"),
        ("plain", records(with_examples(CLASSIFY, "")), "one input, named `inputs`"),
        ("examples", records(with_examples(CLASSIFY, "outputs")), "needs `classes` or `scores`"),
        ("examples", records(with_examples(CLASSIFY, "flat")), r"that is float32 \[\?\]"),
        ("examples", records(with_examples(REGRESS, "scores")), "one output, named `outputs`"),
        ("examples", records(with_examples(REGRESS, "doubles")), "as float32"),
        ("examples", records(multi_inference("m scores regress")), "Regress fails"),
        ("examples", records(multi_inference("m scores predict")), "neither"),
        ("examples", records(multi_inference(" scores classify")), "name one model"),
        ("examples", records(multi_inference("m scores classify", "n outputs regress")), "name one model"),
        ("examples", records(multi_inference("m scores classify", "m scores classify")), "two tasks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_warmup_that_the_server_refuses_is_found_with_no_run(warmed, name, content, cause):
    with pytest.raises(BadInputError, match=f"TF Serving will refuse this model .*{cause}"):
        findings_without_a_run(read_model(warmed(name, content)))


@pytest.mark.parametrize(
    ("name", "content", "kinds"),
    [
        ("plain", b"", []),
        ("plain", records(predict(outputs=["y"])) * 1000, []),
        ("plain", records(predict()) + b"\n", []),
        ("plain", records(b""), ["warmup_without_request"]),
        ("plain", records(predict(columns=3)), ["warmup_shape"]),
        ("examples", records(with_examples(CLASSIFY, "scores"), with_examples(REGRESS, "outputs")), []),
        ("examples", records(multi_inference("m scores classify", "m outputs regress")), []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_warmup_that_the_server_may_take(warmed, name, content, kinds):
    assert [finding.kind for finding in findings_without_a_run(read_model(warmed(name, content)))] == kinds


def test_a_warmup_file_that_is_a_link_to_nowhere_is_a_warning(user, warmed):
    file = user.folder / warmed("plain", b"") / WARMUP_FILE
    file.unlink()
    file.symlink_to("gone")
    assert outcome(user, "inspect", file.parents[1]) == (1, {"warmup_link!"})


def test_each_command_refuses_a_damaged_warmup_whatever_requests_are_given(user, warmed):
    model = warmed("plain", b"not a file of records")
    assert outcome(user, "inspect", model) == (2, {"bad_input"})
    assert outcome(user, "check", model, "--inputs", "rows.json") == (2, {"bad_input"})
    assert outcome(user, "diff", "plain", model, "--inputs", "rows.json") == (1, {"warmup_refused"})


def test_warmup_requests_are_put_whatever_requests_and_loaders_are_given(user, warmed):
    model = warmed("plain", records(predict("nan, 1")))
    assert outcome(user, "inspect", model) == (0, set())
    assert outcome(user, "check", model, "--inputs", "rows.json") == (1, {"warmup_fails"})
    assert outcome(user, "check", model, "--inputs", "rows.json", "--loader", "python,session") == (1, {"warmup_fails"})
    assert outcome(user, "diff", "plain", model) == (1, {"warmup_fails"})


def test_a_warmup_of_another_shape_passes_if_the_ops_take_it(user, warmed):
    assert outcome(user, "check", warmed("plain", records(predict(columns=3))), "--inputs", "rows.json") == (0, set())


def test_a_regress_warmup_fails_on_an_answer_with_other_rows(user, warmed):
    model = warmed("examples", records(with_examples(REGRESS, "twice"), with_examples(REGRESS, "outputs")))
    statuses = user.run("check", model, "--tf", "2.22", "--loader", "session,cpp", "--json").statuses
    assert (statuses["twice[cpp]"], statuses["outputs[cpp]"]) == ("load_failed", "ok")


@pytest.mark.parametrize(("signature", "expected"), [("scores", False), ("outputs", False), ("flat", True)])
def test_examples_that_neither_classify_nor_regress_can_answer_are_a_warning(user, signature, expected):
    user.write("examples.json", json.dumps({"signature_name": signature, "examples": [{"x": 1.5}]}))
    _, kinds = outcome(user, "check", "examples", "--inputs", "examples.json", "--loader", "cpp")
    assert ("api_refuses!" in kinds) == expected


def test_a_signature_must_fit_the_api_that_its_method_name_declares(user):
    model = read_model(str(user.folder / "examples"))
    for definition in model.graph.signatures.values():
        definition.method_name = "tensorflow/serving/regress"
    assert [finding.signature for finding in findings_without_a_run(model)] == ["doubles", "flat", "scores"]


def test_an_output_that_declares_no_shape_is_not_taken_for_a_scalar(user):
    model = read_model(str(user.folder / "examples"))
    definition = model.graph.signatures["outputs"]
    definition.method_name = "tensorflow/serving/regress"
    definition.outputs["outputs"].ClearField("tensor_shape")
    assert findings_without_a_run(model) == []


def test_xla_is_a_warning_unless_the_old_model_needed_it_too(user):
    assert outcome(user, "inspect", "compiled") == (1, {"needs_xla!"})
    assert outcome(user, "check", "compiled", "--inputs", "rows.json") == (1, {"needs_xla!"})
    assert outcome(user, "diff", "plain", "compiled", "--inputs", "rows.json") == (1, {"needs_xla!"})
    assert outcome(user, "diff", "compiled", "compiled", "--inputs", "rows.json") == (0, set())


def test_an_output_without_a_batch_axis_fails_nothing_until_instances_are_sent(user):
    notes = {"rules_out_batching", "rules_out_instances"}
    assert outcome(user, "check", "plain", "--inputs", "rows.json") == (0, set())
    assert outcome(user, "inspect", "anchors") == (0, {"rules_out_batching"})
    assert outcome(user, "check", "anchors", "--inputs", "columns.json") == (0, notes)
    assert outcome(user, "check", "squeezed")[1] == notes
    assert outcome(user, "check", "anchors", "--inputs", "rows.json") == (
        1,
        {"rules_out_batching", "rules_out_instances!"},
    )


def test_a_new_output_without_a_batch_axis_breaks_the_clients_that_send_instances(user):
    words = "diff", "plain", "anchors", "--inputs"
    assert outcome(user, *words, "columns.json") == (1, {"rules_out_batching!", "rules_out_instances!"})
    assert user.run(*words, "rows.json", "--json").statuses["signature serving_default"] == "changed"
    assert outcome(user, "diff", "anchors", "anchors", "--inputs", "columns.json") == (0, set())


def test_each_command_warns_of_a_version_that_is_passed_over(user):
    for name in ("1", "v2"):
        shutil.copytree(user.folder / "plain", user.folder / "ranker" / name)
    assert outcome(user, "inspect", "ranker") == (1, {"not_a_version!"})
    assert outcome(user, "check", "ranker", "--jobs", "1", "--inputs", "rows.json") == (1, {"not_a_version!"})
    assert outcome(user, "diff", "plain", "ranker", "--inputs", "rows.json") == (1, {"not_a_version!"})


def test_a_converter_is_fed_an_input_with_a_capital_and_its_failure_gets_the_known_cause(user):
    finished = user.run(
        "check", "capitals", "python", "--tf", "2.22", "--loader", "onnx,litert", "--jobs", "1", "--json"
    )
    converted = [each for each in json.loads(finished.out)["results"] if each["subject"]["loader"] != "python"]
    assert [each["status"] for each in converted] == ["ok", "ok", "convert_failed", "convert_failed"]
    assert all("python_call" in [finding["kind"] for finding in each["findings"]] for each in converted[2:])


def test_litert_s_wrong_values_get_the_known_cause(user):
    finished = user.run("check", "unrestored", "--tf", "2.22", "--loader", "onnx,litert", "--jobs", "1", "--json")
    (litert,) = (each for each in json.loads(finished.out)["results"] if each["subject"]["loader"] == "litert")
    assert {"unrestored_variable", "repairable"} <= {finding["kind"] for finding in litert["findings"]}
