"""What a task of a cluster does before it needs a server, and the hooks of one that is not the chief."""

import json

import pytest
import tensorflow as tf

from . import line

v1 = tf.compat.v1
CLUSTER = {"chief": ["localhost:1"], "worker": ["localhost:2"], "ps": ["localhost:3"], "reader": ["localhost:4"]}


@pytest.fixture
def model_as(estimator, monkeypatch, tmp_path):
    def make(job, index=0, **settings):
        monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": CLUSTER, "task": {"type": job, "index": index}}))
        return line.model(estimator, tmp_path, **settings)

    return make


def steps_until_stopped(hook, after_step):
    """Run steps that only count, in the current graph, until the hook stops them. Return how many ran."""
    advance = v1.train.get_or_create_global_step().assign_add(1)
    with v1.train.MonitoredSession(hooks=[hook]) as session:
        for _ in range(10):
            step = session.run(advance)
            if session.should_stop():
                break
            after_step(session, step)
    return step


@pytest.mark.usefixtures("graph")
def test_a_worker_stops_early_when_the_flag_is_set_and_asks_nothing_itself(estimator, model_as):
    hook = estimator.experimental.make_early_stopping_hook(model_as("worker"), lambda: True)
    with v1.variable_scope("signal_early_stopping"):
        set_flag = v1.get_variable("STOP", initializer=False, dtype=tf.bool, trainable=False).assign(True)

    def as_the_chief(session, step):
        if step == 2:
            session.run_step_fn(lambda step_context: step_context.session.run(set_flag))

    assert steps_until_stopped(hook, as_the_chief) == 3


@pytest.mark.usefixtures("graph")
@pytest.mark.parametrize(("job", "last_step"), [("chief", 2), ("worker", 4)])
def test_a_worker_goes_on_past_the_last_step_until_the_chief_has_saved_it(
    estimator, model_as, job, last_step, tmp_path
):
    hook = estimator.experimental.make_stop_at_checkpoint_step_hook(model_as(job), 2, wait_after_file_check_secs=0)
    saver = v1.train.Saver([v1.train.get_or_create_global_step()])

    def as_the_chief(session, step):
        if step == 3:
            session.run_step_fn(
                lambda step_context: saver.save(step_context.session, str(tmp_path / "model.ckpt"), step)
            )

    assert steps_until_stopped(hook, as_the_chief) == last_step


def test_an_in_memory_evaluator_on_a_cluster_is_a_value_error(estimator, model_as):
    with pytest.raises(ValueError):
        estimator.experimental.InMemoryEvaluatorHook(model_as("chief"), line.batches(1))


@pytest.mark.parametrize(("job", "index"), [("evaluator", 1), ("reader", 0)])
def test_a_task_with_no_part_to_play_is_a_value_error(estimator, model_as, job, index):
    specs = estimator.TrainSpec(line.batches(), 1), estimator.EvalSpec(line.batches(1))
    with pytest.raises(ValueError):
        estimator.train_and_evaluate(model_as(job, index), *specs)


@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize("text", ["{", "[]", '{"task": "chief"}'], ids=["not_json", "list", "task_as_text"])
def test_a_tf_config_of_the_wrong_form_is_named(estimator, monkeypatch, text):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(ValueError, match="TF_CONFIG"):
        estimator.RunConfig()


@pytest.mark.usefixtures("only_the_reference")
def test_peers_that_only_a_private_field_tells_of_are_refused(estimator, tmp_path):
    config = estimator.RunConfig()
    config._num_worker_replicas = 2
    with pytest.raises(NotImplementedError, match="no cluster"):
        estimator.Estimator(line.model_fn_for(estimator), tmp_path, config).train(line.batches(1))


@pytest.mark.usefixtures("only_the_reference")
def test_an_evaluator_does_not_take_an_error_of_its_own_for_a_deleted_checkpoint(estimator, model_as, tmp_path):
    line.model(estimator, tmp_path).train(line.batches(1))
    specs = estimator.TrainSpec(line.batches(), 1), estimator.EvalSpec(line.batches(0), start_delay_secs=0)
    with pytest.raises(ValueError, match="no batch"):
        estimator.train_and_evaluate(model_as("evaluator"), *specs)


@pytest.mark.usefixtures("only_the_reference")
def test_an_evaluator_ends_short_of_max_steps_once_the_chief_has_marked_the_end(estimator, model_as, tmp_path):
    line.model(estimator, tmp_path).train(line.batches(1))

    def input_fn():
        (tmp_path / "training_ended").touch()
        return line.batches(1)()

    receiver = line.raw_receiver(estimator)
    exporters = [estimator.LatestExporter("latest", receiver), estimator.FinalExporter("final", receiver)]
    specs = (
        estimator.TrainSpec(line.batches(), 9),
        estimator.EvalSpec(input_fn, exporters=exporters, start_delay_secs=0),
    )
    metrics, _ = estimator.train_and_evaluate(model_as("evaluator"), *specs)
    assert metrics["loss"] == line.loss_after(1)
    assert sorted(path.parent.name for path in tmp_path.glob("export/*/*")) == ["final", "latest"]
