"""Keras is the judge: the Estimator gives the numbers of the model that it was made from."""

import numpy as np
import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from ..loaders import session_loader, signatures_of
from ..slow import with_slow
from ..warned import warned
from .keras_models import (
    KINDS,
    WORDS,
    X,
    Y,
    Z,
    adam,
    batch_norm,
    batches,
    dense,
    dict_ends,
    list_ends,
    predictions,
    receiver,
    sequential,
)
from .line import scalars_in


def judge(kind, keras, steps):
    """A compiled model, its data, and a second model's loss and outputs after that many `train_on_batch` calls."""
    (model, features, labels), (other, _, _) = kind(keras), kind(keras)
    for each in (model, other):
        each.compile(adam(keras), "mse")
    x, y = (tf.nest.map_structure(tf.constant, data) for data in (features, labels))
    if kind is list_ends:
        x, y = [x["z"], x["x"]], [y["y"], y["a"]]
    x = x["x"] if kind is batch_norm else x
    for _ in range(steps):
        other.train_on_batch(x, y)
    outputs = other(x)
    outputs = outputs if isinstance(outputs, dict) else dict(zip("ya", tf.nest.flatten(outputs), strict=False))
    other.reset_metrics()
    return model, features, labels, other.test_on_batch(x, y, return_dict=True)["loss"], outputs


@pytest.fixture
def convert(keras_conversion, tmp_path):
    return lambda *model, **options: keras_conversion.model_to_estimator(
        *model, **{"model_dir": str(tmp_path / "model"), **options}
    )


@pytest.mark.parametrize("kind", with_slow(KINDS, "list_ends", "preprocessing", "sequential"))
def test_steps_are_train_on_batch_calls(convert, estimator, keras, kind, tmp_path, assert_matches):
    model, features, labels, loss, outputs = judge(KINDS[kind], keras, steps=3)
    converted = convert(model).train(batches(features, labels, count=3))
    assert_matches(converted.evaluate(batches(features, labels)), {"loss": loss, "global_step": 3}, rtol=1e-4)
    assert_matches(predictions(converted, features), outputs, atol=1e-5)
    if isinstance(features, dict):
        with session_loader(converted.export_saved_model(str(tmp_path), receiver(estimator, features))) as call:
            assert_matches(call(**features), outputs, atol=1e-5)


def test_before_training_it_is_the_model_as_it_was_converted(
    convert, estimator, keras, loader, tmp_path, assert_matches
):
    model, features, labels = batch_norm(keras)
    model.compile("sgd", "mse")
    model.layers[1].moving_mean.assign([0.33, 0.33])
    outputs, loss = {"y": model(X)}, np.mean(np.square(model(X) - Y))
    converted = convert(model)
    model.layers[2].bias.assign([100.0])
    assert_matches(predictions(converted, features), outputs)
    assert_matches(converted.evaluate(batches(features, labels))["loss"], loss)
    with loader(converted.export_saved_model(str(tmp_path), receiver(estimator, features))) as call:
        assert_matches(call(**features), outputs)


@pytest.mark.full
@pytest.mark.parametrize("kind", ["list_ends", "subclassed"])
def test_the_model_is_left_untouched(convert, keras, kind, assert_matches):
    model, features, labels = KINDS[kind](keras)
    metric = keras.metrics.MeanAbsoluteError()
    model.compile(adam(keras), "mse", metrics={"y": [metric], "a": []} if kind == "list_ends" else {"y": [metric]})

    def state():
        weights = [np.array(each) for each in model.variables]
        return (
            model.built,
            weights,
            metric.name,
            [each.name for each in model.metrics],
            int(model.optimizer.iterations.numpy()),
        )

    before, optimizer = state(), model.optimizer
    convert(model).train(batches(features, labels)).evaluate(batches(features, labels))
    assert_matches(state(), before)
    assert model.optimizer is optimizer


def one_weight(keras, optimizer="sgd", loss="mse", **options):
    x = keras.Input((1,), name="x")
    model = keras.Model(x, keras.layers.Dense(1, use_bias=False, kernel_initializer="ones", name="y")(x))
    model.compile(optimizer, loss, **options)
    return model


