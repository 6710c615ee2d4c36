import json

import numpy as np
import pytest
import tensorflow as tf

from ..estimator.line import scalars_in
from ..loaders import serialized, session_loader, signatures_of
from .members import HEAD_WIDTHS, LABELS, Linear, X, Y, batches, logits_of, multi_head, predicted, receiver

v1 = tf.compat.v1


def architectures(folder):
    stored = [json.loads(path.read_text()) for path in sorted(folder.glob("architecture-*.json"))]
    return [{key: value for key, value in each.items() if key != "schema"} for each in stored]


def learners(ensemble, heads=None):
    return [Linear(ensemble, "slow", 0.5, 0.01, heads=heads), Linear(ensemble, "wide", -0.2, 0.02, 2.0, 3.0, heads)]


def mixing(ensemble, folder, kind="scalar"):
    return ensemble.ensemble.ComplexityRegularizedEnsembler(
        v1.train.GradientDescentOptimizer(0.05), kind, None, True, str(folder), 0.01, 0.001, True
    )


@pytest.mark.parametrize("is_multi", [False, True], ids=["one_head", "multi_head"])
def test_a_search_gives_adanets_results(ensemble, estimator, search, is_multi, tmp_path, assert_as_recorded):
    data = batches(LABELS if is_multi else Y)
    model = search(
        learners(ensemble, HEAD_WIDTHS if is_multi else None),
        head=multi_head(estimator) if is_multi else None,
        ensemblers=[mixing(ensemble, tmp_path, "vector" if is_multi else "scalar")],
        steps=3,
        export_subnetwork_logits=True,
        config=None,
    )
    model.train(data, max_steps=6 if is_multi else 9)
    assert_as_recorded(architectures(tmp_path))
    assert_as_recorded(model.evaluate(data, steps=1), rtol=1e-4)
    predictions = next(model.predict(batches(count=1), yield_single_examples=False))
    assert_as_recorded({str(key): value for key, value in predictions.items()}, rtol=1e-4)
    assert_as_recorded(signatures_of(model.export_saved_model(str(tmp_path), receiver(estimator))))


@pytest.mark.full
def test_a_folder_of_adanets_predicts_the_same_grows_and_exports(
    ensemble, estimator, search, recorded_folder, from_upstream, tmp_path, assert_matches
):
    def model(folder):
        return search(learners(ensemble), folder, ensemblers=[mixing(ensemble, folder)], force_grow=True, config=None)

    folder = recorded_folder(lambda folder: model(folder).train(batches(), max_steps=3))
    assert_matches(predicted(model(folder)), from_upstream(lambda: predicted(model(tmp_path / "written"))))
    grown = model(folder)
    grown.train(batches(), max_steps=6)
    expected = from_upstream(lambda: predicted(grown))
    assert len(architectures(folder)) == 2
    with session_loader(grown.export_saved_model(str(tmp_path), receiver(estimator))) as call:
        assert_matches(call(inputs=[serialized(x=row) for row in X.tolist()])["outputs"], expected, rtol=1e-4)


def test_the_previous_ensemble_stays_unless_a_new_one_is_better(search, fixed, tmp_path, assert_matches):
    model = search(fixed(1, 2.5), steps=1)
    model.train(batches(), max_steps=4)
    members = [[each["builder_name"] for each in stored["subnetworks"]] for stored in architectures(tmp_path)]
    assert members == [["at2.5"], ["at2.5", "at1"], ["at2.5", "at1", "at2.5"]]
    assert_matches(predicted(model), logits_of(2))


def test_force_grow_and_max_iterations(search, fixed, tmp_path):
    model = search(fixed(2), steps=1, force_grow=True, max_iterations=3)
    model.train(batches(), steps=10)
    assert [len(stored["subnetworks"]) for stored in architectures(tmp_path)] == [1, 2]
    assert model.get_variable_value("global_step") == 3


def test_force_grow_binds_the_last_round(ensemble, search, fixed, assert_matches):
    class WorseEachRound(ensemble.subnetwork.Generator):
        def generate_candidates(self, previous_ensemble, iteration_number, previous_ensemble_reports, all_reports):
            return fixed(2 + 4 * iteration_number)

    model = search(WorseEachRound(), steps=1, force_grow=True)
    assert_matches(predicted(model.train(batches(), steps=2)), logits_of(4))


