"""A candidate whose numbers turn to NaN is named, never wins, and stops none of the others."""

import warnings

import numpy as np
import pytest
import tensorflow as tf

from ..estimator.line import scalars_in
from .members import Linear, Y, batches, logits_of, predicted

v1 = tf.compat.v1
IS_POSITIVE = np.int64(Y > 0)


def ruined_by_a_step(ensemble):
    """Its first loss is 0, and its first update makes its weights NaN."""

    def train_op(loss, var_list, **_):
        with tf.control_dependencies([loss]):
            return var_list[0].assign(var_list[0] * np.nan).op

    return Linear(ensemble, "ruined", 2.0, build_subnetwork_train_op=train_op)


def test_training_names_a_diverged_candidate_once(search, fixed):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        search(fixed(3, "nan"), steps=3).train(batches(), steps=3)
    (message,) = [str(warning.message) for warning in caught if "diverged" in str(warning.message)]
    assert "t0_atnan_" in message


@pytest.mark.full
def test_a_diverged_loser_has_nan_metrics_and_the_winner_its_own(estimator, search, fixed, tmp_path):
    model = search(fixed(2, "nan"), head=estimator.BinaryClassHead())
    metrics = model.train(batches(IS_POSITIVE), steps=1).evaluate(batches(IS_POSITIVE), steps=1)
    assert (metrics["accuracy"], metrics["auc"]) == pytest.approx((1, 1))
    assert np.isnan(scalars_in(tmp_path / "subnetwork/t0_atnan/eval", "accuracy")[1])


@pytest.mark.full
def test_an_evaluator_passes_over_a_diverged_classifier(ensemble, estimator, search, fixed):
    evaluator = ensemble.Evaluator(batches(IS_POSITIVE), "auc", "maximize", steps=1)
    model = search(fixed("nan", -2), head=estimator.BinaryClassHead(), evaluator=evaluator)
    metrics = model.train(batches(IS_POSITIVE), steps=1).evaluate(batches(IS_POSITIVE), steps=1)
    assert metrics["best_ensemble_index_0"] == 1


@pytest.mark.full
@pytest.mark.usefixtures("only_the_reference")
def test_a_metric_that_refuses_nan_is_given_none(estimator, search, fixed):
    def metric_fn(labels, predictions):
        return {"checked": v1.metrics.mean(tf.debugging.check_numerics(predictions["logits"], "logits"))}

    model = search(fixed(2, "nan"), head=estimator.BinaryClassHead(), metric_fn=metric_fn)
    metrics = model.train(batches(IS_POSITIVE), steps=1).evaluate(batches(IS_POSITIVE), steps=1)
    assert metrics["checked"] == pytest.approx(np.mean(logits_of(2)), abs=1e-6)


def test_a_candidate_that_its_last_step_ruins_does_not_win(ensemble, search, fixed, assert_matches):
    model = search([ruined_by_a_step(ensemble), *fixed(3)], steps=1)
    assert_matches(predicted(model.train(batches(), steps=1)), logits_of(3))


def test_a_histogram_of_a_diverged_candidate_does_not_stop_the_search(ensemble, search, fixed, assert_matches):
    class Watched(Linear):
        def build_subnetwork_train_op(self, subnetwork, **_):
            v1.summary.histogram("logits", subnetwork.logits)
            return tf.no_op()

    model = search([Watched(ensemble, "watched", np.nan), *fixed(3)])
    assert_matches(predicted(model.train(batches(), steps=1)), logits_of(3))


def test_a_search_whose_candidates_all_diverge_raises_and_keeps_its_sound_checkpoint(ensemble, estimator, search):
    config = estimator.RunConfig(save_checkpoints_steps=1, keep_checkpoint_max=1, checkpoint_save_graph_def=False)
    model = search([ruined_by_a_step(ensemble)], steps=5, config=config)
    with pytest.raises(v1.train.NanLossDuringTrainingError):
        model.train(batches(), steps=3)
    assert np.isfinite(model.get_variable_value("adanet/iteration_0/subnetwork_t0_ruined/kernel")).all()
