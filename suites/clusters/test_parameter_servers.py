"""Tasks that share variables on parameter servers."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tensorflow as tf

EXAMPLE = Path(__file__).parents[2] / "examples" / "distributed" / "train.py"


def saved(cluster, name):
    return tf.train.load_variable(str(cluster.model_dir), name)


def exported_value_at_1(cluster):
    (export,) = (cluster.model_dir / "export" / "final").iterdir()
    model = tf.saved_model.load(str(export))
    (output,) = model.signatures["serving_default"](x=tf.constant([[1.0]])).values()
    return float(output[0, 0])


def test_each_task_plays_its_part(cluster_of, assert_as_recorded):
    cluster = cluster_of("partitioned", chief=1, worker=1, ps=2)
    chief, worker, *servers = cluster.start_all()
    evaluator = cluster.start("evaluator")
    assert_as_recorded([chief.result(), worker.result()])
    evaluator.result()
    assert [server.process.poll() for server in servers] == [None, None]
    assert saved(cluster, "global_step") >= 100
    assert exported_value_at_1(cluster) == pytest.approx(2, abs=1e-3)
    assert ["Saving checkpoints" in task.log for task in (chief, worker, evaluator)] == [True, False, False]
    assert ["Saving dict" in task.log for task in (chief, worker, evaluator)] == [False, False, True]
    assert len(list(cluster.model_dir.glob("events.*"))) == 1


def test_a_master_evaluates_what_a_sync_replicas_optimizer_has_trained(cluster_of):
    cluster = cluster_of("synchronous", master=1, worker=1, ps=1)
    master, _, _ = cluster.start_all()
    master.result()
    assert saved(cluster, "global_step") == 4
    assert exported_value_at_1(cluster) == pytest.approx(2 - 2 * 0.5**4)


def test_the_v1_strategy_places_the_variables_and_numbers_the_inputs(cluster_of, assert_as_recorded):
    cluster = cluster_of("parameter_server_strategy", chief=1, worker=1, ps=1)
    chief, worker, _ = cluster.start_all()
    assert_as_recorded([chief.result(), worker.result()])
    assert saved(cluster, "halves") == pytest.approx([1, 1], abs=1e-3)


def test_a_worker_joins_each_round_of_a_search(cluster_of):
    cluster = cluster_of("search", chief=1, worker=1, ps=1)
    chief, worker, _ = cluster.start_all()
    result = chief.result()
    worker.result()
    assert (result["iteration"], result["loss"] < 0.5) == (1, True)  # From 10 at first.
    assert len(json.loads((cluster.model_dir / "architecture-0.json").read_text())["subnetworks"]) == 1
    assert len(list(cluster.model_dir.parent.glob("worker_has_trained_*"))) == 2


@pytest.mark.usefixtures("only_the_reference")
def test_training_names_a_server_that_is_late_outlives_its_restart_and_ends_early_on_every_task(cluster_of):
    cluster = cluster_of("until_told", chief=1, worker=1, ps=1)
    chief, worker, evaluator = (cluster.start(job) for job in ("chief", "worker", "evaluator"))
    chief.wait_for(f"ps 0 at {cluster.addresses['ps'][0]}")
    server = cluster.start("ps")
    worker.wait_for("loss = ")
    chief.wait_for("Saving checkpoints", times=3)

    server.kill()
    cluster.start("ps")
    chief.wait_for("Restoring parameters")
    for task in (chief, worker):
        task.wait_for("loss = ", times=task.log.count("loss = ") + 2)
    assert int(re.search(r"Restoring parameters from .*-(\d+)", chief.log)[1]) >= 20

    evaluator.wait_for("Saving dict")
    (cluster.model_dir.parent / "stop").touch()
    for task in (chief, worker, evaluator):
        task.result()
    assert exported_value_at_1(cluster) == pytest.approx(2, abs=1e-3)


@pytest.mark.usefixtures("only_the_reference")
def test_the_example_outlives_its_worker_and_its_chief(cluster_of, tmp_path):
    if not shutil.which("tfharness"):
        pytest.skip("tfharness is not on the PATH")
    cluster = cluster_of(script=EXAMPLE, chief=1, worker=1, ps=1)
    chief, worker, _ = cluster.start_all()
    evaluator = cluster.start("evaluator")
    # Training takes less time than a task does to start, so whichever is not being started is held still.
    worker.wait_for("Waiting 5 secs")
    worker.pause()
    chief.wait_for("Saving checkpoints", times=2)
    chief.wait_for("loss = ", times=chief.log.count("loss = ") + 1)
    chief.pause()
    worker.resume()
    worker.wait_for("loss = ")

    worker.kill()
    worker = cluster.start("worker")
    worker.wait_for("loss = ")
    worker.pause()

    chief.kill()
    last_checkpoint = tf.train.latest_checkpoint(str(cluster.model_dir))
    chief = cluster.start("chief")
    chief.wait_for(f"Restoring parameters from {last_checkpoint}")
    worker.resume()

    for task in (chief, worker, evaluator):
        task.result()
    assert float(re.search(r"^accuracy (.*)", evaluator.log, re.MULTILINE)[1]) > 0.9
    export = re.search(r"^exported (.*)", evaluator.log, re.MULTILINE)[1]
    command = ["tfharness", "check", export, "--python", sys.executable, "--strict", "--out", tmp_path / "report"]
    checked = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert checked.returncode == 0, checked.stdout + checked.stderr
