import re

import pytest
import tensorflow as tf
from google.protobuf import text_format

from . import line
from .hooks import RecordingHook

v1 = tf.compat.v1


class Listener(v1.train.CheckpointSaverListener):
    def __init__(self, stop_at=None):
        self.entries, self.stop_at = [], stop_at

    def begin(self):
        self.entries.append("begin")

    def before_save(self, session, global_step_value):
        self.entries.append(f"before {global_step_value}")

    def after_save(self, session, global_step_value):
        self.entries.append(f"after {global_step_value}")
        return global_step_value == self.stop_at

    def end(self, session, global_step_value):
        self.entries.append(f"end {global_step_value}")


@pytest.fixture
def assert_trained(assert_matches):
    def check(model, steps):
        assert_matches(
            [model.get_variable_value(name) for name in ("global_step", "w")], [steps, line.weight_after(steps)]
        )

    return check


def test_steps_add_up_and_max_steps_is_a_total(estimator, tmp_path, assert_trained):
    model = line.model(estimator, tmp_path)
    assert_trained(model.train(line.batches(), steps=2), 2)
    assert_trained(model.train(line.batches(), steps=1), 3)
    assert_trained(model.train(line.batches(), max_steps=5), 5)
    assert_trained(model.train(lambda: pytest.fail("There is nothing left to train."), max_steps=5), 5)


def test_training_ends_with_the_input(estimator, tmp_path, assert_trained):
    model = line.model(estimator, tmp_path).train(line.batches(3), steps=10)
    assert_trained(model, 3)
    assert model.get_variable_names() == ["global_step", "w", "w/Momentum"]
    assert model.latest_checkpoint() == str(tmp_path / "model.ckpt-3")
    assert {"graph.pbtxt", "model.ckpt-3.meta"} <= {path.name for path in tmp_path.iterdir()}


def to_six_places(text):
    """Upstream writes a float32 with the digits of a double."""
    return re.sub(r"(?<=: )-?\d+\.\d+(e-?\d+)?", lambda number: f"{float(number[0]):.6g}", text)


def test_the_graphs_text_is_as_protobuf_prints_it(estimator, implementation, tmp_path):
    line.model(estimator, tmp_path).train(line.batches(), steps=1)
    text = (tmp_path / "graph.pbtxt").read_text()
    graph = text_format.Parse(text, v1.GraphDef())
    assert next(node for node in graph.node if node.name == "w").attr["dtype"].type == tf.float32
    printed = text_format.MessageToString(graph)
    if implementation == "upstream":
        text, printed = to_six_places(text), to_six_places(printed)
    assert text == printed


def test_input_may_be_plain_tensors(estimator, tmp_path, assert_trained):
    assert_trained(
        line.model(estimator, tmp_path).train(lambda: ({"x": tf.constant(line.X)}, tf.constant(line.Y)), steps=2), 2
    )


def test_hooks_of_the_call_and_of_the_spec_see_each_step_and_can_stop(estimator, tmp_path, assert_trained):
    own, chief, given = RecordingHook(), RecordingHook(), RecordingHook(stop_after=2)
    extras = {"training_hooks": lambda _: [own], "training_chief_hooks": lambda _: [chief]}
    assert_trained(line.model(estimator, tmp_path, extras).train(line.batches(), [given]), 2)
    assert own.entries == chief.entries == given.entries == ["begin", "session", line.X, line.X, "end"]


def test_checkpoints_rotate_across_runs(estimator, tmp_path):
    for steps, kept in ((5, [2, 4, 5]), (3, [5, 7, 8])):
        line.model(estimator, tmp_path, save_checkpoints_steps=2, keep_checkpoint_max=3).train(
            line.batches(), steps=steps
        )
        assert line.saved_steps(tmp_path) == kept


def test_a_moved_folder_still_resumes(estimator, tmp_path, assert_trained):
    line.model(estimator, tmp_path / "old").train(line.batches(2))
    assert_trained(line.model(estimator, (tmp_path / "old").rename(tmp_path / "new")).train(line.batches(1)), 3)


def test_listeners_hear_of_each_save_and_can_stop(estimator, tmp_path):
    listener = Listener(stop_at=4)
    line.model(estimator, tmp_path, save_checkpoints_steps=2).train(line.batches(9), saving_listeners=[listener])
    saves = [f"{when} {step}" for step in (0, 2, 4) for when in ("before", "after")]
    assert listener.entries == ["begin", *saves, "end 4"]


def test_a_users_saver_hook_replaces_the_default_and_gets_the_listeners(estimator, tmp_path):
    listener, hook = Listener(), estimator.CheckpointSaverHook(str(tmp_path), save_steps=100)
    line.model(estimator, tmp_path, save_checkpoints_steps=1).train(
        line.batches(3), [hook], saving_listeners=[listener]
    )
    assert (line.saved_steps(tmp_path), listener.entries[-1]) == ([0, 3], "end 3")


def test_with_checkpoints_off_nothing_is_saved_and_listeners_are_refused(estimator, tmp_path):
    model = line.model(estimator, tmp_path, save_checkpoints_secs=None)
    assert model.train(line.batches(1)).latest_checkpoint() is None
    with pytest.raises(ValueError):
        model.train(line.batches(1), saving_listeners=[Listener()])


