"""The less usual forms of an Estimator in a pool, and of its warm start."""

import numpy as np
import pytest
import tensorflow as tf

from .members import LABELS, X, Y, batches, logits_of, multi_head, predicted

v1 = tf.compat.v1


@pytest.fixture
def auto(ensemble, estimator, tmp_path):
    def auto(pool, head=None, folder=tmp_path / "search", steps=1):
        config = estimator.RunConfig(str(folder), checkpoint_save_graph_def=False, save_summary_steps=0)
        return ensemble.AutoEnsembleEstimator(head or estimator.RegressionHead(), pool, steps, config=config)

    return auto


@pytest.fixture
def candidate(estimator, tmp_path):
    """Its logits are (scale + offset) * Y / 2. A step adds the first label to the scale, times `rate`."""

    def candidate(rate=0.0, as_predictions=lambda logits: logits, **options):
        def model_fn(features, labels, mode):
            scale = v1.get_variable("scale", initializer=1.0)
            offset = v1.get_variable("offset", initializer=0.0, trainable=False)
            predictions = as_predictions((scale + offset) * features["x"] @ [[1.0], [-0.5]])
            train_op = scale.assign_add(rate * labels[0, 0]).op if rate and mode == "train" else tf.no_op()
            return estimator.EstimatorSpec(mode, predictions, tf.constant(0.0), train_op)

        return estimator.Estimator(model_fn, str(tmp_path / "unused"), **options)

    return candidate


def test_a_candidate_may_be_made_from_its_config_and_bagged_on_tensors(ensemble, auto, candidate, assert_matches):
    folders = set()

    def make(config):
        folders.add(config.model_dir)
        return ensemble.AutoEnsembleSubestimator(candidate(1.0), lambda: ({"x": tf.constant(X)}, tf.fill([4, 1], 3.0)))

    model = auto({"made": make})
    model.train(batches(), max_steps=1)
    assert_matches(predicted(model), logits_of(1 + 3))
    assert folders == {f"{model.model_dir}/assets/t0_made"}


def test_predictions_by_head_are_the_logits_of_a_multi_head(estimator, auto, candidate, assert_matches):
    by_head = candidate(as_predictions=lambda logits: {"price": logits, "kind": tf.tile(-logits, [1, 3])})
    model = auto([by_head], multi_head(estimator))
    model.train(batches(LABELS), max_steps=1)
    predictions = next(model.predict(batches(LABELS), yield_single_examples=False))
    assert_matches(predictions["price", "predictions"], Y / 2)
    assert_matches(predictions["kind", "logits"], np.tile(-Y / 2, [1, 3]))


@pytest.fixture
def earlier_checkpoint(tmp_path):
    values = {"scale": tf.Variable(5.0), "offset": tf.Variable(7.0), "old_offset": tf.Variable(9.0)}
    return v1.train.Saver(values).save(None, str(tmp_path / "earlier"))


@pytest.mark.usefixtures("only_the_reference")
def test_each_candidates_warm_start_takes_what_it_selects(estimator, auto, candidate, earlier_checkpoint):
    settings = {
        "trainable": {},
        "nothing": {"vars_to_warm_start": None},
        "listed": {"vars_to_warm_start": ["offset"]},
        "renamed": {"vars_to_warm_start": [".*"], "var_name_to_prev_var_name": {"offset": "old_offset"}},
    }
    pool = {
        name: candidate(warm_start_from=estimator.WarmStartSettings(earlier_checkpoint, **options))
        for name, options in settings.items()
    }
    model = auto(pool).train(batches(), max_steps=1)

    def values_of(name):
        scope = f"adanet/iteration_0/subnetwork_t0_{name}/model_fn"
        return model.get_variable_value(f"{scope}/scale"), model.get_variable_value(f"{scope}/offset")

    assert {name: values_of(name) for name in pool} == {
        "trainable": (5, 0),
        "nothing": (1, 0),
        "listed": (1, 7),
        "renamed": (5, 9),
    }


@pytest.mark.usefixtures("only_the_reference")
def test_a_warm_start_of_an_unknown_variable_is_refused(estimator, auto, candidate, earlier_checkpoint):
    settings = estimator.WarmStartSettings(earlier_checkpoint, var_name_to_prev_var_name={"slope": "scale"})
    with pytest.raises(ValueError, match=r"names \['slope'\], and its variables are \['offset', 'scale'\]"):
        auto([candidate(warm_start_from=settings)]).train(batches(), max_steps=1)


def test_adanets_one_table_of_shared_embeddings_serves_each_candidate(estimator, auto, recorded_folder):
    def ids(first, second):
        return lambda: ({"id": tf.constant([[first], [second]])}, tf.ones([2, 1]))

    def model(folder, table):
        with tf.Graph().as_default():
            column = tf.feature_column.categorical_column_with_identity("id", 2)
            shared = tf.feature_column.shared_embeddings([column], 1, initializer=v1.constant_initializer(table))
        pool = {name: estimator.LinearEstimator(estimator.RegressionHead(), shared) for name in "ab"}
        return auto(pool, folder=folder, steps=5)

    folder = recorded_folder(lambda folder: model(folder, [2.0, 3.0]).train(ids(0, 1), max_steps=1))
    resumed = model(folder, [0.0, 0.0])
    resumed.train(ids(0, 0), max_steps=2)
    tables = [name for name in resumed.get_variable_names() if name.endswith("model_fn/id_shared_embedding")]
    assert {resumed.get_variable_value(name)[1, 0] for name in tables} == {3.0}  # No step has used that row since.
