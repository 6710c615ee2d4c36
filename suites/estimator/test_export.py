import os
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from ..loaders import serialized, session_loader, signatures_of
from . import line

v1 = tf.compat.v1


@pytest.fixture
def trained(estimator, tmp_path):
    """w is 1.5."""
    return line.model(estimator, tmp_path / "model").train(line.batches(2))


@pytest.fixture
def base(tmp_path):
    return str(tmp_path / "export")


@pytest.fixture
def every_mode(estimator, trained, base):
    supervised = estimator.experimental.build_raw_supervised_input_receiver_fn(
        {"x": tf.constant(line.X)}, tf.constant(line.Y)
    )
    receivers = {"train": supervised, "eval": supervised, "infer": line.raw_receiver(estimator)}
    return trained.experimental_export_all_saved_models(base, receivers)


def test_every_mode_runs(every_mode, loader, assert_matches):
    x, y = np.float32(line.X), np.float32(line.Y)
    with loader(every_mode) as call:
        assert_matches(call(x=x), {"y": [[1.5], [3.0]]})
    with loader(every_mode, "train") as call:
        assert_matches(call("train", x=x, label=y), {"loss": line.loss_after(2), "predictions/y": [[1.5], [3.0]]})
    with loader(every_mode, "eval") as call:
        assert_matches(call("eval", x=x, label=y)["metrics/mae/update_op"], 0.75)


def test_every_mode_has_upstreams_signatures_over_one_set_of_variables(every_mode, assert_as_recorded):
    assert_as_recorded({tag: signatures_of(every_mode, tag) for tag in ("train", "eval", "serve")})
    assert_as_recorded(tf.train.list_variables(f"{os.fsdecode(every_mode)}/variables/variables"))


def test_the_exported_train_graph_trains(every_mode, graph, assert_matches):
    with v1.Session() as session:
        inputs = v1.saved_model.load(session, ["train"], every_mode).signature_def["train"].inputs
        session.run(v1.get_collection("saved_model_train_op"), {inputs["x"].name: line.X, inputs["label"].name: line.Y})
        assert_matches(session.run([v1.train.get_global_step(), *v1.trainable_variables()]), [3, line.weight_after(3)])


def test_exports_are_timestamped_folders_in_order(estimator, trained, base, tmp_path, assert_matches):
    old = trained.export_saved_model(
        base, line.parsing_receiver(estimator), checkpoint_path=f"{trained.model_dir}/model.ckpt-0"
    )
    new = trained.export_saved_model(base, line.parsing_receiver(estimator), as_text=True)
    names = [Path(os.fsdecode(folder)).name for folder in (old, new)]
    assert (type(new), sorted(path.name for path in Path(base).iterdir()), len(names[0])) == (bytes, names, 10)
    assert Path(os.fsdecode(new), "saved_model.pbtxt").exists()
    for folder, expected in ((old, 0.0), (new, 3.0)):
        with session_loader(folder) as call:
            assert_matches(call(examples=[serialized(x=[2.0])]), {"y": [[expected]]})


def test_vocabulary_files_and_extra_assets_travel_with_the_export(estimator, tmp_path, base, loader, assert_matches):
    words = tmp_path / "words.txt"
    words.write_text("zero\none\n")

    def lookup(_):
        lines = tf.lookup.TextFileInitializer(
            str(words), tf.string, tf.lookup.TextFileIndex.WHOLE_LINE, tf.int64, tf.lookup.TextFileIndex.LINE_NUMBER
        )
        return {"ids": tf.lookup.StaticHashTable(lines, -1).lookup(tf.constant(["one", "two"]))}

    model = line.model(estimator, tmp_path / "model", {"predictions": lookup}).train(line.batches(1))
    folder = model.export_saved_model(base, line.raw_receiver(estimator), assets_extra={"a/b.txt": str(words)})
    words.unlink()
    assert Path(os.fsdecode(folder), "assets.extra/a/b.txt").read_text() == "zero\none\n"
    with loader(folder) as call:
        assert_matches(call(x=np.float32(line.X)), {"ids": [1, -1]})


def test_each_receiver_alternative_gets_the_signatures(estimator, trained, base, assert_matches):
    def receiver():
        parsed = line.parsing_receiver(estimator)()
        return estimator.export.ServingInputReceiver(
            parsed.features, parsed.receiver_tensors, {"raw": parsed.features["x"]}
        )

    folder = trained.export_saved_model(base, receiver)
    assert list(signatures_of(folder)) == ["raw:serving_default", "serving_default"]
    with session_loader(folder) as call:
        assert_matches(call("raw:serving_default", input=[[2.0]]), {"y": [[3.0]]})


