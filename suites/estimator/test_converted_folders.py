"""The checkpoints of a converted model: their names, what can restore from them, and the folders that can be opened."""

import numpy as np
import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from ..loaders import session_loader
from ..warned import warned
from . import line
from .keras_models import X, Y, batch_norm, batches, dense, predictions, receiver, sequential

v1 = tf.compat.v1


@pytest.fixture
def compiled(keras):
    """The model of `line`."""
    x = keras.Input((1,), name="x")
    model = keras.Model(x, keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros", name="y")(x))
    model.compile(keras.optimizers.SGD(0.1), "mse")
    return model


def test_the_v1_face_names_variables_as_keras_does(keras_conversion, compiled, tmp_path):
    model = keras_conversion.v1.model_to_estimator(compiled, model_dir=str(tmp_path)).train(line.batches(1))
    assert model.get_variable_value("y/kernel") == line.weight_after(1)


@pytest.mark.usefixtures("only_the_reference")
def test_a_folder_keeps_its_format_under_the_other_face(keras_conversion, compiled, tmp_path):
    keras_conversion.model_to_estimator(compiled, model_dir=tmp_path).train(line.batches(1))
    model = keras_conversion.v1.model_to_estimator(compiled, model_dir=tmp_path)
    assert next(model.predict(line.batches(1)))["y"] == line.weight_after(1)


def nested(keras):
    x = keras.Input((2,), name="x")
    inner = keras.Sequential([keras.Input((2,)), dense(keras, 2), dense(keras, 2, seed=2)])
    return keras.Model(x, dense(keras, name="y")(inner(x))), X, Y


@pytest.mark.full
@pytest.mark.parametrize("kind", [sequential, batch_norm, nested], ids=lambda kind: kind.__name__)
def test_a_checkpoint_restores_into_a_new_model(keras_conversion, keras, kind, tmp_path, assert_matches):
    model, features, labels = kind(keras)
    model.compile(keras.optimizers.Adam(0.1), "mse")
    converted = keras_conversion.model_to_estimator(model, model_dir=str(tmp_path)).train(batches(features, labels))
    fresh = kind(keras)[0]
    tf.train.Checkpoint(fresh).restore(converted.latest_checkpoint()).expect_partial()
    assert_matches({"y": fresh(X)}, predictions(converted, features))


def test_load_weights_of_keras_2_reads_a_checkpoint_and_an_export(
    keras_conversion, estimator, tmp_path, assert_matches
):
    keras = load_keras(2)
    model, features, labels = batch_norm(keras)
    model.compile("sgd", "mse")
    converted = keras_conversion.model_to_estimator(model, model_dir=str(tmp_path)).train(batches(features, labels))
    export = converted.export_saved_model(str(tmp_path / "export"), receiver(estimator, features))
    for prefix in (converted.latest_checkpoint(), f"{export.decode()}/variables/variables"):
        fresh = batch_norm(keras)[0]
        fresh.load_weights(prefix).expect_partial().assert_existing_objects_matched()
        assert_matches({"y": fresh(X)}, predictions(converted, features))


def one_layer(keras, optimizer):
    x = keras.Input((2,), name="x")
    layer = keras.layers.Dense(1, use_bias=False, kernel_initializer="ones", name="y")
    model = keras.Model(x, layer(x))
    model.compile(optimizer, "mse")
    return model


@pytest.mark.usefixtures("only_the_reference")
def test_keras_trains_on_from_a_checkpoint_with_the_optimizers_state(keras_conversion, keras, tmp_path, assert_matches):
    model, restored, judge = (one_layer(keras, keras.optimizers.Adam(0.1)) for _ in range(3))
    converted = keras_conversion.model_to_estimator(model, model_dir=tmp_path).train(batches(X, Y, count=2))
    restored.optimizer.build(restored.trainable_variables)
    tf.train.Checkpoint(restored).restore(converted.latest_checkpoint()).expect_partial()
    restored.train_on_batch(X, Y)
    for _ in range(3):
        judge.train_on_batch(X, Y)
    assert_matches(restored.get_weights(), judge.get_weights())


@pytest.mark.usefixtures("only_the_reference")
def test_told_of_weights_that_a_restore_would_miss(keras_conversion, keras, tmp_path):
    class Listed(keras.Model):
        def __init__(self):
            super().__init__()
            self.stack = [dense(keras)]

        def call(self, inputs):
            return self.stack[0](inputs)

    model, fresh = Listed(), Listed()
    model.compile("sgd", "mse")
    converted = keras_conversion.model_to_estimator(model, model_dir=tmp_path)
    with warned(int(keras is load_keras(3)), "tf.train.Checkpoint"):  # Keras 3 hides its lists from TensorFlow.
        converted.train(batches(X, Y))
    fresh(X)
    tf.train.Checkpoint(fresh).restore(converted.latest_checkpoint()).expect_partial()
    assert np.allclose(fresh(X), predictions(converted, X)["output_1"]) == (keras is load_keras(2))


OPTIMIZERS = {
    "adam": lambda keras: "adam",
    "rmsprop": lambda keras: keras.optimizers.RMSprop(0.1, momentum=0.5, centered=True),
    "v1_adam": lambda keras: v1.train.AdamOptimizer(0.1),
}


@pytest.mark.full
@pytest.mark.parametrize("checkpoint_format", ["checkpoint", "saver"])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_upstreams_folder_trains_on_with_its_slots(
    keras_conversion, keras, optimizer, checkpoint_format, recorded_folder, assert_as_recorded
):
    if optimizer == "v1_adam" and keras is load_keras(3):
        pytest.skip("Keras 3 takes no optimizer of tf.compat.v1")

    def train(folder):
        model = one_layer(keras, OPTIMIZERS[optimizer](keras))
        converted = keras_conversion.model_to_estimator(
            model, model_dir=str(folder), checkpoint_format=checkpoint_format
        )
        # Unlike batches, since with like ones Adam takes the same steps whatever its slots hold.
        return converted.train(batches(X * np.float32([[9], [9], [9], [1], [1], [1]]), Y, size=3))

    folder = recorded_folder(train)
    train(folder)
    resumed = train(folder)
    assert resumed.latest_checkpoint().endswith("-6")
    assert ("global_step" in resumed.get_variable_names()) == (checkpoint_format == "saver")
    assert_as_recorded(predictions(resumed, X))


@pytest.mark.usefixtures("only_the_reference")
def test_a_setting_that_a_folders_legacy_optimizer_lacks_is_refused_in_training(keras_conversion, tmp_path):
    keras = load_keras(2)

    def converted(optimizer):
        return keras_conversion.model_to_estimator(one_layer(keras, optimizer), model_dir=str(tmp_path))

    converted(keras.optimizers.legacy.SGD()).train(batches(X, Y))
    decaying = converted(keras.optimizers.SGD(weight_decay=0.1))
    assert decaying.evaluate(batches(X, Y))["global_step"] == 1
    with pytest.raises(ValueError, match="weight_decay"):
        decaying.train(batches(X, Y))


@pytest.mark.full
@pytest.mark.usefixtures("only_the_reference")
def test_an_optimizer_that_upstream_never_had_keeps_its_state(keras_conversion, keras, tmp_path, assert_matches):
    model, judge = (one_layer(keras, keras.optimizers.Adafactor(0.1)) for _ in range(2))
    for x in (9 * X, X):
        converted = keras_conversion.model_to_estimator(model, model_dir=tmp_path).train(batches(x, Y))
        judge.train_on_batch(x, Y)
    assert_matches(predictions(converted, X), {"y": judge(X)}, rtol=1e-4)


def test_a_folder_of_another_optimizer_is_not_trained_on(keras_conversion, keras, tmp_path):
    keras_conversion.model_to_estimator(one_layer(keras, "sgd"), model_dir=str(tmp_path)).train(batches(X, Y))
    with pytest.raises(tf.errors.NotFoundError):
        keras_conversion.model_to_estimator(one_layer(keras, "adam"), model_dir=str(tmp_path)).train(batches(X, Y))


def test_a_v1_optimizer_takes_its_own_steps(keras_conversion, tmp_path, assert_matches):
    model = one_layer(load_keras(2), v1.train.MomentumOptimizer(0.25, 0.5))
    x = np.float32([[1, 0]])
    for _ in range(2):
        converted = keras_conversion.model_to_estimator(model, model_dir=str(tmp_path))
        converted.train(batches(x, np.float32([[3]])))
    # The first weight goes from 1 by 0.25 * 4, and then by 0.25 * (0.5 * 4 + 2).
    assert_matches(converted.evaluate(batches(x, np.float32([[0]]))), {"loss": 3.0**2, "global_step": 2})


@pytest.mark.usefixtures("only_the_reference")
def test_a_checkpoint_under_other_names_is_exported_in_every_mode(keras_conversion, estimator, compiled, tmp_path):
    named = keras_conversion.v1.model_to_estimator(compiled, model_dir=tmp_path / "named").train(line.batches(1))
    x = {"x": tf.ones((1, 1))}
    supervised = estimator.experimental.build_raw_supervised_input_receiver_fn(x, tf.ones((1, 1)))
    export = keras_conversion.model_to_estimator(
        compiled, model_dir=tmp_path / "new"
    ).experimental_export_all_saved_models(
        tmp_path / "export",
        {"train": supervised, "eval": supervised, "infer": receiver(estimator, x)},
        checkpoint_path=named.latest_checkpoint(),
    )
    with session_loader(export) as call:
        assert call(x=[[1.0]])["y"] == line.weight_after(1)


@pytest.mark.usefixtures("only_the_reference")
def test_hooks_that_save_and_evaluate_work_beside_the_object_graph(keras_conversion, estimator, compiled, tmp_path):
    converted = keras_conversion.model_to_estimator(compiled, model_dir=tmp_path)
    hooks = [
        estimator.CheckpointSaverHook(str(tmp_path), save_steps=1),
        estimator.experimental.InMemoryEvaluatorHook(converted, line.batches(1)),
    ]
    tf.train.Checkpoint(compiled).restore(converted.train(line.batches(1), hooks).latest_checkpoint()).expect_partial()
    assert compiled.get_weights()[0] == line.weight_after(1)
    assert list(line.scalars_in(tmp_path / "eval", "loss")) == [0, 1]
