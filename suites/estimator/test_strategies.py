"""Strategies within one process. The session has two CPUs, and each replica takes a whole batch at each step."""

from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

from harness.compat.functions import written_variables
from harness.compat.keras import load_keras

from ..loaders import session_loader
from ..warned import warned
from . import line
from .canned_arguments import ARGUMENTS
from .keras_models import KINDS, X, Y, adam, batches, dense, predictions, receiver
from .two_cpus import STRATEGIES, settings

v1 = tf.compat.v1
on_two_replicas = pytest.mark.parametrize("strategy", ["mirrored", "central_storage"])


def halves(count=None):
    """The batch of `line`, as two. Their losses are (2 - w)^2 and 4 * (2 - w)^2."""
    return lambda: tf.data.Dataset.from_tensor_slices(({"x": line.X}, line.Y)).repeat(count).batch(1)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_replicas_train_and_evaluate_as_one_device_does_on_their_batches_together(
    estimator, strategy, tmp_path, assert_matches
):
    input_fn = line.batches if strategy == "one_device" else halves
    model = line.model(estimator, tmp_path, **settings(strategy)).train(input_fn(), steps=2)
    assert_matches(model.get_variable_value("w"), line.weight_after(2))
    assert_matches(model.evaluate(input_fn(3)), {"loss": line.loss_after(2), "mae": 0.75, "global_step": 2})
    assert_matches(line.scalars_in(tmp_path, "loss"), {1: line.loss_after(0)})


def test_a_folder_goes_from_one_device_to_two_and_back_and_exports_alike(estimator, tmp_path, assert_matches):
    alone, mirrored = line.model(estimator, tmp_path), line.model(estimator, tmp_path, **settings())
    names = alone.train(line.batches(1)).get_variable_names()
    assert mirrored.train(halves(1)).get_variable_names() == names
    assert_matches(alone.train(line.batches(1)).get_variable_value("w"), line.weight_after(3))
    exports = [model.export_saved_model(str(tmp_path), line.raw_receiver(estimator)) for model in (alone, mirrored)]
    for export in exports:
        with session_loader(export) as call:
            assert_matches(call(x=[[1.0]])["y"], [[line.weight_after(3)]])


def test_train_and_evaluate_uses_both_strategies(estimator, tmp_path, assert_matches):
    model = line.model(estimator, tmp_path, **settings())
    metrics, _ = estimator.train_and_evaluate(model, estimator.TrainSpec(halves(), 1), estimator.EvalSpec(halves(1)))
    assert_matches(metrics, {"loss": line.loss_after(1), "mae": 1.5, "global_step": 1})


def test_an_input_fn_is_told_its_context_and_only_the_first_replicas_hooks_run(estimator, tmp_path):
    seen = []

    def input_fn(input_context):
        seen.append((input_context.num_input_pipelines, input_context.get_per_replica_batch_size(8)))
        return halves(1)()

    def hooks(predicted):
        class Note(v1.train.SessionRunHook):
            def begin(self):
                seen.append(predicted.device[-5:])

        return [Note()]

    line.model(estimator, tmp_path, {"training_hooks": hooks}, **settings()).train(input_fn)
    assert seen == [(1, 4), "CPU:0"]


def test_a_warm_start_reaches_every_replica(estimator, tmp_path, assert_matches):
    line.model(estimator, tmp_path / "first").train(line.batches(1))
    model = line.model(estimator, tmp_path, warm_start_from=str(tmp_path / "first"), **settings()).train(halves(1))
    assert_matches(model.get_variable_value("w"), line.weight_after(2))


@pytest.mark.usefixtures("only_the_reference")
def test_early_stopping_keeps_a_checkpoint_that_one_device_resumes(estimator, tmp_path):
    for options in (settings(), {}):
        model = line.model(estimator, tmp_path, **options)
        model.train(halves(), [estimator.experimental.make_early_stopping_hook(model, lambda: True)])
    assert model.get_variable_value("global_step") == 2


def head_model(estimator, folder, reduction, training, **options):
    def model_fn(features, labels, mode):
        weight = v1.get_variable("w", initializer=0.0, use_resource=True)
        head = estimator.RegressionHead(loss_reduction=reduction)
        return head.create_estimator_spec(features, mode, features["x"] * weight, labels, **training(weight))

    return estimator.Estimator(model_fn, str(folder), estimator.RunConfig(**options))


