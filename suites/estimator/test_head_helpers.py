"""What heads do with unusual labels and shapes, and the helpers from which libraries write their own."""

import numpy as np
import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

v1 = tf.compat.v1
LOGITS = [[1.0, 2.0], [3.0, 4.0]]


def test_weights_may_be_for_each_logit_only_if_that_is_allowed(private, assert_matches):
    weights_of = private("head.base_head").get_weights_and_check_match_logits
    logits = tf.constant(LOGITS)
    assert_matches(weights_of({"w": tf.constant([5, 6])}, "w", logits), [[5.0], [6.0]])
    assert_matches(weights_of({"w": logits}, "w", logits, allow_per_logit_weights=True), LOGITS)
    with pytest.raises(ValueError):
        weights_of({"w": logits}, "w", logits)


@pytest.mark.parametrize(("weights", "mean"), [(None, 2.5), ([[3.0], [1.0]], 2.0)], ids=["none", "by_example"])
def test_a_metrics_weights_are_broadcast_to_its_values(private, weights, mean, assert_matches):
    metric = load_keras(2).metrics.Mean()
    private("head.base_head").update_metric_with_broadcast_weights(metric, LOGITS, weights)
    assert_matches(metric.result(), mean)


@pytest.mark.parametrize(("n_classes", "logits_dimension"), [(2, 1), (3, 3)])
def test_only_two_classes_share_one_logit(private, n_classes, logits_dimension):
    head = private("head.head_utils").binary_or_multi_class_head(n_classes, None, None, "sum")
    assert (head.logits_dimension, head.loss_reduction) == (logits_dimension, "sum")


def test_the_labels_of_two_classes_may_be_booleans(estimator, assert_matches):
    loss = estimator.BinaryClassHead().loss(tf.constant([[True], [False]]), tf.constant([[1.0], [2.0]]), {})
    assert_matches(loss, (np.log1p(np.exp(-1)) + np.log1p(np.exp(2))) / 2)


@pytest.mark.usefixtures("only_the_reference")
def test_an_empty_list_of_regularization_losses_counts_as_zero(estimator, assert_matches):
    head = estimator.RegressionHead(2)
    metrics = head.update_metrics(head.metrics([]), {}, tf.constant(LOGITS), tf.zeros([2, 2]), [])
    assert_matches([metrics[name].result() for name in ("regularization_loss", "average_loss")], [0.0, 7.5])


@pytest.mark.usefixtures("graph", "only_the_reference")
def test_a_multi_head_splits_logits_whose_rank_is_unknown_until_run(estimator, assert_matches):
    head = estimator.MultiHead([estimator.RegressionHead(name=name) for name in "ab"])
    predictions = head.predictions(v1.placeholder_with_default(LOGITS, shape=None))
    with v1.Session() as session:
        assert_matches(session.run(predictions["b", "predictions"]), [[2.0], [4.0]])


@pytest.mark.usefixtures("graph")
def test_a_v1_head_that_takes_the_mean_has_no_summary_of_an_average(private):
    head = private("canned.head")._regression_head(label_dimension=2, loss_reduction=v1.losses.Reduction.MEAN)
    head.create_estimator_spec({}, "train", tf.constant(LOGITS), tf.zeros([2, 2]), train_op_fn=tf.group)
    assert [summary.op.name for summary in v1.get_collection(v1.GraphKeys.SUMMARIES)] == ["loss"]


@pytest.mark.usefixtures("graph")
def test_a_multi_head_serves_the_predictions_of_a_head_that_has_no_predict_signature(estimator):
    class RegressingOnly(estimator.RegressionHead):
        def create_estimator_spec(self, *args, **kwargs):
            spec = super().create_estimator_spec(*args, **kwargs)
            return spec._replace(export_outputs={"serving_default": spec.export_outputs["regression"]})

    head = estimator.MultiHead([RegressingOnly(name="a"), estimator.RegressionHead(name="b")])
    outputs = head.create_estimator_spec({}, "infer", tf.constant(LOGITS)).export_outputs
    assert sorted(outputs["predict"].outputs) == ["a/predictions", "b/predictions"]


def trained_with_no_variables(estimator):
    optimizer = load_keras(2).optimizers.legacy.SGD()
    estimator.RegressionHead(2).create_estimator_spec({}, "train", tf.constant(LOGITS), tf.zeros([2, 2]), optimizer)


MISTAKES = {
    "labels_of_another_width": (
        ValueError,
        lambda estimator, private: estimator.RegressionHead(2).loss(tf.zeros([2, 3]), tf.constant(LOGITS)),
    ),
    "dense_names_for_labels": (
        (ValueError, TypeError),
        lambda estimator, private: estimator.MultiLabelHead(2).loss(tf.fill([2, 2], "a"), tf.constant(LOGITS)),
    ),
    "no_variables": (ValueError, lambda estimator, private: trained_with_no_variables(estimator)),
    "v1_reduction": (
        ValueError,
        lambda estimator, private: private("canned.head")._regression_head(loss_reduction="a"),
    ),
    "v1_vocabulary": (
        TypeError,
        lambda estimator, private: estimator.v1.BaselineClassifier(label_vocabulary={"a", "b"}),
    ),
}


@pytest.mark.usefixtures("graph")
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_refused(estimator, private, name):
    error, make = MISTAKES[name]
    with pytest.raises(error):
        make(estimator, private)
