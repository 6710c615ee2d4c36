"""What a search does for its members: their summaries, hooks, reports and scores."""

import warnings

import numpy as np
import pytest
import tensorflow as tf

from ..estimator.line import saved_steps, scalars_in
from .members import Linear, Y, batches, logits_of, predicted, tags_by_folder, tags_in

v1 = tf.compat.v1


def test_summaries_have_adanets_tags_and_folders(ensemble, search, tmp_path, assert_as_recorded):
    def train_op(summary, **_):
        summary.scalar("twice", 1.0)
        summary.scalar("twice", 2.0)
        summary.histogram("spread", Y, family="unused")
        summary.image("picture", tf.ones([2, 3, 3, 1]))
        summary.audio("sound", tf.ones([1, 8, 1]), 8)
        v1.summary.scalar("of_v1", 3.0, family="unused")
        with tf.name_scope("inner"):
            summary.scalar("nested", 4.0)
            tf.summary.scalar("of_v2", 5.0)
        return tf.no_op()

    search([Linear(ensemble, "a", build_subnetwork_train_op=train_op)]).train(batches(), steps=1)
    assert_as_recorded(tags_by_folder(tmp_path))
    assert set(tags_in(tmp_path)) == {"iteration/adanet/iteration", "loss"}


def test_a_candidates_summaries_go_on_from_the_global_step(ensemble, estimator, search, tmp_path):
    def train_op(summary, **_):
        summary.scalar("mark", 1.0)
        return tf.no_op()

    config = estimator.RunConfig(save_summary_steps=1, checkpoint_save_graph_def=False)
    search([Linear(ensemble, "a", build_subnetwork_train_op=train_op)], config=config).train(batches(), steps=4)
    steps = [list(scalars_in(tmp_path / "subnetwork" / f"t{number}_a", "mark")) for number in (0, 1)]
    assert steps == [[0, 1], [2, 3]]


def test_a_member_whose_hook_stops_it_leaves_the_others_to_train(ensemble, search, assert_matches):
    class Stop(v1.train.SessionRunHook):
        def after_run(self, run_context, run_values):
            run_context.request_stop()

    def adding_one(*hooks):
        def train_op(var_list, loss, **_):
            with tf.control_dependencies([loss]):
                return ensemble.subnetwork.TrainOpSpec(var_list[0].assign_add(tf.ones([2, 1])).op, hooks=hooks)

        return train_op

    stopping = Linear(ensemble, "stops", 0.0, build_subnetwork_train_op=adding_one(Stop()))
    model = search([stopping, Linear(ensemble, "goes", 0.0, build_subnetwork_train_op=adding_one())], steps=5)
    model.train(batches(), max_steps=3)
    kernels = [
        model.get_variable_value(f"adanet/iteration_0/subnetwork_t0_{name}/kernel") for name in ("stops", "goes")
    ]
    assert_matches(kernels, [np.ones((2, 1)), np.full((2, 1), 5.0)])
    model.train(batches(), max_steps=4)
    assert model.get_variable_value("current_iteration") == 1


def test_a_frozen_members_moving_mean_brings_no_warning(ensemble, search, assert_matches):
    def build(features, training, **_):
        mean = v1.get_variable("moving_mean", initializer=0.0, trainable=False)
        update = mean.assign_add(1.0).op if training else None
        logits = features["x"][:, :1]
        return ensemble.Subnetwork(logits, logits, 1.0, shared=update)

    builder = Linear(
        ensemble, "a", build_subnetwork=build, build_subnetwork_train_op=lambda subnetwork, **_: subnetwork.shared
    )
    model = search([builder], steps=1)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*moving_mean")
        model.train(batches(), steps=2)
    assert_matches(model.get_variable_value("adanet/iteration_0/subnetwork_t0_a/moving_mean"), 1.0)


@pytest.mark.parametrize(("steps", "means"), [(2, [0.5, 1.0]), (None, [1.5, 3.0])])
def test_an_evaluator_scores_every_ensemble_on_the_same_batches(ensemble, graph, steps, means):
    number = v1.data.make_one_shot_iterator(tf.data.Dataset.range(4, output_type=tf.float32)).get_next()
    metrics = [{"own": v1.metrics.mean(number * factor)} for factor in (1, 2)]
    evaluator = ensemble.Evaluator(None, "own", "maximize", steps)
    with v1.Session() as session:
        assert evaluator.evaluate(session, metrics) == means
    assert evaluator.objective_fn(means) == 1


