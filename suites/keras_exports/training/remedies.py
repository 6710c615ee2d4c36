"""For each change in training, what a user writes under Keras 3 to get Keras 2's result."""

import functools

import numpy as np
import tensorflow as tf

from . import batches, compiled, metrics, optimizers
from .batches import AMOUNTS, CLASS_IDS, LOGITS, ONE_HOT, PROBABILITIES, WEIGHTS, first_column, in_steps, tensors
from .compiled import as_dict, as_float32, as_list, dense, report, trained, two_headed
from .table import ROWS

# By the remedy's name, the id of the row whose result it restores, and a function from Keras to that result.
REMEDIES = {}


def restores(row_id):
    """Add a function that computes the row's values in its own way."""

    def add(function):
        REMEDIES[function.__name__] = row_id, lambda keras: as_float32(function(keras))
        return function

    return add


def stands_in(row_id):
    """Add a function that returns something to use in place of the name that the row is about."""

    def add(function):
        REMEDIES[function.__name__] = row_id, lambda keras: ROWS[row_id].compute(keras, function(keras))
        return function

    return add


# Losses


@restores("losses.BinaryCrossentropy-certain")
def epsilon_inside_the_logarithm(keras):
    labels, clipped = batches.MULTI_HOT, tf.clip_by_value(batches.CERTAIN, 1e-7, 1 - 1e-7)
    return -tf.reduce_mean(labels * tf.math.log(clipped + 1e-7) + (1 - labels) * tf.math.log(1 - clipped + 1e-7), -1)


@restores("losses.MeanSquaredError-weight_per_sequence")
def column_of_weights(keras):
    return keras.losses.MeanSquaredError()(*in_steps(batches.REGRESSION), sample_weight=WEIGHTS[:2, None])


@restores("losses.MeanSquaredError-float64")
def loss_function_in_float64(keras):
    return tf.reduce_mean(keras.losses.mean_squared_error(*(tf.cast(part, tf.float64) for part in batches.REGRESSION)))


@restores("losses.MeanSquaredError-ragged")
def flat_values(keras):
    ragged = [tf.RaggedTensor.from_row_lengths(part, [3, 1]) for part in batches.REGRESSION]
    return keras.losses.MeanSquaredError()(*(part.flat_values for part in ragged))


@restores("losses.MeanSquaredError-flat_labels")
def flat_predictions_too(keras):
    return keras.losses.MeanSquaredError(reduction="sum")(*tensors(first_column(batches.REGRESSION)))


@restores("losses.mean_squared_error-flat_labels")
def broadcast_by_hand(keras):
    labels, predictions = first_column(batches.REGRESSION)
    return keras.losses.mean_squared_error(labels[None, :], predictions[:, None])


@restores("losses.CosineSimilarity-tiny")
def l2_normalize(keras):
    return -tf.reduce_sum(tf.math.l2_normalize(AMOUNTS, -1) * tf.math.l2_normalize(1e-7 * PROBABILITIES, -1), -1)


@restores("losses.MeanSquaredError-empty_batch")
def sum_of_the_loss(keras):
    return tf.reduce_sum(keras.losses.MeanSquaredError()(AMOUNTS[:0], AMOUNTS[:0]))


@restores("losses.MeanSquaredError-reduction=auto")
def default_reduction(keras):
    return keras.losses.MeanSquaredError(reduction="sum_over_batch_size")(*batches.REGRESSION)


@stands_in("losses.mse-default")
def long_name(keras):
    return keras.losses.mean_squared_error


@restores("losses.CategoricalFocalCrossentropy-axis_and_label_smoothing")
def smoothing_by_hand(keras):
    labels = ONE_HOT.T * 0.75 + 0.25 / ONE_HOT.T.shape[-1]
    return keras.losses.CategoricalFocalCrossentropy(axis=0, reduction="none")(labels, PROBABILITIES.T)


@restores("losses.SparseCategoricalCrossentropy-ignore_class_after_softmax")
def from_logits(keras):
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=1, reduction="none")
    return loss(2 - CLASS_IDS, 40 * LOGITS)


# Metrics


@restores("metrics.Precision-float64")
def quotient_in_float64(keras):
    metric = keras.metrics.Precision()
    metric.update_state(*batches.BINARY)
    true, false = (tf.cast(count[0], tf.float64) for count in (metric.true_positives, metric.false_positives))
    return true / (true + false)