def test_a_schedule_follows_the_global_step_after_a_restart(convert, keras, assert_matches):
    for _ in range(2):
        rates = keras.optimizers.schedules.PiecewiseConstantDecay([1], [1.0, 100.0])
        model = one_weight(keras, keras.optimizers.SGD(rates), lambda _, predicted: -predicted)
        converted = convert(model).train(batches(np.ones((1, 1), "f4"), Y[:1], count=2))
    assert_matches(predictions(converted, np.ones((1, 1), "f4")), {"y": [[1 + 1 + 1 + 100 + 100]]})


@pytest.mark.full
def test_the_optimizers_state_survives_a_restart_with_a_new_model(convert, keras, assert_matches):
    model, features, labels, _, outputs = judge(sequential, keras, steps=3)
    convert(model).train(batches(features, labels, count=2))
    converted = convert(judge(sequential, keras, steps=0)[0]).train(batches(features, labels, count=9), max_steps=3)
    assert_matches(predictions(converted, features), outputs, atol=1e-5)


@pytest.mark.parametrize("place", ["wrapped", "beside"])
def test_sample_weights(convert, keras, place, assert_matches):
    x, y, weights = np.float32([[1], [1]]), np.float32([[1], [5]]), np.float32([1, 0])
    features = (
        {"features": {"x": x}, "sample_weights": weights} if place == "wrapped" else {"x": x, "sample_weights": weights}
    )
    converted = convert(one_weight(keras))
    assert_matches(converted.evaluate(batches(features, y))["loss"], 0.0)
    assert_matches(predictions(converted.train(batches(features, y)), x), {"y": x})


def test_told_of_a_feature_that_the_model_has_no_use_for(convert, keras):
    with warned(1, "importance"):
        convert(one_weight(keras)).evaluate(batches({"x": Y, "importance": Y}, Y))


def doubled(y_true, y_pred):
    return 2 * y_pred


def test_metrics_are_kerass_over_many_batches(convert, keras, assert_matches):
    x = np.float32([[0.1], [0.4], [0.8], [0.6], [0.7], [0.2]])
    converted = convert(one_weight(keras, metrics=["mae", doubled, keras.metrics.AUC(name="area")]))
    expected = {"loss": np.mean((x - Y) ** 2), "mae": np.abs(x - Y).mean(), "doubled": 2 * x.mean(), "area": 8 / 9}
    assert_matches(converted.evaluate(batches(x, Y, size=2)), {**expected, "global_step": 0})


def test_the_loss_over_uneven_batches_is_kerass(convert, keras, assert_matches):
    data = batches(X[:, :1], Y, size=4)
    assert_matches(convert(one_weight(keras)).evaluate(data)["loss"], one_weight(keras).evaluate(data(), verbose=0))


def test_metrics_by_output_get_its_name(convert, keras, assert_matches):
    model, features, labels = dict_ends(keras)
    model.compile("sgd", "mse", metrics={"y": ["mae"], "a": ["mae", doubled]})
    outputs = model(features)
    results = convert(model).evaluate(batches(features, labels))
    assert sorted(results) == ["a_doubled", "a_mae", "global_step", "loss", "y_mae"]
    assert_matches([results["y_mae"], results["a_mae"]], [np.abs(outputs[name] - labels[name]).mean() for name in "ya"])


def test_loss_weights_and_weighted_metrics(convert, keras, assert_matches):
    x, y, weights = np.float32([[1], [1]]), np.float32([[2], [5]]), np.float32([1, 0])
    ten = [10.0] if keras is load_keras(2) else 10.0  # Upstream takes only a list, and Keras 3.3 only a number.
    converted = convert(one_weight(keras, loss_weights=ten, weighted_metrics=["mae"]))
    results = converted.evaluate(batches({"features": {"x": x}, "sample_weights": weights}, y))
    assert_matches(results, {"loss": 10 * 1 / 2, "mae": 1.0, "global_step": 0})


def test_the_training_loss_is_that_of_each_batch(convert, estimator, keras, tmp_path, assert_matches):
    model = one_weight(keras, keras.optimizers.SGD(0.0))
    converted = convert(model, config=estimator.RunConfig(save_summary_steps=1))
    converted.train(batches(np.float32([[1], [3]]), np.zeros((2, 1), "f4"), size=1))
    summarized = scalars_in(tmp_path / "model", "loss") or scalars_in(tmp_path / "model", "loss_1")
    assert_matches(summarized, {1: 1.0, 2: 9.0})


