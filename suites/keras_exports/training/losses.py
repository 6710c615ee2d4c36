"""Every loss, as a class and as a function."""

import numpy as np
import tensorflow as tf

from . import batches
from .batches import LOGITS, WEIGHTS, first_column, in_steps, tensors, with_mask
from .computation import Computation, row, rows


def plain(keras, make, batch):
    return make()(*tensors(batch))


def each_sample(keras, make, batch):
    return make(reduction="none")(*tensors(batch))


def weighted(keras, make, batch):
    return [make()(*tensors(batch), sample_weight=tf.constant(each)) for each in (2.0, WEIGHTS, WEIGHTS[:, None])]


def reduced(keras, make, batch):
    reductions = ("none", "sum", "sum_over_batch_size")
    return [make(reduction=each)(*tensors(batch), sample_weight=tf.constant(WEIGHTS)) for each in reductions]


def weight_per_step(keras, make, batch):
    return make()(*in_steps(batch), sample_weight=tf.reshape(WEIGHTS, (2, 2)))


def weight_per_sequence(keras, make, batch):
    return make()(*in_steps(batch), sample_weight=tf.constant(WEIGHTS[:2]))


def masked(keras, make, batch):
    weights = tf.reshape(WEIGHTS, (2, 2))
    return [make()(*with_mask(batch), weights), make(reduction="sum")(*with_mask(batch))]


def gradient(keras, make, batch):
    labels, predictions = tensors(batch)
    with tf.GradientTape() as tape:
        tape.watch(predictions)
        loss = make()(labels, predictions)
    return tape.gradient(loss, predictions)


def name(keras, make, batch):
    return make().name


def float64(keras, make, batch):
    return make()(*(tf.cast(part, tf.float64) for part in batch))


def ragged(keras, make, batch):
    return make()(*(tf.RaggedTensor.from_row_lengths(part, [3, 1]) for part in batch))


def empty_batch(keras, make, batch):
    return make()(*(tf.constant(part[:0]) for part in batch))


def flat_labels(keras, make, batch):
    """Labels of shape (4,), and predictions of shape (4, 1)."""
    labels, predictions = first_column(batch)
    return make(reduction="sum")(*tensors([labels, predictions[:, None]]))


def certain(keras, make, batch):
    """Predictions of exactly 0 and 1."""
    return each_sample(keras, make, [batch[0], batches.CERTAIN])


def tiny(keras, make, batch):
    return each_sample(keras, make, [batch[0], 1e-7 * batches.PROBABILITIES])


def large_logits(keras, make, batch):
    return make(from_logits=True, reduction="none")(*tensors([batch[0], 40 * LOGITS]))


def after_sigmoid(keras, make, batch):
    """Keras's activations keep their logits on their output, and a crossentropy may use those."""
    return make(reduction="none")(tf.constant(batch[0]), keras.activations.sigmoid(tf.constant(40 * LOGITS)))


def after_softmax(keras, make, batch):
    return make(reduction="none")(tf.constant(batch[0]), keras.activations.softmax(tf.constant(40 * LOGITS)))


def classes_first(keras, make, batch):
    labels, predictions = batch
    return make(axis=0, reduction="none")(*tensors([labels.T, predictions.T]))


ORDINARY = [plain, weighted, reduced, weight_per_step, masked, gradient, name]
CLASSES = {
    "BinaryCrossentropy": batches.BINARY,
    "BinaryFocalCrossentropy": batches.BINARY,
    "CategoricalCrossentropy": batches.CATEGORICAL,
    "CategoricalFocalCrossentropy": batches.CATEGORICAL,
    "CategoricalHinge": batches.SCORES,
    "CosineSimilarity": batches.REGRESSION,
    "Hinge": batches.SCORES,
    "Huber": batches.REGRESSION,
    "KLDivergence": batches.CATEGORICAL,
    "LogCosh": batches.REGRESSION,
    "MeanAbsoluteError": batches.REGRESSION,
    "MeanAbsolutePercentageError": batches.REGRESSION,
    "MeanSquaredError": batches.REGRESSION,
    "MeanSquaredLogarithmicError": batches.REGRESSION,
    "Poisson": batches.REGRESSION,
    "SparseCategoricalCrossentropy": batches.SPARSE,
    "SquaredHinge": batches.SCORES,
}
CROSSENTROPIES = [loss for loss in CLASSES if loss.endswith("Crossentropy")]
# Each key has the names of one function. keras.metrics has most of them too.
FUNCTIONS = {
    "binary_crossentropy": batches.BINARY,
    "binary_focal_crossentropy": batches.BINARY,
    "categorical_crossentropy": batches.CATEGORICAL,
    "categorical_focal_crossentropy": batches.CATEGORICAL,
    "categorical_hinge": batches.SCORES,
    "cosine_similarity": batches.REGRESSION,
    "hinge": batches.SCORES,
    "huber": batches.REGRESSION,
    "kl_divergence kld KLD kullback_leibler_divergence": batches.CATEGORICAL,
    "log_cosh logcosh": batches.REGRESSION,
    "mean_absolute_error mae MAE": batches.REGRESSION,
    "mean_absolute_percentage_error mape MAPE": batches.REGRESSION,
    "mean_squared_error mse MSE": batches.REGRESSION,
    "mean_squared_logarithmic_error msle MSLE": batches.REGRESSION,
    "poisson": batches.REGRESSION,
    "sparse_categorical_crossentropy": batches.SPARSE,
    "squared_hinge": batches.SCORES,
}