@restores("metrics.AUC-state")
def state_by_name(keras):
    metric = keras.metrics.AUC()
    metric.update_state(*batches.BINARY)
    return [metric.true_positives, metric.true_negatives, metric.false_positives, metric.false_negatives]


@restores("metrics.MeanSquaredError-sequences_of_two_lengths")
def steps_as_samples(keras):
    sequences = [[part[None, steps] for part in batches.REGRESSION] for steps in (slice(3), slice(3, 4))]
    updates = [[tf.reshape(part, (-1, 3)) for part in sequence] for sequence in sequences]
    return metrics.result_after(keras.metrics.MeanSquaredError(), *updates)


@stands_in("metrics.MeanIoU-weighted")
def iou_in_float32(keras):
    return functools.partial(keras.metrics.MeanIoU, dtype="float32")


@stands_in("metrics.KLDivergence-default")
def old_name_of_the_metric(keras):
    return functools.partial(keras.metrics.KLDivergence, name="kullback_leibler_divergence")


@restores("metrics.Mean-reset_states")
def reset_state(keras):
    metric = keras.metrics.Mean()
    metric.update_state(AMOUNTS)
    metric.reset_state()
    return metric.result()


@restores("metrics.Mean-merge_state")
def add_the_variables(keras):
    first, second = keras.metrics.Mean(), keras.metrics.Mean()
    first.update_state(AMOUNTS)
    second.update_state(AMOUNTS[:1])
    for own, other in zip(first.variables, second.variables, strict=True):
        own.assign_add(other)
    return first.result()


@restores("metrics.MeanSquaredError-masked")
def without_the_mask(keras):
    return keras.metrics.MeanSquaredError()(*map(tf.identity, batches.with_mask(batches.REGRESSION)))


@restores("metrics.Hinge-flat_labels")
def labels_and_predictions_of_one_shape(keras):
    return keras.metrics.Hinge()(*tensors(first_column(batches.SCORES)))


@restores("metrics.R2Score-all_zero")
def r2_by_hand(keras):
    labels = predictions = tf.zeros((4, 3))
    return 1 - tf.reduce_mean((labels - predictions) ** 2) / tf.math.reduce_variance(labels)


@restores("metrics.R2Score-num_regressors")
def adjusted_by_hand(keras):
    count = AMOUNTS.size + AMOUNTS[:3].size
    score = metrics.two_batches(keras, keras.metrics.R2Score, batches.REGRESSION)
    return 1 - (1 - score) * (count - 1) / (count - 2 - 1)


@restores("metrics.Accuracy-float_labels")
def predictions_as_floats(keras):
    return keras.metrics.Accuracy()(np.float32([0.5, 1, 2.25]), np.float32([0, 1, 2]))


@restores("metrics.SparseCategoricalCrossentropy-ignore_class")
def no_weight_for_the_ignored_class(keras):
    updates = [(CLASS_IDS[:end], PROBABILITIES[:end], np.float32(CLASS_IDS[:end] != 2)) for end in (4, 3)]
    return metrics.result_after(keras.metrics.SparseCategoricalCrossentropy(), *updates)


@restores("metrics.MeanRelativeError-default")
def mean_of_own_values(keras):
    return keras.metrics.Mean()(np.abs(AMOUNTS - 3 * PROBABILITIES) / AMOUNTS, sample_weight=WEIGHTS)


@restores("metrics.binary_accuracy-default")
def mean_over_the_last_axis(keras):
    matches = keras.metrics.binary_accuracy(*batches.BINARY)
    return tf.reduce_mean(tf.reshape(matches, (4, -1)), -1)


# Optimizers, regularizers and constraints


@stands_in("optimizers.Adam-repeated_rows")
def dense_gradients(keras):
    class Summing(keras.optimizers.Adam):
        def apply_gradients(self, pairs):
            return super().apply_gradients([(tf.convert_to_tensor(gradient), weight) for gradient, weight in pairs])

    return Summing


@stands_in("optimizers.Lion-default")
def old_learning_rate(keras):
    return functools.partial(keras.optimizers.Lion, learning_rate=1e-4)


