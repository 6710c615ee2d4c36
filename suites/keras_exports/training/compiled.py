"""What `compile`, `evaluate` and `fit` make of losses and metrics, and the names under which they report them."""

import numpy as np
import tensorflow as tf

from .batches import AMOUNTS, CLASS_IDS, LOGITS, MULTI_HOT, ONE_HOT, PROBABILITIES, WEIGHTS
from .computation import Computation

ROWS = []
QUIET = {"verbose": 0}
IN_ORDER = {"verbose": 0, "shuffle": False}
# Tracing a step takes many times as long as running it, so only one row does.
EAGERLY = {"run_eagerly": True}


def about(path):
    """Add the function to the table, as a row about `path`."""

    def add(function):
        ROWS.append(Computation(path, function.__name__, lambda keras, found: as_float32(function(keras))))
        return function

    return add


def as_float32(reported):
    """Keras reports float32 values as Python floats, which would be held to the tolerance of float64."""
    return tf.nest.map_structure(lambda value: np.float32(value) if isinstance(value, float) else value, reported)


def dense(keras, units=3, **arguments):
    """Return a layer for three features, with fixed weights."""
    kernel = keras.initializers.Constant(LOGITS[:3, :units].tolist())
    return keras.layers.Dense(units, kernel_initializer=kernel, **arguments)


def compiled(keras, *layers, shape=(3,), **arguments):
    model = keras.Sequential([keras.Input(shape), *(layers or [dense(keras)])])
    model.compile(**{"optimizer": "sgd", "loss": "mse", **EAGERLY, **arguments})
    return model


def two_headed(keras, structure, **arguments):
    """Return a model whose outputs are `price` and `age`, as `structure` arranges them."""
    x = keras.Input((3,))
    model = keras.Model(x, structure(dense(keras, name="price")(x), dense(keras, name="age", activation="tanh")(x)))
    model.compile("sgd", **EAGERLY, **arguments)
    return model


def as_list(price, age):
    return [price, age]


def as_dict(price, age):
    return {"price": price, "age": age}


def report(model, labels=AMOUNTS, x=PROBABILITIES, **arguments):
    return model.evaluate(x, labels, return_dict=True, **QUIET, **arguments)


def trained(model, labels=AMOUNTS, x=PROBABILITIES, **arguments):
    history = model.fit(x, labels, **IN_ORDER, **arguments).history
    return {"history": history, "weights": model.get_weights()}


def accuracy_of(keras, labels, loss, units=3, name="accuracy"):
    model = compiled(keras, dense(keras, units, activation="sigmoid"), loss=loss, metrics=[name])
    return report(model, labels, LOGITS)


@about("Model.evaluate")
def last_batch_is_smaller(keras):
    return report(compiled(keras, metrics=["mae"]), batch_size=3)


@about("Model.evaluate")
def sample_weight(keras):
    return report(compiled(keras, metrics=["mae"], weighted_metrics=["mse"]), sample_weight=WEIGHTS)


@about("Model.evaluate")
def same_metric_weighted_and_not(keras):
    return report(compiled(keras, metrics=["mae"], weighted_metrics=["mae"]), sample_weight=WEIGHTS)


@about("Model.evaluate")
def sum_reduction(keras):
    return report(compiled(keras, loss=keras.losses.MeanSquaredError(reduction="sum")), batch_size=3)


@about("Model.evaluate")
def no_reduction(keras):
    return report(compiled(keras, loss=keras.losses.MeanSquaredError(reduction="none")), batch_size=3)


@about("Model.evaluate")
def masked_steps(keras):
    x = (PROBABILITIES * np.float32([[1], [0], [1], [1]])).reshape(2, 2, 3)
    model = compiled(keras, keras.layers.Masking(), dense(keras), shape=(2, 3), metrics=["mae"])
    return report(model, AMOUNTS.reshape(2, 2, 3), x)


@about("Model.evaluate")
def weight_per_sequence(keras):
    model = compiled(keras, shape=(2, 3))
    return report(model, AMOUNTS.reshape(2, 2, 3), PROBABILITIES.reshape(2, 2, 3), sample_weight=WEIGHTS[:2])


@about("Model.evaluate")
def flat_labels(keras):
    return report(compiled(keras, dense(keras, 1), metrics=["mae"]), AMOUNTS[:, 0])


@about("Model.evaluate")
def flat_labels_in_own_functions(keras):
    def distance(labels, predictions):
        return tf.reduce_mean(tf.abs(labels - predictions), -1)

    return report(compiled(keras, dense(keras, 1), loss=distance, metrics=[distance]), AMOUNTS[:, 0])


@about("Model.evaluate")
def flat_labels_in_own_loss_class(keras):
    class Distance(keras.losses.Loss):
        def call(self, labels, predictions):
            return tf.reduce_mean(tf.abs(labels - predictions), -1)

    return report(compiled(keras, dense(keras, 1), loss=Distance()), AMOUNTS[:, 0])


