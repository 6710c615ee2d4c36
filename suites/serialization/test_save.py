"""A writer's models, read by TensorFlow's loaders and tools."""

import contextlib
import gc
import inspect
import uuid
import weakref
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

from ..loaders import LOADERS, serialized, session_loader, signatures_of
from ..slow import with_slow
from . import grid_models
from .functions import Point, number
from .keras_models import KINDS, as_input
from .modules import RENAME, endpoint, files_in, holding, scaler, served

REQUESTS = {
    "dense": lambda: {"x": np.float32([[1, 0, -1]])},
    "table": lambda: {"x": [b"south"]},
    "vocabulary_file": lambda: {"x": [b"west"]},
    "embedding": lambda: {"x": np.int32([[0, 1, 1]])},
    "parsed_example": lambda: {
        "x": [serialized(id=[1], image=[tf.io.encode_png(tf.ones([2, 2, 3], tf.uint8)).numpy()])]
    },
    "csv": lambda: {"x": [b"1,2,3"]},
    "ragged": lambda: {"inputs": np.float32([1, 2, 3]), "inputs_1": np.int64([0, 1, 3])},
    "sparse": lambda: {"inputs": np.int64([[0, 1]]), "inputs_1": np.float32([5]), "inputs_2": np.int64([1, 2])},
    "new_op": lambda: {"x": b"RIFF\x1a\0\0\0WEBPVP8L\r\0\0\0/\0\0\0\x10\x07\x10\x11\x11\x88\x88\xfe\x07\0"},
    "new_dtype": lambda: {"x": [b"7"]},
    "ignored_index": lambda: {"x": np.int32([[0], [9]])},
}


def test_function_of_each_kind(round_trip, example, assert_matches):
    example.trace()
    loaded = round_trip(example.root)
    assert_matches(loaded.function(*example.args, **example.kwargs), example.answer)


@pytest.mark.parametrize("name", [name for name in grid_models.OBJECTS if name != "calls_python"])
def test_signatures_and_values_are_those_of_tensorflows_writer(serialization, upstream, name, tmp_path, assert_matches):
    try:
        root = grid_models.OBJECTS[name]()
    except grid_models.AbsentError:
        pytest.skip("this runtime cannot write that model")

    def seen(save, folder):
        save(root, folder, root.serve)
        signatures, answers = signatures_of(folder), []
        inputs = REQUESTS.get(name, lambda: {"x": np.float32([1, 4, 2, 3])})()
        for loader in LOADERS.values():
            try:
                with loader(folder) as call:
                    answers.append(
                        call(**dict(zip(sorted(signatures["serving_default"]["inputs"]), inputs.values(), strict=True)))
                    )
            except tf.errors.OpError:
                assert name == "new_kernel", "Only an op with no CPU kernel on an old runtime may fail."
        return signatures, answers

    assert_matches(
        seen(serialization.save, str(tmp_path / "a")), seen(upstream("serialization").save, str(tmp_path / "b"))
    )


@pytest.mark.parametrize("kind", with_slow(["convolution", "lookup", "lstm"], "lstm"))
def test_keras_model_behind_a_serving_function(serialization, keras, kind, folder, assert_matches):
    model, batch = KINDS[kind](keras)
    root = tf.Module()
    root.model = model
    spec = tf.TensorSpec.from_tensor(tf.constant(batch["x"]), "x")
    serialization.save(root, folder, tf.function(lambda x: {"y": model(x, training=False)}, [spec]))
    for loader in LOADERS.values():
        with loader(folder) as call:
            assert_matches(call(**batch), {"y": model(tf.constant(as_input(model, batch)))}, atol=1e-5)


DTYPES = [tf.float16, tf.bfloat16, tf.float64, tf.int8, tf.uint64, tf.complex64, tf.bool, tf.string]


def test_variables_of_any_dtype_and_their_settings(round_trip, assert_matches):
    root = tf.Module()
    root.values = [
        tf.Variable(tf.constant(["a"]) if dtype == tf.string else tf.cast([1], dtype), trainable=False)
        for dtype in DTYPES
    ]
    root.growing = tf.Variable([1.0, 2.0], shape=[None], name="growing")
    loaded = round_trip(root)
    assert_matches([*loaded.values, loaded.growing], [*root.values, [1.0, 2.0]])
    assert [each.dtype for each in loaded.values] == DTYPES
    assert (
        loaded.growing.name,
        loaded.growing.shape.as_list(),
        loaded.growing.trainable,
        loaded.values[0].trainable,
    ) == ("growing:0", [None], True, False)


def test_shared_and_cyclic_references(round_trip):
    root = scaler()
    root.child = tf.Module()
    root.child.parent, root.child.by_name, root.child.pair = root, {"a.b/c": root.factor}, (root.factor, [root.child])
    loaded = round_trip(root)
    assert (loaded.child.parent is loaded, loaded.child.pair[1][0] is loaded.child) == (True, True)
    assert loaded.child.by_name["a.b/c"] is loaded.child.pair[0] is loaded.factor