def by_legacy_optimizer(weight):
    optimizer = load_keras(2).optimizers.legacy.SGD(0.1)
    optimizer.iterations = v1.train.get_global_step()
    return {"optimizer": optimizer, "trainable_variables": [weight]}


def by_v1_optimizer(_):
    optimizer = v1.train.GradientDescentOptimizer(0.1)
    return {"train_op_fn": lambda loss: optimizer.minimize(loss, v1.train.get_global_step())}


@pytest.mark.parametrize("training", [by_legacy_optimizer, by_v1_optimizer], ids=["keras", "v1"])
@pytest.mark.parametrize(("reduction", "weight"), [("sum_over_batch_size", 1.0), ("sum", 2.0)])
def test_a_head_shares_a_mean_among_the_replicas_and_leaves_a_sum_whole(
    estimator, training, reduction, weight, tmp_path, assert_matches
):
    model = head_model(estimator, tmp_path, reduction, training, **settings()).train(halves(1))
    assert_matches(model.get_variable_value("w"), weight)


def test_the_logged_loss_of_a_head_does_not_grow_with_the_replicas(estimator, tmp_path):
    model = head_model(estimator, tmp_path, "sum_over_batch_size", by_legacy_optimizer, **settings())
    with mock.patch.object(tf.get_logger(), "info") as info, mock.patch.object(v1.logging, "info", info):
        model.train(halves(1))
    (loss,) = (call.args[1] for call in info.call_args_list if "Loss for final step" in call.args[0])
    assert loss == (4 + 16) / 2, "the replicas' means are summed"


@pytest.mark.usefixtures("only_the_reference")
@on_two_replicas
def test_a_head_trains_with_a_newer_optimizer(estimator, keras, strategy, tmp_path, assert_matches):
    def model_fn(features, labels, mode):
        layer = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros", name="y")
        logits, optimizer = layer(features["x"]), keras.optimizers.SGD(0.1, momentum=0.5)
        head = estimator.RegressionHead()
        spec = head.create_estimator_spec(features, mode, logits, labels, optimizer, layer.trainable_variables)
        return spec._replace(train_op=tf.group(spec.train_op, v1.train.get_global_step().assign_add(1)))

    model = estimator.Estimator(model_fn, tmp_path, estimator.RunConfig(**settings(strategy))).train(halves(2))
    assert_matches(model.get_variable_value("y/kernel"), [[1 + (0.5 * 1 + 0.5)]])


@on_two_replicas
def test_a_keras_metric_counts_every_replica(estimator, keras, strategy, tmp_path, assert_matches):
    def metrics(predicted):
        mean = keras.metrics.Mean()
        mean.update_state(predicted)
        return {"mean": mean}

    line.model(estimator, tmp_path).train(line.batches(1))
    model = line.model(estimator, tmp_path, {"eval_metric_ops": metrics}, **settings(strategy))
    assert_matches(model.evaluate(halves(2))["mean"], 1.5)


@pytest.mark.usefixtures("only_the_reference")
def test_a_metric_that_knows_only_its_own_replica_is_an_error(estimator, tmp_path):
    def metrics(_):
        return {"own": (tf.identity(tf.distribute.get_replica_context().replica_id_in_sync_group), tf.no_op())}

    model = line.model(estimator, tmp_path, {"eval_metric_ops": metrics}, **settings()).train(halves(1))
    with pytest.raises(tf.errors.InvalidArgumentError, match="own has another value on each replica"):
        model.evaluate(halves(1))


@pytest.mark.usefixtures("only_the_reference")
def test_told_of_batches_too_few_to_go_round(estimator, tmp_path, assert_matches):
    model = line.model(estimator, tmp_path, **settings()).train(halves(1))
    with warned(1, "repeated on one device"):
        loss = model.evaluate(lambda: halves()().take(3))["loss"]
    assert_matches(loss, (2 - line.weight_after(1)) ** 2 * (1 + 4 + 1) / 3)


def test_an_input_that_is_no_dataset_is_a_value_error(estimator, tmp_path):
    with pytest.raises(ValueError):
        line.model(estimator, tmp_path, **settings()).train(lambda: ({"x": tf.constant(line.X)}, line.Y), steps=1)


