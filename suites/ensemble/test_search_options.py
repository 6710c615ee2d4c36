"""Searches with options that few programs use, and the checks of the parts from which a search is made."""

import json

import numpy as np
import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from .members import Linear, X, Y, batches, logits_of, predicted

v1 = tf.compat.v1


def test_a_round_with_no_limit_lasts_as_long_as_its_input(search, fixed):
    def counted_batches():
        return batches(count=3)().map(lambda features, labels: (features | {"count": tf.constant(4)}, labels))

    model = search(fixed(1), steps=None, debug=True)  # Its check for NaN has to pass over the integers.
    model.train(counted_batches)
    assert (model.get_variable_value("global_step"), model.get_variable_value("current_iteration")) == (3, 0)


@pytest.mark.usefixtures("only_the_reference")
def test_the_losses_choose_where_a_replay_ends_and_the_reports_say_so(ensemble, search, assert_matches):
    seen = {}

    class Reading(ensemble.subnetwork.Generator):
        def generate_candidates(self, previous_ensemble, iteration_number, previous_ensemble_reports, all_reports):
            for report in all_reports:
                seen[report.iteration_number, report.name] = (report.metrics["loss"], report.included_in_final_ensemble)
            return [Linear(ensemble, "new", 2.0 + 4 * iteration_number, build_subnetwork_report=lambda: None)]

    options = {
        "replay_config": ensemble.replay.Config([0]),
        "report_materializer": ensemble.ReportMaterializer(batches(), 1),
    }
    search(Reading(), steps=1, **options).train(batches(), steps=3)
    loss_at_6 = np.mean(np.square(logits_of(6) - Y))
    expected = {(0, "new"): (0.0, True), (1, "previous_ensemble"): (0.0, False), (1, "new"): (loss_at_6, False)}
    assert_matches(seen, expected, rtol=1e-5)


@pytest.mark.usefixtures("only_the_reference")
def test_a_mean_is_described_with_no_weights(ensemble, search, fixed):
    model = search(fixed(2), steps=1, ensemblers=[ensemble.ensemble.MeanEnsembler()]).train(batches(), steps=1)
    described = model.describe_ensemble(batches())
    assert (described["members"], described["bias"]) == ([{"round": 0, "builder": "at2", "weight": None}], None)


@pytest.mark.usefixtures("only_the_reference")
def test_a_stop_that_no_checkpoint_reached_is_forgotten(ensemble, search, tmp_path):
    def train_op(**_):
        counter = v1.get_variable("counter", initializer=0, trainable=True)
        return ensemble.subnetwork.TrainOpSpec(counter.assign_add(1).op, hooks=[v1.train.SessionRunHook()])

    mark = tmp_path / "train_manager/t0/t0_a.json"
    mark.parent.mkdir(parents=True)
    mark.write_text(json.dumps({"message": "its input has ended.", "step": 2}))
    model = search([Linear(ensemble, "a", build_subnetwork_train_op=train_op)], steps=5).train(batches(), steps=3)
    assert (model.get_variable_value("adanet/iteration_0/subnetwork_t0_a/counter"), mark.exists()) == (3, False)


@pytest.mark.usefixtures("only_the_reference")
def test_a_member_with_a_variable_that_the_checkpoint_lacks_is_not_served(ensemble, search, fixed):
    class WithBias(Linear):
        def build_subnetwork(self, **arguments):
            subnetwork = super().build_subnetwork(**arguments)
            return subnetwork._replace(logits=subnetwork.logits + v1.get_variable("extra", initializer=1.0))

    search(fixed(1)).train(batches(), steps=1)
    with pytest.raises(tf.errors.NotFoundError, match="extra"):
        predicted(search([WithBias(ensemble, "at1")]))


@pytest.mark.usefixtures("only_the_reference")
def test_an_evaluator_whose_losses_are_all_nan_chooses_none(ensemble, search, fixed):
    model = search(fixed(1, 2), steps=1, evaluator=ensemble.Evaluator(batches(Y * np.nan), steps=1))
    with pytest.raises(ValueError, match="Every ensemble's loss is NaN"):
        model.train(batches(), steps=2)