def test_a_mean_that_adanet_trained_predicts_as_it_did(ensemble, search, fixed, recorded_folder, assert_matches):
    def model(folder):
        options = {"ensemblers": [ensemble.ensemble.MeanEnsembler()], "replay_config": ensemble.replay.Config([0, 2])}
        return search(fixed(1, 3), folder, steps=1, **options)

    folder = recorded_folder(lambda folder: model(folder).train(batches(), steps=2))
    assert_matches(predicted(model(folder)), logits_of(3))


@pytest.mark.full
@pytest.mark.usefixtures("only_the_reference")
def test_a_search_keeps_its_files_on_any_file_system(ensemble, search, tmp_path, assert_matches):
    folder = f"ram://{tmp_path.name}"
    materializer = ensemble.ReportMaterializer(batches(), steps=1)
    builders = [Linear(ensemble, f"at{start}", start, build_subnetwork_report=lambda: None) for start in (1.0, 2.5)]
    model = search(builders, folder, steps=1, report_materializer=materializer, report_dir=f"{folder}/told")
    assert model.train(batches(), steps=2).evaluate(batches(), steps=1)["iteration"] == 1
    assert_matches(predicted(model), logits_of(1.75))
    assert tf.io.gfile.exists(f"{folder}/told/iteration_reports.json")


@pytest.mark.usefixtures("only_the_reference")
def test_a_reports_text_reaches_the_generator_as_text(ensemble, search):
    kinds = []

    class Reading(ensemble.subnetwork.Generator):
        def generate_candidates(self, previous_ensemble, iteration_number, previous_ensemble_reports, all_reports):
            kinds.extend(report.attributes["kind"] for report in previous_ensemble_reports)
            return [Linear(ensemble, "a", build_subnetwork_report=report)]

    def report():
        return ensemble.subnetwork.Report({}, {"kind": tf.constant("wide")}, {})

    search(Reading(), steps=1, report_materializer=ensemble.ReportMaterializer(batches(), 1)).train(batches(), steps=2)
    assert set(kinds) == {"wide"}


@pytest.mark.parametrize(("objective", "winner"), [("minimize", 5), ("maximize", 2)])
def test_an_evaluator_chooses_on_its_own_data(ensemble, search, fixed, objective, winner, assert_matches):
    evaluator = ensemble.Evaluator(batches(logits_of(5)), "average_loss", objective, steps=1)
    model = search(fixed(2, 5), evaluator=evaluator)
    model.train(batches(), steps=1)
    assert_matches(predicted(model), logits_of(winner))


def test_a_replay_repeats_the_recorded_choices(ensemble, search, fixed, assert_matches):
    model = search(fixed(2, 8), steps=1, replay_config=ensemble.replay.Config([1, 1]))
    model.train(batches(), steps=2)
    assert_matches(predicted(model), logits_of(5))


@pytest.mark.parametrize("steps", [1, 2], ids=["last_round", "frozen"])
def test_a_nan_candidate_never_wins(search, fixed, steps, assert_matches):
    model = search(fixed("nan", 3), steps=1)
    model.train(batches(), steps=steps)
    assert_matches(predicted(model), logits_of(3))


@pytest.mark.full
@pytest.mark.parametrize("dies_at", [2, 3], ids=["between_rounds", "within_a_round"])
def test_a_search_that_dies_resumes_to_the_same_result(
    ensemble, estimator, search, dies_at, tmp_path, from_upstream, assert_matches
):
    class Die(v1.train.SessionRunHook):
        runs = 0

        def before_run(self, run_context):
            if self.runs == dies_at:
                raise OSError

        def after_run(self, run_context, run_values):
            self.runs += 1

    def model(folder):
        return search(
            learners(ensemble),
            folder,
            ensemblers=[mixing(ensemble, folder)],
            config=estimator.RunConfig(save_checkpoints_steps=1, checkpoint_save_graph_def=False),
        )

    def result(folder):
        model(folder).train(batches(), max_steps=4)
        return predicted(model(folder))

    with pytest.raises(OSError):
        model(tmp_path).train(batches(), [Die()], max_steps=4)
    assert_matches(result(tmp_path), from_upstream(lambda: result(tmp_path / "unbroken")), rtol=1e-4)


