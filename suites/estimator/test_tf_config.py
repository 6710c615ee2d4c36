"""RunConfig reads TF_CONFIG. The cases that start a server or use an address are in suites/clusters."""

import json
import time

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
@pytest.mark.parametrize(("index", "is_chief"), [(0, True), (1, False)])
def test_under_a_strategy_the_first_worker_can_be_the_chief(estimator, monkeypatch, index, is_chief):
    monkeypatch.setenv("TF_CONFIG", json.dumps(task("worker", index, {"worker": CLUSTER["worker"]})))
    config = estimator.RunConfig(train_distribute=tf.distribute.OneDeviceStrategy("/cpu:0"))
    assert (config.is_chief, config.global_id_in_cluster, config.num_worker_replicas) == (is_chief, index, 2)


@pytest.mark.usefixtures("only_the_reference")
def test_a_strategy_for_one_process_is_refused_on_a_cluster(estimator, monkeypatch, tmp_path):
    monkeypatch.setenv("TF_CONFIG", json.dumps(task("chief", 0)))
    model = line.model(estimator, tmp_path, train_distribute=tf.distribute.OneDeviceStrategy("/cpu:0"))
    with pytest.raises(NotImplementedError, match="OneDeviceStrategy on the TF_CONFIG cluster"):
        model.train(line.batches(1))


def test_an_evaluator_evaluates_the_last_checkpoint_exports_it_and_ends(estimator, monkeypatch, tmp_path):
    line.model(estimator, tmp_path).train(line.batches(2))
    monkeypatch.setenv("TF_CONFIG", json.dumps(task("evaluator", 0)))
    exporter = estimator.FinalExporter("final", line.raw_receiver(estimator))
    evaluation = estimator.EvalSpec(line.batches(1), exporters=exporter, start_delay_secs=0, throttle_secs=0)
    estimator.train_and_evaluate(line.model(estimator, tmp_path), estimator.TrainSpec(line.batches(), 2), evaluation)
    assert line.scalars_in(tmp_path / "eval", "loss") == {2: line.loss_after(2)}
    assert len(list(tmp_path.glob("export/final/*"))) == 1


def test_an_evaluator_waits_for_start_delay_secs(estimator, monkeypatch, tmp_path):
    line.model(estimator, tmp_path).train(line.batches(1))
    monkeypatch.setenv("TF_CONFIG", json.dumps(task("evaluator", 0)))
    started, waited = time.monotonic(), []

    def input_fn():
        waited.append(time.monotonic() - started)
        return line.batches(1)()

    evaluation = estimator.EvalSpec(input_fn, start_delay_secs=1, throttle_secs=0)
    estimator.train_and_evaluate(line.model(estimator, tmp_path), estimator.TrainSpec(line.batches(), 1), evaluation)
    assert waited[0] >= 1


@pytest.mark.usefixtures("only_the_reference")
def test_an_evaluator_outlives_a_checkpoint_that_is_deleted_under_it(estimator, monkeypatch, tmp_path):
    chief = line.model(estimator, tmp_path, keep_checkpoint_max=1).train(line.batches(1))
    monkeypatch.setenv("TF_CONFIG", json.dumps(task("evaluator", 0)))

    def input_fn():
        chief.train(line.batches(), max_steps=2)
        return line.batches(1)()

    evaluation = estimator.EvalSpec(input_fn, start_delay_secs=0, throttle_secs=0)
    training = estimator.TrainSpec(line.batches(), 2)
    metrics, _ = estimator.train_and_evaluate(line.model(estimator, tmp_path), training, evaluation)
    assert metrics["loss"] == line.loss_after(2)