@about("Model.evaluate")
def integer_labels_in_own_loss(keras):
    def picked(labels, predictions):
        return tf.gather(predictions, labels, batch_dims=1)

    return report(compiled(keras, loss=picked), CLASS_IDS[:, None])


@about("Model.evaluate")
def integer_labels_in_own_metric(keras):
    def distance(labels, predictions):
        return tf.abs(labels - predictions)

    return report(compiled(keras, metrics=[distance]), np.int32(AMOUNTS))


@about("Model.evaluate")
def kernel_regularizer(keras):
    return report(compiled(keras, dense(keras, kernel_regularizer="l2", bias_regularizer="l1")))


@about("Model.evaluate")
def activity_regularizer(keras):
    return report(compiled(keras, dense(keras, activity_regularizer=keras.regularizers.L2(0.5))))


@about("Model.evaluate")
def regularizer_of_a_frozen_layer(keras):
    return report(compiled(keras, dense(keras, kernel_regularizer="l2", trainable=False)))


@about("Model.evaluate")
def regularizer_of_a_shared_layer(keras):
    x, layer = keras.Input((3,)), dense(keras, kernel_regularizer="l2")
    model = keras.Model(x, layer(layer(x)))
    model.compile("sgd", "mse", **EAGERLY)
    return report(model)


@about("Model.evaluate")
def l1_l2_by_name(keras):
    return report(compiled(keras, dense(keras, kernel_regularizer="l1_l2")))


@about("Model.evaluate")
def add_loss_in_a_layer(keras):
    class Penalty(keras.layers.Layer):
        def call(self, x):
            self.add_loss(tf.reduce_sum(x))
            return x

    return report(compiled(keras, dense(keras), Penalty()))


@about("Model.add_loss")
def symbolic(keras):
    x = keras.Input((3,))
    y = dense(keras)(x)
    model = keras.Model(x, y)
    model.add_loss(keras.layers.Lambda(tf.reduce_mean, output_shape=())(y))
    model.compile("sgd", "mse", **EAGERLY)
    return report(model)


@about("layers.Layer.add_metric")
def in_call(keras):
    class Watched(keras.layers.Layer):
        def call(self, x):
            self.add_metric(tf.reduce_mean(x), name="level")
            return x

    return report(compiled(keras, Watched()))


@about("Model.evaluate")
def list_of_outputs(keras):
    return report(two_headed(keras, as_list, loss=["mse", "mae"]), [AMOUNTS, LOGITS])


@about("Model.evaluate")
def dict_of_outputs(keras):
    return report(two_headed(keras, as_dict, loss=as_dict("mse", "mae")), as_dict(AMOUNTS, LOGITS))


@about("Model.evaluate")
def list_of_outputs_with_dicts_by_name(keras):
    return report(two_headed(keras, as_list, loss=as_dict("mse", "mae")), as_dict(AMOUNTS, LOGITS))["loss"]


@about("Model.evaluate")
def loss_weights(keras):
    return report(two_headed(keras, as_list, loss=["mse", "mae"], loss_weights=[0.25, 2.0]), [AMOUNTS, LOGITS])


@about("Model.evaluate")
def loss_of_one_output(keras):
    return report(two_headed(keras, as_list, loss=["mse", None]), [AMOUNTS, LOGITS])


@about("Model.evaluate")
def one_metric_for_all_outputs(keras):
    return report(two_headed(keras, as_list, loss="mse", metrics=["mae"]), [AMOUNTS, LOGITS])["age_mae"]


@about("Model.evaluate")
def as_many_metrics_as_outputs(keras):
    names = report(two_headed(keras, as_list, loss="mse", metrics=["mae", "mse"]), [AMOUNTS, LOGITS])
    return sorted(name for name in names if not name.endswith("loss"))


@about("Model.evaluate")
def order_of_results(keras):
    model = two_headed(keras, as_list, loss="mse", metrics=[["mse"], ["mae"]])
    return model.evaluate(PROBABILITIES, [AMOUNTS, LOGITS], **QUIET)[-2:]


@about("Model.evaluate")
def order_of_one_outputs_results(keras):
    return compiled(keras, metrics=["mse", "mae"]).evaluate(PROBABILITIES, AMOUNTS, **QUIET)


@about("Model.evaluate")
def keys_that_are_not_layer_names(keras):
    def renamed(price, age):
        return {"first": price, "second": age}

    model = two_headed(keras, renamed, loss=renamed("mse", "mse"), metrics=renamed("mae", "mae"))
    return sorted(name for name in report(model, renamed(AMOUNTS, LOGITS)) if name.endswith("mae"))


@about("Model.metrics_names")
def after_evaluate(keras):
    model = compiled(keras, metrics=["mae"])
    report(model)
    return model.metrics_names