def test_cached_variable_and_captured_constant(round_trip, folder, assert_matches):
    root, offsets = scaler(caching_device="/cpu:0"), tf.range(500.0)
    root.shift = tf.function(lambda x: x * root.factor + offsets[7], [tf.TensorSpec([])])
    root.factor.assign(3.0)
    loaded = round_trip(root, root.serve)
    loaded.factor.assign(5.0)
    assert_matches([served(folder), loaded.serve(number([1]))["y"], loaded.shift(1.0)], [3.0, [5.0], 12.0])


def test_several_traces_and_a_bare_function(round_trip, assert_matches):
    root = tf.Module()
    root.twice = tf.function(lambda x: x + x)
    root.bare = root.twice.get_concrete_function(number(0))
    root.twice(tf.constant("a"))
    loaded = round_trip(root)
    assert_matches(
        [loaded.twice(tf.constant("ab")), loaded.twice(number(2)), loaded.bare(x=number(3))], [b"abab", 4.0, 6.0]
    )


def test_assets_of_one_name_and_a_table_with_buckets(serialization, tmp_path, folder, loader, assert_matches):
    root = tf.Module()
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "note").write_text(name)
    root.notes = [tf.saved_model.Asset(str(tmp_path / name / "note")) for name in "aba"]
    root.table = tf.lookup.StaticVocabularyTable(
        tf.lookup.KeyValueTensorInitializer(["b"], tf.constant([0], tf.int64)), 1
    )
    serialization.save(
        root,
        folder,
        tf.function(lambda: root.table.lookup(tf.stack([tf.io.read_file(each) for each in root.notes])), []),
    )
    (tmp_path / "b" / "note").unlink()
    with loader(folder) as call:
        assert_matches(call(), {"output_0": [1, 0, 1]})


def test_several_signatures_with_composite_outputs(round_trip, assert_matches):
    root = scaler()
    composite = tf.function(
        lambda x: (tf.RaggedTensor.from_tensor([x]), tf.sparse.from_dense(x)), [tf.TensorSpec([None])]
    )
    outputs = round_trip(root, {"scale": root.serve, "my parts": composite}).signatures["my parts"](x=number([0, 3]))
    assert_matches(
        outputs, {"output_0": tf.ragged.constant([[0.0, 3.0]]), "output_1": tf.sparse.from_dense([0.0, 3.0])}
    )


def test_a_signature_pairs_each_input_and_output_with_its_name(serialization, folder, loader, assert_matches):
    signature = tf.function(lambda z, a: Point(y=z - a, x=z / a), [tf.TensorSpec([])] * 2)
    serialization.save(tf.Module(), folder, signature)
    with loader(folder) as call:
        assert_matches(call(z=6.0, a=2.0), {"y": 4.0, "x": 3.0})


def test_a_server_finds_the_parts_of_a_sparse_output(serialization, folder, assert_matches):
    serialization.save(tf.Module(), folder, tf.function(lambda: {"y": tf.sparse.from_dense([0.0, 3.0])}, []))
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        info = tf.compat.v1.saved_model.load(session, ["serve"], folder).signature_def["serving_default"].outputs["y"]
        assert_matches(
            list(session.run(tf.compat.v1.saved_model.get_tensor_from_tensor_info(info))), [[[1]], [3.0], [2]]
        )


def test_keys_that_look_like_paths_keep_apart(round_trip, assert_matches):
    root = tf.Module()
    root.parts = {"a/b": tf.Variable(1), "a": {"b": tf.Variable(2)}}
    loaded = round_trip(root)
    assert_matches([loaded.parts["a/b"], loaded.parts["a"]["b"]], [1, 2])


def test_it_can_be_trained_on_and_saved_again_by_tensorflow(round_trip, tmp_path):
    loaded = round_trip(scaler())
    with tf.GradientTape() as tape:
        loss = loaded.serve(number([3]))["y"]
    loaded.factor.assign_sub(tape.gradient(loss, loaded.factor))
    tf.saved_model.save(loaded, str(tmp_path / "again"))
    assert served(str(tmp_path / "again")) == -1


def test_a_loaded_model_can_be_saved(serialization, tmp_path, folder, assert_matches):
    root = grid_models.OBJECTS["vocabulary_file"]()
    tf.saved_model.save(root, str(tmp_path / "first"), root.serve)
    serialization.save(tf.saved_model.load(str(tmp_path / "first")), folder)
    with session_loader(folder) as call:
        assert_matches(call(x=[b"west"]), {"y": [20.0]})


