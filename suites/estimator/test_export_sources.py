"""Where an export takes its values from, and what a BestExporter takes for the best so far."""

import os
from pathlib import Path

import pytest
import tensorflow as tf

from ..warned import warned
from . import line

v1 = tf.compat.v1


@pytest.fixture
def checkpoint(tmp_path):
    """The prefix of a checkpoint in which w is 3."""
    with tf.Graph().as_default(), v1.Session() as session:
        v1.train.create_global_step()
        v1.get_variable("w", initializer=3.0)
        session.run(v1.global_variables_initializer())
        return v1.train.Saver().save(session, str(tmp_path / "source" / "model.ckpt"), write_meta_graph=False)


@pytest.fixture
def export(estimator, checkpoint, tmp_path):
    def export(extras=None, warm_start_from=checkpoint):
        model = line.model(estimator, tmp_path / "model", extras, warm_start_from)
        return os.fsdecode(model.export_saved_model(str(tmp_path / "export"), line.raw_receiver(estimator)))

    return export


def served(folder):
    with tf.Graph().as_default(), v1.Session() as session:
        signature = v1.saved_model.load(session, ["serve"], folder).signature_def["serving_default"]
        return session.run(signature.outputs["y"].name, {signature.inputs["x"].name: line.X}).tolist()


def test_a_warm_start_may_be_from_a_checkpoint_or_from_an_export(export):
    first = export()
    assert served(first) == served(export(warm_start_from=first)) == [[3], [6]]


def test_a_checkpoint_with_no_global_step_counts_as_step_0(private, tmp_path):
    tf.train.Checkpoint(w=tf.Variable(3.0)).save(str(tmp_path / "objects"))
    assert private("estimator")._load_global_step_from_checkpoint_dir(str(tmp_path)) == 0


def test_a_warm_start_from_an_empty_folder_has_nothing_to_export(export, tmp_path):
    with pytest.raises(ValueError):
        export(warm_start_from=str(tmp_path))


def test_a_scaffolds_local_init_op_runs_when_the_export_is_loaded(export):
    def scaffold(predicted):
        return v1.train.Scaffold(local_init_op=tf.group(v1.trainable_variables()[0].assign_add(1.0)))

    assert served(export({"scaffold": scaffold})) == [[4], [8]]


def test_an_asset_whose_path_is_not_a_constant_is_a_type_error(export):
    def add_asset(predicted):
        v1.add_to_collection(v1.GraphKeys.ASSET_FILEPATHS, tf.as_string(predicted))

    with pytest.raises(TypeError):
        export({"scaffold": add_asset})


def test_the_older_export_method_keeps_default_attributes(estimator, checkpoint, tmp_path):
    model = estimator.v1.Estimator(line.model_fn_for(estimator), str(tmp_path / "source"))
    folder = model.export_savedmodel(str(tmp_path / "export"), line.raw_receiver(estimator))
    with tf.Graph().as_default(), v1.Session() as session:
        meta_graph = v1.saved_model.load(session, ["serve"], folder)
    (weight,) = (node for node in meta_graph.graph_def.node if node.name == "w")
    assert (meta_graph.meta_info_def.stripped_default_attrs, "container" in weight.attr) == (False, True)


@pytest.mark.usefixtures("only_the_reference")
def test_a_method_that_tf_serving_lacks_is_left_out_with_a_warning(estimator, checkpoint, tmp_path):
    def outputs(predicted):
        for_training = estimator.export.TrainOutput(predictions=predicted)
        return {"serving_default": estimator.export.PredictOutput(predicted), "other": for_training}

    model = line.model(estimator, tmp_path / "source", {"export_outputs": outputs})
    with warned(1, "keeps ['serving_default']", "other: TF Serving does not take its method"):
        model.export_saved_model(tmp_path / "export", line.parsing_receiver(estimator))


@pytest.mark.usefixtures("graph")
def test_signatures_of_outputs_with_no_names_are_a_value_error(estimator, private):
    with pytest.raises(ValueError):
        private("export.export").build_all_signature_defs(tf.constant(1.0), [])


class Exporting:
    """What an exporter uses of an Estimator. Its exports are empty folders."""

    def __init__(self, model_dir):
        self.model_dir = str(model_dir)

    def export_saved_model(self, base, *_, **__):
        folder = Path(base, str(10**9 + len(list(Path(base).glob("*")))))
        folder.mkdir(parents=True)
        return os.fsencode(folder)


def exports(exporter, folder, **result):
    return exporter.export(Exporting(folder), str(folder / "export"), "checkpoint", result, False) is not None


@pytest.mark.usefixtures("graph")
@pytest.mark.parametrize(
    ("pattern", "loss", "is_exported"),
    [
        ("eval/*.tfevents.*", 1.5, False),
        ("eval/*.tfevents.*", 0.5, True),
        ("e*/*.tfevents.*", 1.5, False),
        (None, 9.0, True),
    ],
    ids=["worse", "better", "own_pattern", "no_pattern"],
)
def test_a_new_best_exporter_must_beat_the_best_in_the_event_files(estimator, pattern, loss, is_exported, tmp_path):
    with v1.summary.FileWriter(str(tmp_path / "eval")) as writer:
        for step, earlier_loss in enumerate([3.0, 1.0, 2.0], 1):
            writer.add_summary(v1.Summary(value=[{"tag": "loss", "simple_value": earlier_loss}]), step)
    Exporting(tmp_path).export_saved_model(tmp_path / "export")
    exporter = estimator.BestExporter("best", print, pattern)
    assert exports(exporter, tmp_path, loss=loss, global_step=4) is is_exported


def test_a_best_exporter_with_no_loss_to_compare_is_a_value_error(estimator, tmp_path):
    exporter = estimator.BestExporter("best", print, None)
    assert exports(exporter, tmp_path, accuracy=0.5)
    with pytest.raises(ValueError):
        exports(exporter, tmp_path, accuracy=0.6)