def test_an_evaluators_subclass_decides_the_winner(ensemble, search, fixed, assert_matches):
    class Contrary(ensemble.Evaluator):
        def evaluate(self, sess, ensemble_metrics):
            sess.run(v1.local_variables_initializer())
            return [-score for score in super().evaluate(sess, ensemble_metrics)]

    model = search(fixed(2, 5), evaluator=Contrary(batches(), steps=1))
    model.train(batches(), steps=1)
    assert_matches(predicted(model), logits_of(5))


def test_a_generator_is_given_the_reports_of_earlier_rounds(ensemble, search, monkeypatch, assert_matches):
    monkeypatch.setattr(np, "float", float, raising=False)  # adanet still uses this name, which NumPy has dropped.
    given = {}

    def reporting(start):
        def report():
            return ensemble.subnetwork.Report({"start": start}, {"double": tf.constant(2 * start)}, {})

        return Linear(ensemble, f"at{start}", float(start), build_subnetwork_report=report)

    class Noting(ensemble.subnetwork.Generator):
        def generate_candidates(self, previous_ensemble, iteration_number, previous_ensemble_reports, all_reports):
            given[iteration_number] = (previous_ensemble_reports, all_reports)
            return [reporting(0), reporting(3)]

    materializer = ensemble.ReportMaterializer(batches(count=2))
    search(Noting(), steps=1, report_materializer=materializer).train(batches(), steps=2)
    chosen, (first, second) = given[1]
    assert (given[0], chosen) == (([], []), [second])
    assert (*first[:4], first.included_in_final_ensemble) == (0, "at0", {"start": 0}, {"double": 0}, False)
    assert (*second[:4], second.included_in_final_ensemble) == (0, "at3", {"start": 3}, {"double": 6}, True)
    losses = [report.metrics[name] for report in (first, second) for name in ("loss", "adanet_loss")]
    assert_matches(np.float32(losses), np.mean(Y**2) * np.float32([1, 1, 0.25, 0.25]))


BAD_REPORTS = {
    "hparam": lambda: ({"sizes": [1]}, {}, {}),
    "attribute": lambda: ({}, {"sizes": tf.constant([1])}, {}),
    "metric": lambda: ({}, {}, {"size": (tf.constant(1, tf.int64), tf.no_op())}),
}


@pytest.mark.parametrize("part", BAD_REPORTS)
def test_a_report_that_could_not_be_stored_is_a_value_error(ensemble, graph, part):
    with pytest.raises(ValueError, match=part):
        ensemble.subnetwork.Report(*BAD_REPORTS[part]())


def test_a_report_leaves_out_a_metric_that_is_no_scalar(ensemble, graph):
    metrics = {"one": v1.metrics.mean(Y), "each": v1.metrics.mean_tensor(Y)}
    assert list(ensemble.subnetwork.Report({}, {}, metrics).metrics) == ["one"]


def test_the_simple_dnn_example_leaves_the_mixture_weights_alone_by_default(ensemble, search):
    columns = [tf.feature_column.numeric_column("x", [2])]
    model = search(ensemble.examples.simple_dnn.Generator(columns, v1.train.GradientDescentOptimizer(0.05)))
    model.train(batches(), steps=1)
    weights = [model.get_variable_value(name) for name in model.get_variable_names() if name.endswith("mixture_weight")]
    assert weights == [1.0, 1.0]


@pytest.mark.parametrize("mistake", [{"feature_columns": []}, {"layer_size": 0}, {"initial_num_layers": -1}], ids=min)
def test_the_simple_dnn_example_refuses_an_empty_network(ensemble, mistake):
    arguments = {"feature_columns": [tf.feature_column.numeric_column("x")], "optimizer": None}
    with pytest.raises(ValueError, match=min(mistake)):
        ensemble.examples.simple_dnn.Generator(**arguments | mistake)


def test_the_simple_dnn_example_grows_as_adanets_does(ensemble, search, assert_as_recorded):
    generator = ensemble.examples.simple_dnn.Generator(
        [tf.feature_column.numeric_column("x", [2])],
        v1.train.GradientDescentOptimizer(0.05),
        layer_size=3,
        learn_mixture_weights=True,
        seed=1,
    )
    model = search(generator, steps=2, replay_config=ensemble.replay.Config([1, 2]))
    model.train(batches(), steps=4)
    assert_as_recorded(sorted(name for name in model.get_variable_names() if "/dense" in name))
    assert_as_recorded(predicted(model), rtol=1e-4)


def test_a_users_checkpoint_saver_hook_saves_the_search(search, fixed, tmp_path):
    search(fixed(1), steps=5).train(batches(), [v1.train.CheckpointSaverHook(str(tmp_path), save_steps=2)], steps=3)
    assert saved_steps(tmp_path) == [0, 2, 3]


def test_it_has_adanets_version(ensemble):
    assert ensemble.__version__ == "0.9.0"
