"""What an Estimator and its RunConfig take, and what users' functions are given."""

import functools
import json

import numpy as np
import pytest
import tensorflow as tf

from . import line

v1 = tf.compat.v1


def test_config_defaults(estimator, assert_as_recorded):
    names = """model_dir tf_random_seed save_summary_steps save_checkpoints_steps save_checkpoints_secs
        keep_checkpoint_max
        keep_checkpoint_every_n_hours log_step_count_steps session_creation_timeout_secs checkpoint_save_graph_def
        is_chief master task_type task_id num_ps_replicas num_worker_replicas global_id_in_cluster"""
    assert_as_recorded({name: getattr(estimator.RunConfig(), name) for name in names.split()})


def test_replace_gives_a_copy_and_one_pace_clears_the_other(estimator):
    config = estimator.RunConfig()
    changed = config.replace(save_checkpoints_steps=5, tf_random_seed=1)
    assert (changed.save_checkpoints_steps, changed.save_checkpoints_secs, changed.tf_random_seed) == (5, None, 1)
    assert (config.save_checkpoints_secs, config.tf_random_seed) == (600, None)
    with pytest.raises(AttributeError):
        config.tf_random_seed = 3


@pytest.mark.parametrize(
    "settings",
    [
        {"save_checkpoints_steps": 1, "save_checkpoints_secs": 1},
        {"save_summary_steps": -1},
        {"keep_checkpoint_max": -1},
        {"log_step_count_steps": 0},
        {"tf_random_seed": 1.5},
        {"session_config": {}},
        {"model_dir": ""},
        {"device_fn": lambda node: ""},
        {"master": "elsewhere"},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_a_bad_setting_is_a_value_error(estimator, settings):
    with pytest.raises(ValueError):
        estimator.RunConfig().replace(**settings)


BAD_ESTIMATORS = {
    "no_model_fn": {"model_fn": None},
    "no_features": {"model_fn": lambda x, labels: None},
    "unknown_parameter": {"model_fn": lambda features, rate: None},
    "params_not_taken": {"params": {"rate": 1}},
    "config": {"config": {}},
    "warm_start": {"warm_start_from": 3},
}


@pytest.mark.parametrize("name", BAD_ESTIMATORS)
def test_a_bad_estimator_is_a_value_error(estimator, name):
    with pytest.raises(ValueError):
        estimator.Estimator(**{"model_fn": lambda features: None, **BAD_ESTIMATORS[name]})


def test_model_dir_comes_from_one_place(estimator, tmp_path):
    config = estimator.RunConfig(model_dir=tmp_path)
    assert estimator.Estimator(lambda features: None, config=config).model_dir == str(tmp_path)
    assert tf.io.gfile.isdir(estimator.Estimator(lambda features: None).model_dir)
    with pytest.raises(ValueError):
        estimator.Estimator(lambda features: None, tmp_path / "other", config)


def test_functions_get_the_arguments_that_they_name(estimator, tmp_path):
    seen = []

    def input_fn(size, params, mode, config):
        seen.append((size, params["rate"], mode, config.tf_random_seed))
        return line.batches(1)()

    def model_fn(config, params, mode, labels, features):
        seen.append((params.pop("rate"), mode, config.model_dir, v1.get_default_graph().seed))
        return line.model_fn_for(estimator)(features, labels, mode)

    model = estimator.Estimator(model_fn, tmp_path, estimator.RunConfig(tf_random_seed=7), {"rate": 3})
    model.evaluate(functools.partial(input_fn, 8))
    assert seen == [(8, 3, "eval", 7), (3, "eval", str(tmp_path), 7)]
    assert model.params == {"rate": 3}


def test_a_partials_keyword_is_not_overridden(estimator, tmp_path):
    def input_fn(mode):
        assert mode == "mine"
        return line.batches(1)()

    assert line.model(estimator, tmp_path).evaluate(functools.partial(input_fn, mode="mine"))["loss"] == 10


BAD_CALLS = {
    "both_limits": (ValueError, lambda model: model.train(line.batches(), steps=1, max_steps=1)),
    "no_steps": (ValueError, lambda model: model.train(line.batches(), steps=0)),
    "no_max_steps": (ValueError, lambda model: model.train(line.batches(), max_steps=0)),
    "no_eval_steps": (ValueError, lambda model: model.evaluate(line.batches(), steps=0)),
    "hook": (TypeError, lambda model: model.train(line.batches(1), hooks=[print])),
    "listener": (TypeError, lambda model: model.train(line.batches(1), saving_listeners=[print])),
    "three_parts": (ValueError, lambda model: model.train(lambda: (1, 2, 3))),
    "untrained_names": (ValueError, lambda model: model.get_variable_names()),
    "untrained_value": (ValueError, lambda model: model.get_variable_value("w")),
}


@pytest.mark.parametrize("name", BAD_CALLS)
def test_a_bad_call_is_refused(estimator, name, tmp_path):
    error, call = BAD_CALLS[name]
    model = line.model(estimator, tmp_path)
    with pytest.raises(error):
        call(model)


@pytest.mark.parametrize("model_fn", [lambda features: None, lambda features, labels: 3], ids=["no_labels", "no_spec"])
def test_a_model_fn_that_does_not_fit_is_a_value_error(estimator, model_fn, tmp_path):
    with pytest.raises(ValueError):
        estimator.Estimator(model_fn, tmp_path).train(line.batches(1))


def test_logit_fn_gets_the_arguments_that_it_names(estimator, graph):
    logits = tf.constant(1.0)
    assert estimator.experimental.call_logit_fn(lambda features, params: params, 0, "train", logits, None) is logits
    with pytest.raises(ValueError):
        estimator.experimental.call_logit_fn(lambda features: 1.0, 0, "train", None, None)


def test_numpy_input_fn(estimator, tmp_path, assert_matches):
    x, y = {"x": np.float32([[1], [2], [3]])}, np.float32([[2], [4], [6]])
    model = line.model(estimator, tmp_path)
    model.train(estimator.inputs.numpy_input_fn(x, y, batch_size=2, num_epochs=4, shuffle=True))
    assert model.get_variable_value("global_step") == 6
    predictions = model.predict(estimator.inputs.numpy_input_fn(x, batch_size=2, shuffle=False))
    assert_matches(np.array([each["y"] for each in predictions]), x["x"] * model.get_variable_value("w"))
    with pytest.raises(ValueError):
        estimator.inputs.numpy_input_fn(x, y)


def test_a_lone_chief_in_tf_config_is_one_machine(estimator, monkeypatch, tmp_path):
    task = {"cluster": {"chief": ["localhost:1"]}, "task": {"type": "chief", "index": 0}, "model_dir": str(tmp_path)}
    monkeypatch.setenv("TF_CONFIG", json.dumps(task))
    assert (estimator.RunConfig().is_chief, estimator.RunConfig().model_dir) == (True, str(tmp_path))


def test_a_strategy_is_kept(estimator):
    strategy = tf.distribute.OneDeviceStrategy("/cpu:0")
    assert estimator.RunConfig().replace(train_distribute=strategy).train_distribute is strategy


def test_device_fn_and_session_config_reach_the_training_graph(estimator, tmp_path):
    devices = []
    two_cpus = v1.ConfigProto(device_count={"CPU": 2})  # With no soft placement, so a missing device is an error.
    model = line.model(
        estimator,
        tmp_path,
        {"scaffold": lambda predicted: devices.append(predicted.device)},
        session_config=two_cpus,
        device_fn=lambda op: "/device:CPU:1" if op.type == "Mul" else op.device,
    )
    assert (model.train(line.batches(1)).get_variable_value("w"), devices) == (1, ["/device:CPU:1"])


def test_without_graph_defs_only_the_variables_are_saved(estimator, tmp_path):
    line.model(estimator, tmp_path, checkpoint_save_graph_def=False).train(line.batches(1))
    assert (line.saved_steps(tmp_path), [*tmp_path.glob("*.meta"), *tmp_path.glob("*.pbtxt")]) == ([0, 1], [])


@pytest.mark.parametrize("method", ["train", "evaluate"])
def test_a_spec_for_another_mode_is_an_error(estimator, tmp_path, method):
    model = estimator.Estimator(lambda features, labels: estimator.EstimatorSpec("infer", features["x"]), tmp_path)
    with pytest.raises((ValueError, TypeError)):
        getattr(model, method)(line.batches(1))


@pytest.mark.parametrize(
    ("error", "x"), [(TypeError, [1.0, 2.0]), (ValueError, {"x": np.ones(3)})], ids=["list", "other_length"]
)
def test_numpy_input_fn_refuses_bad_features(estimator, graph, error, x):
    with pytest.raises(error):
        estimator.inputs.numpy_input_fn(x, np.ones(2), shuffle=False)()


def test_a_warm_start_from_nothing_is_a_value_error(estimator):
    with pytest.raises(ValueError):
        estimator.WarmStartSettings("")


@pytest.mark.usefixtures("only_the_reference")
def test_a_strategys_scope_is_refused(estimator, tmp_path):
    with tf.distribute.OneDeviceStrategy("/cpu:0").scope(), pytest.raises(NotImplementedError, match="strategy"):
        line.model(estimator, tmp_path).train(line.batches(1))
