"""The helpers in upstream's private modules that libraries build on."""

import os

import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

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


@pytest.mark.usefixtures("graph")
def test_a_receivers_field_has_numbers_for_keys_only_if_that_is_allowed(private):
    check, tensor = private("export.export").wrap_and_check_input_tensors, tf.constant(1.0)
    assert [list(check(tensor, field)) for field in ("label", "receiver_tensor")] == [["label"], ["input"]]
    assert list(check({1: tensor}, "feature", allow_int_keys=True)) == [1]
    with pytest.raises(ValueError):
        check({1: tensor}, "feature")


@pytest.mark.usefixtures("graph")
def test_a_linear_model_makes_its_variables_at_the_first_call(private):
    model = private("canned.linear").LinearModel([tf.feature_column.numeric_column("x")], units=3)
    logits = [model({"x": tf.constant(line.X)}) for _ in range(2)]
    assert [each.shape for each in logits] == [[2, 3], [2, 3]]
    assert sorted(variable.shape.as_list() for variable in model.trainable_variables) == [[1, 3], [3]]
    assert (len(model.variables), model.bias.shape) == (2, [3])


@pytest.mark.usefixtures("graph")
def test_the_dnn_builder_returns_the_updates_of_its_batch_normalization(private):
    columns, features = [tf.feature_column.numeric_column("x")], {"x": tf.constant(line.X)}
    build = private("canned.dnn")._dnn_model_fn_builder_v2
    _, _, updates = build(1, [2], columns, tf.ones_like, None, True, features, "train")
    (mean,) = (variable for variable in v1.global_variables() if "moving_mean" in variable.name)
    with v1.train.MonitoredSession() as session:
        session.run(updates)
        assert session.run(mean).tolist() == pytest.approx([0.001, 0.001], rel=1e-3)


@pytest.mark.parametrize("use_v2_estimator", [False, True], ids=["v1", "v2"])
def test_keras_gets_the_conversion_of_the_face_that_it_asks_for(
    private, only_the_reference, use_v2_estimator, tmp_path
):
    keras = load_keras(2)
    model = keras.Sequential([keras.Input((1,), name="x"), keras.layers.Dense(1, name="y")])
    model.compile("sgd", "mse")
    convert = private("keras_lib").model_to_estimator
    names = (
        convert(model, model_dir=tmp_path, use_v2_estimator=use_v2_estimator)
        .train(line.batches(1))
        .get_variable_names()
    )
    assert ("y/kernel" in names) != use_v2_estimator