def test_watching_the_loss_leaves_the_metrics_alone(convert, estimator, keras, assert_matches):
    data = batches(np.float32([[1], [3], [8]]), np.zeros((3, 1), "f4"), size=1)
    converted = convert(one_weight(keras, keras.optimizers.SGD(0.0), metrics=["mae"])).train(data)

    def watched(features, labels, mode, config):
        spec = converted.model_fn(features, labels, mode, config)
        return spec._replace(evaluation_hooks=[estimator.LoggingTensorHook([spec.loss], every_n_iter=1)])

    assert_matches(estimator.Estimator(watched, converted.model_dir).evaluate(data)["mae"], 4.0)


def test_a_schedule_of_the_users_own_class_needs_no_registering(convert, keras, assert_matches):
    class Steady(keras.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step):
            return tf.constant(2.0)

        def get_config(self):
            return {}

    model, x = one_weight(keras, keras.optimizers.SGD(Steady()), lambda _, predicted: -predicted), np.ones((1, 1), "f4")
    assert_matches(predictions(convert(model).train(batches(x, x)), x), {"y": [[3.0]]})


def test_a_subclasss_lone_output_is_output_1(convert, keras, assert_matches):
    class Twice(keras.Model):
        def call(self, inputs):
            return inputs * 2

    model = Twice()
    model.compile("sgd", "mse")
    assert_matches(predictions(convert(model, checkpoint_format="saver"), X), {"output_1": X * 2})


def test_a_sequential_model_that_is_not_built_takes_a_dict_of_one_feature(convert, keras, assert_matches):
    model = keras.Sequential([keras.layers.Dense(1, kernel_initializer="ones")])
    model.compile(keras.optimizers.SGD(0.0), "mse")
    converted = convert(model).train(batches({"any": X}, Y))
    assert_matches(list(predictions(converted, {"any": X}).values()), [X.sum(1, keepdims=True)])


def test_unnamed_features_for_a_dict_of_inputs_are_refused(convert, keras):
    model, features, labels = dict_ends(keras)
    model.compile("sgd", "mse")
    with pytest.raises(ValueError):
        convert(model).evaluate(batches((features["z"], features["x"]), labels))


def test_each_lookup_layer_keeps_its_own_vocabulary(convert, keras, assert_matches):
    words = keras.Input((1,), dtype="string", name="words")
    model = keras.Model(
        words, [keras.layers.StringLookup(vocabulary=list(name), name=name)(words) for name in ("ab", "ba")]
    )
    model.compile("sgd", "mse")
    assert_matches(predictions(convert(model), {"words": WORDS[:3]}), {"ab": [[2], [1], [0]], "ba": [[1], [2], [0]]})


def test_metric_names_map_renames_every_metric(convert, keras):
    data = batches(Y, Y)
    renamed = convert(one_weight(keras, metrics=["mae"]), metric_names_map={"mae": "error"})
    assert renamed.evaluate(data) == {"error": 0, "loss": 0, "global_step": 0}
    with pytest.raises(ValueError, match="mae"):
        convert(one_weight(keras, metrics=["mae"]), metric_names_map={"mse": "error"}).evaluate(data)


def test_export_outputs_add_signatures(convert, estimator, keras, tmp_path):
    parsing = estimator.export.build_parsing_serving_input_receiver_fn({"x": tf.io.FixedLenFeature([1], tf.float32)})
    converted = convert(one_weight(keras), export_outputs={"y": estimator.export.RegressionOutput})
    methods = {
        name: each["method"]
        for name, each in signatures_of(converted.export_saved_model(str(tmp_path), parsing)).items()
    }
    assert methods == {"serving_default": "tensorflow/serving/predict", "y": "tensorflow/serving/regress"}
    with pytest.raises(KeyError):
        convert(one_weight(keras), export_outputs={"z": estimator.export.RegressionOutput}).export_saved_model(
            str(tmp_path), parsing
        )


@pytest.mark.parametrize("suffix", [".h5", ".keras"])
def test_a_file_with_custom_objects(convert, keras, suffix, tmp_path, assert_matches):
    class Triple(keras.layers.Layer):
        def call(self, inputs):
            return inputs * 3

    model = keras.Sequential([keras.Input((2,)), dense(keras), Triple(name="y")])
    model.compile(keras.optimizers.SGD(), keras.losses.MeanSquaredError())
    model.save(str(tmp_path / f"saved{suffix}"))
    converted = convert(keras_model_path=str(tmp_path / f"saved{suffix}"), custom_objects={"Triple": Triple})
    assert_matches(predictions(converted, X), {"y": model(X)})
    assert_matches(converted.evaluate(batches(X, Y))["loss"], np.mean(np.square(model(X) - Y)))


