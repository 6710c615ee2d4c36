"""TPUEstimator with `use_tpu=False`, on the model of line.py."""

import json
import logging
import os

import pytest
import tensorflow as tf

from .line import X, Y, loss_after, raw_receiver, scalars_in, weight_after

v1 = tf.compat.v1


@pytest.fixture
def tpu(estimator):
    return estimator.v1.tpu


@pytest.fixture
def model(tpu, tmp_path):
    """`extras` is a function of the prediction and the labels that gives more arguments of the spec."""

    def model(extras=lambda predicted, labels: {}, seen=None, config=None, **options):
        def model_fn(features, labels, mode, params):
            if seen is not None:
                seen.append((mode, params))
            predicted = features["x"] * v1.get_variable("w", initializer=0.0)
            if mode == "infer":
                return tpu.TPUEstimatorSpec(mode, {"y": predicted})
            loss = tf.reduce_mean(tf.square(predicted - labels))
            train_op = v1.train.GradientDescentOptimizer(0.1).minimize(loss, v1.train.get_global_step())
            return tpu.TPUEstimatorSpec(mode, loss=loss, train_op=train_op, **extras(predicted, labels))

        config = config or tpu.RunConfig(checkpoint_save_graph_def=False)
        return tpu.TPUEstimator(model_fn, str(tmp_path), config, **{"use_tpu": False, "train_batch_size": 2, **options})

    return model


def batches(params):
    return tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).repeat(6).batch(params.get("batch_size", 2))


def test_each_mode_is_told_its_batch_size_and_an_export_is_told_none(estimator, model, tmp_path, assert_matches):
    seen_by_model, seen_by_input = [], []

    def input_fn(params):
        seen_by_input.append(params)
        return batches(params)

    trained = model(seen=seen_by_model, params={"own": 1}, predict_batch_size=3, export_to_tpu=False)
    trained.train(input_fn, steps=2)
    loss = trained.evaluate(input_fn)["loss"]
    predicted = next(trained.predict(input_fn, yield_single_examples=False))["y"]
    trained.export_saved_model(str(tmp_path / "export"), raw_receiver(estimator))

    assert_matches([loss, predicted], [loss_after(2), [[weight_after(2) * x] for x in (1, 2, 1)]])
    assert seen_by_input == [{"own": 1, "batch_size": 2}, {"own": 1}, {"own": 1, "batch_size": 3}]
    assert seen_by_model == [
        ("train", {"own": 1, "use_tpu": False, "batch_size": 2}),
        ("eval", {"own": 1, "use_tpu": False}),
        ("infer", {"own": 1, "use_tpu": False, "batch_size": 3}),
        ("infer", {"own": 1, "use_tpu": False}),
    ]
    assert trained.params == {"own": 1}


class HParams:
    """The part of tensor2tensor's class that a TPUEstimator uses."""

    def __contains__(self, name):
        return name in vars(self)

    def add_hparam(self, name, value):
        assert name not in self
        setattr(self, name, value)

    def set_hparam(self, name, value):
        assert name in self
        setattr(self, name, value)

    def get(self, name, default):
        return vars(self).get(name, default)


def test_hparams_are_told_the_batch_size_too(model):
    seen, hparams = [], HParams()
    hparams.add_hparam("use_tpu", True)
    model(seen=seen, params=hparams, eval_batch_size=4).evaluate(batches)
    assert vars(seen[0][1]) == {"use_tpu": False, "batch_size": 4}


@pytest.mark.parametrize("by_name", [False, True], ids=["list", "dict"])
def test_eval_metrics_and_scaffold_fn_are_called(model, by_name, assert_matches):
    def metric_fn(labels, predicted):
        return {"mae": v1.metrics.mean_absolute_error(labels, predicted)}

    def extras(predicted, labels):
        tensors = {"predicted": predicted, "labels": labels} if by_name else [labels, predicted]
        start_at_one = v1.trainable_variables()[0].assign(1.0)
        scaffold = v1.train.Scaffold(init_fn=lambda _, session: session.run(start_at_one))
        return {"eval_metrics": (metric_fn, tensors), "scaffold_fn": lambda: scaffold}

    assert_matches(model(extras).evaluate(batches)["mae"], 1.5)


def test_a_host_call_writes_its_summaries_at_each_step(model, tmp_path, assert_matches):
    def host_fn(step, labels):
        with tf.summary.create_file_writer(str(tmp_path / "host")).as_default():
            tf.summary.write("total", tf.reduce_sum(labels), step=step)
        return v1.summary.all_v2_summary_ops()

    model(lambda _, labels: {"host_call": (host_fn, [tf.constant(7, tf.int64), labels])}).train(batches, steps=3)
    (path,) = (tmp_path / "host").iterdir()
    values = [value for event in v1.train.summary_iterator(str(path)) for value in event.summary.value]
    assert_matches([tf.make_ndarray(value.tensor) for value in values], [6.0] * 3)


