"""Searches among Estimators. A candidate's prediction is its `scale` times Y / 2, so a scale of 2 is perfect."""

import numpy as np
import pytest
import tensorflow as tf

from .members import X, Y, batches, logits_of, predicted, tags_by_folder

v1 = tf.compat.v1


@pytest.fixture
def candidate(estimator, tmp_path):
    """Each step of training adds the first label to the scale, times `rate`."""

    def candidate(start, rate=0.0, key="logits", modes=None):
        def model_fn(features, labels, mode):
            if modes is not None:
                modes.append(mode)
            scale = v1.get_variable("scale", initializer=float(start))
            logits = scale * features["x"] @ [[1.0], [-0.5]]
            if mode != "train":
                return estimator.EstimatorSpec(mode, {key: logits}, train_op=tf.no_op())  # adanet needs one.
            with tf.control_dependencies([logits]):
                train_op = scale.assign_add(rate * labels[0, 0]).op
            return estimator.EstimatorSpec(mode, {key: logits}, tf.constant(0.0), train_op)

        return estimator.Estimator(model_fn, str(tmp_path / "unused"))

    return candidate


@pytest.fixture
def auto(ensemble, estimator, tmp_path):
    def auto(pool, steps=1, **options):
        config = estimator.RunConfig(str(tmp_path), checkpoint_save_graph_def=False)
        return ensemble.AutoEnsembleEstimator(estimator.RegressionHead(), pool, steps, config=config, **options)

    return auto


def scale_of(model, name, round_number=0):
    return model.get_variable_value(f"adanet/iteration_{round_number}/subnetwork_t{round_number}_{name}/model_fn/scale")


def test_a_pool_that_is_a_function_is_asked_in_each_round(auto, candidate, assert_matches):
    def pool(config, iteration_number):
        return {"far": candidate(9), "near": candidate([1, 3][iteration_number], key="predictions")}

    model = auto(pool)
    model.train(batches(), max_steps=2)
    assert_matches(predicted(model), logits_of(2))


def test_a_list_names_candidates_by_class_and_prediction_only_never_trains(ensemble, auto, candidate, assert_matches):
    modes = []
    frozen = ensemble.AutoEnsembleSubestimator(candidate(5, 1.0, modes=modes), prediction_only=True)
    model = auto([candidate(0, 1.0), frozen])
    model.train(batches(), max_steps=1)
    assert_matches([scale_of(model, "EstimatorV20"), scale_of(model, "AutoEnsembleSubestimator1")], [Y[0, 0], 5.0])
    assert modes == ["infer"]


def test_logits_fn_and_last_layer_fn_pick_from_a_candidates_spec(ensemble, auto, candidate, assert_matches):
    model = auto(
        [candidate(1, key="own")],
        logits_fn=lambda estimator_spec: 3 * estimator_spec.predictions["own"],
        last_layer_fn=lambda estimator_spec: 4 * estimator_spec.predictions["own"],
        ensemblers=[ensemble.ensemble.MeanEnsembler(add_mean_last_layer_predictions=True)],
    )
    predictions = next(model.predict(batches(count=1), yield_single_examples=False))
    assert_matches([predictions["predictions"], predictions["mean_last_layer"]], [logits_of(3), logits_of(4)])


def test_a_bagged_candidate_trains_on_its_own_data_until_that_ends(ensemble, auto, candidate, assert_matches):
    def pool(config):
        bagged = ensemble.AutoEnsembleSubestimator(candidate(0, 1.0), batches(np.ones_like(Y), count=2))
        return {"bagged": bagged, "plain": candidate(0, 1.0)}

    model = auto(pool, steps=7, max_iterations=1)
    model.train(batches(), max_steps=4)
    auto(pool, steps=7, max_iterations=1).train(batches(), max_steps=20)
    assert_matches([scale_of(model, "bagged"), scale_of(model, "plain")], [2.0, 7 * Y[0, 0]])
    # The step that finds the input at its end counts too, and the global step is the mean of the candidates' steps.
    assert model.get_variable_value("global_step") == (3 + 7) // 2


def test_canned_estimators_train_as_candidates(estimator, auto, assert_as_recorded):
    columns = [tf.feature_column.numeric_column("x", [2])]

    def pool(config):
        rates = {"fast": 0.1, "slow": 0.01}
        return {
            name: estimator.v1.LinearRegressor(columns, optimizer=v1.train.MomentumOptimizer(rate / 4, 0.5))
            for name, rate in rates.items()
        } | {"mean": estimator.v1.BaselineRegressor(optimizer=v1.train.GradientDescentOptimizer(0.01))}

    model = auto(pool, steps=2, force_grow=True)
    model.train(batches(), max_steps=3)
    assert_as_recorded(sorted(name for name in model.get_variable_names() if "subnetwork_t" in name))
    assert_as_recorded(predicted(model), rtol=1e-4)


