"""`save` on Keras models: trained or not, with whatever their layers hold."""

import numpy as np
import pytest
import tensorflow as tf

from harness.compat.keras import keras_major

from .modules import checkpoint_of, endpoint, holding, static_table, stored_values

COLUMN = (None, 1)


@pytest.fixture
def keras_2(keras):
    if keras_major(keras.Model) != 2:
        pytest.skip("this case is about Keras 2")
    return keras


def times(keras, factor):
    """A layer that multiplies its one input."""
    return keras.layers.Dense(1, use_bias=False, kernel_initializer=keras.initializers.Constant(factor), name="y")


def line(keras, slope=4.0):
    x = keras.Input((1,), name="x")
    return keras.Model(x, times(keras, slope)(x))


# The gradient is 8. Adam's first step is its learning rate, and SGD's is that times the gradient.
@pytest.mark.parametrize(("optimizer", "slope"), [("Adam", 3.75), ("SGD", 2.0)])
def test_what_a_fitted_model_learned_is_served(serialization, keras, optimizer, slope, folder, assert_serves):
    model = line(keras)
    model.compile(getattr(keras.optimizers, optimizer)(0.25), "mse")
    model.fit(tf.data.Dataset.from_tensors(([[1.0]], [[0.0]])), verbose=0)
    serialization.save(model, folder, endpoint(model, COLUMN))
    assert_serves({"x": [[1.0]]}, [[slope]], atol=1e-4)


def test_a_model_that_is_only_compiled_is_served(serialization, keras, folder, assert_serves):
    model = line(keras)
    model.compile("adam", "mae", metrics=["mse"])
    serialization.save(model, folder, endpoint(model, COLUMN))
    assert_serves({"x": [[3.0]]}, [[12.0]])


def test_a_model_that_its_signature_first_builds_is_served(serialization, keras, folder, assert_serves):
    model = keras.Sequential([times(keras, 4.0)])
    serialization.save(model, folder, endpoint(model, COLUMN))
    assert_serves({"x": [[3.0]]}, [[12.0]])


def test_with_no_signatures_the_model_is_its_own_default(round_trip, keras, assert_matches):
    outputs = round_trip(line(keras)).signatures["serving_default"](tf.constant([[3.0]]))
    assert_matches(list(outputs.values()), [[[12.0]]])


def test_the_default_signature_has_the_names_of_the_layers(serialization, keras_2, folder, assert_serves):
    serialization.save(line(keras_2), folder)
    assert_serves({"x": [[3.0]]}, [[12.0]])


def test_a_model_below_the_root_can_be_called_once_loaded(round_trip, keras_2, assert_matches):
    loaded = round_trip(holding(tower=line(keras_2)))
    assert_matches(loaded.tower(tf.constant([[3.0]])), [[12.0]])


def test_a_training_function_goes_on_with_its_optimizers_velocity(round_trip, keras, assert_matches):
    root = holding(position=tf.Variable([0.0]), optimizer=keras.optimizers.SGD(1.0, momentum=0.25))

    @tf.function(input_signature=[tf.TensorSpec([1])])
    def push(gradient):
        root.optimizer.apply_gradients([(gradient, root.position)])

    root.push = push
    push([-8.0])
    loaded = round_trip(root, {})
    loaded.push([0.0])
    assert_matches(loaded.position, [8.0 + 2.0])


def test_a_checkpoint_restores_a_new_model_from_the_export(serialization, keras, folder, assert_matches):
    saved, blank = line(keras), line(keras, 0.0)
    serialization.save(saved, folder, endpoint(saved, COLUMN))
    tf.train.Checkpoint(blank).read(checkpoint_of(folder)).expect_partial()
    assert_matches(blank.get_weights(), [[[4.0]]])


def test_load_weights_reads_the_export(serialization, keras_2, folder, assert_matches):
    saved, blank = line(keras_2), line(keras_2, 0.0)
    serialization.save(saved, folder, endpoint(saved, COLUMN))
    blank.load_weights(checkpoint_of(folder)).expect_partial()
    assert_matches(blank.get_weights(), [[[4.0]]])


def test_the_checkpoint_of_a_fitted_model_is_tensorflows(serialization, upstream, keras, tmp_path, assert_matches):
    model = line(keras)
    model.compile("adam", "mse", metrics=["mae"])
    model.train_on_batch(np.ones([1, 1]), np.zeros([1, 1]))
    serialization.save(model, str(tmp_path / "actual"))
    upstream("serialization").save(model, str(tmp_path / "expected"))
    assert_matches(stored_values(tmp_path / "actual"), stored_values(tmp_path / "expected"))


def test_a_variable_set_on_a_model_keeps_its_attribute(round_trip, keras, assert_matches):
    model = line(keras)
    model.shift = tf.Variable(0.5, trainable=False)
    loaded = round_trip(model, endpoint(lambda x: model(x) - model.shift, COLUMN))
    answer = loaded.signatures["serving_default"](x=tf.constant([[1.0]]))
    assert_matches([loaded.shift, answer], [0.5, {"y": [[3.5]]}])


def test_an_asset_set_on_a_model_travels_with_it(serialization, keras_2, folder, tmp_path, assert_serves):
    source = tmp_path / "unit.txt"
    source.write_text("metres")
    model = line(keras_2)
    model.unit = tf.saved_model.Asset(str(source))
    serialization.save(model, folder, tf.function(lambda: {"y": tf.io.read_file(model.unit)}, []))
    source.unlink()
    assert_serves({}, b"metres")


def test_a_stateful_rnn_goes_on_from_the_state_that_was_saved(round_trip, keras_2, assert_matches):
    running_sum = keras_2.layers.SimpleRNN(
        1, activation=None, kernel_initializer="ones", recurrent_initializer="ones", stateful=True
    )
    running_sum(tf.constant([[[5.0]]]))
    add = round_trip(holding(layer=running_sum), endpoint(running_sum, [1, 1, 1])).signatures["serving_default"]
    assert_matches([add(x=tf.constant([[[step]]]))["y"] for step in (1.0, 2.0)], [[[6.0]], [[8.0]]])


def table_in_a_module(keras):
    class Compass(keras.layers.Layer):
        def build(self, input_shape):
            self.parts = holding(degrees=static_table({"east": 90, "west": 270}))

        def call(self, x):
            return self.parts.degrees.lookup(x)

    layer = Compass()
    layer(tf.constant([["east"]]))
    return layer, layer, [[270]]


def adapted_text(keras):
    layer = keras.layers.TextVectorization()
    layer.adapt(["east east east west west north"])
    return layer, layer, [[3]]  # After the padding, the unknown word and "east".


def feature_columns(keras):
    column = tf.feature_column.categorical_column_with_vocabulary_list("side", ["east", "west", "north"])
    layer = keras.layers.DenseFeatures(tf.feature_column.indicator_column(column))
    layer({"side": tf.constant([["east"]])})
    return layer, lambda x: layer({"side": x}), [[0.0, 1.0, 0.0]]


@pytest.mark.parametrize("make", [table_in_a_module, adapted_text, feature_columns])
def test_a_layer_serves_its_vocabulary(serialization, keras_2, make, folder, assert_serves):
    layer, look_up, expected = make(keras_2)
    serialization.save(holding(layer=layer), folder, endpoint(look_up, COLUMN, tf.string))
    assert_serves({"x": [["west"]]}, expected)
