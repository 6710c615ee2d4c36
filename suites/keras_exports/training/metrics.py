"""Every metric, as a class and as a function."""

import numpy as np
import tensorflow as tf

from . import batches, losses
from .batches import BINARY, CATEGORICAL, LOGITS, REGRESSION, SPARSE, WEIGHTS, first_column, tensors, with_mask
from .computation import row, rows
from .losses import function_row


def result_after(metric, *updates):
    for update in updates:
        metric.update_state(*update)
    return metric.result()


def two_batches(keras, make, batch):
    return result_after(make(), tensors(batch), tensors(part[:3] for part in batch))


def after_reset(keras, make, batch):
    metric = make()
    metric.update_state(*tensors(batch))
    metric.reset_state()
    return result_after(metric, tensors(part[1:] for part in batch))


def weighted(keras, make, batch):
    return result_after(make(), tensors([*batch, WEIGHTS]))


def weight_per_element(keras, make, batch):
    return result_after(make(), tensors([*batch, batches.AMOUNTS]))


def scalar_weight(keras, make, batch):
    return result_after(make(), [*tensors(batch), 2.0], [*tensors(part[:1] for part in batch), 0.5])


def sequences_of_two_lengths(keras, make, batch):
    return result_after(make(), tensors(part[None, :3] for part in batch), tensors(part[None, 3:] for part in batch))


def masked(keras, make, batch):
    return result_after(make(), with_mask(batch))


def ragged(keras, make, batch):
    return result_after(make(), [tf.RaggedTensor.from_row_lengths(part, [3, 1]) for part in batch])


def flat_labels(keras, make, batch):
    """Labels of shape (4,), and predictions of shape (4, 1)."""
    labels, predictions = first_column(batch)
    return result_after(make(), tensors([labels, predictions[:, None]]))


def certain(keras, make, batch):
    """Predictions of exactly 0 and 1, and on the threshold of 0.5."""
    return result_after(make(), tensors([batch[0], batches.CERTAIN]))


def all_zero(keras, make, batch):
    return result_after(make(), tensors(0 * part for part in batch))


def float64(keras, make, batch):
    return result_after(make(dtype="float64"), tensors(batch))


def name(keras, make, batch):
    return make().name.rstrip("_0123456789")  # Keras numbers the metrics of a process.


def state(keras, make, batch):
    """The variables, in their order, which is how a federated or a hand-written aggregation reads them."""
    metric = make()
    metric.update_state(*tensors(batch))
    return [variable.numpy() for variable in metric.variables]


def reset_states(keras, make, batch):
    metric = make()
    metric.update_state(*tensors(batch))
    metric.reset_states()
    return metric.result()


def merge_state(keras, make, batch):
    first, second = make(), make()
    first.update_state(*tensors(batch))
    second.update_state(*tensors(part[:1] for part in batch))
    first.merge_state([second])
    return first.result()


def with_each(*settings):
    def each_setting(keras, make, batch):
        return [two_batches(keras, lambda setting=setting: make(**setting), batch) for setting in settings]

    return each_setting


def _distance(labels, predictions):
    return tf.abs(labels - predictions)


