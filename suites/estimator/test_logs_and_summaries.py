"""What people search the log for, and what TensorBoard reads."""

import logging
import re

import numpy as np
import pytest
import tensorflow as tf

from . import line

v1 = tf.compat.v1


@pytest.fixture
def logged():
    """A function that gives a pattern's group from each line of TensorFlow's log, at INFO, that has it."""
    lines, logger, handler = [], tf.get_logger(), logging.Handler()
    handler.emit = lambda record: lines.append(record.getMessage())
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    yield lambda pattern: [match[1] for text in lines if (match := re.search(pattern, text))]
    logger.removeHandler(handler)
    logger.setLevel(level)


def events_in(folder):
    v1.summary.FileWriterCache.clear()
    return [event for path in folder.glob("*.tfevents.*") for event in v1.train.summary_iterator(str(path))]


def test_the_log_tells_of_training_evaluation_and_export(estimator, tmp_path, logged, assert_matches):
    model = line.model(estimator, tmp_path, save_checkpoints_steps=2, log_step_count_steps=2)
    model.train(line.batches(), max_steps=5).train(line.batches(), max_steps=5)
    model.evaluate(line.batches(), steps=2)
    model.export_saved_model(str(tmp_path / "export"), line.raw_receiver(estimator))

    def numbers(pattern):
        return np.float32(logged(pattern))

    assert logged(r"Saving checkpoints for (\d+) into .*model\.ckpt") == ["0", "2", "4", "5"]
    assert_matches(numbers(r"^loss = ([\d.]+), step = \d+"), np.float32([line.loss_after(step) for step in (0, 2, 4)]))
    assert list(numbers(r"global_step/sec: (\S+)") > 0) == [True, True]
    assert_matches(numbers(r"Loss for final step: (\S+)\.$"), np.float32([line.loss_after(4)]))
    assert len(logged("(Skipping training).*max_steps")) == 1
    assert logged(r"Evaluation \[(\d/\d)\]") == ["1/2", "2/2"]
    assert_matches(numbers(r"Saving dict for global step 5: .*loss = ([\d.]+)"), np.float32([line.loss_after(5)]))
    assert logged("Signatures INCLUDED in export for Predict: (.*)") == ["['serving_default']"]
    assert logged(r"SavedModel written to: (.*)/[^/]+/saved_model\.pb") == [str(tmp_path / "export")]


def test_the_event_files_have_the_graph_and_the_checkpoints(estimator, tmp_path):
    model = line.model(estimator, tmp_path).train(line.batches(1))
    model.evaluate(line.batches(1))
    events = events_in(tmp_path)
    graph = next(v1.GraphDef.FromString(event.graph_def) for event in events if event.graph_def)
    assert "w" in [node.name for node in graph.node]
    assert [event.step for event in events if event.session_log.status == v1.SessionLog.CHECKPOINT] == [0, 1]
    (path,) = events_in(tmp_path / "eval")[-1].summary.value
    assert (path.tag, path.tensor.string_val) == ("checkpoint_path", [model.latest_checkpoint().encode()])


def test_tf_summary_writes_from_a_model_fn_with_or_without_tensorboard(estimator, tmp_path, assert_matches):
    pixels = np.uint8([[[[0], [255]]], [[[9], [9]]]])

    def model_fn(features, mode):
        tf.summary.scalar("unwritten", 1.0, step=0)  # With no writer it does nothing.
        writer = tf.summary.create_file_writer(str(tmp_path / "own"))
        with writer.as_default(step=3), tf.control_dependencies([writer.init()]), tf.name_scope("layer"):
            writes = [
                tf.summary.scalar("size", 2, description="How many"),
                tf.summary.text("note", "hello"),
                tf.summary.histogram("spread", [0.0, 1.0, 1.5, 4.0], buckets=2),
                tf.summary.histogram("flat", [7, 7], buckets=2),
                tf.summary.image("picture", pixels / 255, max_outputs=1),
                tf.summary.audio("sound", tf.zeros([1, 4, 1]), 8000),
            ]
        with tf.control_dependencies(writes), tf.control_dependencies([writer.flush()]):
            return estimator.EstimatorSpec(mode, tf.identity(features["x"]))

    next(estimator.Estimator(model_fn, str(tmp_path)).predict(line.batches(1)))
    values = {value.tag: value for event in events_in(tmp_path / "own") for value in event.summary.value}
    plugins = {"size": "scalars", "note": "text", "spread": "histograms", "flat": "histograms", "picture": "images"}
    assert {tag: value.metadata.plugin_data.plugin_name for tag, value in values.items()} == {
        f"layer/{name}": plugin for name, plugin in {**plugins, "sound": "audio"}.items()
    }
    tensors = {tag.removeprefix("layer/"): tf.make_ndarray(value.tensor) for tag, value in values.items()}
    assert (tensors["size"], values["layer/size"].metadata.summary_description) == (2, "How many")
    assert tensors["note"] == b"hello"
    assert_matches(tensors["spread"], np.float64([[0, 2, 3], [2, 4, 1]]))
    assert_matches(tensors["flat"], np.float64([[7, 7, 0], [7, 7, 2]]))
    width, height, png = tensors["picture"]
    assert (width, height, tf.io.decode_png(png).numpy().tolist()) == (b"2", b"1", pixels[0].tolist())
    ((wav, label),) = tensors["sound"]
    assert (int(tf.audio.decode_wav(wav).sample_rate), label) == (8000, b"")
    assert values["layer/sound"].metadata.plugin_data.content == b"\x10\x0b"
