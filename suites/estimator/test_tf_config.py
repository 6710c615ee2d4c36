"""RunConfig reads TF_CONFIG. No case here opens a session, so no address is ever used."""

import json

import pytest
import tensorflow as tf

from . import line

CLUSTER = {"ps": ["localhost:1", "localhost:2"], "worker": ["localhost:3", "localhost:4"], "chief": ["localhost:5"]}
LONE_CHIEF = {"chief": ["localhost:5"]}


def task(job, index, cluster=CLUSTER):
    return {"cluster": cluster, "task": {"type": job, "index": index}}


@pytest.fixture
def config_for(estimator, monkeypatch):
    def read(tf_config):
        monkeypatch.setenv("TF_CONFIG", json.dumps(tf_config))
        return estimator.RunConfig()

    return read


# The master, the number in the cluster, whether it is the chief, and the counts of workers and of parameter servers.
PLACES = {
    "alone": ({}, ("", 0, True, 1, 0)),
    "lone_chief": (task("chief", 0, LONE_CHIEF), ("", 0, True, 1, 0)),
    "chief": (task("chief", 0), ("grpc://localhost:5", 0, True, 3, 2)),
    "worker": (task("worker", 1), ("grpc://localhost:4", 2, False, 3, 2)),
    "ps": (task("ps", 1), ("grpc://localhost:2", 4, False, 3, 2)),
    "evaluator": (task("evaluator", 0), ("", None, False, 0, 0)),
    "master": (
        task("master", 0, {"master": ["localhost:5"], "ps": ["localhost:1"]}),
        ("grpc://localhost:5", 0, True, 1, 1),
    ),
    "session_master": ({**task("worker", 0), "session_master": "localhost:6"}, ("localhost:6", 1, False, 3, 2)),
}


@pytest.mark.parametrize("name", PLACES)
def test_a_task_knows_its_place(config_for, name):
    tf_config, expected = PLACES[name]
    config = config_for(tf_config)
    counts = (config.num_worker_replicas, config.num_ps_replicas)
    assert (config.master, config.global_id_in_cluster, config.is_chief, *counts) == expected


def test_a_worker_has_the_cluster_and_talks_only_to_the_parameter_servers(config_for):
    config = config_for({**task("worker", 1), "service": {"queue": "batch"}}).replace(tf_random_seed=1)
    assert (config.task_type, config.task_id, config.cluster_spec.as_dict()) == ("worker", 1, CLUSTER)
    assert list(config.session_config.device_filters) == ["/job:ps", "/job:worker/task:1"]
    assert config.service == {"queue": "batch"}


UNSOUND = {
    "no_chief": task("worker", 0, {"worker": ["localhost:1"]}),
    "two_chiefs": task("chief", 0, {"chief": ["localhost:1", "localhost:2"]}),
    "chief_and_master": task("chief", 0, {"chief": ["localhost:1"], "master": ["localhost:2"]}),
    "master_and_evaluator": task("evaluator", 0, {"master": ["localhost:1"]}),
    "no_task": {"cluster": CLUSTER},
    "no_index": task("chief", None),
    "negative_index": task("evaluator", -1),
    "index_too_large": task("worker", 2),
    "unknown_job": task("reader", 0),
    "chief_of_nothing": task("chief", 0, {}),
    "second_worker_of_nothing": task("worker", 1, {}),
    "empty_model_dir": {"model_dir": ""},
}


@pytest.mark.parametrize("name", UNSOUND)
def test_an_unsound_tf_config_is_a_value_error(config_for, name):
    with pytest.raises(ValueError):
        config_for(UNSOUND[name])


def test_a_service_that_is_no_object_is_a_type_error(config_for):
    with pytest.raises(TypeError):
        config_for({"service": "batch"})


def test_tf_2s_parameter_server_strategy_is_a_value_error(estimator):
    strategy = object.__new__(tf.distribute.experimental.ParameterServerStrategy)  # A real one would connect.
    with pytest.raises(ValueError):
        estimator.RunConfig(train_distribute=strategy)


@pytest.mark.parametrize("job", ["ps", "evaluator"])
def test_a_task_that_never_trains_is_a_value_error_in_train(estimator, config_for, tmp_path, job):
    model = estimator.Estimator(line.model_fn_for(estimator), str(tmp_path), config_for(task(job, 0)))
    with pytest.raises(ValueError):
        model.train(line.batches(1))


@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize("name", ["chief", "worker", "ps", "evaluator", "master"])
def test_training_on_a_cluster_is_refused(estimator, config_for, tmp_path, name):
    model = estimator.Estimator(line.model_fn_for(estimator), str(tmp_path), config_for(PLACES[name][0]))
    with pytest.raises(NotImplementedError, match="TF_CONFIG"):
        estimator.train_and_evaluate(model, estimator.TrainSpec(line.batches(1)), estimator.EvalSpec(line.batches(1)))
    if name in ("chief", "worker", "master"):
        with pytest.raises(NotImplementedError, match="TF_CONFIG"):
            model.train(line.batches(1))