@pytest.mark.full
def test_unnamed_keras_layers_can_be_members(ensemble, search, keras, assert_matches):
    class Layers(Linear):
        def build_subnetwork(self, features, logits_dimension, training, iteration_step, summary, previous_ensemble):
            first, second = (
                keras.initializers.Constant(np.float32(value)) for value in ([[2], [-1]], [[self.start / 2]])
            )
            hidden = keras.layers.Dense(1, kernel_initializer=first)(features["x"])
            return ensemble.Subnetwork(hidden, keras.layers.Dense(1, kernel_initializer=second)(hidden), 1.0)

    model = search([Layers(ensemble, "low", 0.5), Layers(ensemble, "high", 3.0)], steps=1, config=None)
    model.train(batches(), steps=2)
    assert_matches(predicted(model), logits_of(1.75))


def test_a_members_hooks_run_and_its_step_counts_its_own_round(ensemble, search):
    steps = []

    class Note(v1.train.SessionRunHook):
        def __init__(self, step):
            self.step = step

        def after_run(self, run_context, run_values):
            steps.append(run_context.session.run(self.step))

    def train_op(iteration_step, **_):
        return ensemble.subnetwork.TrainOpSpec(tf.no_op(), hooks=[Note(iteration_step)])

    search([Linear(ensemble, "a", build_subnetwork_train_op=train_op)], steps=3).train(batches(), steps=4)
    assert (steps[:2], steps[-1]) == ([1, 2], 1)  # adanet leaves out a round's last call.


def test_a_frozen_member_is_initialized_and_is_not_training(ensemble, search, assert_matches):
    is_training = {}

    def build(features, training, previous_ensemble, **_):
        is_training["second" if previous_ensemble else "first"] = training
        scale = v1.get_local_variable("scale", initializer=0.0)
        v1.get_collection_ref(v1.GraphKeys.LOCAL_VARIABLES).pop()  # Now only its own op sets it.
        logits = scale * features["x"] @ [[2.0], [-1.0]]
        return ensemble.Subnetwork(logits, logits, 1.0, local_init_ops=[scale.assign(1.0)])

    model = search(
        [Linear(ensemble, "a", build_subnetwork=build, build_subnetwork_train_op=lambda **_: tf.no_op())], steps=1
    )
    model.train(batches(), steps=2)
    assert is_training == {"first": False, "second": True}
    assert_matches(predicted(model), Y)


def test_the_moving_average_of_a_steady_loss_is_that_loss(search, fixed, assert_matches):
    model = search(fixed(0))
    model.train(batches(), steps=2)
    name = "adanet/iteration_0/candidate_t0_at0_grow_complexity_regularized/adanet_loss"
    assert_matches(model.get_variable_value(name), np.mean(Y**2))


def test_a_bias_is_not_warm_started_without_its_member(ensemble, search, fixed, tmp_path, assert_matches):
    class Replace(ensemble.ensemble.Strategy):
        def generate_ensemble_candidates(self, subnetwork_builders, previous_ensemble_subnetwork_builders):
            return [ensemble.ensemble.Candidate("new", subnetwork_builders, None)]

    model = search(fixed(0), steps=1, ensemblers=[mixing(ensemble, tmp_path)], ensemble_strategies=[Replace()])
    model.train(batches(), steps=2)
    biases = [
        model.get_variable_value(f"adanet/iteration_{n}/ensemble_t{n}_new_complexity_regularized/bias") for n in (0, 1)
    ]
    assert_matches(biases, [[0.05 * 2 * Y.mean()]] * 2)


def test_a_search_ends_with_its_input(search, fixed):
    model = search(fixed(1), steps=5)
    model.train(batches(count=2), steps=9)
    assert (model.get_variable_value("global_step"), model.get_variable_value("current_iteration")) == (2, 0)


