"""The canned estimators. Most cases on their values start from a checkpoint of upstream's."""

import inspect

import numpy as np
import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from ..loaders import serialized, session_loader, signatures_of
from .canned_arguments import ARGUMENTS, COLOUR, DENSE, SIZE

v1 = tf.compat.v1
columns = tf.feature_column
FAMILIES = ["Baseline", "Linear", "DNN", "DNNLinearCombined"]


@pytest.fixture(params=["v2", "v1"])
def face(request, estimator):
    return {"v2": estimator, "v1": estimator.v1}[request.param]


def batch():
    features = {"size": [[1.0], [2.0], [3.0]], "colour": [["red", "blue"], ["green", ""], ["blue", "mauve"]]}
    return {name: tf.constant(values) for name, values in features.items()}, tf.constant([[0], [1], [1]])


def classifier(face, family, folder, **changes):
    return getattr(face, f"{family}Classifier")(model_dir=str(folder), **{**ARGUMENTS[family], **changes})


def variables_of(model):
    return {name: model.get_variable_value(name) for name in model.get_variable_names()}


def spec_of(model, mode):
    """Build the model in the current graph, which is much quicker than a call of `train`."""
    v1.train.get_or_create_global_step()
    return model.model_fn(*batch(), mode, model.config)


def started_session():
    session = v1.Session()
    session.run([v1.global_variables_initializer(), v1.tables_initializer()])
    return session


def test_each_class_has_upstreams_parameters_and_defaults(face, assert_as_recorded):
    def described(parameter):
        return f"{parameter.name}={getattr(parameter.default, '__name__', parameter.default)}"

    names = [family + kind for family in FAMILIES for kind in ("Classifier", "Estimator", "Regressor")]
    parameters = {name: inspect.signature(getattr(face, name).__init__).parameters.values() for name in names}
    assert_as_recorded({name: " ".join(map(described, parameters[name])) for name in names})


@pytest.mark.parametrize("family", FAMILIES)
def test_training_resumes_from_upstreams_weights_and_slots(face, family, recorded_folder, assert_as_recorded):
    folder = recorded_folder(lambda folder: classifier(face, family, folder).train(batch, steps=2))
    assert_as_recorded(variables_of(classifier(face, family, folder).train(batch, steps=2)))


def test_a_seed_gives_upstreams_first_weights_and_dropout(face, assert_as_recorded, tmp_path):
    model = classifier(face, "DNN", tmp_path, optimizer="SGD", dropout=0.5, config=face.RunConfig(tf_random_seed=5))
    assert_as_recorded(variables_of(model.train(batch, steps=1)))


def test_upstreams_wide_and_deep_model_is_evaluated_and_served(face, recorded_folder, assert_as_recorded, tmp_path):
    folder = recorded_folder(lambda folder: classifier(face, "DNNLinearCombined", folder).train(batch, steps=2))
    model = classifier(face, "DNNLinearCombined", folder)
    assert_as_recorded(model.evaluate(batch, steps=1))
    receiver = face.export.build_parsing_serving_input_receiver_fn(columns.make_parse_example_spec(DENSE))
    export = model.export_saved_model(str(tmp_path / "export"), receiver)
    assert_as_recorded(signatures_of(export))
    with session_loader(export) as call:
        assert_as_recorded(call("predict", examples=[serialized(size=[2.0], colour=[b"red", b"green"])]))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_summaries_and_the_logits_have_upstreams_names(face, family, graph, assert_as_recorded, tmp_path):
    model = getattr(face, f"{family}Regressor")(model_dir=str(tmp_path), **ARGUMENTS[family])
    spec = spec_of(model, "train")
    with started_session() as session:
        summary = v1.Summary.FromString(session.run(v1.summary.merge_all()))
    assert_as_recorded(sorted(value.tag for value in summary.value))
    assert_as_recorded(spec.predictions["predictions"].name)


def test_v1_sums_the_loss_and_v2_takes_its_mean(estimator, graph, tmp_path):
    losses = [spec_of(face.BaselineRegressor(str(tmp_path)), "eval").loss for face in (estimator.v1, estimator)]
    with started_session() as session:
        assert session.run(losses) == pytest.approx([2, 2 / 3])


def test_a_warm_start_takes_the_weights_of_a_model_with_another_optimizer(estimator, assert_matches, tmp_path):
    first = estimator.LinearRegressor([SIZE], str(tmp_path / "first"), optimizer="SGD").train(batch, steps=1)
    second = estimator.LinearRegressor([SIZE], str(tmp_path / "second"), warm_start_from=first.model_dir)
    predictions = second.predict(lambda: tf.data.Dataset.from_tensors({"size": [[0.0], [1.0]]}))
    # One step at the rate 0.2 down the gradients -4/3 of the bias and -10/3 of the weight.
    assert_matches([prediction["predictions"] for prediction in predictions], [[0.2 * 4 / 3], [0.2 * 14 / 3]])


