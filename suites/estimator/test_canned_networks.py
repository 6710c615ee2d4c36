"""The networks of the canned estimators, built in a graph of the case's own."""

import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from . import line

v1 = tf.compat.v1
columns = tf.feature_column
X = [columns.numeric_column("x")]
pytestmark = pytest.mark.usefixtures("graph")


def features():
    return {"x": tf.constant(line.X)}


def with_every_weight(value, fetches):
    """Return the value of `fetches` when each number in each trainable variable is `value`."""
    with v1.Session() as session:
        session.run([v1.global_variables_initializer(), v1.tables_initializer()])
        session.run([weight.assign(tf.fill(weight.shape, value)) for weight in v1.trainable_variables()])
        return session.run(fetches)


def deep_logits(private, given=None, units=1, hidden_units=(1,), feature_columns=X, activation=None):
    logit_fn = private("canned.dnn").dnn_logit_fn_builder_v2(
        units, hidden_units, feature_columns, activation, None, False
    )
    return logit_fn(features() if given is None else given, "eval")


def linear_logits(private, given, feature_columns):
    return private("canned.linear").linear_logit_fn_builder_v2(1, feature_columns)(given)


@pytest.mark.parametrize(("activation", "logits"), [(None, [[1.0], [2.0]]), ("relu", [[-1.0], [-1.0]])])
def test_an_activation_may_be_left_out_or_named(private, activation, logits, assert_matches):
    assert_matches(with_every_weight(-1.0, deep_logits(private, activation=activation)), logits)


def test_an_embeddings_initializer_may_be_a_class(private, assert_matches):
    ids = columns.categorical_column_with_identity("ids", 3)
    deep_logits(
        private, {"ids": [[0]]}, feature_columns=[columns.embedding_column(ids, 2, initializer=tf.ones_initializer)]
    )
    (table,) = (variable for variable in v1.global_variables() if "embedding" in variable.name)
    with v1.train.MonitoredSession() as session:
        assert_matches(session.run(table), [[1.0, 1.0]] * 3)


def test_the_ids_of_a_linear_model_count_by_their_weights(private, assert_matches):
    column = columns.weighted_categorical_column(columns.categorical_column_with_identity("ids", 3), "weights")
    given = {"ids": tf.constant([[0, 1], [2, 2]]), "weights": tf.constant([[0.5, 2.0], [1.0, 3.0]])}
    assert_matches(with_every_weight(1.0, linear_logits(private, given, [column])), [[3.5], [5.0]])


def test_all_the_ids_of_an_example_count_whatever_their_rank(private, assert_matches):
    column = columns.categorical_column_with_identity("ids", 3)
    given = {"ids": tf.constant([[[0, 1], [2, -1]], [[1, -1], [-1, -1]]])}
    assert_matches(with_every_weight(1.0, linear_logits(private, given, [column])), [[4.0], [2.0]])


@pytest.mark.usefixtures("only_the_reference")
def test_a_linear_model_has_no_variables_before_its_first_call(private):
    model = private("canned.linear").LinearModel(X)
    assert (model.variables, model.trainable_variables, model.bias) == ([], [], None)


UNEVEN = {"x": [[1.0], [2.0]], "z": [[1.0]]}
BAD_NETWORKS = {
    "units_in_a_list": lambda private: deep_logits(private, units=[1]),
    "negative_width": lambda private: deep_logits(private, hidden_units=[-1]),
    "a_name_for_a_column": lambda private: deep_logits(private, feature_columns=["x"]),
    "features_with_no_names": lambda private: deep_logits(private, tf.constant(line.X)),
    "two_batch_sizes": lambda private: linear_logits(private, UNEVEN, [*X, columns.numeric_column("z")]),
    "a_sequence_in_a_linear_model": lambda private: linear_logits(private, {}, [columns.sequence_numeric_column("x")]),
}


