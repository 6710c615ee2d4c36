import numpy as np
import pytest
import tensorflow as tf

LOGITS = np.float32([[0.5, -1.0, 2.0], [-1.5, 0.3, 0.2], [2.5, 1.0, -0.5]])
INDICATORS = np.int64([[1, 0, 1], [0, 0, 0], [0, 1, 0]])
WEIGHTS = np.float32([1.0, 2.0, 0.5])
NAMES = ["news", "sport", "art"]
PROBABILITIES = 1 / (1 + np.exp(-LOGITS))
LOSSES = -np.log(np.where(INDICATORS, PROBABILITIES, 1 - PROBABILITIES)).mean(1)


def listed(*classes):
    """The same labels as INDICATORS, as each example's list of classes."""
    return tf.SparseTensor([[0, 0], [0, 1], [2, 0]], list(classes), [3, 2])


LABELS = {
    "indicators": lambda: INDICATORS,
    "ids": lambda: listed(0, 2, 1),
    "names": lambda: listed("news", "art", "sport"),
}


@pytest.mark.parametrize("form", LABELS)
def test_the_loss_is_the_mean_over_classes_however_the_labels_are_given(estimator, form, assert_matches):
    head = estimator.MultiLabelHead(3, "weight", label_vocabulary=NAMES)
    loss = head.loss(LABELS[form](), tf.constant(LOGITS), {"weight": WEIGHTS})
    assert_matches(loss, (LOSSES * WEIGHTS).sum() / 3)


def test_each_class_has_a_probability_of_its_own(estimator, assert_matches):
    predictions = estimator.MultiLabelHead(3).predictions(tf.constant(LOGITS))
    classes = [[b"0", b"1", b"2"]] * 3
    assert_matches(predictions, {"logits": LOGITS, "probabilities": PROBABILITIES, "classes": classes})


@pytest.mark.parametrize("vocabulary", [None, NAMES], ids=["ids", "names"])
def test_metrics_by_threshold_and_by_class_are_upstreams(estimator, vocabulary, assert_as_recorded):
    chosen = [2, 0] if vocabulary is None else ["art", "news"]
    head = estimator.MultiLabelHead(3, "weight", [0.6], vocabulary, classes_for_class_based_metrics=chosen, name="tag")
    metrics = head.update_metrics(head.metrics(), {"weight": WEIGHTS}, tf.constant(LOGITS), tf.constant(INDICATORS))
    assert_as_recorded({name: metric.result() for name, metric in metrics.items()})


def loss_of(head, labels):
    return head.loss(labels, tf.constant(LOGITS), {})


BAD = {
    "one_class": lambda e: e.MultiLabelHead(1),
    "threshold": lambda e: e.MultiLabelHead(3, thresholds=[0.0]),
    "vocabulary_size": lambda e: e.MultiLabelHead(2, label_vocabulary=NAMES),
    "chosen_id": lambda e: e.MultiLabelHead(3, classes_for_class_based_metrics=[3]),
    "chosen_name": lambda e: e.MultiLabelHead(3, label_vocabulary=NAMES, classes_for_class_based_metrics=["film"]),
    "chosen_name_without_vocabulary": lambda e: e.MultiLabelHead(3, classes_for_class_based_metrics=["art"]),
    "indicator_above_one": lambda e: loss_of(e.MultiLabelHead(3), 2 * INDICATORS),
    "id_too_large": lambda e: loss_of(e.MultiLabelHead(3), listed(0, 3, 1)),
    "float_ids": lambda e: loss_of(e.MultiLabelHead(3), listed(0.0, 2.0, 1.0)),
    "too_few_columns": lambda e: loss_of(e.MultiLabelHead(3), INDICATORS[:, :2]),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_argument_is_a_value_error(estimator, name):
    with pytest.raises(ValueError):
        BAD[name](estimator)