def test_dropout_acts_only_in_training(estimator, graph):
    def logits(mode):
        with v1.variable_scope(mode):
            logit_fn = estimator.v1.experimental.dnn_logit_fn_builder(1, [64], [SIZE], tf.ones_like, 0.5, None, False)
            return logit_fn({"size": tf.ones([2, 1])}, mode)

    trained, evaluated = logits("train"), logits("eval")
    with started_session() as session:
        (first, second), (third, fourth) = session.run([trained, evaluated])
    assert first != second
    assert third == pytest.approx(fourth)


def test_the_linear_logit_fn_adds_each_columns_weights_to_the_bias(estimator, graph, assert_matches):
    logits = estimator.v1.experimental.linear_logit_fn_builder(2, [SIZE, COLOUR])(batch()[0])
    colour, size, bias = v1.trainable_variables()
    with started_session() as session:
        session.run([colour.assign([[1, 0], [2, 0], [4, 0]]), size.assign([[0, 10]]), bias.assign([0.5, 0])])
        assert_matches(session.run(logits), [[5.5, 10], [2.5, 20], [4.5, 30]])


@pytest.mark.parametrize("family", ["Linear", "DNN"])
def test_v1_takes_the_shared_embeddings_of_tensorflow_1(estimator, family, graph, assert_as_recorded, tmp_path):
    shared = v1.feature_column.shared_embedding_columns([COLOUR], 2)
    spec_of(classifier(estimator.v1, family, tmp_path, feature_columns=[SIZE, *shared]), "eval")
    assert_as_recorded({variable.name: variable.shape.as_list() for variable in v1.trainable_variables()})


def test_a_partitioner_cuts_the_columns_weights(estimator, graph, tmp_path):
    model = estimator.v1.LinearClassifier([COLOUR], str(tmp_path), partitioner=v1.fixed_size_partitioner(2))
    spec_of(model, "eval")
    parts = v1.trainable_variables("linear/linear_model/colour/weights/part_")
    assert [part.shape.as_list() for part in parts] == [[2, 1], [1, 1]]


def is_trained(model, name):
    """Whether two steps change a variable. A linear model's first step does not reach beyond its zero weights."""
    spec = spec_of(model, "train")
    (variable,) = v1.global_variables(f"(?!training/|Adagrad|Ftrl).*{name}(/part_0)?:")
    with started_session() as session:
        before = session.run(variable)
        session.run(spec.train_op)
        session.run(spec.train_op)
        return not np.array_equal(session.run(variable), before)


def test_v2_leaves_shared_embeddings_untrained(estimator, graph, tmp_path):
    """If their column says so."""
    frozen = columns.shared_embeddings([COLOUR], 2, trainable=False)
    assert not is_trained(classifier(estimator, "DNN", tmp_path, feature_columns=frozen), "colour_shared_embedding")


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_shared_embeddings_are_trained(face, family, graph, tmp_path):
    shared = columns.shared_embeddings([COLOUR], 2)
    changes = {"feature_columns": shared}
    if family == "DNNLinearCombined":
        changes = {"linear_feature_columns": shared, "dnn_feature_columns": shared}
    assert is_trained(classifier(face, family, tmp_path, **changes), "colour_shared_embedding")


def test_the_variables_of_an_activation_are_trained(estimator, graph, tmp_path):
    def scaled(values):
        return values * v1.get_variable("slope", initializer=1.0)

    assert is_trained(classifier(estimator, "DNN", tmp_path, hidden_units=[2], activation_fn=scaled), "slope")