@restores("optimizers.Adam-moving_average")
def average_by_hand(keras):
    optimizer, weights = keras.optimizers.Adam(0.125), optimizers.new_weights(keras)
    averages = [weight.numpy() for weight in weights]
    for step in range(optimizers.STEPS):
        optimizer.apply_gradients(zip(optimizers.gradients_at(step), weights, strict=True))
        averages = [0.75 * average + 0.25 * weight.numpy() for average, weight in zip(averages, weights, strict=True)]
    return averages


@restores("optimizers.Adam-minimize")
def gradient_tape(keras):
    variable = keras.Variable(LOGITS[0])
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(variable**2)
    keras.optimizers.Adam().apply_gradients([(tape.gradient(loss, variable), variable)])
    return variable


@restores("optimizers.Adam-state")
def state_without_the_learning_rate(keras):
    iterations, _, *slots = optimizers.state(keras, keras.optimizers.Adam)
    return [np.int64(iterations), *slots]


@restores("optimizers.Adam-lr_assigned")
def learning_rate_attribute(keras):
    optimizer = keras.optimizers.Adam()
    optimizer.learning_rate = 0.5
    return optimizers.moves(optimizer, optimizers.new_weights(keras))


@restores("optimizers.Adam-lr")
def without_the_argument(keras):
    return optimizers.dense(keras, keras.optimizers.Adam)


@restores("optimizers.Adam-clipnorm_and_clipvalue")
def only_clipnorm(keras):
    return optimizers.dense(keras, functools.partial(keras.optimizers.Adam, clipnorm=0.5))


@stands_in("optimizers.legacy.SGD-default")
def schedule_for_decay(keras):
    def make(learning_rate=0.01, decay=0.0, **arguments):
        return keras.optimizers.SGD(keras.optimizers.schedules.InverseTimeDecay(learning_rate, 1, decay), **arguments)

    return make


@stands_in("optimizers.experimental.AdamW-default")
def without_experimental(keras):
    return keras.optimizers.AdamW


@restores("mixed_precision.LossScaleOptimizer-unscaled_by_hand")
def scaled_gradients(keras):
    optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.125), initial_scale=4.0)
    return optimizers.moves(optimizer, optimizers.new_weights(keras))


@stands_in("regularizers.l1_l2-default")
def both_factors(keras):
    return functools.partial(keras.regularizers.L1L2, l1=0.01, l2=0.01)


@restores("regularizers.L2-l")
def factor_by_position(keras):
    return keras.regularizers.L2(0.5)(LOGITS)


# Compiled models


@restores("Model.evaluate-no_reduction")
def weighted_by_the_size_of_its_batch(keras):
    losses = keras.losses.mean_squared_error(AMOUNTS, compiled.compiled(keras)(PROBABILITIES))
    return {"loss": np.average(losses, weights=[3, 3, 3, 1])}


@restores("Model.evaluate-last_batch_is_smaller")
def batches_of_one_size(keras):
    return report(compiled.compiled(keras, metrics=["mae"]), batch_size=2)


@restores("Model.evaluate-flat_labels_in_own_loss_class")
def column_of_labels(keras):
    return report(compiled.compiled(keras, dense(keras, 1), loss="mae"), AMOUNTS[:, :1])


@restores("Model.evaluate-integer_labels_in_own_loss")
def cast_the_labels(keras):
    def picked(labels, predictions):
        return tf.gather(predictions, tf.cast(labels, tf.int32), batch_dims=1)

    return report(compiled.compiled(keras, loss=picked), CLASS_IDS[:, None])


@restores("Model.evaluate-regularizer_of_a_frozen_layer")
def add_the_penalty(keras):
    layer = dense(keras, kernel_regularizer="l2", trainable=False)
    loss = report(compiled.compiled(keras, layer))["loss"]
    return {"loss": loss + layer.kernel_regularizer(layer.kernel)}


@restores("Model.evaluate-activity_regularizer")
def penalty_for_each_sample(keras):
    class PerSample(keras.layers.Layer):
        def call(self, x):
            self.add_loss(keras.regularizers.L2(0.5)(x) / tf.cast(tf.shape(x)[0], x.dtype))
            return x

    return report(compiled.compiled(keras, dense(keras), PerSample()))