def test_event_files_have_the_summaries_and_the_pace(estimator, tmp_path, assert_matches):
    def summarize(predicted):
        v1.summary.scalar("first", predicted[0, 0])

    model = line.model(estimator, tmp_path, {"scaffold": summarize}, save_summary_steps=2, log_step_count_steps=2)
    model.train(line.batches(5))
    assert_matches(
        line.scalars_in(tmp_path, "loss"), {step: line.loss_after(step - 1) for step in (1, 3, 5)}, rtol=1e-6
    )
    assert_matches(line.scalars_in(tmp_path, "first"), {step: line.weight_after(step - 1) for step in (1, 3, 5)})
    assert len(line.scalars_in(tmp_path, "global_step/sec")) == 2


def test_a_nan_loss_stops_training_though_the_weights_are_sound(estimator, tmp_path):
    def model_fn(features, mode):
        step = tf.compat.v1.train.get_global_step().assign_add(1)
        return estimator.EstimatorSpec(mode, loss=tf.constant(float("nan")), train_op=step)

    with pytest.raises(estimator.NanLossDuringTrainingError):
        estimator.Estimator(model_fn, str(tmp_path)).train(lambda: {"x": tf.ones([1])}, steps=3)


def test_a_nan_loss_stops_training_and_is_not_saved(estimator, tmp_path):
    with pytest.raises(estimator.NanLossDuringTrainingError):
        line.model(estimator, tmp_path).train(lambda: ({"x": tf.constant([[float("nan")]])}, tf.ones([1, 1])), steps=3)
    assert line.saved_steps(tmp_path) == [0]


def test_a_scaffolds_init_fn_runs_only_on_a_fresh_start(estimator, tmp_path, assert_trained):
    def scaffold(_):
        assign = v1.trainable_variables()[0].assign(1.0)
        return v1.train.Scaffold(init_fn=lambda _, session: session.run(assign))

    model = line.model(estimator, tmp_path, {"scaffold": scaffold}).train(line.batches(1)).train(line.batches(1))
    assert model.get_variable_value("w") == pytest.approx(line.weight_after(3))


def test_a_variable_that_a_custom_init_op_misses_is_an_error(estimator, tmp_path):
    with pytest.raises(RuntimeError):
        line.model(estimator, tmp_path, {"scaffold": lambda _: v1.train.Scaffold(init_op=tf.no_op())}).train(
            line.batches(1)
        )


@pytest.mark.parametrize("source", ["folder", "settings", "export"])
def test_warm_start_takes_the_weights_once_and_not_the_step(estimator, tmp_path, source, assert_matches):
    donor = line.model(estimator, tmp_path / "donor").train(line.batches(2))
    start = {
        "folder": lambda: donor.model_dir,
        "settings": lambda: estimator.WarmStartSettings(donor.latest_checkpoint(), ["w:"]),
        "export": lambda: donor.export_saved_model(str(tmp_path / "export"), line.raw_receiver(estimator)),
    }[source]()
    model = line.model(estimator, tmp_path / "model", warm_start_from=start)
    assert_matches(model.evaluate(line.batches(1))["loss"], line.loss_after(2))
    model.train(line.batches(1)).train(line.batches(1))
    assert_matches([model.get_variable_value(name) for name in ("global_step", "w")], [2, line.weight_after(4)])


def test_a_run_that_dies_resumes_from_its_last_checkpoint(estimator, tmp_path, assert_trained):
    class Die(RecordingHook):
        def before_run(self, run_context):
            if self.entries.count(line.X) == 3:
                raise OSError
            return super().before_run(run_context)

    model = line.model(estimator, tmp_path, save_checkpoints_steps=2)
    with pytest.raises(OSError):
        model.train(line.batches(), [Die()])
    assert_trained(model, 2)
    assert_trained(model.train(line.batches(), max_steps=4), 4)


def test_a_checkpoint_of_upstreams_is_resumed(estimator, recorded_folder, assert_trained):
    folder = recorded_folder(lambda folder: line.model(estimator, folder).train(line.batches(2)))
    assert_trained(line.model(estimator, folder).train(line.batches(1)), 3)


def test_upstream_resumes_our_checkpoint(estimator, upstream, tmp_path, assert_trained):
    def train(system):
        model = line.model(system, tmp_path)
        return model.train(line.batches(2), [system.experimental.make_early_stopping_hook(model, lambda: False)])

    theirs = upstream("estimator")
    train(estimator)
    assert_trained(train(theirs), 4)


def test_a_seed_gives_upstreams_initial_values(estimator, upstream, tmp_path, assert_matches):
    def initial(system, name):
        extras = {"training_hooks": lambda _: v1.get_variable("random", [3]) is None or []}
        return (
            line.model(system, tmp_path / name, extras, tf_random_seed=5)
            .train(line.batches(1))
            .get_variable_value("random")
        )

    assert_matches(initial(estimator, "ours"), initial(upstream("estimator"), "theirs"))