def test_debug_names_an_input_that_is_not_finite(search, fixed):
    with pytest.raises(tf.errors.InvalidArgumentError, match="NaN"):
        search(fixed(1), debug=True).train(batches(Y * np.nan), steps=1)


def test_each_candidate_has_its_own_event_files(ensemble, search, fixed, tmp_path, assert_matches):
    model = search(fixed(0, 2), ensemble_strategies=[ensemble.ensemble.AllStrategy()])
    model.train(batches(), steps=1)
    model.evaluate(batches(count=1))
    folders = ["subnetwork/t0_at0", "subnetwork/t0_at2", "ensemble/t0_all_complexity_regularized"]
    losses = [scalars_in(tmp_path / folder / "eval", "loss") for folder in folders]
    assert_matches(losses, [{1: np.mean(Y**2)}, {1: 0.0}, {1: np.mean(Y**2) / 4}])
    assert [len(scalars_in(tmp_path / folder, "loss")) for folder in folders] == [1, 1, 1]


@pytest.mark.full
def test_describe_gives_the_architecture_and_weights_as_plain_data(ensemble, search, fixed):
    model = search(
        fixed(2, 3),
        steps=1,
        ensemble_strategies=[ensemble.ensemble.GrowStrategy()],
        replay_config=ensemble.replay.Config([1, 0, 1]),
    )
    if not hasattr(model, "describe_ensemble"):
        pytest.skip("this Estimator has no describe_ensemble")
    assert json.loads(json.dumps(model.train(batches(), steps=3).describe_ensemble(batches()))) == {
        "candidate": "at2_grow",
        "ensembler": "complexity_regularized",
        "members": [{"round": 0, "builder": "at3", "weight": 0.5}, {"round": 2, "builder": "at2", "weight": 0.5}],
        "bias": [0.0],
        "replay_indices": [1, 0, 1],
    }


@pytest.mark.full
def test_train_and_evaluate_exports_the_ensemble(estimator, search, fixed, assert_matches):
    evaluation = estimator.EvalSpec(batches(), 1, exporters=estimator.FinalExporter("final", receiver(estimator)))
    metrics, (export,) = estimator.train_and_evaluate(
        search(fixed(1, 2.5), steps=1), estimator.TrainSpec(batches(), 2), evaluation
    )
    with session_loader(export) as call:
        assert_matches([metrics["iteration"], call(inputs=[serialized(x=[1.0, 0.0])])["outputs"]], [1, [[1.75]]])


@pytest.mark.parametrize("problem", ["duplicate_names", "no_builders", "logits", "changed_generator"])
def test_a_bad_search_is_a_value_error(ensemble, estimator, search, fixed, problem):
    if problem == "changed_generator":
        search(fixed(1), steps=1).train(batches(), steps=2)
    builders = {"duplicate_names": fixed(1, 1), "no_builders": [], "logits": fixed(1), "changed_generator": fixed(2)}[
        problem
    ]
    if problem == "logits":
        builders[0].build_subnetwork = lambda features, **_: ensemble.Subnetwork(features["x"], features["x"], 1.0)
    with pytest.raises(ValueError, match="'at1'" if problem == "duplicate_names" else None):
        search(builders, steps=1).train(batches(), steps=1)


@pytest.mark.parametrize(
    "options",
    [{"steps": 0}, {"max_iterations": 0}, {"use_bias": True, "ensemblers": [object()]}],
    ids=lambda o: next(iter(o)),
)
def test_a_bad_argument_is_a_value_error(search, fixed, options):
    with pytest.raises(ValueError):
        search(fixed(1), **options)


BAD = {
    "generator": lambda adanet, head: adanet.Estimator(head, None, 1),
    "persisted_tensors": lambda adanet, head: adanet.Subnetwork(1.0, 1.0, 1.0, {"outer": {"inner": {}}}),
    "objective": lambda adanet, head: adanet.Evaluator(batches(), objective="most"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_part_is_a_value_error(ensemble, estimator, name):
    with pytest.raises(ValueError):
        BAD[name](ensemble, estimator.RegressionHead())