@restores("Model.add_loss-symbolic")
def add_loss_in_call(keras):
    class Penalty(keras.layers.Layer):
        def call(self, x):
            self.add_loss(tf.reduce_mean(x))
            return x

    return report(compiled.compiled(keras, dense(keras), Penalty()))


@restores("layers.Layer.add_metric-in_call")
def metric_as_an_attribute(keras):
    class Watched(keras.layers.Layer):
        def __init__(self):
            super().__init__()
            self.level = keras.metrics.Mean(name="level")

        def call(self, x):
            self.level.update_state(tf.reduce_mean(x))
            return x

    return report(compiled.compiled(keras, Watched()))


@restores("Model.evaluate-list_of_outputs")
def losses_as_metrics(keras):
    model = two_headed(keras, as_list, loss=["mse", "mae"], metrics=[["mse"], ["mae"]])
    results = report(model, [AMOUNTS, LOGITS])
    return {"loss": results["loss"], "price_loss": results["price_mse"], "age_loss": results["age_mae"]}


@restores("Model.evaluate-as_many_metrics_as_outputs")
def metrics_for_each_output(keras):
    names = report(two_headed(keras, as_list, loss="mse", metrics=[["mae", "mse"]] * 2), [AMOUNTS, LOGITS])
    return sorted(name for name in names if not name.endswith("loss"))


@restores("Model.evaluate-order_of_results")
def results_by_name(keras):
    results = report(two_headed(keras, as_list, loss="mse", metrics=[["mse"], ["mae"]]), [AMOUNTS, LOGITS])
    return [results["price_mse"], results["age_mae"]]


@restores("Model.evaluate-keys_that_are_not_layer_names")
def layer_names_as_keys(keras):
    model = two_headed(keras, as_dict, loss=as_dict("mse", "mse"), metrics=as_dict("mae", "mae"))
    return sorted(name for name in report(model, as_dict(AMOUNTS, LOGITS)) if name.endswith("mae"))


@restores("Model.metrics_names-after_evaluate")
def keys_of_the_results(keras):
    return list(report(compiled.compiled(keras, metrics=["mae"])))


@restores("Model.compile-metrics_by_class_name")
def metric_objects(keras):
    named = [keras.metrics.AUC(name="auc"), keras.metrics.Precision(name="precision")]
    model = compiled.compiled(keras, dense(keras, activation="sigmoid"), metrics=named)
    return sorted(report(model, batches.MULTI_HOT))


@restores("Model.compile-huber_by_old_name")
def name_of_the_function(keras):
    return report(compiled.compiled(keras, loss="huber"))


@restores("Model.compile-metric_outside_a_list")
def metric_in_a_list(keras):
    return report(compiled.compiled(keras, metrics=["mae"]))


@restores("Model.fit-workers")
def fit_without_the_arguments(keras):
    return trained(compiled.compiled(keras))


@restores("Model.fit-frozen_after_compile")
def without_freezing(keras):
    return trained(compiled.compiled(keras, dense(keras), dense(keras)))


@restores("Model.fit-learning_rate_in_history")
def learning_rate_under_its_old_key(keras):
    results = compiled.learning_rate_in_history(keras)
    results["history"]["lr"] = results["history"].pop("learning_rate")
    return results


@restores("Model.test_on_batch-after_another_batch")
def reset_metrics(keras):
    model, results = compiled.compiled(keras, metrics=["mae"]), []
    for labels in (AMOUNTS, LOGITS):
        model.reset_metrics()
        results.append(np.float32(model.test_on_batch(PROBABILITIES, labels)))
    return results


@restores("Model.train_step-with_compiled_loss_and_metrics")
def update_each_metric(keras):
    class Stepped(keras.Sequential):
        def train_step(self, data):
            x, labels = data
            with tf.GradientTape() as tape:
                predictions = self(x, training=True)
                loss = self.compute_loss(y=labels, y_pred=predictions)
            self.optimizer.apply_gradients(zip(tape.gradient(loss, self.weights), self.weights, strict=True))
            next(metric for metric in self.metrics if metric.name == "loss").update_state(loss)
            return self.compute_metrics(x, labels, predictions)

    model = Stepped([keras.Input((3,)), dense(keras)])
    model.compile("sgd", "mse", metrics=["mae"], **compiled.EAGERLY)
    return trained(model)
