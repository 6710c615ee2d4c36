"""`diff` sees what no request is likely to reach: far entries of tables, assets, defaults and other graphs."""

import subprocess

import pytest

from .warm import WarmProject

MODELS = """
import tempfile
from pathlib import Path
import numpy as np, tensorflow as tf
v1, lookup = tf.compat.v1, tf.lookup
WORDS = [f"w{n}" for n in range(9000)]

def from_file(name, words, ending="\\n"):
    name = f"{tempfile.mkdtemp(dir='.')}/{name}"  # TensorFlow shares the tables of one path.
    Path(name).write_bytes("".join(word + ending for word in words).encode())
    index = lookup.TextFileIndex
    return lookup.StaticHashTable(lookup.TextFileInitializer(name, tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER), -1)

def from_pairs(pairs):
    return lookup.StaticHashTable(lookup.KeyValueTensorInitializer(*map(list, zip(*pairs))), -1)

def save(name, is_new, is_harmless):
    moved = is_new and not is_harmless
    root = tf.Module()
    root.words = from_file("words.txt", WORDS[:-1] + ["last" + "!" * moved], "\\r\\n" if is_new else "\\n")
    pairs = [("p" + word, place + (moved and place == 8000)) for place, word in enumerate(WORDS)]
    root.pairs = from_pairs(pairs[::-1] if is_new else pairs)
    root.mutable = lookup.experimental.MutableHashTable(tf.string, tf.float32, 0.0)
    root.mutable.insert(["kept", "learnt", "rare"], [1.0 + 1e-6 * is_new, 2.0 + moved, 1e-6 if moved else 1e-9])
    rows = np.arange(18000, dtype="f4").reshape(9000, 2)
    rows[7777, 1] *= 1 + moved
    root.rows = tf.Variable(rows, name="rows")
    note = Path("renamed.txt" if is_new and is_harmless else "note.txt")
    note.write_text("a" + "b" * moved)
    root.note = tf.saved_model.Asset(str(note))
    def serve(x):
        ids = root.words.lookup(x)
        label = tf.gather(["common", "rare" + "r" * moved], tf.zeros_like(ids))
        has_note = tf.strings.length(tf.io.read_file(root.note)) > 0
        return dict(a=ids, b=root.pairs.lookup(x) > 0, c=root.mutable.lookup(x), d=label, e=has_note,
                    f=tf.gather(root.rows, tf.clip_by_value(ids, 0, 9)))
    def parse(x):
        fixed = lambda default: tf.io.FixedLenFeature([], tf.float32, default)
        features = dict(kept=fixed(1.0), moved=fixed(1.0 + moved), lost=fixed(None if moved else 1.0))
        return tf.io.parse_example(x, features)
    traced = lambda function: tf.function(function, [tf.TensorSpec([None], tf.string, "x")], autograph=False)
    tf.saved_model.save(root, name, {"serve": traced(serve), "parse": traced(parse)})

def save_v1(name, method, words):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.string, [None], "x")
        infos = [{"x": v1.saved_model.build_tensor_info(tensor)} for tensor in (x, from_file("v1.txt", words).lookup(x))]
        signatures = lambda method: {"serve": v1.saved_model.build_signature_def(*infos, method)}
        options = dict(assets_collection=v1.get_collection("asset_filepaths"), main_op=v1.tables_initializer())
        builder = v1.saved_model.Builder(name)
        builder.add_meta_graph_and_variables(session, ["serve"], signatures(method), **options)
        builder.add_meta_graph(["serve", "gpu"], signatures(method))
        builder.save()

save("old", False, False)
save("new", True, False)
save("harmless", True, True)
tf.saved_model.save(loaded := tf.saved_model.load("harmless"), "saved_again", loaded.signatures)
save_v1("v1_old", "tensorflow/serving/predict", WORDS)
save_v1("v1_new", "tensorflow/serving/regress", WORDS[:-1])
"""  # noqa: E501


@pytest.fixture(scope="module")
def diff(tmp_path_factory, python_of):
    project = WarmProject(tmp_path_factory.mktemp("contents"))
    subprocess.run([python_of("2.22"), "-c", MODELS], cwd=project.folder, check=True, capture_output=True)
    return lambda old, new: project.run("diff", old, new, "--tf", "2.22", "--json")


def changes(finished):
    return {name: result["detail"] for name, result in finished.results.items() if result["status"] != "same"}


def test_diff_sees_entries_and_defaults_whether_or_not_a_request_reaches_them(diff):
    changed = changes(diff("old", "new"))
    assert {"asset words.txt", "asset note.txt", "table rows", "signature parse"} <= set(changed)
    for fact in (
        "(0 changed, 1 gone, 1 new): the key 'last' is gone",
        "the key 'pw8000' gave 8000, and gives 8001",
        "(2 changed, 0 gone, 0 new): the key 'learnt' gave 2., and gives 3.",
        "row 7777 gave [15554., 15555.], and gives [15554., 31110.]",
        "row 1 gave 'rare', and gives 'rarer'",
        "`moved` has another default",
        "`lost` has lost its default",
    ):
        assert fact in "\n".join(changed.values())
    assert "kept" not in changed["signature parse"]


def test_another_order_name_or_line_ending_is_no_change(diff):
    finished = diff("old", "saved_again")
    assert (changes(finished), finished.code) == ({}, 0)
    tables = [result for name, result in finished.results.items() if name.startswith("table")]
    assert sorted(table["measures"]["entries_compared"] for table in tables) == [2, 3, 9000, 9000, 9000]


def test_diff_sees_the_method_and_the_table_of_a_v1_model_in_each_graph(diff):
    changed = changes(diff("v1_old", "v1_new"))
    assert {name for name in changed if "values" not in name} == {
        "signature serve",
        "tags gpu,serve",
        "table hash_table",
        "asset v1.txt",
    }
    assert "and is `tensorflow/serving/regress`" in changed["tags gpu,serve"]
    assert "'w8999' is gone" in changed["table hash_table"]