def test_its_saver_can_save(serialization, folder, tmp_path):
    serialization.save(scaler(), folder)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        saver = tf.compat.v1.saved_model.load(session, ["serve"], folder).saver_def
        session.run(saver.save_tensor_name, {saver.filename_tensor_name: str(tmp_path / "copy")})
    assert tf.train.load_variable(str(tmp_path / "copy"), "factor/.ATTRIBUTES/VARIABLE_VALUE") == 2


def test_tensorflows_tools_take_it(serialization, folder):
    serialization.save(scaler(), folder)
    assert tf.saved_model.experimental.read_fingerprint(folder).checkpoint_hash
    assert tf.lite.TFLiteConverter.from_saved_model(folder).convert()[4:8] == b"TFL3"


def stray_variable():
    stray = tf.Variable(1.0)
    return scaler(), tf.function(lambda: stray + 1, [])


def marked_unsaveable():
    @tf.function
    def inner(x):
        tf.compat.v1.get_default_graph().mark_as_unsaveable("It is bound to this process.")
        return x

    return holding(outer=endpoint(inner)), {}


class Needy(tf.Module):
    """It cannot be loaded before its `need`."""

    def _deserialization_dependencies(self, children):
        return {"need": self.need}


def needs_in_a_circle():
    hen, egg = Needy(), Needy()
    hen.need, egg.need = egg, hen
    return hen, None


def needs_a_stray():
    needy = Needy()
    vars(needy)["need"] = tf.Variable(1.0)  # Not tracked.
    return needy, None


UNSAVEABLE = {
    "stray_variable": stray_variable,
    "no_input_signature": lambda: (scaler(), tf.function(lambda x: x)),
    "nested_output": lambda: (scaler(), tf.function(lambda: {"a": [number(1)]}, [])),
    "root": lambda: ([], None),
    "signatures_attribute": lambda: (holding(signatures=tf.Variable(1)), None),
    "marked_unsaveable": marked_unsaveable,
    "needs_in_a_circle": needs_in_a_circle,
    "needs_a_stray": needs_a_stray,
}


@pytest.mark.parametrize("problem", UNSAVEABLE)
def test_what_cannot_be_saved_is_refused_before_anything_is_written(serialization, folder, problem):
    root, signatures = UNSAVEABLE[problem]()
    with pytest.raises((ValueError, AssertionError)):
        serialization.save(root, folder, signatures)
    assert not Path(folder).exists()


def test_saving_inside_a_function_is_an_error(serialization, folder):
    root = scaler()
    with pytest.raises((NotImplementedError, AssertionError), match=r"(?i)sav.* inside .*tf\.function"):
        tf.function(lambda: serialization.save(root, folder))()
    assert not Path(folder).exists()


def test_a_variable_is_freed_as_soon_as_its_user_drops_it(serialization, folder):
    root = holding(weight=tf.Variable(1.0))
    weight = weakref.ref(root.weight)
    gc.disable()
    try:
        serialization.save(root, folder)
        del root
        assert weight() is None
    finally:
        gc.enable()


def test_the_default_graph_gains_nothing(serialization, folder):
    def contents(graph):
        return graph.version, [key for key in graph.get_all_collection_keys() for _ in graph.get_collection(key)]

    root = grid_models.OBJECTS["vocabulary_file"]()
    before = contents(tf.compat.v1.get_default_graph())
    serialization.save(root, folder, root.serve)
    assert contents(tf.compat.v1.get_default_graph()) == before


def test_writing_over_a_model_keeps_every_other_file(serialization, folder):
    serialization.save(scaler(2.0), folder)
    others = {"assets.extra/warmup": b"a", "NOTES": b"b", "variables/mine": b"c"}
    for name, content in others.items():
        Path(folder, name).parent.mkdir(exist_ok=True)
        Path(folder, name).write_bytes(content)
    serialization.save(scaler(3.0), folder)
    assert (
        served(folder),
        others.items() <= files_in(folder).items(),
        [path.name for path in Path(folder).parent.iterdir()],
    ) == (
        3,
        True,
        ["model"],
    )


def with_note(path, text):
    path.write_text(text)
    root = scaler()
    root.note = tf.saved_model.Asset(str(path))
    return root


@pytest.mark.parametrize("can_link", [True, False], ids=["in_one_step", "by_two_renames"])
def test_writing_over_a_model_drops_its_old_assets(serialization, tmp_path, folder, can_link):
    serialization.save(with_note(tmp_path / "old.txt", "a"), folder)
    with contextlib.nullcontext() if can_link else mock.patch("os.symlink", side_effect=OSError):
        serialization.save(with_note(tmp_path / "new.txt", "b"), folder)
    assert (files_in(Path(folder, "assets")), list(tmp_path.glob(".*"))) == ({"new.txt": b"b"}, [])


