"""Less usual models, data and folders for `model_to_estimator`. Each model is y = w * x, from w = 1."""

import numpy as np
import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from .keras_models import batches, predictions, sgd
from .two_cpus import settings

v1 = tf.compat.v1
ONE, THREE = np.float32([[1]]), np.float32([[3]])
only_the_reference = pytest.mark.usefixtures("only_the_reference")


@pytest.fixture
def convert(keras_conversion, estimator, tmp_path):
    def convert(model=None, run_settings=None, **options):
        config = estimator.RunConfig(str(tmp_path), checkpoint_save_graph_def=False, **run_settings or {})
        return keras_conversion.model_to_estimator(model, config=config, **options)

    return convert


def weight_layer(keras, **options):
    return keras.layers.Dense(1, use_bias=False, kernel_initializer="ones", name="y", **options)


def line(keras, model_class=None, optimizer=None, loss="mse", **options):
    """At the rate 0.25, a step on (1, 3) takes w halfway to 3."""
    x = keras.Input((1,), name="x")
    model = (model_class or keras.Model)(x, weight_layer(keras, **options)(x))
    model.compile(optimizer or keras.optimizers.SGD(0.25), loss)
    return model


def weight_of(converted):
    (values,) = predictions(converted, ONE).values()
    return values[0, 0]


@only_the_reference
def test_a_saved_model_of_keras_2_is_converted_from_its_folder(convert, tmp_path):
    line(load_keras(2)).save(str(tmp_path / "saved"), save_traces=False)
    converted = convert(keras_model_path=tmp_path / "saved").train(batches(ONE, THREE))
    assert converted.get_variable_value("layer_with_weights-0/kernel") == 2


@only_the_reference
def test_a_legacy_optimizer_with_a_loss_scale_takes_the_same_step(convert):
    keras = load_keras(2)
    optimizer = keras.mixed_precision.LossScaleOptimizer(keras.optimizers.legacy.SGD(0.25), initial_scale=8)
    converted = convert(line(keras, optimizer=optimizer), checkpoint_format="saver").train(batches(ONE, THREE))
    assert converted.get_variable_value("y/kernel") == 2


@only_the_reference
def test_the_slots_below_a_loss_scale_are_read_by_upstreams_names(convert, tmp_path):
    keras = load_keras(2)
    optimizer = keras.mixed_precision.LossScaleOptimizer(keras.optimizers.legacy.SGD(0.25, 0.5), initial_scale=8)
    stored = {"y/kernel": [[3.0]], "SGD/y/kernel/momentum": [[4.0]], "global_step": np.int64(1)}
    stored |= {"SGD/decay": 0.0, "SGD/learning_rate": 0.25, "SGD/momentum": 0.5}
    stored |= {"current_loss_scale": 8.0, "good_steps": np.int64(1)}
    with tf.Graph().as_default(), v1.Session() as session:
        variables = {name: tf.Variable(value) for name, value in stored.items()}
        session.run(v1.global_variables_initializer())
        v1.train.Saver(variables).save(session, str(tmp_path / "model.ckpt"), 1)
    converted = convert(line(keras, optimizer=optimizer), checkpoint_format="saver").train(batches(ONE, THREE))
    assert converted.get_variable_value("y/kernel") == 3 + 0.5 * 4


@only_the_reference
def test_the_loss_is_what_a_step_of_the_users_returns_with_no_labels(convert, keras):
    class Doubling(keras.Model):
        def test_step(self, data):
            return {"loss": tf.reduce_sum(2 * self(data[0]))}

    model = line(keras, Doubling, loss=None)
    assert convert(model).evaluate(lambda: ({"x": THREE}, None), steps=1)["loss"] == 6


@only_the_reference
def test_a_loss_may_use_a_variable_from_outside_the_model(convert, keras):
    target = tf.Variable(5.0, trainable=False)
    model = line(keras, loss=lambda _, predicted: tf.square(predicted - target))
    assert convert(model).evaluate(batches(ONE, THREE))["loss"] == 16


