"""`check` through LiteRT and ONNX, and the edge requests that find their faults."""

import json
import subprocess

import numpy as np
import pytest

from harness.models.check_signature import check_run
from harness.models.inputs.choose import Origin
from harness.models.inputs.edges import Edge, edge_requests
from harness.models.inputs.generate import generate_requests
from harness.models.loaders import LoaderName
from harness.models.runs.plan import RequestId, SignaturePlan
from harness.models.runs.run import Backend, EdgeId, SignatureRun
from harness.models.savedmodel.read import read_model
from harness.results.model import Result, Run
from harness.results.model_verdicts import model_verdicts
from harness.results.subject import Model, Signature

from .warm import WarmProject

MODELS = """
import tensorflow as tf
FLOATS, INTEGERS, TEXTS = (tf.TensorSpec([None], dtype, "x") for dtype in (tf.float32, tf.int32, tf.string))
root = tf.Module()
root.table, root.total = tf.Variable(tf.range(10.0)), tf.Variable(0.0)

def save(name, **functions):
    traced = {key: tf.function(f, [spec], autograph=False) for key, (spec, f) in functions.items()}
    tf.saved_model.save(root, name, traced)

save("mixed",
    sound=(INTEGERS, lambda x: {"y": tf.gather(root.table, x), "log": tf.math.log(tf.cast(x, tf.float32))}),
    softplus=(FLOATS, lambda x: {"y": tf.nn.softplus(x)}),
    quotient=(INTEGERS, lambda x: {"y": x // 3}),
    lengths=(TEXTS, lambda x: {"y": tf.strings.length(x)}),
    examples=(TEXTS, lambda x: tf.io.parse_example(x, {"y": tf.io.FixedLenFeature([], tf.float32)})),
)
save("uses",
    number=(INTEGERS, lambda x: tf.sigmoid(tf.cast(x * 2 + 1, tf.float32))),
    divisor=(INTEGERS, lambda x: 100 // x),
    size=(INTEGERS, lambda x: tf.range(tf.reduce_sum(x + 1))),
    id=(INTEGERS, lambda x: tf.gather(root.table, x)),
    state=(FLOATS, lambda x: root.total.assign(x[0])),
    noise=(FLOATS, lambda x: tf.nn.dropout(x, 0.5)),
    floats=(FLOATS, lambda x: {"y": x * 2}),
)
"""


@pytest.fixture(scope="module")
def user(tmp_path_factory, python_of):
    project = WarmProject(tmp_path_factory.mktemp("converters"))
    subprocess.run([python_of("2.22"), "-c", MODELS], cwd=project.folder, check=True, capture_output=True)
    return project


@pytest.fixture(scope="module")
def checked(user):
    return user.run(
        "check", "mixed", "--tf", "2.22", "--loader", "onnx,litert", "--json", "--save-inputs", "saved.jsonl"
    )


def shown_x(finding):
    request = finding.get("facts", {}).get("request")
    return request and json.loads(request)["inputs"]["x"]


@pytest.mark.parametrize(
    ("name", "status", "findings"),
    [
        ("sound[litert]", "ok", [("reached", None)]),
        ("sound[onnx]", "ok", [("reached", None)]),
        ("softplus[python]", "ok", []),
        ("softplus[litert]", "differs", [("values_differ", None), ("shown_by", [100])]),
        ("softplus[onnx]", "ok", []),
        ("quotient[litert]", "ok", []),
        ("quotient[onnx]", "differs", [("values_differ", None), ("shown_by", [-2])]),
        ("lengths[litert]", "convert_failed", [("needs_select_tf_ops", "StringLength")]),
        ("lengths[onnx]", "convert_failed", [("no_onnx_op", "StringLength")]),
        ("examples[onnx]", "unsupported", [("for_servers_only", None)]),
    ],
)
def test_a_converted_model_is_held_to_tensorflow(checked, name, status, findings):
    result = checked.results[f"mixed::{name}"]
    causes = [each for each in result.get("findings", []) if not each.get("is_warning")]
    about = [(each["kind"], each.get("op") or shown_x(each)) for each in causes]
    assert (result["status"], about) == (status, findings)


def test_the_request_that_showed_a_difference_is_saved_and_the_converters_are_named(checked, user):
    saved = [json.loads(line) for line in (user.folder / "saved.jsonl").read_text().splitlines()]
    assert [request["signature_name"] for request in saved if request["inputs"]["x"] in ([100], [-2])] == [
        "quotient",
        "softplus",
    ]
    assert {"ai-edge-litert", "tf2onnx", "onnxruntime"} <= set(checked.parts[0]["versions"])


@pytest.mark.parametrize(
    ("signature", "edges", "largest"),
    [
        ("floats", "large negative zero boundary", 200),
        ("number", "large negative zero boundary", 2**26 + 3),
        ("divisor", "large negative boundary", 2**26 + 3),
        ("id", "zero boundary", 9),
        ("size", "", None),
        ("state", "", None),
        ("noise", "", None),
    ],
)
def test_edge_values_go_only_where_the_graph_allows_them(user, signature, edges, largest):
    model = read_model(str(user.folder / "uses"))
    requests = edge_requests(model, signature, generate_requests(model, signature)[0][-1])
    assert [edge.value for edge in requests] == edges.split()
    assert max((request["x"].max() for request in requests.values()), default=None) == largest


@pytest.mark.parametrize(
    ("loader", "at_the_edge", "status", "kinds"),
    [
        ("litert", [1000.5, 0.5, 7], "ok", []),  # Within a thousandth of the largest, and outside the domain.
        ("litert", [1000, 2, np.nan], "differs", ["edge_values_differ"]),
        ("session", [1000, 2, np.nan], "ok", ["edge_values_differ"]),
    ],
)
def test_only_a_conversion_fails_for_a_difference_at_an_edge(user, loader, at_the_edge, status, kinds):
    model, ordinary = read_model(str(user.folder / "uses")), RequestId(0, 0)
    plan = SignaturePlan(model, "floats", [[{"x": np.float32([1, 2, 3])}]], Origin.GENERATED)
    runs = [
        SignatureRun(
            plan,
            Backend("2.22", LoaderName(name)),
            answers={ordinary: {"y": np.float32([2, 4, 6])}},
            edge_answers={EdgeId(Edge.LARGE, ordinary): {"y": np.float32(values)}},
        )
        for name, values in (("python", [1000, 0, np.nan]), (loader, at_the_edge))
    ]
    judgement = check_run(runs[1], runs)
    assert (judgement.status, [finding.kind for finding in judgement.findings]) == (status, kinds)


def test_a_signature_for_servers_does_not_keep_a_model_from_being_fine():
    statuses = {"a python": "ok", "a onnx": "ok", "b python": "inconclusive", "b onnx": "unsupported"}
    results = [Result(Signature(Model("m", "m"), *name.split()), "2.22", status) for name, status in statuses.items()]
    (verdict,) = model_verdicts(Run("check", results))
    assert (verdict.outcome.of_one, verdict.line) == ("fine", "On 2.22 through onnx in b: not tried.")