def test_the_speed_is_logged_in_steps_and_in_examples(tpu, model, tmp_path, caplog, monkeypatch, assert_matches):
    monkeypatch.setattr(tf.get_logger(), "propagate", True)
    config = tpu.RunConfig(tpu.TPUConfig(iterations_per_loop=5), log_step_count_steps=10)
    with caplog.at_level(logging.INFO, tf.get_logger().name):
        model(config=config).train(batches, steps=5)
    steps, examples = scalars_in(tmp_path, "global_step/sec"), scalars_in(tmp_path, "examples/sec")
    assert_matches(examples, {step: 2 * rate for step, rate in steps.items()})
    assert len(steps) == len([line for line in caplog.messages if line.startswith("examples/sec: ")]) > 0


@pytest.mark.filterwarnings("ignore:.*export_to_tpu")
def test_the_default_export_serves_on_a_cpu(estimator, model, tmp_path, assert_matches):
    export = model().train(batches, steps=1).export_saved_model(str(tmp_path / "export"), raw_receiver(estimator))
    served = tf.saved_model.load(os.fsdecode(export), tags=["serve"])
    assert_matches(served.signatures["serving_default"](x=tf.constant(X))["y"], X)


@pytest.mark.usefixtures("only_the_reference")
def test_an_export_says_that_it_has_no_graph_for_a_tpu(estimator, model, tmp_path):
    with pytest.warns(UserWarning, match="export_to_tpu=False"):
        model().train(batches, steps=1).export_saved_model(str(tmp_path / "export"), raw_receiver(estimator))


REFUSED = {
    "use_tpu": lambda tpu, model, export: model(use_tpu=True),
    "master": lambda tpu, model, export: model(config=tpu.RunConfig(master="elsewhere")).train(batches),
    "export_to_cpu": lambda tpu, model, export: export(model(export_to_cpu=False)),
}


@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize("named", REFUSED)
def test_what_needs_a_tpu_is_refused_by_name(estimator, tpu, model, tmp_path, named):
    with pytest.raises(NotImplementedError, match=named):
        REFUSED[named](tpu, model, lambda built: built.export_saved_model(tmp_path, raw_receiver(estimator)))


def test_a_config_keeps_its_own_settings_when_it_is_replaced(tpu, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", json.dumps({"service": {"tpu_worker_job_name": "job"}}))
    config = tpu.RunConfig(tpu.TPUConfig("5m", per_host_input_for_training=False), master="a").replace(tf_random_seed=3)
    assert (config.master, config.evaluation_master, config.tf_random_seed) == ("a", "a", 3)
    assert config.tpu_config[:5] == ("5m", None, None, tpu.InputPipelineConfig.PER_SHARD_V1, "job")
    assert config.replace(tpu_config=tpu.TPUConfig(9)).tpu_config.iterations_per_loop == 9
    assert config.tpu_config.iterations_per_loop == "5m"


def spec_with(tpu, **fields):
    with tf.Graph().as_default():
        return tpu.TPUEstimatorSpec("eval", **{"loss": tf.constant(0.0), **fields})


def sliced(tpu):
    return tpu.RunConfig(tpu.TPUConfig(eval_training_input_configuration=tpu.InputPipelineConfig.SLICED))


MISTAKES = {
    "no_steps_in_a_loop": (ValueError, lambda tpu, model: tpu.TPUConfig(0)),
    "loop_in_days": (ValueError, lambda tpu, model: tpu.TPUConfig("1d")),
    "no_shards": (ValueError, lambda tpu, model: tpu.TPUConfig(num_shards=0)),
    "half_a_shard": (TypeError, lambda tpu, model: tpu.TPUConfig(num_shards=1.5)),
    "three_cores": (ValueError, lambda tpu, model: tpu.TPUConfig(num_cores_per_replica=3)),
    "partitions_alone": (ValueError, lambda tpu, model: tpu.TPUConfig(input_partition_dims=[[1]])),
    "eval_input": (ValueError, lambda tpu, model: tpu.TPUConfig(eval_training_input_configuration=4)),
    "master_and_cluster": (ValueError, lambda tpu, model: tpu.RunConfig(master="", cluster=object())),
    "no_config": (ValueError, lambda tpu, model: tpu.TPUEstimator(lambda features: None, use_tpu=False)),
    "reserved_param": (ValueError, lambda tpu, model: model(params={"batch_size": 1})),
    "api_version": (ValueError, lambda tpu, model: model(export_saved_model_api_version=3)),
    "input_without_params": (ValueError, lambda tpu, model: model().train(lambda: batches({}))),
    "sliced_input": (ValueError, lambda tpu, model: model(config=sliced(tpu)).evaluate(batches)),
    "no_loss": (ValueError, lambda tpu, model: spec_with(tpu, loss=None)),
    "no_pair": (ValueError, lambda tpu, model: spec_with(tpu, eval_metrics={})),
    "no_function": (TypeError, lambda tpu, model: spec_with(tpu, host_call=(1, []))),
    "too_few_tensors": (RuntimeError, lambda tpu, model: spec_with(tpu, eval_metrics=(lambda a, b: {}, [1]))),
    "no_hook": (TypeError, lambda tpu, model: spec_with(tpu, training_hooks=[1])),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_raises_upstreams_error(tpu, model, name):
    error, make = MISTAKES[name]
    with pytest.raises(error):
        make(tpu, model)