_THRESHOLDS = [{"thresholds": 0.25}, {"thresholds": [0.125, 0.5625]}]
_RANKED = [*_THRESHOLDS, {"top_k": 1}, {"class_id": 1}, {"top_k": 2, "class_id": 2}]
_CURVE = [{"num_thresholds": 5}, {"class_id": 1}]
_AVERAGES = [{"average": average} for average in ("micro", "macro", "weighted")] + [{"threshold": 0.25}]
_AUC = [
    {"curve": "PR"},
    {"num_thresholds": 5, "summation_method": "minoring"},
    {"num_thresholds": 5, "summation_method": "majoring", "curve": "PR"},
    {"thresholds": [0.25, 0.5625]},
    {"from_logits": True},
    {"multi_label": True, "label_weights": [0.5, 1.0, 2.0]},
    {"label_weights": [0.5, 1.0, 2.0]},
]
_R2 = [{"class_aggregation": None}, {"class_aggregation": "variance_weighted_average"}]
_SMOOTHED = [{"from_logits": True}, {"label_smoothing": 0.25}]
_THREE = {"num_classes": 3}
# Each class has a batch, the arguments that it requires, and the settings that change its arithmetic.
CLASSES = {
    "AUC": (BINARY, {}, _AUC),
    "Accuracy": (batches.PREDICTED_IDS, {}, []),
    "BinaryAccuracy": (BINARY, {}, [{"threshold": 0.25}]),
    "BinaryCrossentropy": (BINARY, {}, _SMOOTHED),
    "BinaryIoU": (first_column(BINARY), {}, [{"threshold": 0.125}, {"target_class_ids": [1]}]),
    "CategoricalAccuracy": (CATEGORICAL, {}, []),
    "CategoricalCrossentropy": (CATEGORICAL, {}, _SMOOTHED),
    "CategoricalHinge": (batches.SCORES, {}, []),
    "CosineSimilarity": (REGRESSION, {}, [{"axis": 0}]),
    "F1Score": (CATEGORICAL, {}, _AVERAGES),
    "FBetaScore": (CATEGORICAL, {"beta": 2.0}, _AVERAGES),
    "FalseNegatives": (BINARY, {}, _THRESHOLDS),
    "FalsePositives": (BINARY, {}, _THRESHOLDS),
    "Hinge": (batches.SCORES, {}, []),
    "IoU": (batches.PREDICTED_IDS, {**_THREE, "target_class_ids": [0, 2]}, [{"ignore_class": 1}]),
    "KLDivergence": (CATEGORICAL, {}, []),
    "LogCoshError": (REGRESSION, {}, []),
    "Mean": ([batches.AMOUNTS], {}, []),
    "MeanAbsoluteError": (REGRESSION, {}, []),
    "MeanAbsolutePercentageError": (REGRESSION, {}, []),
    "MeanIoU": (batches.PREDICTED_IDS, _THREE, [{"ignore_class": 1}]),
    "MeanMetricWrapper": (REGRESSION, {"fn": _distance, "name": "distance"}, []),
    "MeanSquaredError": (REGRESSION, {}, []),
    "MeanSquaredLogarithmicError": (REGRESSION, {}, []),
    "OneHotIoU": (CATEGORICAL, {**_THREE, "target_class_ids": [0, 2]}, [{"ignore_class": 1}]),
    "OneHotMeanIoU": (CATEGORICAL, _THREE, [{"ignore_class": 1}]),
    "Poisson": (REGRESSION, {}, []),
    "Precision": (BINARY, {}, _RANKED),
    "PrecisionAtRecall": (BINARY, {"recall": 0.6}, _CURVE),
    "R2Score": (REGRESSION, {}, _R2),
    "Recall": (BINARY, {}, _RANKED),
    "RecallAtPrecision": (BINARY, {"precision": 0.7}, _CURVE),
    "RootMeanSquaredError": (REGRESSION, {}, []),
    "SensitivityAtSpecificity": (BINARY, {"specificity": 0.6}, _CURVE),
    "SparseCategoricalAccuracy": (SPARSE, {}, []),
    "SparseCategoricalCrossentropy": (SPARSE, {}, [{"from_logits": True}]),
    "SparseTopKCategoricalAccuracy": (SPARSE, {}, [{"k": 1}, {"k": 2}]),
    "SpecificityAtSensitivity": (BINARY, {"sensitivity": 0.6}, _CURVE),
    "SquaredHinge": (batches.SCORES, {}, []),
    "Sum": ([batches.AMOUNTS], {}, []),
    "TopKCategoricalAccuracy": (CATEGORICAL, {}, [{"k": 1}, {"k": 2}]),
    "TrueNegatives": (BINARY, {}, _THRESHOLDS),
    "TruePositives": (BINARY, {}, _THRESHOLDS),
}
# What lies in a base class is tried on one metric of each kind.
SITUATIONS = {
    "AUC": [float64, state, flat_labels, certain, all_zero, weight_per_element],
    "BinaryAccuracy": [flat_labels, certain, state],
    "BinaryCrossentropy": [flat_labels, certain],
    "CategoricalAccuracy": [certain],
    "CosineSimilarity": [flat_labels],
    "F1Score": [certain, all_zero],
    "Hinge": [flat_labels],
    "Mean": [scalar_weight, sequences_of_two_lengths, weight_per_element, float64, state, reset_states, merge_state],
    "MeanIoU": [all_zero, state],
    "MeanSquaredError": [scalar_weight, sequences_of_two_lengths, masked, ragged, flat_labels],
    "Poisson": [flat_labels],
    "Precision": [float64, state, scalar_weight, ragged, certain, all_zero, masked],
    "R2Score": [all_zero],
    "RootMeanSquaredError": [sequences_of_two_lengths, flat_labels],
    "SparseCategoricalAccuracy": [sequences_of_two_lengths, masked],
    "Sum": [scalar_weight, weight_per_element],
}
_ONLY_LOSSES = ("categorical_hinge", "cosine_similarity", "huber")


