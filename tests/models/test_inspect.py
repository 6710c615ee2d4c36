"""`inspect`, and the portability rules."""

import itertools
import json
import pkgutil
import subprocess
import sys

import pytest

from harness.matrix import runtimes
from harness.models.savedmodel.read import read_model
from harness.portability import protos, rules, snapshot

from ..projects import by_runtime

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


def test_inspect_imports_nothing_heavy(user):
    code = "import sys; from harness.cli.main import main; main(['inspect', 'more/random', '--json']); "
    code += "sys.exit(len({'tensorflow', 'numpy', 'scipy', 'matplotlib', 'pytest', 'filelock'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=user.folder, capture_output=True).returncode == 0


def test_a_break_is_a_finding_with_its_place_and_its_remedy(user):
    model = read_model(str(user.folder / "models/2.15/dense"))
    with_node(model, "DecodeWebP", False)
    (finding,) = model.portability["2.16"].findings
    assert (finding.kind, finding.op, finding.node) == ("unknown_op", "DecodeWebP", "added")
    assert finding.remedy == "Serve it on 2.20, or do that step outside the model."


def test_every_file_of_rules_is_registered():
    assert sorted(rules.RULES) == sorted(module.name for module in pkgutil.iter_modules(rules.__path__))
