"""Two workers under a MultiWorkerMirroredStrategy, each of which has one of the two examples."""

import pytest
import tensorflow as tf


def saved_values(cluster, *names):
    return {name: tf.train.load_variable(str(cluster.model_dir), name) for name in ("global_step", *names)}


WEIGHTS = {
    "line": ["halves"],
    "linear": ["linear/linear_model/x/weights", "linear/linear_model/bias_weights"],
    "keras": ["y/kernel"],
}


@pytest.mark.parametrize("model", WEIGHTS)
def test_they_train_on_both_examples(cluster_of, model, assert_as_recorded):
    cluster = cluster_of("in_step", model, 3, worker=2)
    for worker in cluster.start_all():
        worker.result()
    assert_as_recorded(saved_values(cluster, *WEIGHTS[model]))
    assert (cluster.model_dir / "graph.pbtxt").exists()


@pytest.mark.usefixtures("only_the_reference")
def test_they_stop_save_and_resume_together(cluster_of):
    cluster = cluster_of("in_step_with_state", worker=2)
    first, second = cluster.start_all()
    values = first.result()
    second.result()
    assert (values["stopped"]["global_step"], values["stopped"]["halves"]) == (1, pytest.approx([0.5, 0.5]))
    assert values["resumed"]["halves"] == pytest.approx([1 - 0.5**12] * 2)
    assert (cluster.model_dir / "resumed" / "model.ckpt-10.index").exists()
    assert values["keras"]["norm/moving_mean"] == pytest.approx([0.75 * 1.5])
    assert values["dnn"]["global_step"] == 2
    assert "Saving checkpoints" not in second.log
    assert not [path for path in cluster.model_dir.glob("*/*") if path.is_dir()]


@pytest.mark.usefixtures("only_the_reference")
def test_a_lost_worker_is_named_and_all_go_on_once_they_are_started_again(cluster_of):
    cluster = cluster_of("in_step", "line", 100, chief=1, worker=1, evaluator=1)
    worker = cluster.start("worker")
    worker.wait_for(f"no answer from chief 0 at {cluster.addresses['chief'][0]}")
    chief = cluster.start("chief")
    chief.wait_for("step = 30")
    worker.kill()
    assert chief.exit_code() == 1
    assert f"has lost worker 0 at {cluster.addresses['worker'][0]}" in chief.log

    last_step = cluster.saved_steps()[-1]
    tasks = cluster.start_all()
    for task in tasks:
        task.result()
    assert f"model.ckpt-{last_step}" in tasks[1].log
    assert saved_values(cluster)["global_step"] == 100
    assert len(list(cluster.model_dir.glob("export/final/*"))) == 1