@only_the_reference
def test_a_sequential_model_inside_another_need_not_be_built(convert, keras):
    inner = keras.Sequential([weight_layer(keras)])
    model = keras.Sequential([inner])
    model.compile("sgd", "mse")
    assert (weight_of(convert(model)), inner.built) == (1, False)


@only_the_reference
def test_a_subclass_that_is_not_built_keeps_the_weights_that_it_has(convert, keras):
    class Scale(keras.Model):
        def __init__(self, **options):
            super().__init__(**options)
            self.factor = self.add_weight(name="factor", shape=(), initializer="ones")
            self.last = weight_layer(keras)

        def call(self, x):
            return self.last(self.factor * x)

    model = Scale()
    model.factor.assign(4.0)
    model.compile("sgd", "mse")
    assert weight_of(convert(model)) == 4


def write_checkpoint(folder, **values):
    variables = {name: tf.Variable(value) for name, value in values.items()}
    v1.train.Saver(variables | {"global_step": tf.Variable(7, dtype=tf.int64)}).save(None, str(folder / "model.ckpt-7"))


@only_the_reference
def test_a_checkpoint_of_the_weights_alone_trains_on_at_the_compiled_rate(convert, keras, tmp_path):
    write_checkpoint(tmp_path, **{"y/kernel": [[2.0]]})
    converted = convert(line(keras, optimizer=sgd(keras, 0.25))).train(batches(ONE, THREE))
    assert (converted.get_variable_value("y/kernel"), converted.get_variable_value("global_step")) == (2.5, 8)


@only_the_reference
@pytest.mark.parametrize(
    ("stored", "error", "message"),
    [
        ({"y/kernel": [[2.0, 2.0]]}, tf.errors.InvalidArgumentError, r"has the shape \(1, 2\)"),
        ({"other/kernel": [[2.0]]}, tf.errors.NotFoundError, "lacks .*kernel"),
    ],
    ids=["shape", "name"],
)
def test_a_checkpoint_of_another_model_is_refused(convert, stored, error, message, tmp_path):
    write_checkpoint(tmp_path, **stored)
    with pytest.raises(error, match=message):
        convert(line(load_keras(2))).train(batches(ONE, THREE))


@only_the_reference
def test_on_two_replicas_a_summed_loss_beside_a_regularizer_is_refused(convert, keras):
    model = line(keras, loss=keras.losses.MeanSquaredError(reduction="sum"), kernel_regularizer="l2")
    with pytest.raises(NotImplementedError, match="reduction='sum' beside a mean or a regularizer"):
        convert(model, settings()).train(batches(ONE, THREE, count=2))


@only_the_reference
def test_on_two_replicas_a_step_that_leaves_out_the_optimizer_is_refused(convert, keras):
    class Idle(keras.Model):
        def train_step(self, data):
            return {"loss": tf.reduce_sum(self(data[0]))}

    with pytest.raises(NotImplementedError, match="does not call the compiled optimizer"):
        convert(line(keras, Idle), settings()).train(batches(ONE, THREE, count=2))


@only_the_reference
def test_a_step_that_gives_no_loss_is_refused(convert, keras):
    class Silent(keras.Model):
        def test_step(self, data):
            return {"score": tf.reduce_sum(self(data[0]))}

    with pytest.raises(ValueError, match=r"returns \['score'\]"):
        convert(line(keras, Silent)).evaluate(batches(ONE, THREE))


@only_the_reference
def test_on_two_replicas_a_layers_count_of_steps_grows_by_one(convert, keras):
    class Counting(keras.layers.Layer):
        def build(self, input_shape):
            self.steps = self.add_weight(name="steps", shape=(), dtype="int64", initializer="zeros", trainable=False)

        def call(self, x, training=False):
            if training:
                self.steps.assign_add(1)
            return x

    model = keras.Sequential([keras.Input((1,)), Counting(), weight_layer(keras)])
    model.compile("sgd", "mse")
    converted = convert(model, settings()).train(batches(ONE, THREE, count=2))
    assert converted.get_variable_value("layer_with_weights-0/steps") == 1