def test_a_signature_that_cannot_be_served_is_left_out(estimator, tmp_path, base):
    def outputs(y):
        export = estimator.export
        unfed, double = (
            export.PredictOutput(y + v1.placeholder(tf.float32)),
            export.RegressionOutput(tf.cast(y, tf.float64)),
        )
        return {"serving_default": export.PredictOutput(y), "unfed": unfed, "double": double}

    model = line.model(estimator, tmp_path / "model", {"export_outputs": outputs}).train(line.batches(1))
    assert list(signatures_of(model.export_saved_model(base, line.parsing_receiver(estimator)))) == ["serving_default"]


def test_a_warm_started_model_exports_before_training(estimator, trained, tmp_path, base, assert_matches):
    model = line.model(estimator, tmp_path / "new", warm_start_from=trained.model_dir)
    with session_loader(model.export_saved_model(base, line.raw_receiver(estimator))) as call:
        assert_matches(call(x=[[2.0]]), {"y": [[3.0]]})


def test_an_export_with_no_checkpoint_or_no_receiver_is_a_value_error(estimator, trained, tmp_path, base):
    with pytest.raises(ValueError):
        line.model(estimator, tmp_path / "new").export_saved_model(base, line.raw_receiver(estimator))
    with pytest.raises(ValueError):
        trained.export_saved_model(base, None)
    with pytest.raises(ValueError):
        trained.experimental_export_all_saved_models(base, {"serve": line.raw_receiver(estimator)})


def test_a_variable_that_the_checkpoint_lacks_is_a_value_error(estimator, trained, base):
    model = line.model(estimator, trained.model_dir, {"predictions": lambda y: y + v1.get_variable("new", [])})
    with pytest.raises(ValueError):
        model.export_saved_model(base, line.raw_receiver(estimator))


def test_no_version_is_visible_until_it_is_whole(estimator, trained, base):
    seen = []

    class Source(os.PathLike):
        """The last file to be written, which looks at the folder as a server would."""

        def __fspath__(self):
            seen.extend(path.name for path in Path(base).iterdir() if path.name.isdecimal())
            return "absent.txt"

    with pytest.raises(tf.errors.NotFoundError):
        trained.export_saved_model(base, line.raw_receiver(estimator), assets_extra={"a.txt": Source()})
    assert seen + [path.name for path in Path(base).iterdir() if path.name.isdecimal()] == []


def test_one_mode_can_be_exported_alone(estimator, trained, base):
    receiver = estimator.experimental.build_raw_supervised_input_receiver_fn({"x": tf.ones([1, 1])}, tf.ones([1, 1]))
    assert list(signatures_of(trained.export_saved_model(base, receiver, experimental_mode="eval"), "eval")) == ["eval"]


def test_default_attributes_are_stripped_for_the_sake_of_older_servers(estimator, trained, base):
    model = line.model(estimator, trained.model_dir, {"predictions": lambda y: tf.matmul(y, y, transpose_b=True)})
    text = Path(
        os.fsdecode(model.export_saved_model(base, line.raw_receiver(estimator), as_text=True)), "saved_model.pbtxt"
    ).read_text()
    assert ('key: "transpose_b"' in text, 'key: "transpose_a"' in text) == (True, False)


def test_a_scaffolds_saver_serves_every_mode(estimator, tmp_path, base, assert_matches):
    def scaffold(_):
        renamed = {"step": v1.train.get_global_step(), "weight": v1.trainable_variables()[0]}
        return v1.train.Scaffold(saver=v1.train.Saver(renamed))

    with tf.Graph().as_default(), v1.Session() as session:
        stored = {"step": tf.Variable(np.int64(2)), "weight": tf.Variable(1.5)}
        session.run(v1.global_variables_initializer())
        checkpoint = v1.train.Saver(stored).save(session, str(tmp_path / "renamed"))
    supervised = estimator.experimental.build_raw_supervised_input_receiver_fn({"x": tf.ones([1, 1])}, tf.ones([1, 1]))
    folder = line.model(estimator, tmp_path / "model", {"scaffold": scaffold}).experimental_export_all_saved_models(
        base, {"eval": supervised, "infer": line.raw_receiver(estimator)}, checkpoint_path=checkpoint
    )
    with session_loader(folder) as call:
        assert_matches(call(x=[[2.0]]), {"y": [[3.0]]})
