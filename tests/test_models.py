"""inspect, check, diff and grid, on models that real runtimes write."""

import base64
import itertools
import json
import os
import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.matrix import runtimes
from harness.models.inputs.examples import serialize_example
from harness.models.inputs.files import read_requests
from harness.models.inputs.fit import fit_requests
from harness.models.inputs.generate import generate_requests
from harness.models.inputs.request import UnsupportedInputError
from harness.models.savedmodel.describe import describe_model
from harness.models.savedmodel.read import read_model
from harness.portability import protos, snapshot
from harness.results.errors import BadInputError

from .conftest import Project

MORE = """
import sys, tensorflow as tf
def save(name, function, spec=tf.TensorSpec([None, 2], name="x")):
    root = tf.Module()
    root.serve = tf.function(function, [spec])
    tf.saved_model.save(root, f"{sys.argv[1]}/{name}", root.serve)
def write(x):
    tf.io.write_file("written.txt", "!")
    return x
def only_42(x):
    with tf.control_dependencies([tf.debugging.assert_equal(x, 42.0)]):
        return tf.identity(x)
shift = float(sys.argv[2])
save("random", lambda x: x + tf.random.uniform([]))
save("constant", lambda x: tf.zeros_like(x))
save("writes", write)
save("picky", only_42)
save("huge", lambda x: x, tf.TensorSpec([10**6, 10**6], name="x"))
save("noise", lambda x: x + shift / 55000)
save("moved", lambda x: tf.cast(x + [shift, 0], tf.float16))
"""
V1 = """
import sys, tensorflow.compat.v1 as tf
def save(name, make, **options):
    with tf.Graph().as_default(), tf.Session() as session:
        inputs, y = make(tf.placeholder(tf.int64, [None], "x"))
        signature = tf.saved_model.predict_signature_def(inputs, {"y": y})
        builder = tf.saved_model.Builder(f"{sys.argv[1]}/{name}")
        options = {key: make_op() for key, make_op in options.items()}
        builder.add_meta_graph_and_variables(session, ["serve"], {"serving_default": signature}, **options)
        builder.save()
def sparse(_):
    x = tf.sparse_placeholder(tf.float32, [None, None])
    return {"x": x}, tf.sparse.reduce_sum(x, 1)
def ragged(_):
    x = tf.ragged.placeholder(tf.float32, 1, [])
    return {"x": x}, tf.reduce_sum(x, 1)
def table(x):
    pairs = tf.lookup.KeyValueTensorInitializer(tf.constant([0, 1], tf.int64), [5.0, 6.0])
    return {"x": x}, tf.lookup.StaticHashTable(pairs, -1.0).lookup(x)
save("sparse", sparse)
save("ragged", ragged)
save("filled", table, main_op=tf.tables_initializer)
save("unfilled", table)
save("fed_twice", lambda x: ({"x": x, "again": x}, x + 1))
save("unfed", lambda x: ({"x": x}, x + tf.placeholder(tf.int64, [], "shift")))
"""
WRITTEN = ["dense", "counter", "parsed_example", "dynamic_tensor_array", "keras_2", "keras_3", "keras_3_by_saved_model"]


@pytest.fixture(scope="module")
def user(tmp_path_factory, python_of):
    """A folder with `models/2.15`, `models/2.22` and `more`, and the grid's run over the first two."""
    project = Project(tmp_path_factory.mktemp("models"), dict(os.environ))
    project.grid = project.run(
        "grid", "--tf", "2.15,2.22", "--keep", "models", "--json", *(f"--model={name}" for name in WRITTEN)
    )
    for folder, shift in (("more", "0"), ("shifted", "0.055")):
        subprocess.run([python_of("2.15"), "-c", MORE, project.folder / folder, shift], check=True, capture_output=True)
    return project


def by_runtime(finished):
    return {(each["id"], each["runtime"]): each for each in json.loads(finished.out)["results"]}


def test_the_grid_keeps_tensorflows_promise_and_inspect_foretells_the_rest(user):
    results = by_runtime(user.grid)
    broken = {key for key, each in results.items() if each["status"] not in ("ok", "passed")}
    assert broken == {("keras_3_by_saved_model written by 2.22", reader) for reader in ("2.15", "2.22")}
    assert results["breaks that inspect missed", ""]["detail"] == "0 of 2 cells."
    assert (user.grid.code, "Read on 2.22" in (user.folder / "reports/latest/index.html").read_text()) == (0, True)


def test_every_runtime_of_the_matrix_has_its_snapshot():
    assert {name: snapshot.load(name).tensorflow for name in snapshot.releases()} == {
        each.name: each.tensorflow for each in runtimes.listed()
    }


