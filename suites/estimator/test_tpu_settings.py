"""The settings of a TPUEstimator that have no effect on a CPU are still kept and checked."""

import pytest
import tensorflow as tf

from . import line

v1 = tf.compat.v1
resolvers = tf.distribute.cluster_resolver


@pytest.fixture
def tpu(estimator):
    return estimator.v1.tpu


def partitioned(tpu, dims):
    by_host = tpu.InputPipelineConfig.PER_HOST_V2
    return tpu.TPUConfig(2, 8, 2, by_host, initial_infeed_sleep_secs=5, input_partition_dims=dims)


def test_a_config_for_a_partitioned_model_is_kept_whole(tpu):
    assert partitioned(tpu, [[1, 2], None])[:7] == (2, 8, 2, 3, None, 5, [[1, 2], None])


def test_the_evaluation_may_have_a_master_of_its_own(tpu):
    config = tpu.RunConfig(master="a", evaluation_master="b")
    assert (config.master, config.evaluation_master) == ("a", "b")


def test_the_evaluation_master_of_tf_config_wins_over_the_master(tpu, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", '{"eval_session_master": "b"}')
    assert tpu.RunConfig(master="a").evaluation_master == "b"


def test_a_resolver_with_no_tasks_gives_its_master(tpu):
    resolver = resolvers.SimpleClusterResolver(tf.train.ClusterSpec({}), master="local")
    assert tpu.RunConfig(cluster=resolver).master == "local"


def model_of(tpu, folder, model_fn, **options):
    return tpu.TPUEstimator(model_fn, str(folder), tpu.RunConfig(), use_tpu=False, **options)


def batches(params):
    return line.batches(1)()


MISTAKES = {
    "three_partitions": lambda tpu, folder: partitioned(tpu, [[1, 2]] * 3),
    "a_lone_tensor_for_the_host": lambda tpu, folder: tpu.TPUEstimatorSpec(
        "eval", loss=tf.constant(0.0), host_call=(print, tf.constant(0.0))
    ),
    "no_params": lambda tpu, folder: model_of(tpu, folder, lambda features, labels: None).train(batches, steps=1),
    "no_labels": lambda tpu, folder: model_of(tpu, folder, lambda features, params: None).train(batches, steps=1),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_a_value_error(tpu, name, tmp_path):
    with pytest.raises(ValueError):
        MISTAKES[name](tpu, tmp_path)


@pytest.mark.usefixtures("only_the_reference")
def test_a_model_fn_that_returns_no_spec_is_told_which_to_return(tpu, tmp_path):
    with pytest.raises(ValueError, match="TPUEstimatorSpec"):
        model_of(tpu, tmp_path, lambda features, labels, params: 1).train(batches, steps=1)


@pytest.mark.usefixtures("only_the_reference")
def test_an_export_for_no_device_is_a_value_error(estimator, tpu, tmp_path):
    model = model_of(tpu, tmp_path, lambda features, params: None, export_to_cpu=False, export_to_tpu=False)
    with pytest.raises(ValueError, match="both False"):
        model.export_saved_model(tmp_path, line.raw_receiver(estimator))


@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize(
    ("loop", "settings", "rates"),
    [
        (1, {"log_step_count_steps": 1}, 2),
        (1, {"log_step_count_steps": 1, "save_summary_steps": 0}, 0),
        ("1h", {}, 0),
        (1, {"log_step_count_steps": None}, 0),
    ],
    ids=["each_step", "no_summaries", "each_hour", "never"],
)
def test_with_no_batch_size_the_speed_is_written_in_steps_alone(estimator, tpu, loop, settings, rates, tmp_path):
    def model_fn(features, labels, mode, params):
        return line.model_fn_for(estimator)(features, labels, mode)

    config = tpu.RunConfig(tpu.TPUConfig(loop), save_checkpoints_secs=None, **settings)
    tpu.TPUEstimator(model_fn, str(tmp_path), config, use_tpu=False).train(lambda params: line.batches(3)())
    assert (len(line.scalars_in(tmp_path, "global_step/sec")), line.scalars_in(tmp_path, "examples/sec")) == (rates, {})


class TPUStrategy:
    """A real one needs a TPU."""


REFUSED = {
    "TPU cluster": lambda estimator: estimator.v1.tpu.RunConfig(
        cluster=resolvers.SimpleClusterResolver(tf.train.ClusterSpec({"worker": ["localhost:1"]}))
    ),
    "TPUStrategy": lambda estimator: estimator.RunConfig(train_distribute=TPUStrategy()),
    "experimental_distribute": lambda estimator: estimator.RunConfig(experimental_distribute=object()),
}


@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize("named", REFUSED)
def test_a_config_for_other_machines_is_refused_by_name(estimator, named):
    with pytest.raises(NotImplementedError, match=named):
        REFUSED[named](estimator)