def test_canned_estimators_keep_their_names_and_summary_tags(estimator, auto, tmp_path, assert_as_recorded):
    head, columns = estimator.RegressionHead(), [tf.feature_column.numeric_column("x", [2])]
    model = auto({"deep": estimator.DNNEstimator(head, [2], columns), "wide": estimator.LinearEstimator(head, columns)})
    model.train(batches(), max_steps=1)
    assert_as_recorded(sorted(name for name in model.get_variable_names() if "subnetwork_t" in name))
    assert_as_recorded(tags_by_folder(tmp_path))


def test_a_candidate_starts_from_its_own_warm_start(estimator, auto, tmp_path, assert_matches):
    def deep(folder, **options):
        columns = [tf.feature_column.numeric_column("x", [2])]
        return estimator.DNNEstimator(estimator.RegressionHead(), [2], columns, str(tmp_path / folder), **options)

    trained = deep("trained").train(batches(), steps=1)
    warm = deep("unused", warm_start_from=trained.model_dir)
    model = auto([warm], max_iterations=1).train(batches(), steps=1)
    assert_matches(
        predicted(model), predicted(trained), atol=0.05
    )  # One step of Adagrad at the rate 0.001 lies between.


def test_each_candidate_has_its_own_shared_embeddings(estimator, auto):
    with tf.Graph().as_default():
        shared = tf.feature_column.shared_embeddings([tf.feature_column.categorical_column_with_identity("id", 2)], 1)

    def ids():
        return {"id": tf.constant([[0]])}, tf.constant([[1.0]])

    pool = {name: estimator.LinearEstimator(estimator.RegressionHead(), shared) for name in "ab"}
    names = auto(pool).train(ids, steps=2).get_variable_names()
    owners = [name.split("/")[2] for name in names if name.endswith("model_fn/id_shared_embedding")]
    assert [owner[:-2] for owner in sorted(owners)] == ["subnetwork_t0", "subnetwork_t1", "subnetwork_t1"]


def test_a_candidates_init_fn_is_refused(estimator, auto, tmp_path):
    def model_fn(features, labels, mode):
        logits = v1.get_variable("scale", initializer=0.0) * features["x"][:, :1]
        scaffold = v1.train.Scaffold(init_fn=lambda scaffold, session: None)
        return estimator.EstimatorSpec(mode, logits, tf.constant(0.0), tf.no_op(), scaffold=scaffold)

    with pytest.raises(NotImplementedError, match="init_fn"):
        auto([estimator.Estimator(model_fn, str(tmp_path / "unused"))]).train(batches(), steps=1)


def test_a_candidate_that_is_no_estimator_is_a_value_error(auto):
    with pytest.raises(ValueError, match="Estimator"):
        auto(["linear"]).train(batches(), steps=1)


def test_a_search_for_a_tpu_is_told_its_batch_size_on_a_cpu(ensemble, estimator, candidate, tmp_path, assert_matches):
    def input_fn(params):
        return tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).batch(params["batch_size"])

    config = estimator.v1.tpu.RunConfig(model_dir=str(tmp_path), checkpoint_save_graph_def=False)
    model = ensemble.AutoEnsembleTPUEstimator(
        estimator.RegressionHead(), [candidate(2)], 5, config=config, use_tpu=False, train_batch_size=2
    )
    model.train(input_fn, max_steps=9)
    assert model.get_variable_value("global_step") == len(X) / 2
    assert_matches(next(model.predict(input_fn, yield_single_examples=False))["predictions"], Y[:2])


def test_a_search_for_a_tpu_evaluates_with_a_batch_size_of_its_own(ensemble, estimator, candidate, tmp_path):
    sizes = []

    def input_fn(params):
        sizes.append(params["batch_size"])
        return batches(count=1)()

    config = estimator.v1.tpu.RunConfig(model_dir=str(tmp_path), checkpoint_save_graph_def=False)
    options = {"config": config, "use_tpu": False, "train_batch_size": 2, "eval_batch_size": 3}
    model = ensemble.AutoEnsembleTPUEstimator(estimator.RegressionHead(), [candidate(2)], 5, **options)
    model.train(input_fn, max_steps=1)
    model.evaluate(input_fn)
    assert (sizes[0], sizes[-1]) == (2, 3)
