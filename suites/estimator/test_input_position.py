"""CheckpointInputPipelineHook, by which training goes on from its place in the input."""

import json

import pytest
import tensorflow as tf

v1 = tf.compat.v1


@pytest.fixture
def hook_class(private, implementation):
    if implementation == "upstream":
        return tf.data.experimental.CheckpointInputPipelineHook
    return private("data.iterator_ops").CheckpointInputPipelineHook


def digits_model(estimator, folder):
    """Each step adds its example to `seen` as one more digit."""

    def model_fn(features, mode):
        seen = v1.get_variable("seen", initializer=tf.constant(0, tf.int64), trainable=False)
        step = tf.group(seen.assign(10 * seen + features), v1.train.get_global_step().assign_add(1))
        return estimator.EstimatorSpec(mode, loss=tf.constant(0.0), train_op=step)

    config = estimator.RunConfig(save_checkpoints_steps=2, checkpoint_save_graph_def=False)
    return estimator.Estimator(model_fn, str(folder), config)


def digits():
    return tf.data.Dataset.range(1, 10)


def test_a_second_run_goes_on_with_the_next_example(estimator, hook_class, tmp_path):
    model = digits_model(estimator, tmp_path)
    model.train(digits, [hook_class(model)], steps=3)
    assert sorted(path.stem for path in tmp_path.glob("input.ckpt-*.index")) == [f"input.ckpt-{n}" for n in (0, 2, 3)]
    model.train(digits, [hook_class(model)], steps=1)
    assert model.get_variable_value("seen") == 1234


@pytest.mark.usefixtures("graph")
def test_each_worker_keeps_its_own_position(estimator, hook_class, monkeypatch, tmp_path):
    cluster = {"chief": ["localhost:1"], "worker": ["localhost:2"]}
    monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": cluster, "task": {"type": "worker", "index": 0}}))
    step = v1.train.create_global_step().assign_add(1)
    example = v1.data.make_one_shot_iterator(digits()).get_next()
    with v1.train.MonitoredSession(hooks=[hook_class(digits_model(estimator, tmp_path))]) as session:
        session.run([step, example])
    assert (tmp_path / "input_worker_0.ckpt-1.index").exists()


def test_an_unknown_policy_is_a_value_error(estimator, hook_class, tmp_path):
    with pytest.raises(ValueError):
        hook_class(digits_model(estimator, tmp_path), external_state_policy="retry")
