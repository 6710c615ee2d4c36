"""Every metric of Keras, finalized to what Keras itself gives."""

import inspect

import numpy as np
import pytest
import tensorflow as tf

from .metrics import in_graph, state_of

ONE_HOT = np.eye(3, dtype="float32")[[0, 1, 2, 1, 0, 2]]
SCORES = np.float32([[7, 2, 1], [1, 6, 3], [4, 3, 3], [2, 2, 6], [8, 1, 1], [1, 1, 8]]) / 10
DENSE = (ONE_HOT, SCORES)
SPARSE = (ONE_HOT.argmax(1), SCORES)
CLASSES = (ONE_HOT.argmax(1), SCORES.argmax(1))


def absolute_error(y_true, y_pred):
    return tf.abs(y_true - y_pred)


WITH_DEFAULTS = """
    AUC BinaryAccuracy BinaryCrossentropy BinaryIoU CategoricalAccuracy CategoricalCrossentropy CategoricalHinge
    ConcordanceCorrelation CosineSimilarity F1Score FBetaScore FalseNegatives FalsePositives Hinge KLDivergence
    LogCoshError MeanAbsoluteError MeanAbsolutePercentageError MeanSquaredError MeanSquaredLogarithmicError
    PearsonCorrelation Poisson Precision R2Score Recall RootMeanSquaredError SquaredHinge TrueNegatives TruePositives
""".split()  # noqa: SIM905
BUILT_INS = {
    **dict.fromkeys(WITH_DEFAULTS, ({}, DENSE)),
    "Accuracy": ({}, CLASSES),
    "IoU": ({"num_classes": 3, "target_class_ids": [0, 2]}, CLASSES),
    "Mean": ({}, (SCORES,)),
    "MeanIoU": ({"num_classes": 3}, CLASSES),
    "MeanMetricWrapper": ({"fn": absolute_error}, DENSE),
    "MeanRelativeError": ({"normalizer": (SCORES + 1).tolist()}, DENSE),
    "MeanTensor": ({}, (SCORES,)),
    "OneHotIoU": ({"num_classes": 3, "target_class_ids": [1]}, DENSE),
    "OneHotMeanIoU": ({"num_classes": 3}, DENSE),
    "PrecisionAtRecall": ({"recall": 0.8}, DENSE),
    "RecallAtPrecision": ({"precision": 0.8}, DENSE),
    "SensitivityAtSpecificity": ({"specificity": 0.8}, DENSE),
    "SparseCategoricalAccuracy": ({}, SPARSE),
    "SparseCategoricalCrossentropy": ({}, SPARSE),
    "SparseTopKCategoricalAccuracy": ({"k": 1}, SPARSE),
    "SpecificityAtSensitivity": ({"sensitivity": 0.8}, DENSE),
    "Sum": ({}, (SCORES,)),
    "TopKCategoricalAccuracy": ({"k": 1}, DENSE),
}


def maker(keras, name, arguments):
    if not hasattr(keras.metrics, name):
        pytest.skip(f"this Keras has no {name}")
    return lambda: getattr(keras.metrics, name)(**arguments)


def updated(metric, data, rows=slice(None)):
    metric.update_state(*(tf.constant(each[rows]) for each in data))
    return metric


def test_the_table_lists_every_metric_of_this_keras(keras):
    classes = inspect.getmembers(keras.metrics, inspect.isclass)
    assert {name for name, kind in classes if issubclass(kind, keras.metrics.Metric)} - set(BUILT_INS) == {"Metric"}


@pytest.mark.parametrize("name", BUILT_INS)
def test_gives_the_metrics_own_result(finalizers, keras, name, assert_matches):
    arguments, data = BUILT_INS[name]
    make = maker(keras, name, arguments)
    metric = updated(make(), data)
    finalizer = finalizers.create_keras_metric_finalizer(make)
    assert_matches(in_graph(finalizer, state_of(metric)), metric.result(), same_dtype=True)


@pytest.mark.parametrize("name", [name for name in BUILT_INS if name != "MeanMetricWrapper"])
def test_batch_from_an_instance_gives_each_states_result(finalizers, keras, name, assert_matches):
    arguments, data = BUILT_INS[name]
    make = maker(keras, name, arguments)
    finalizer = finalizers.create_batch_finalizer(make())
    metrics = [updated(make(), data), updated(make(), (data[0][::-1], *data[1:]))]
    batch = [tf.stack(values) for values in zip(*map(state_of, metrics), strict=True)]
    assert_matches(finalizer(batch), tf.stack([metric.result() for metric in metrics]), same_dtype=True)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        pytest.param("AUC", {"multi_label": True}, id="multi_label_auc"),
        pytest.param("AUC", {"multi_label": True, "label_weights": [1.0, 2.0, 3.0], "curve": "PR"}, id="weighted_auc"),
        pytest.param("F1Score", {"average": "weighted"}, id="weighted_f1"),
        pytest.param("R2Score", {"class_aggregation": None}, id="r2_by_output"),
        pytest.param("R2Score", {"num_regressors": 2}, id="adjusted_r2"),
    ],
)
def test_metric_that_builds_late(finalizers, keras, name, arguments, assert_matches):
    make = maker(keras, name, arguments)
    metric = updated(make(), DENSE)
    assert_matches(in_graph(finalizers.create_keras_metric_finalizer(make), state_of(metric)), metric.result())


def test_metric_that_builds_late_takes_states_of_different_widths_eagerly(finalizers, keras, assert_matches):
    make = maker(keras, "AUC", {"multi_label": True})
    finalizer = finalizers.create_keras_metric_finalizer(make)
    metrics = [updated(make(), [each[:, :width] for each in DENSE]) for width in (3, 2)]
    assert_matches([finalizer(state_of(metric)) for metric in metrics], [metric.result() for metric in metrics])


def test_a_constructors_own_unbuilt_metric_is_never_fed(finalizers, keras):
    own = keras.metrics.AUC(multi_label=True)
    with pytest.raises(ValueError):
        in_graph(
            finalizers.create_keras_metric_finalizer(lambda: own),
            state_of(updated(keras.metrics.AUC(multi_label=True), DENSE)),
        )
    assert own.variables == []


def test_metric_that_builds_late_takes_states_of_different_widths(finalizers, keras, assert_matches):
    make = maker(keras, "AUC", {"multi_label": True})
    finalizer = finalizers.create_keras_metric_finalizer(make)
    for width in (3, 2):
        metric = updated(make(), [each[:, :width] for each in DENSE])
        assert_matches(in_graph(finalizer, state_of(metric)), metric.result())