def test_inspect_describes_and_fails_only_for_a_named_runtime(user):
    model = "models/2.15/dynamic_tensor_array"
    finished = user.run("inspect", model, "models/2.15/parsed_example", "--json")
    facts = json.loads(finished.out)["context"]["models"]
    assert (finished.code, facts[model]["oldest_runtime"], facts[model]["written_by"]) == (0, "2.13", "2.15.1")
    assert "id: int64 [1]" in facts["models/2.15/parsed_example"]["signatures"]["serving_default"]["inputs"]["x"]
    named = user.run("inspect", model, "--tf", "2.12")
    assert (named.code, "resize_if_index_out_of_bounds" in named.out) == (1, True)
    assert user.run("inspect", model, "--tf", "2.13").code == 0


def with_node(model, op, is_reached, inputs=(), **attributes):
    graph = model.graph.meta_graph
    node = graph.graph_def.node.add(name="added", op=op, input=inputs)
    for name, value in attributes.items():
        node.attr[name].CopyFrom(protos.message("AttrValue")(**value))
    if is_reached:
        graph.signature_def["serving_default"].outputs["added"].name = "added:0"
    return "".join(verdict.status.value[0] for verdict in model.portability.values())[:11]  # 2.12 to 2.22


FLOAT, INT32, UINT64 = ({"type": number} for number in (1, 3, 23))
GATHER = {"Tparams": FLOAT, "Tindices": INT32}


@pytest.mark.parametrize(
    ("op", "is_reached", "attributes", "statuses"),
    [
        ("DecodeWebP", False, {}, "bbbbbbbbooo"),
        ("MyOwnOp", False, {}, "bbbbbbbbbbb"),
        ("StringToNumber", False, {"out_type": UINT64}, "bbbbboooooo"),
        ("ApproxTopK", True, {"T": FLOAT, "k": {"i": 1}}, "boooooooooo"),
        ("MatMul", True, {"T": FLOAT, "grad_a": {"b": True}}, "ooooooooooo"),
        ("MatMul", True, {"T": FLOAT, "from_the_future": {"b": True}}, "uuuuuuuuuuu"),
        ("GatherNd", False, {**GATHER, "bad_indices_policy": {"s": b"IGNORE"}}, "ooooooooooo"),
        ("GatherNd", True, {**GATHER, "bad_indices_policy": {"s": b"ERROR"}}, "ooooooooooo"),
        ("GatherNd", True, {**GATHER, "bad_indices_policy": {"s": b"IGNORE"}}, "bbbbbbooooo"),
    ],
)
def test_each_kind_of_break(user, op, is_reached, attributes, statuses):
    assert with_node(read_model(str(user.folder / "models/2.15/dense")), op, is_reached, **attributes)[:11] == statuses


@pytest.mark.parametrize(("sizes", "statuses"), [([-1, 4], "o"), ([4, -1], "b"), (None, "u")])
def test_an_old_shape_inference_needs_a_known_length(user, sizes, statuses):
    model = read_model(str(user.folder / "models/2.22/dense"))
    source = model.graph.meta_graph.graph_def.node.add(name="source", op="NoOp")
    if sizes:
        source.attr["_output_shapes"].list.shape.add(dim=[{"size": size} for size in sizes])
    found = with_node(model, "ApproxTopK", False, ["source"], T=FLOAT, k={"i": 1})
    assert (found[3], found[10]) == (statuses, "o")


def test_inspect_foretells_what_each_loader_does_with_a_v1_model(user, python_of):
    foretold = {  # The cause, and what the Python and the Session loader do.
        "sparse": ("", "ok", "ok"),
        "ragged": ("", "ok", "ok"),
        "filled": ("", "ok", "ok"),
        "unfilled": ("never fills the table", "ok", "run_failed"),
        "fed_twice": ("several inputs for the one tensor x:0", "load_failed", "ok"),
        "unfed": ("needs the placeholder shift", "load_failed", "run_failed"),
    }
    subprocess.run([python_of("2.15"), "-c", V1, user.folder / "v1"], check=True, capture_output=True)
    models = [*(f"v1/{name}" for name in foretold), "--tf", "2.15,2.22", "--json"]
    inspected, checked = (by_runtime(user.run(command, *models)) for command in ("inspect", "check"))
    for (name, (cause, *statuses)), runtime in itertools.product(foretold.items(), ("2.15", "2.22")):
        assert inspected[name, runtime]["status"] == ("breaks" if cause else "ok")
        assert cause in inspected[name, runtime]["detail"]
        found = [checked[f"{name}::serving_default[{loader}]", runtime] for loader in ("python", "session")]
        assert [each["status"] for each in found] == statuses, found


