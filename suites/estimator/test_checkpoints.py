"""When a checkpoint is saved, by what, and what happens when it cannot be."""

import os

import pytest
import tensorflow as tf

from ..loaders import session_loader
from . import line

v1 = tf.compat.v1


def test_a_steps_checkpoint_is_saved_before_the_hooks_run(estimator, tmp_path):
    class Overwrite(estimator.SessionRunHook):
        def begin(self):
            self.overwrite = v1.trainable_variables()[0].assign(100.0)

        def after_run(self, run_context, run_values):
            run_context.session.run(self.overwrite)

    line.model(estimator, tmp_path, save_checkpoints_steps=1).train(line.batches(2), [Overwrite()])
    assert tf.train.load_variable(str(tmp_path / "model.ckpt-1"), "w") == line.weight_after(1)


class FailsAtStepOne(v1.train.Saver):
    """Fails as a write does when the file reaches the process's limit."""

    def save(self, session, path, global_step=None, **options):
        if global_step == 1 and not hasattr(self, "has_failed"):
            self.has_failed = True
            raise tf.errors.OutOfRangeError(None, None, "File too large")
        return super().save(session, path, global_step, **options)


@pytest.mark.parametrize("hook", ["none", "watching", "saving"])
def test_a_failed_write_is_not_taken_for_the_end_of_the_input(estimator, tmp_path, hook):
    def hooks(_):
        return {
            "none": [],
            "watching": [estimator.StopAtStepHook(3)],
            "saving": [estimator.CheckpointSaverHook(str(tmp_path), save_steps=1, saver=FailsAtStepOne())],
        }[hook]

    extras = {"scaffold": lambda _: v1.train.Scaffold(saver=FailsAtStepOne()), "training_hooks": hooks}
    with pytest.raises(OSError, match="File too large"):
        line.model(estimator, tmp_path, extras, save_checkpoints_steps=1).train(line.batches(3))


def test_a_checkpoint_object_saves_and_exports(estimator, tmp_path):
    def scaffold(_):
        objects = tf.train.Checkpoint(weight=v1.trainable_variables()[0], step=v1.train.get_global_step())
        return v1.train.Scaffold(saver=objects)

    model = line.model(estimator, tmp_path, {"scaffold": scaffold}).train(line.batches(1))
    assert model.get_variable_value("weight/.ATTRIBUTES/VARIABLE_VALUE") == line.weight_after(1)
    with session_loader(model.export_saved_model(str(tmp_path / "export"), line.raw_receiver(estimator))) as call:
        assert call(x=[[3.0]])["y"] == 3 * line.weight_after(1)


def test_a_client_restores_and_saves_an_export_by_the_savers_names(estimator, tmp_path):
    model = line.model(estimator, tmp_path).train(line.batches(1))
    export = os.fsdecode(model.export_saved_model(str(tmp_path / "export"), line.raw_receiver(estimator)))
    with tf.Graph().as_default(), v1.Session() as session:
        v1.saved_model.load(session, ["serve"], export)
        (weight,) = v1.trainable_variables()
        session.run(weight.initializer)
        session.run("save/restore_all", {"save/Const:0": f"{export}/variables/variables"})
        copy = session.run("save/Identity:0", {"save/Const:0": str(tmp_path / "copy")})
    assert tf.train.load_variable(copy.decode(), "w") == line.weight_after(1)