def test_a_users_file_is_never_lost_to_an_asset_of_its_name(serialization, tmp_path, folder):
    serialization.save(with_note(tmp_path / "old.txt", "a"), folder)
    Path(folder, "assets", "new.txt").write_text("mine")
    with contextlib.suppress(ValueError):
        serialization.save(with_note(tmp_path / "new.txt", "b"), folder)
    assert b"mine" in files_in(folder).values()


def test_a_model_joins_the_checkpoints_and_notes_in_a_folder(serialization, folder):
    root = scaler(5.0)
    newest = tf.train.CheckpointManager(tf.train.Checkpoint(root), folder, max_to_keep=1).save()
    Path(folder, "notes.txt").write_text("mine")
    before = files_in(folder)
    serialization.save(root, folder)
    assert before.items() <= files_in(folder).items()
    assert (served(folder), tf.train.latest_checkpoint(folder)) == (5, newest)


def test_the_current_folder_is_saved_to_and_then_written_over(serialization, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for factor in (5.0, 6.0):
        serialization.save(scaler(factor), ".")
        assert served(".") == factor


def test_a_file_system_of_tensorflows_takes_a_model_and_its_asset(serialization, tmp_path, assert_matches):
    folder = f"ram://{uuid.uuid4().hex}/1"
    serialization.save(with_note(tmp_path / "note.txt", "in memory"), folder)
    loaded = tf.saved_model.load(folder)
    assert_matches([loaded.serve([4.0]), tf.io.read_file(loaded.note)], [{"y": [8.0]}, b"in memory"])


def test_a_failure_midway_leaves_the_previous_export_whole(serialization, folder, tmp_path):
    serialization.save(scaler(2.0), folder)
    before, root = files_in(folder), scaler(3.0)
    (tmp_path / "note").write_text("a")
    root.note = tf.saved_model.Asset(str(tmp_path / "note"))
    full = OSError("No space left on device")
    with (
        mock.patch("tensorflow.io.gfile.copy", side_effect=full),
        mock.patch("tensorflow.python.lib.io.file_io.copy", side_effect=full),
        pytest.raises(OSError),
    ):
        serialization.save(root, folder)
    assert files_in(folder) == before


@pytest.mark.usefixtures("only_the_reference")
def test_a_failure_among_the_renames_puts_the_previous_export_back(serialization, folder):
    def rename(source, destination, real=tf.io.gfile.rename, **options):
        if destination.endswith("saved_model.pb") and ".old" not in source + destination:
            raise OSError("The new graph cannot arrive")
        real(source, destination, **options)

    serialization.save(scaler(2.0), folder)
    before = files_in(folder)
    with (
        mock.patch(RENAME, rename),
        pytest.raises(OSError, match="cannot arrive"),
    ):
        serialization.save(scaler(3.0), folder)
    assert files_in(folder) == before


@pytest.mark.usefixtures("only_the_reference")
def test_a_kill_at_any_step_of_writing_over_would_leave_a_whole_model(serialization, folder, tmp_path):
    def look_then_rename(source, destination, real=tf.io.gfile.rename):
        files = files_in(folder)
        in_place = {name: content for name, content in files.items() if not name.startswith(".")}
        aside = {name.partition("/")[2]: content for name, content in files.items() if ".old/" in name}
        moments.append((in_place | aside == old, in_place == old or "saved_model.pb" not in in_place))
        real(source, destination)

    serialization.save(with_note(tmp_path / "note", "old"), folder)
    old, moments, root = files_in(folder), [], with_note(tmp_path / "note", "new")
    root.extra = tf.Variable(1)
    with mock.patch(RENAME, look_then_rename):
        serialization.save(root, folder)
    assert set(moments) == {(True, True)}  # The old model can be put together again, and no mix of two loads.


def test_the_same_object_gives_the_same_bytes(serialization, tmp_path):
    root = grid_models.OBJECTS["vocabulary_file"]()
    root.other = scaler(caching_device="/cpu:0")
    for name in "ab":
        serialization.save(root, str(tmp_path / name), root.serve)
    first, second = files_in(tmp_path / "a"), files_in(tmp_path / "b")
    assert [name for name in first if first[name] != second[name]] == []


def test_oldest_runtime_refuses_a_model_that_would_break_there(serialization, folder):
    if "oldest_runtime" not in inspect.signature(serialization.save).parameters:
        pytest.skip("this writer has no oldest_runtime")
    root = grid_models.OBJECTS["new_kernel"]()
    for release, reason in (("2.12", "ApproxTopK"), ("1.0", "2.22")):
        with pytest.raises(ValueError, match=reason):
            serialization.save(root, folder, oldest_runtime=release)
    assert not Path(folder).exists()
    serialization.save(root, folder, oldest_runtime="2.15")
    assert list(signatures_of(folder)) == ["serving_default"]
