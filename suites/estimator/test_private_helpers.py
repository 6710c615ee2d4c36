"""The helpers in upstream's private modules that libraries build on."""

import os

import pytest
import tensorflow as tf

from . import line

v1 = tf.compat.v1


def test_a_config_is_completed_as_an_estimator_would(estimator, private, tmp_path):
    given = estimator.RunConfig(tf_random_seed=3)
    config = private("estimator").maybe_overwrite_model_dir_and_session_config(given, tmp_path)
    assert (config.model_dir, config.tf_random_seed, given.model_dir) == (str(tmp_path), 3, None)
    assert config.session_config == private("run_config").get_default_session_config()
    assert config.session_config.allow_soft_placement


def test_a_usage_gauge_keeps_what_it_is_told(private):
    gauge = private("estimator")._canned_estimator_api_gauge
    gauge.get_cell("Ranker").set("Listwise")
    assert gauge.get_cell("Ranker").value() == "Listwise"


@pytest.mark.usefixtures("graph")
def test_written_metrics_are_read_back_in_the_order_of_their_steps(private, tmp_path):
    for step, loss in ((20, 0.25), (10, 0.5)):
        private("estimator")._write_dict_to_summary(str(tmp_path), {"loss": loss, "global_step": step}, step)
    metrics = private("early_stopping").read_eval_metrics(str(tmp_path))
    assert list(metrics.items()) == [(10, {"loss": 0.5}), (20, {"loss": 0.25})]
    assert private("early_stopping").read_eval_metrics(str(tmp_path / "absent")) == {}


def test_filters_choose_the_exports_to_delete(private, tmp_path):
    gc = private("gc")
    for name in ("9", "10", "11", "notes"):
        (tmp_path / name).mkdir()

    def parse(path):
        name = path.path.rpartition("/")[2]
        return path._replace(export_version=int(name)) if name.isdigit() else None

    paths = gc._get_paths(str(tmp_path), parse)
    newest = gc._largest_export_versions(2)
    assert gc._negation(newest)(paths) == [gc.Path(str(tmp_path / "9"), 9)]
    assert gc._union(newest, gc._negation(newest))(paths) == paths


@pytest.mark.usefixtures("graph")
def test_a_dataset_is_split_into_features_labels_and_the_hook_that_starts_it(private):
    features, labels, hooks = private("util").parse_input_fn_result(line.batches(1)())
    with v1.train.MonitoredSession(hooks=hooks) as session:
        values = session.run([features["x"], labels])
    assert [value.tolist() for value in values] == [line.X, line.Y]


@pytest.mark.usefixtures("graph")
def test_signatures_are_built_for_a_receiver_made_from_an_input_fn(estimator, private):
    export = private("export.export")
    receiver = export.build_supervised_input_receiver_fn_from_input_fn(line.batches(1))()
    outputs = {"double": estimator.export.PredictOutput(2 * receiver.features["x"])}
    signatures = export.build_all_signature_defs(receiver.receiver_tensors, outputs, {"bare": receiver.features["x"]})
    inputs = {name: sorted(signature.inputs) for name, signature in signatures.items()}
    assert inputs == {"double": ["label", "x"], "bare:double": ["input"]}


def test_an_exports_folder_is_a_timestamp_and_is_staged_beside_it(private, tmp_path):
    export = private("export.export")
    base, version = os.path.split(export.get_timestamped_export_dir(str(tmp_path)))
    assert (base, len(version), version.isdigit()) == (bytes(tmp_path), 10, True)
    assert export.get_temp_export_dir(base + b"/" + version) == base + b"/temp-" + version