def _classes():
    for metric, (batch, required, settings) in CLASSES.items():
        path = f"metrics.{metric}"
        ordinary = [two_batches, after_reset, name, with_each(*settings)]
        # A row can show only one change, and these have shown one with weights.
        if metric.endswith("IoU") or metric == "Sum":
            yield row(path, "default", ordinary, batch, **required)
            yield row(path, "weighted", [weighted], batch, **required)
        else:
            yield row(path, "default", [*ordinary, weighted], batch, **required)
        yield from rows(path, SITUATIONS.get(metric, []), batch, **required)
    yield row("metrics.BinaryIoU", "certain", [certain], BINARY)
    yield row("metrics.Accuracy", "float_labels", [two_batches], [np.float32([0.5, 1, 2.25]), np.int32([0, 1, 2])])
    yield row("metrics.R2Score", "num_regressors", [two_batches], REGRESSION, num_regressors=2)
    yield row("metrics.MeanIoU", "probabilities", [two_batches], SPARSE, num_classes=3, sparse_y_pred=False)
    yield row("metrics.SparseCategoricalCrossentropy", "ignore_class", [two_batches], SPARSE, ignore_class=2)
    yield row("metrics.MeanRelativeError", "default", [weighted], REGRESSION, normalizer=batches.AMOUNTS)
    yield row("metrics.MeanTensor", "default", [weight_per_element], [LOGITS])


def _functions():
    for names, batch in losses.FUNCTIONS.items():
        if names not in _ONLY_LOSSES:
            yield from (function_row(f"metrics.{function}", batch) for function in names.split())
    yield function_row("metrics.binary_accuracy", BINARY)
    yield function_row("metrics.categorical_accuracy", CATEGORICAL)
    yield function_row("metrics.sparse_categorical_accuracy", SPARSE)
    yield function_row("metrics.top_k_categorical_accuracy", CATEGORICAL, k=1)
    yield function_row("metrics.sparse_top_k_categorical_accuracy", SPARSE, k=1)


ROWS = [*_classes(), *_functions()]
KERAS_3_ROWS = [
    row("metrics.ConcordanceCorrelation", "default", [two_batches, weighted], REGRESSION),
    row("metrics.PearsonCorrelation", "default", [two_batches, weighted], REGRESSION),
    function_row("metrics.concordance_correlation", REGRESSION),
    function_row("metrics.pearson_correlation", REGRESSION),
    function_row("metrics.categorical_hinge", batches.SCORES),
    function_row("metrics.huber", REGRESSION),
]