def function_row(path, batch, variant="default", **arguments):
    return Computation(path, variant, lambda keras, function: function(*tensors(batch), **arguments))


def _classes():
    for loss, batch in CLASSES.items():
        yield row(f"losses.{loss}", "default", ORDINARY, batch)
        yield row(f"losses.{loss}", "certain", [certain], batch)
    # These lie in the base class, so one loss of each kind stands for the others.
    for loss in ("MeanSquaredError", "BinaryCrossentropy"):
        yield from rows(f"losses.{loss}", [weight_per_sequence, float64, ragged, flat_labels], CLASSES[loss])
    yield from rows("losses.SparseCategoricalCrossentropy", [weight_per_sequence, ragged], batches.SPARSE)
    yield from rows("losses.CosineSimilarity", [flat_labels, tiny, classes_first], batches.REGRESSION)
    yield from rows("losses.MeanSquaredError", [empty_batch], batches.REGRESSION)
    yield row("losses.MeanSquaredError", "reduction=auto", [plain], batches.REGRESSION, reduction="auto")
    yield row("losses.Huber", "delta", [each_sample, gradient], batches.REGRESSION, delta=2.5)
    yield row("losses.Hinge", "signed_labels", [each_sample], [2 * batches.MULTI_HOT - 1, LOGITS])
    yield Computation("losses.Reduction", "default", lambda keras, reduction: [reduction.SUM, reduction.NONE])


def _crossentropies():
    for loss in CROSSENTROPIES:
        path, batch = f"losses.{loss}", CLASSES[loss]
        activated = after_sigmoid if loss.startswith("Binary") else after_softmax
        yield row(path, "from_logits", [each_sample, gradient], [batch[0], LOGITS], from_logits=True)
        yield from rows(path, [large_logits, activated], batch)
        if not loss.startswith("Sparse"):
            yield row(path, "label_smoothing", [each_sample, gradient], batch, label_smoothing=0.25)
            yield row(path, "axis", [classes_first], batch)
            yield row(path, "axis_and_label_smoothing", [classes_first], batch, label_smoothing=0.25)
    focus = {"alpha": 0.75, "gamma": 1.5}
    path = "losses.BinaryFocalCrossentropy"
    yield row(path, "balancing", [each_sample], batches.BINARY, apply_class_balancing=True, **focus)
    yield row(path, "from_logits_after_sigmoid", [after_sigmoid], batches.BINARY, from_logits=True)
    path = "losses.CategoricalFocalCrossentropy"
    yield row(path, "alpha", [each_sample], batches.CATEGORICAL, alpha=[0.25, 0.5, 1.0], gamma=1.5)
    yield row(path, "after_sigmoid", [after_sigmoid], batches.CATEGORICAL)
    yield row("losses.CategoricalCrossentropy", "not_normalized", [each_sample], [batches.ONE_HOT, batches.AMOUNTS])
    path = "losses.SparseCategoricalCrossentropy"
    yield row(path, "ignore_class", ORDINARY, batches.SPARSE, ignore_class=2)
    yield row(path, "ignore_class_after_softmax", [after_softmax], [2 - batches.CLASS_IDS, None], ignore_class=1)
    yield row(path, "column_of_labels", [each_sample], [np.float32(batches.CLASS_IDS[:, None]), batches.PROBABILITIES])


def _functions():
    for names, batch in FUNCTIONS.items():
        for function in names.split():
            yield function_row(f"losses.{function}", batch)
    labels, predictions = first_column(batches.REGRESSION)
    yield function_row("losses.mean_squared_error", [labels, predictions[:, None]], "flat_labels")


ROWS = [*_classes(), *_crossentropies(), *_functions()]

_TRANSCRIPTS = np.int32([[1], [2]]), LOGITS.reshape(2, 2, 3)
_EMBEDDINGS = batches.CLASS_IDS, LOGITS / 4
KERAS_3_ROWS = [
    row("losses.CTC", "default", [plain], _TRANSCRIPTS),
    row("losses.Circle", "default", [plain], _EMBEDDINGS),
    row("losses.Dice", "default", [plain, gradient], batches.BINARY),
    row("losses.Tversky", "default", [plain, gradient], batches.BINARY, alpha=0.25, beta=0.75),
    row("losses.CategoricalGeneralizedCrossEntropy", "default", [plain, gradient], batches.SPARSE),
    row("losses.SparseCategoricalFocalCrossentropy", "default", [plain, gradient], batches.SPARSE),
    function_row("losses.ctc", _TRANSCRIPTS),
    function_row("losses.circle", _EMBEDDINGS),
    function_row("losses.dice", batches.BINARY),
    function_row("losses.tversky", batches.BINARY),
    function_row("losses.categorical_generalized_cross_entropy", batches.SPARSE, q=0.5),
    function_row("losses.sparse_categorical_focal_crossentropy", batches.SPARSE),
]