def test_a_folder_with_no_slots_for_shared_embeddings_trains_on(
    estimator, implementation, recorded_folder, assert_matches
):
    def model(folder):
        with tf.Graph().as_default():
            shared = columns.shared_embeddings([COLOUR], 1, initializer=v1.ones_initializer())
        optimizer = load_keras(2).optimizers.legacy.SGD(0.25, momentum=0.5)
        return estimator.LinearRegressor(shared, str(folder), optimizer=optimizer)

    def red():
        return {"colour": tf.constant([["red"]])}, tf.constant([[2.0]])

    # The first step takes the weight and the bias to 1, where the loss is 0. Their momentum then takes them to 1.5.
    folder = recorded_folder(lambda folder: model(folder).train(red, steps=1))
    resumed = model(folder).train(red, steps=2)
    # In the third step the error is 1, so the gradient of the bias is 2, and that of the table's row 2 * 1.5.
    assert_matches(resumed.get_variable_value("linear/linear_model/bias_weights"), [1.5 + 0.25 - 0.25 * 2])
    if implementation != "upstream":  # Which has to pass, as it writes the folder.
        assert_matches(resumed.get_variable_value("colour_shared_embedding"), [[1 - 0.25 * 3], [1], [1]])


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        pytest.param("Linear", {"feature_columns": []}, id="no column"),
        pytest.param("Linear", {"feature_columns": [SIZE, SIZE]}, id="a column twice"),
        pytest.param("Linear", {"optimizer": "Adadelta"}, id="an unknown optimizer"),
        pytest.param("DNN", {"feature_columns": [COLOUR]}, id="a categorical column"),
        pytest.param("DNNLinearCombined", {"dnn_hidden_units": None}, id="no hidden layer"),
        pytest.param("Baseline", {"optimizer": 0.1}, id="no optimizer"),
    ],
)
def test_a_bad_argument_is_refused(face, family, changes, graph, tmp_path):
    with pytest.raises(ValueError):
        spec_of(classifier(face, family, tmp_path, **changes), "train")


def test_a_wide_and_deep_model_needs_a_column(face):
    with pytest.raises(ValueError):
        face.DNNLinearCombinedRegressor()


def test_v2_refuses_an_optimizer_of_v1(estimator, graph, tmp_path):
    with pytest.raises(ValueError):
        spec_of(classifier(estimator, "Baseline", tmp_path, optimizer=v1.train.AdamOptimizer()), "train")


def test_wide_and_deep_refuses_to_synchronize_replicas(estimator, graph, tmp_path):
    optimizer = v1.train.SyncReplicasOptimizer(v1.train.AdamOptimizer(), 1)
    with pytest.raises(ValueError, match="SyncReplicasOptimizer"):
        spec_of(classifier(estimator.v1, "DNNLinearCombined", tmp_path, dnn_optimizer=optimizer), "train")


@pytest.mark.parametrize("trainable", [True, False])
def test_an_embedding_is_trained_only_if_its_column_says_so(face, trainable, graph, tmp_path):
    embedded = columns.embedding_column(COLOUR, 2, trainable=trainable)
    spec = spec_of(
        classifier(face, "DNNLinearCombined", tmp_path, dnn_feature_columns=[embedded], batch_norm=False), "train"
    )
    embedding = next(variable for variable in v1.global_variables() if "embedding_weights" in variable.name)
    with started_session() as session:
        before = session.run(embedding)
        session.run(spec.train_op)
        assert np.array_equal(session.run(embedding), before) != trainable


def test_a_legacy_optimizer_that_both_parts_share_counts_each_in_the_global_step(estimator, graph, tmp_path):
    """Each batch is one step, though it trains both parts. The slots have the names in upstream's checkpoints."""
    optimizer = load_keras(2).optimizers.legacy.SGD(momentum=0.5)
    model = classifier(estimator, "DNNLinearCombined", tmp_path, linear_optimizer=optimizer, dnn_optimizer=optimizer)
    spec = spec_of(model, "train")
    assert optimizer.iterations is v1.train.get_global_step()
    variables = {variable.op.name: variable for variable in v1.global_variables()}
    slots = ["training/SGD/dnn/logits/bias/momentum", "training/SGD_1/linear/linear_model/bias_weights/momentum"]
    with started_session() as session:
        session.run(spec.train_op)
        assert all(session.run(variables[name]).any() for name in slots)
        assert session.run(optimizer.iterations) == 1


@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize("kind", ["current", "legacy"])
def test_an_optimizer_of_either_keras_serves_several_calls_of_train(estimator, keras, kind, assert_matches, tmp_path):
    if kind == "legacy" and hasattr(keras, "ops"):
        pytest.skip("Keras 3 has no legacy optimizers")
    optimizers = {"current": keras.optimizers, "legacy": keras.optimizers.legacy}[kind]
    model = estimator.BaselineRegressor(str(tmp_path), optimizer=optimizers.SGD(0.25, momentum=0.5))
    model.train(batch, steps=1).train(batch, steps=1)
    # The gradient is 2 * (bias - 2/3). The first step is 1/3, and the second 1/6 plus half of the first.
    assert_matches(model.get_variable_value("baseline/bias"), [2 / 3])
    assert model.get_variable_value("global_step") == 2