def colours():
    features = {"size": [[1.0], [2.0], [0.5], [3.0]], "colour": [["red"], ["blue"], ["green"], ["red"]]}
    return tf.data.Dataset.from_tensor_slices((features, [[0], [1], [1], [0]])).batch(2).repeat(2)


CANNED = {
    "DNN": lambda estimator: estimator.DNNClassifier,
    "DNNLinearCombined": lambda estimator: estimator.DNNLinearCombinedClassifier,
    "Linear": lambda estimator: estimator.v1.LinearRegressor,
}


@pytest.mark.full
@pytest.mark.parametrize("family", CANNED)
def test_a_canned_estimator_trains_on_from_upstreams_folder(
    estimator, implementation, family, recorded_folder, assert_as_recorded
):
    def train(folder):
        config = estimator.RunConfig(**settings())
        return CANNED[family](estimator)(**ARGUMENTS[family], model_dir=str(folder), config=config).train(colours)

    model = train(recorded_folder(train))
    names = model.get_variable_names()
    if implementation == "upstream":  # It also stores the second replica's copy of each slot of a Keras optimizer.
        names = [name for name in names if not name.endswith("/replica_1")]
    assert_as_recorded({name: model.get_variable_value(name) for name in names}, atol=1e-5)
    metrics = model.evaluate(colours)
    metrics.pop("accuracy_baseline", None)  # The next case has it.
    assert_as_recorded(metrics, atol=1e-5)


@pytest.mark.full
def test_the_baseline_accuracy_is_that_of_the_commonest_label(estimator, tmp_path, assert_matches):
    config = estimator.RunConfig(**settings())
    model = estimator.DNNClassifier(**ARGUMENTS["DNN"], model_dir=str(tmp_path), config=config).train(colours)
    assert_matches(model.evaluate(colours)["accuracy_baseline"], 0.5)


@pytest.mark.usefixtures("only_the_reference")
@on_two_replicas
def test_a_baseline_learns_the_mean_of_all_the_batches(estimator, strategy, tmp_path, assert_matches):
    config = estimator.RunConfig(**settings(strategy))
    model = estimator.BaselineRegressor(tmp_path, optimizer="SGD", config=config).train(halves(1))
    assert_matches(model.get_variable_value("baseline/bias"), [0.3 * 2 * 3])


def converted(keras_conversion, estimator, model, folder, strategy="mirrored"):
    config = estimator.RunConfig(**settings(strategy))
    return keras_conversion.model_to_estimator(model, model_dir=str(folder), config=config)


@pytest.mark.full
@on_two_replicas
def test_a_converted_model_trains_on_the_batches_together(
    keras_conversion, estimator, keras, strategy, tmp_path, assert_matches
):
    def make():
        x = keras.Input((2,), name="x")
        model = keras.Model(x, dense(keras, name="y", kernel_regularizer="l2")(x))
        model.compile(keras.optimizers.SGD(0.1, momentum=0.5), "mse", metrics=["mae"])
        return model

    judge = make()
    for _ in range(2):
        judge.train_on_batch(X, Y)
    expected = judge(X)  # Before the conversion: upstream's leaves Keras's classes as they are in TF 1.
    model = converted(keras_conversion, estimator, make(), tmp_path, strategy).train(batches(X, Y, count=2, size=3))
    assert_matches(predictions(model, X), {"y": expected})
    assert_matches(model.evaluate(batches(X, Y, size=3))["mae"], np.mean(np.abs(expected - Y)))


def recurrent(keras):
    x = keras.Input((2,), name="x")
    seeded = {name: keras.initializers.RandomNormal(seed=1) for name in ("kernel_initializer", "recurrent_initializer")}
    return keras.Model(x, dense(keras)(keras.layers.LSTM(2, **seeded)(keras.layers.Reshape((2, 1))(x)))), X, Y


@pytest.mark.full
@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize(
    ("kind", "reduction"),
    [("preprocessing", "sum_over_batch_size"), ("subclassed", "sum"), ("recurrent", "sum_over_batch_size")],
)
def test_a_converted_model_gives_the_loss_of_one_device_and_resumes_there(
    keras_conversion, estimator, keras, kind, reduction, tmp_path, assert_matches
):
    model, features, labels = {**KINDS, "recurrent": recurrent}[kind](keras)
    model.compile(adam(keras), keras.losses.MeanSquaredError(reduction=reduction))
    mirrored = converted(keras_conversion, estimator, model, tmp_path / "both").train(batches(features, labels, size=3))
    resumed, alone = (keras_conversion.model_to_estimator(model, model_dir=tmp_path / name) for name in ("both", "one"))
    resumed.train(batches(features, labels))
    alone.train(batches(features, labels, count=2))
    assert resumed.get_variable_names() == alone.get_variable_names()
    assert_matches(*(np.float32(line.scalars_in(tmp_path / name, "loss")[1]) for name in ("both", "one")))
    assert_matches(*(each.evaluate(batches(features, labels, size=3)) for each in (mirrored, alone)), rtol=1e-4)