def test_check_tells_state_randomness_and_trouble_apart(user):
    names = ["more/random", "more/constant", "more/writes", "more/picky", "more/huge", "models/2.15/counter", "absent"]
    finished = user.run("check", *names, "--tf", "2.15,2.22", "--json")
    found = {each["model"].rpartition("/")[2]: each for each in json.loads(finished.out)["results"]}
    assert {name: each["status"] for name, each in found.items()} == {
        **dict.fromkeys(["random", "constant", "counter"], "ok"),
        "writes": "refused",
        "picky": "no_inputs",
        "huge": "no_inputs",
        "absent": "bad_input",
    }
    warnings = {name: " ".join(each.get("warnings", [])) for name, each in found.items()}
    assert [
        "is random" in warnings["random"],
        "is random" in warnings["counter"],
        "second time" in warnings["counter"],
    ] == [True, False, True]
    assert ("No input changed" in warnings["constant"], '"x": <float32 [?, 2]>' in found["picky"]["detail"]) == (
        True,
        True,
    )
    assert (finished.code, (user.folder / "written.txt").exists()) == (2, False)


def test_given_inputs_are_used_saved_and_used_again_in_a_users_own_python(user, python_of):
    user.write("picky.json", '{"instances": [[42, 42]]}')
    options = ["more/picky", "--python", python_of("2.22"), "--strict"]
    assert user.run("check", *options, "--inputs", "picky.json", "--save-inputs", "saved.jsonl").code == 0
    assert json.loads((user.folder / "saved.jsonl").read_text()) == {
        "signature_name": "serving_default",
        "inputs": {"x": [[42, 42]]},
    }


def test_diff_reports_a_renamed_output_and_its_moved_values(user):
    finished = user.run("diff", "models/2.15/keras_2", "models/2.22/keras_3", "--json")
    assert (finished.code, finished.results["tags serve"]["status"], finished.results["signature serve"]["status"]) == (
        1,
        "same",
        "added",
    )
    assert "`score` is renamed `output_0`" in finished.results["signature serving_default"]["detail"]
    assert "by up to 0.08" in finished.results["values of serving_default[session]"]["detail"]


@pytest.mark.parametrize(("name", "status"), [("noise", "same"), ("moved", "changed")])
def test_values_go_by_dtype_and_flipped_classes_are_counted(user, name, status):
    values = user.run("diff", f"more/{name}", f"shifted/{name}", "--tf", "2.15", "--json").results[
        "values of serving_default[python]"
    ]
    assert (values["status"], "top class flips in" in values["detail"]) == (status, status == "changed")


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


DAMAGE = {
    "empty": lambda folder: (folder / "saved_model.pb").write_bytes(b""),
    "truncated": lambda folder: os.truncate(folder / "saved_model.pb", 500),
    "Git LFS": lambda folder: (folder / "variables/variables.index").write_text(
        "version https://git-lfs.github.com/spec/v1"
    ),
    "lacks their files": lambda folder: shutil.rmtree(folder / "variables"),
    "has no saved_model.pb": lambda folder: (folder / "saved_model.pb").unlink(),
    "checkpoint": lambda folder: (folder / "saved_model.pb").rename(folder / "checkpoint"),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_model_is_refused_with_the_cause(user, tmp_path, cause):
    DAMAGE[cause](shutil.copytree(user.folder / "models/2.15/dense", tmp_path / "m"))
    with pytest.raises(BadInputError) as raised:
        read_model(str(tmp_path / "m"))
    assert cause in str(raised.value).replace(str(tmp_path), "")


def test_a_parent_of_versions_gives_the_newest_and_a_keras_file_is_named(user, tmp_path):
    for version in ("9", "10"):
        shutil.copytree(user.folder / "models/2.15/dense", tmp_path / "ranker" / version)
    assert (
        read_model(str(tmp_path / "ranker")).label
        == read_model(str(tmp_path / "ranker/10/saved_model.pb")).label
        == "ranker/10"
    )
    (tmp_path / "model.keras").touch()
    with pytest.raises(BadInputError, match="Keras file"):
        read_model(str(tmp_path / "model.keras"))


@given(st.data())
def test_a_model_with_changed_bytes_is_refused_or_understood(user, data):
    folder = shutil.copytree(user.folder / "models/2.15/parsed_example", user.folder / "damaged", dirs_exist_ok=True)
    content = bytearray((folder / "saved_model.pb").read_bytes())
    for place, value in data.draw(
        st.lists(st.tuples(st.integers(0, len(content) - 1), st.integers(0, 127)), min_size=1, max_size=3)
    ):
        content[place] = value
    (folder / "saved_model.pb").write_bytes(content)
    try:
        model = read_model(str(folder))
        assert describe_model(model)["bytes"]
        assert all(generate_requests(model, name) for name in model.graph.signatures)
    except (BadInputError, UnsupportedInputError):
        return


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


def test_inspect_imports_nothing_heavy(user):
    code = "import sys; from harness.cli.main import main; main(['inspect', 'more/random', '--json']); "
    code += "sys.exit(len({'tensorflow', 'numpy', 'scipy', 'matplotlib', 'pytest'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=user.folder, capture_output=True).returncode == 0