@pytest.mark.parametrize("name", BAD_NETWORKS)
def test_a_network_that_cannot_be_built_is_a_value_error(private, name):
    with pytest.raises(ValueError):
        BAD_NETWORKS[name](private)


def test_a_baseline_whose_only_feature_is_its_weight_counts_the_examples_by_that(estimator, tmp_path, assert_matches):
    model = estimator.BaselineRegressor(str(tmp_path), weight_column="x")
    spec = model.model_fn(features(), None, "infer", model.config)
    assert_matches(with_every_weight(3.0, spec.predictions["predictions"]), [[3.0], [3.0]])


def test_a_baseline_with_no_feature_is_an_error(estimator, tmp_path):
    model = estimator.BaselineRegressor(str(tmp_path))
    with pytest.raises((ValueError, TypeError)):
        model.model_fn({}, None, "infer", model.config)


@pytest.mark.parametrize("api", ["v1", "v2"])
@pytest.mark.parametrize(
    ("part", "predicted"),
    [
        ({"linear_feature_columns": X}, [[2.0], [3.0]]),
        ({"dnn_feature_columns": X, "dnn_hidden_units": [1]}, [[3.0], [4.0]]),
    ],
    ids=["wide", "deep"],
)
def test_a_wide_and_deep_model_may_have_just_one_part(estimator, api, part, predicted, tmp_path, assert_matches):
    model = {"v1": estimator.v1, "v2": estimator}[api].DNNLinearCombinedRegressor(str(tmp_path), **part)
    spec = model.model_fn(features(), None, "infer", model.config)
    assert_matches(with_every_weight(1.0, spec.predictions["predictions"]), predicted)


def test_the_deep_model_fn_can_be_called_alone(estimator, private, assert_matches):
    spec = private("canned.dnn").dnn_model_fn_v2(features(), None, "infer", estimator.RegressionHead(), [1], X)
    assert_matches(with_every_weight(1.0, spec.predictions["predictions"]), [[3.0], [4.0]])


@pytest.mark.usefixtures("only_the_reference")
def test_a_deep_model_fn_for_a_tpu_is_refused(estimator, private):
    with pytest.raises(NotImplementedError, match="use_tpu"):
        private("canned.dnn").dnn_model_fn_v2(features(), None, "infer", None, [1], X, use_tpu=True)


OPTIMIZERS = {
    "name": lambda legacy: "SGD",
    "object": lambda legacy: legacy.SGD(0.25),
    "function": lambda legacy: lambda: legacy.SGD(0.25),
}


@pytest.mark.parametrize("given_as", OPTIMIZERS)
def test_an_optimizer_is_a_name_an_object_or_a_function(private, given_as):
    legacy = load_keras(2).optimizers.legacy
    optimizer = private("canned.optimizers").get_optimizer_instance_v2(OPTIMIZERS[given_as](legacy), 0.25)
    assert (type(optimizer), optimizer.get_config()["learning_rate"]) == (legacy.SGD, 0.25)


def test_a_newer_optimizer_cannot_be_made_a_legacy_one_in_a_graph(private):
    with pytest.raises(ValueError):
        private("canned.optimizers").get_optimizer_instance_v2(load_keras(2).optimizers.SGD)


def test_the_name_of_a_v1_optimizer_needs_a_learning_rate(private):
    with pytest.raises(ValueError):
        private("canned.optimizers").get_optimizer_instance("SGD")


def test_a_linear_model_with_no_optimizer_takes_ftrl_at_a_rate_of_a_fifth(estimator, tmp_path, assert_matches):
    model = estimator.v1.LinearRegressor(X, str(tmp_path), optimizer=None)
    v1.train.create_global_step()
    spec = model.model_fn({"x": tf.zeros([1, 1])}, tf.constant([[1.0]]), "train", model.config)
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        session.run(spec.train_op)
        # The gradient of the bias is -2, and Ftrl's sum of squares starts at 0.1.
        assert_matches(session.run(spec.predictions["predictions"]), [[0.2 * 2 / (0.1 + 4) ** 0.5]])