@pytest.mark.full
@pytest.mark.usefixtures("only_the_reference")
@on_two_replicas
def test_a_converted_models_moving_mean_is_that_of_the_replicas(
    keras_conversion, estimator, keras, strategy, tmp_path, assert_matches
):
    model, features, labels = KINDS["batch_norm"](keras)
    model.compile("sgd", "mse")
    trained = converted(keras_conversion, estimator, model, tmp_path, strategy).train(
        batches(features, labels, size=3, count=2)
    )
    (name,) = (name for name in trained.get_variable_names() if "moving_mean" in name)
    assert_matches(trained.get_variable_value(name), 0.75 * X.mean(axis=0))


@pytest.mark.usefixtures("only_the_reference")
def test_what_a_step_changes_has_the_same_order_in_every_process():
    """Workers pair their sums by order, so any other would mix one's moving mean with another's variance."""
    variables = [tf.Variable(0.0, name=f"v{number}") for number in range(12)]
    trace = tf.function(lambda: [variable.assign_add(1.0) for variable in variables]).get_concrete_function()
    assert [variable.name for variable in written_variables(trace)] == [variable.name for variable in variables]


@pytest.mark.usefixtures("only_the_reference")
def test_outputs_whose_names_end_in_numbers_stay_apart(keras_conversion, estimator, keras, tmp_path):
    x = keras.Input((2,), name="x")
    model = keras.Model(x, [dense(keras, seed=number, name=f"head_{number}")(x) for number in (1, 2)])
    model.compile("sgd", ["mse", "mse"])
    trained = estimator.add_metrics(
        converted(keras_conversion, estimator, model, tmp_path),
        lambda predictions: {name: v1.metrics.mean(value) for name, value in predictions.items()},
    )
    metrics = trained.evaluate(batches(X, {"head_1": Y, "head_2": Y}, size=3))
    assert [metrics["head_1"], metrics["head_2"]] == pytest.approx([np.mean(output) for output in model(X)], abs=1e-6)
    with session_loader(trained.export_saved_model(tmp_path, receiver(estimator, {"x": X}))) as call:
        assert set(call(x=X)) == {"head_1", "head_2"}


@pytest.mark.usefixtures("only_the_reference")
def test_a_train_step_may_give_the_gradients_and_the_variables_apart(
    keras_conversion, estimator, keras, tmp_path, assert_matches
):
    if keras is load_keras(2):
        pytest.skip("Keras 2's optimizers have no apply")

    class Applying(keras.Model):
        def train_step(self, data):
            with tf.GradientTape() as tape:
                loss = self.compute_loss(y=data[1], y_pred=self(data[0]))
            self.optimizer.apply(tape.gradient(loss, self.trainable_weights), self.trainable_weights)
            return {"loss": loss}

    x = keras.Input((2,), name="x")
    model = Applying(x, dense(keras, name="y")(x))
    model.compile("sgd", "mse")
    trained = converted(keras_conversion, estimator, model, tmp_path).train(batches(X, Y, size=3))
    model.train_on_batch(X, Y)
    assert_matches(predictions(trained, X), {"y": model(X)})


@pytest.mark.usefixtures("only_the_reference")
def test_a_train_step_that_changes_weights_by_itself_is_refused(keras_conversion, estimator, keras, tmp_path):
    class Clipped(keras.Model):
        def train_step(self, data):
            logs = super().train_step(data)
            self.weights[0].assign(tf.clip_by_value(self.weights[0], -0.1, 0.1))
            return logs

    x = keras.Input((2,), name="x")
    model = Clipped(x, dense(keras)(x))
    model.compile("sgd", "mse")
    with pytest.raises(NotImplementedError, match="train_step that changes"):
        converted(keras_conversion, estimator, model, tmp_path).train(batches(X, Y, size=3))
