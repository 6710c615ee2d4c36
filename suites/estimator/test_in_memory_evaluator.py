import pytest
import tensorflow as tf

from . import line

v1 = tf.compat.v1


def test_it_evaluates_the_current_weights_at_its_pace_and_at_both_ends(estimator, tmp_path, assert_matches):
    model = line.model(estimator, tmp_path, save_checkpoints_secs=None)
    hook = estimator.experimental.InMemoryEvaluatorHook(model, line.batches(), steps=2, name="live", every_n_iter=2)
    model.train(line.batches(3), [hook])
    losses = line.scalars_in(tmp_path / "eval_live", "loss")
    assert_matches(losses, {step: line.loss_after(step) for step in (0, 2, 3)})
    assert line.saved_steps(tmp_path) == []


@pytest.mark.parametrize(
    "scaffold",
    [lambda _: v1.train.Scaffold(saver=v1.train.Saver()), lambda _: v1.train.Scaffold(init_fn=print)],
    ids=["saver", "init_fn"],
)
def test_a_scaffold_that_needs_a_checkpoint_is_a_value_error(estimator, tmp_path, scaffold):
    model = line.model(estimator, tmp_path, {"scaffold": scaffold})
    with pytest.raises(ValueError):
        estimator.experimental.InMemoryEvaluatorHook(model, line.batches(1)).begin()


@pytest.mark.parametrize("arguments", [{"every_n_iter": 0}, {"steps": 0}], ids=["every_n_iter", "steps"])
def test_a_count_of_zero_is_a_value_error(estimator, tmp_path, arguments):
    with pytest.raises(ValueError):
        estimator.experimental.InMemoryEvaluatorHook(line.model(estimator, tmp_path), line.batches(1), **arguments)