@about("Model.compile")
def accuracy_by_shape(keras):
    return [
        accuracy_of(keras, ONE_HOT, "categorical_crossentropy"),
        accuracy_of(keras, CLASS_IDS, "sparse_categorical_crossentropy", name="acc"),
        accuracy_of(keras, MULTI_HOT, "binary_crossentropy"),
        accuracy_of(keras, MULTI_HOT[:, 0], "binary_crossentropy", units=1),
    ]


@about("Model.compile")
def crossentropy_as_a_metric(keras):
    return accuracy_of(keras, ONE_HOT, "mse", name="crossentropy")


@about("Model.compile")
def metrics_by_class_name(keras):
    names = report(compiled(keras, dense(keras, activation="sigmoid"), metrics=["AUC", "Precision"]), MULTI_HOT)
    return sorted(name.rstrip("_0123456789") for name in names)  # Keras numbers the metrics of a process.


@about("Model.compile")
def metrics_by_short_name(keras):
    return report(compiled(keras, metrics=["mae", "mape", "mse", "msle", "MAE", "MSE"]))


@about("Model.compile")
def cosine_similarity_by_name(keras):
    return report(compiled(keras, metrics=["cosine_similarity"]))


@about("Model.compile")
def log_cosh_by_short_name(keras):
    return report(compiled(keras, loss="logcosh"))


@about("Model.compile")
def huber_by_old_name(keras):
    return report(compiled(keras, loss="huber_loss"))


@about("Model.compile")
def kl_divergence_by_old_name(keras):
    return report(compiled(keras, loss="kullback_leibler_divergence"))


@about("Model.compile")
def metric_outside_a_list(keras):
    return report(compiled(keras, metrics="mae"))


@about("Model.compile")
def sample_weight_mode(keras):
    return report(compiled(keras, sample_weight_mode="temporal"))


@about("Model.fit")
def default(keras):
    return trained(compiled(keras, metrics=["mae"], run_eagerly=False), batch_size=3, epochs=2, validation_split=0.25)


@about("Model.fit")
def class_weight(keras):
    model = compiled(keras, dense(keras, activation="softmax"), loss="sparse_categorical_crossentropy")
    return trained(model, CLASS_IDS, class_weight={0: 0.5, 1: 2.0, 2: 3.0})


@about("Model.fit")
def steps_per_epoch(keras):
    batches = tf.data.Dataset.from_tensor_slices((PROBABILITIES, AMOUNTS)).batch(1).repeat()
    return trained(compiled(keras), None, batches, epochs=2, steps_per_epoch=3)


@about("Model.fit")
def batch_normalization(keras):
    return trained(compiled(keras, keras.layers.BatchNormalization(momentum=0.5)), batch_size=2)


@about("Model.fit")
def embedding(keras):
    table = keras.layers.Embedding(3, 3, embeddings_initializer=keras.initializers.Constant(LOGITS[:3].tolist()))
    model = compiled(keras, table, shape=(), optimizer=keras.optimizers.Adam(0.125))
    return trained(model, x=CLASS_IDS, epochs=2)


@about("Model.fit")
def frozen_after_compile(keras):
    model = compiled(keras, dense(keras), dense(keras))
    model.layers[0].trainable = False
    return trained(model)


@about("Model.fit")
def workers(keras):
    return trained(compiled(keras), workers=1, use_multiprocessing=False)


@about("Model.fit")
def learning_rate_in_history(keras):
    halve = keras.callbacks.LearningRateScheduler(lambda epoch, rate: float(rate) / 2)
    return trained(compiled(keras), epochs=2, callbacks=[halve])


@about("Model.train_on_batch")
def twice(keras):
    model = compiled(keras, metrics=["mae"])
    return [np.float32(model.train_on_batch(PROBABILITIES, labels)) for labels in (AMOUNTS, LOGITS)]


@about("Model.test_on_batch")
def after_another_batch(keras):
    model = compiled(keras, metrics=["mae"])
    return [np.float32(model.test_on_batch(PROBABILITIES, labels)) for labels in (AMOUNTS, LOGITS)]


@about("Model.train_step")
def with_compiled_loss_and_metrics(keras):
    """The custom step of Keras 2's guide."""

    class Stepped(keras.Sequential):
        def train_step(self, data):
            x, labels = data
            with tf.GradientTape() as tape:
                predictions = self(x, training=True)
                loss = self.compiled_loss(labels, predictions)
            self.optimizer.apply_gradients(zip(tape.gradient(loss, self.weights), self.weights, strict=True))
            self.compiled_metrics.update_state(labels, predictions)
            return {metric.name: metric.result() for metric in self.metrics}

    model = Stepped([keras.Input((3,)), dense(keras)])
    model.compile("sgd", "mse", metrics=["mae"], **EAGERLY)
    return trained(model)