@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_model_and_its_folder_may_be_on_any_file_system(convert, keras, suffix, tmp_path, assert_matches):
    model = keras.Sequential([keras.Input((2,)), dense(keras, name="y")])
    model.compile(keras.optimizers.SGD(0.0), keras.losses.MeanSquaredError())
    model.save(str(tmp_path / f"saved{suffix}"))
    folder = f"ram://{tmp_path.name}"
    tf.io.gfile.copy(str(tmp_path / f"saved{suffix}"), f"{folder}/saved{suffix}")
    converted = convert(keras_model_path=f"{folder}/saved{suffix}", model_dir=f"{folder}/model")
    assert_matches(predictions(converted.train(batches(X, Y)), X), {"y": model(X)})


@pytest.mark.parametrize("checkpoint_format", ["checkpoint", "saver"])
def test_a_folder_of_upstreams_is_resumed(estimator, convert, recorded_folder, checkpoint_format, assert_matches):
    keras = load_keras(2)

    def train(folder):
        model = one_weight(keras, keras.optimizers.legacy.SGD(0.25, momentum=0.5))
        return convert(model, model_dir=str(folder), checkpoint_format=checkpoint_format).train(
            batches(Y[1:2], 3 * Y[1:2])
        )

    # w goes from 1 by a velocity of 1, and then by 0.5 * 1 + 0.25 * 2 * (3 - 2).
    resumed = train(recorded_folder(train))
    extended = estimator.add_metrics(resumed, lambda labels: {"label": tf.compat.v1.metrics.mean(labels)})
    assert_matches(resumed.evaluate(batches(Y[1:2], 0 * Y[1:2])), {"loss": 3.0**2, "global_step": 2})
    assert_matches(extended.evaluate(batches(Y[1:2], Y[1:2])), {"loss": 2.0**2, "label": 1.0, "global_step": 2})


@pytest.mark.parametrize(
    ("features", "labels"),
    [({"x": X, "typo": Z}, {"y": Y, "a": Z}), ({"x": X, "z": Z}, {"y": Y, "typo": Z})],
    ids=["features", "labels"],
)
def test_keys_that_do_not_match_are_listed_on_both_sides(convert, keras, features, labels):
    model = list_ends(keras)[0]
    model.compile("sgd", "mse")
    with pytest.raises(KeyError, match=r"(?s)(?=.*typo)(?=.*'[za]')"):
        convert(model).train(batches(features, labels))


BAD = {
    "uncompiled": lambda keras: {"keras_model": sequential(keras)[0]},
    "no_model": lambda keras: {},
    "layer": lambda keras: {"keras_model": dense(keras)},
    "two_models": lambda keras: {"keras_model": one_weight(keras), "keras_model_path": "model.h5"},
    "format": lambda keras: {"keras_model": one_weight(keras), "checkpoint_format": "h5"},
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_argument_is_a_value_error(convert, keras, name):
    arguments = BAD[name](keras)
    with pytest.raises(ValueError):
        convert(**arguments)


@pytest.mark.usefixtures("only_the_reference")
def test_a_model_from_a_v1_graph_is_refused(convert):
    with tf.Graph().as_default():
        model = one_weight(load_keras(2))
    with pytest.raises(NotImplementedError, match="v1 graph"):
        convert(model)


@pytest.mark.usefixtures("only_the_reference")
def test_a_table_that_no_layer_holds_is_refused(convert, keras):
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1], [5.0]), 0.0)

    class Stray(keras.Model):
        def call(self, inputs):
            return table.lookup(tf.cast(inputs, tf.int32))

    model = Stray()
    model.compile("sgd", "mse")
    with pytest.raises(NotImplementedError, match="table"):
        predictions(convert(model), Y)


def test_a_model_beside_the_path_of_a_sound_file_is_a_value_error(convert, keras, tmp_path):
    model = keras.Sequential([keras.Input((2,)), dense(keras, name="y")])
    model.compile(keras.optimizers.SGD(), keras.losses.MeanSquaredError())
    model.save(str(tmp_path / "saved.h5"))
    with pytest.raises(ValueError):
        convert(keras_model=model, keras_model_path=str(tmp_path / "saved.h5"))