def test_a_lone_candidate_with_no_summaries_is_outgrown_by_a_better_one(ensemble, search, fixed, assert_matches):
    class Rising(ensemble.subnetwork.Generator):
        def generate_candidates(self, previous_ensemble, iteration_number, previous_ensemble_reports, all_reports):
            return fixed(1 + 2 * iteration_number)

    model = search(Rising(), steps=1, enable_ensemble_summaries=False)
    model.train(batches(), max_steps=2)
    assert_matches(predicted(model), logits_of(2))


def test_persisted_tensors_may_be_nested(ensemble):
    persisted = {"depth": 2, "inner": {"width": 3}}
    assert ensemble.Subnetwork(X, Y, 1.0, persisted).persisted_tensors == persisted


def test_a_report_takes_a_keras_metric(ensemble, graph):
    metric = load_keras(2).metrics.Mean()
    metric.update_state([1.0, 4.0])
    value, update = ensemble.subnetwork.Report({}, {}, {"mean": metric}).metrics["mean"]
    with v1.Session() as session:
        session.run(v1.variables_initializer(metric.variables))
        session.run(update)
        assert session.run(value) == 2.5


@pytest.mark.parametrize(
    "metric", [lambda: tf.constant(1.0), lambda: (tf.constant(1.0), "update")], ids=["lone", "text"]
)
def test_a_reports_metric_needs_an_update_op(ensemble, graph, metric):
    with pytest.raises(ValueError, match="error"):
        ensemble.subnetwork.Report({}, {}, {"error": metric()})


@pytest.mark.usefixtures("only_the_reference")
def test_a_search_for_a_tpu_needs_a_config_for_one(ensemble, estimator):
    with pytest.raises(ValueError, match=r"tpu\.RunConfig"):
        ensemble.AutoEnsembleTPUEstimator(
            estimator.RegressionHead(), [], 1, config=estimator.RunConfig(), use_tpu=False
        )


def mix(ensemble, ensembler, *members):
    return ensembler.build_ensemble(members, None, {}, None, 1, False, None, ensemble.Summary(), None, None)


def test_members_whose_logits_differ_in_shape_are_not_mixed(ensemble, graph):
    members = [ensemble.Subnetwork(tf.constant(X), tf.ones(shape), 1.0) for shape in ([4, 1], [4, 2])]
    with pytest.raises(ValueError):
        mix(ensemble, ensemble.ensemble.ComplexityRegularizedEnsembler(), *members)


@pytest.mark.usefixtures("only_the_reference")
def test_a_head_that_is_named_by_a_pair_has_both_in_its_predictions_name(ensemble, graph):
    by_head = {("price", "net"): tf.constant(Y)}
    ensembler = ensemble.ensemble.MeanEnsembler(add_mean_last_layer_predictions=True)
    mean = mix(ensemble, ensembler, ensemble.Subnetwork(by_head, by_head, 1.0))
    assert list(mean.predictions) == ["mean_last_layer_price_net"]


@pytest.mark.usefixtures("only_the_reference")
def test_a_candidate_cannot_take_a_builder_of_another_round(ensemble, search, fixed):
    class Stray(ensemble.ensemble.Strategy):
        def generate_ensemble_candidates(self, subnetwork_builders, previous_ensemble_subnetwork_builders):
            return [ensemble.ensemble.Candidate("stray", fixed(9), None)]

    with pytest.raises(ValueError, match=r"'stray' takes \['at9'\], and this round has only \['at1'\]"):
        search(fixed(1), ensemble_strategies=[Stray()]).train(batches(), steps=1)


@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize("training", [True, False])
def test_a_simple_dnn_drops_units_only_in_training(ensemble, graph, training):
    generator = ensemble.examples.simple_dnn.Generator(
        [tf.feature_column.numeric_column("x", [2])], None, layer_size=64, initial_num_layers=1, dropout=0.5, seed=1
    )
    builder, _ = generator.generate_candidates(None, 0, [], [])
    layer = builder.build_subnetwork({"x": tf.ones([2, 2])}, 1, training, None, ensemble.Summary()).last_layer
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        first, second = session.run(layer)
    assert np.array_equal(first == 0, second == 0) != training
