"""What clients and libraries take from heads beyond their public interface: tensor names, v1 heads and subclassing."""

import numpy as np
import pytest
import tensorflow as tf

v1 = tf.compat.v1
LOGITS = np.float32([[0.5, -1.0, 2.0], [-1.5, 0.3, 0.2], [2.5, 1.0, -0.5], [0.0, 0.0, 0.7]])
WEIGHTS = np.float32([1.0, 2.0, 0.0, 3.0])
BITS, IDS, NUMBERS = np.int64([1, 0, 0, 1]), np.int64([2, 0, 0, 1]), np.float32([1.0, 0.0, 3.0, 2.0])


@pytest.fixture
def v1_heads(private):
    return private("canned.head")


def run(fetches, feeds=None):
    with v1.Session() as session:
        session.run([v1.global_variables_initializer(), v1.local_variables_initializer(), v1.tables_initializer()])
        return session.run(fetches, feeds)


def summaries():
    summary = v1.Summary.FromString(run(v1.summary.merge_all()))
    return {value.tag: np.float32(value.simple_value) for value in summary.value}


def metric_values(spec):
    with v1.Session() as session:
        session.run([v1.local_variables_initializer(), v1.tables_initializer()])
        session.run([update for _, update in spec.eval_metric_ops.values()])
        return session.run({name: value for name, (value, _) in spec.eval_metric_ops.items()})


def no_training(loss):
    return tf.no_op()


# Tensor names


def served_names(head):
    logits = v1.placeholder(tf.float32, [None, head.logits_dimension], "x")
    outputs = head.create_estimator_spec({}, "infer", logits).export_outputs
    receiver = {"examples": v1.placeholder(tf.string, [None])}
    return {
        signature: {key: info.name for key, info in output.as_signature_def(receiver).outputs.items()}
        for signature, output in outputs.items()
    }


V2_HEADS = {
    "binary": lambda e: e.BinaryClassHead(),
    "multi_class": lambda e: e.MultiClassHead(3, label_vocabulary=list("abc"), name="kind"),
    "multi_label": lambda e: e.MultiLabelHead(3),
    "multi_head": lambda e: e.MultiHead([e.MultiClassHead(3, name="a"), e.PoissonRegressionHead(name="b")]),
}
V1_HEADS = {
    "regression": (lambda h, **more: h._regression_head("weight", inverse_link_fn=tf.exp, **more), NUMBERS),
    "binary": (
        lambda h, **more: h._binary_logistic_head_with_sigmoid_cross_entropy_loss("weight", [0.5, 0.7], **more),
        BITS,
    ),
    "multi_class": (
        lambda h, **more: h._multi_class_head_with_softmax_cross_entropy_loss(3, "weight", list("abc"), **more),
        np.array([b"a", b"b", b"c"])[IDS],
    ),
}


@pytest.mark.parametrize("name", V2_HEADS)
def test_served_tensors_have_upstreams_names(estimator, graph, name, assert_as_recorded):
    assert_as_recorded(served_names(V2_HEADS[name](estimator)))


@pytest.mark.parametrize("name", V1_HEADS)
def test_a_v1_heads_served_tensors_have_upstreams_names(v1_heads, graph, name, assert_as_recorded):
    make, _ = V1_HEADS[name]
    assert_as_recorded(served_names(make(v1_heads)))


@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize("name", ["binary", "multi_label"])
def test_a_head_refuses_an_unknown_mode_before_it_trains(estimator, graph, name):
    head = V2_HEADS[name](estimator)
    logits = tf.zeros([1, head.logits_dimension])
    with pytest.raises(ValueError, match="fit"):
        head.create_estimator_spec({}, "fit", logits, logits, train_op_fn=pytest.fail, trainable_variables=[])


@pytest.mark.parametrize("metric", ["_precision_at_threshold", "_recall_at_threshold"])
def test_a_v1_metric_at_a_threshold_takes_its_name(v1_heads, graph, metric):
    getattr(v1_heads, metric)(tf.constant([1.0]), tf.constant([0.9]), None, 0.5, name="mine")
    assert all("mine/" in variable.name for variable in v1.local_variables())


def test_a_binary_heads_class_is_fetched_as_str_classes(estimator, graph):
    estimator.BinaryClassHead().create_estimator_spec({}, "infer", tf.constant([[-1.0], [2.0]]))
    assert run("head/predictions/str_classes:0").tolist() == [[b"0"], [b"1"]]


# v1 heads


def v1_spec(v1_heads, name, mode, **how):
    make, labels = V1_HEADS[name]
    head = make(v1_heads, name="task")
    logits = tf.constant(LOGITS[:, : head.logits_dimension])
    return head.create_estimator_spec({"weight": WEIGHTS}, mode, logits, labels, **how)


@pytest.mark.parametrize("name", V1_HEADS)
def test_a_v1_heads_metrics_and_summaries_are_upstreams(v1_heads, graph, name, assert_as_recorded):
    penalties = [tf.constant(0.25), tf.constant(0.5)]
    assert_as_recorded(metric_values(v1_spec(v1_heads, name, "eval", regularization_losses=penalties)))
    v1_spec(v1_heads, name, "train", train_op_fn=no_training, regularization_losses=penalties)
    assert_as_recorded(summaries())


@pytest.mark.parametrize(
    ("reduction", "divisor"), [("SUM", 1), ("MEAN", 6), ("SUM_OVER_BATCH_SIZE", 4), ("SUM_BY_NONZERO_WEIGHTS", 3)]
)
def test_a_v1_reduction_divides_the_weighted_sum(v1_heads, graph, reduction, divisor, assert_matches):
    head = v1_heads._regression_head("weight", loss_reduction=getattr(v1.losses.Reduction, reduction))
    loss = head.create_loss({"weight": WEIGHTS}, "train", tf.zeros([4, 1]), NUMBERS)
    labels, weights = NUMBERS[:, None], WEIGHTS[:, None]
    assert_matches(tuple(run(loss)), (13 / divisor, labels**2, weights, labels))


def test_a_v1_head_minimizes_counts_the_step_and_runs_the_update_ops(v1_heads, graph):
    step, updates = v1.train.create_global_step(), v1.get_variable("updates", initializer=0, trainable=False)
    v1.add_to_collection(v1.GraphKeys.UPDATE_OPS, updates.assign_add(1))
    logit = v1.get_variable("logit", initializer=[[0.0]])
    optimizer = v1.train.GradientDescentOptimizer(0.25)
    spec = v1_heads._regression_head().create_estimator_spec({}, "train", logit, [[4.0]], optimizer)
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        session.run(spec.train_op)
        assert session.run([step, updates, logit[0, 0]]) == [1, 1, 2.0]


def test_a_v1_head_must_reduce_its_losses_to_one(v1_heads):
    with pytest.raises(ValueError):
        v1_heads._binary_logistic_or_multi_class_head(3, None, None, v1.losses.Reduction.NONE)


def test_a_subclass_of_a_v1_head_may_keep_each_loss_and_use_the_heads_metrics(v1_heads, graph, assert_matches):
    class PerExample(v1_heads._MultiClassHeadWithSoftmaxCrossEntropyLoss):
        def accuracy_and_losses(self, logits, labels):
            losses, unreduced, weights, ids = self.create_loss({}, "eval", logits, labels)
            metrics = self._eval_metric_ops(ids, tf.argmax(logits, 1)[:, None], weights, unreduced, None)
            return metrics["accuracy"][1], losses

    head = PerExample(3, loss_reduction=v1.losses.Reduction.NONE)
    losses = np.log(np.exp(LOGITS).sum(1)) - LOGITS[np.arange(4), IDS]
    assert_matches(run(head.accuracy_and_losses(tf.constant(LOGITS), IDS)), (0.5, losses[:, None]))


# Subclasses of the public heads


def test_a_subclass_changes_the_labels_losses_and_weights_through_the_private_steps(estimator, assert_matches):
    class Shifted(estimator.RegressionHead):
        def _processed_labels(self, logits, labels):
            return super()._processed_labels(logits, labels) + 1

        def _unweighted_loss_and_weights(self, logits, labels, features):
            losses, weights = super()._unweighted_loss_and_weights(logits, labels, features)
            return tf.sqrt(losses), 10 * weights

    assert_matches(Shifted().loss(tf.constant([[2.0]]), tf.zeros([1, 1]), {}), 30.0)


def test_a_subclass_builds_its_spec_from_the_helpers(estimator, private, graph, assert_matches):
    helpers, keys = private("head.base_head"), private("canned.metric_keys").MetricKeys

    class Doubled(estimator.MultiClassHead):
        def _create_tpu_estimator_spec(self, features, mode, logits, labels=None, **unused):
            logits = 2 * helpers.check_logits_final_dim(logits, self._n_classes)
            loss = self.loss(labels, logits, features)
            helpers.create_estimator_spec_summary(loss, summary_key_fn=self._summary_key)
            batch = {"eval_metrics": self.metrics(), "features": features, "logits": logits, "labels": labels}
            metrics = helpers.create_eval_metrics_tuple(self.update_metrics, batch)
            return estimator.v1.tpu.TPUEstimatorSpec(mode, loss=loss, eval_metrics=metrics)

    spec = Doubled(3, name="kind").create_estimator_spec({}, "eval", tf.constant(LOGITS), tf.constant(IDS))
    loss = np.mean(np.log(np.exp(2 * LOGITS).sum(1)) - 2 * LOGITS[np.arange(4), IDS])
    assert_matches(metric_values(spec), {f"{keys.LOSS_MEAN}/kind": loss, f"{keys.ACCURACY}/kind": 0.5})
    assert_matches(summaries(), {"loss/kind": loss})


def test_an_override_that_would_have_no_effect_is_refused(estimator, only_the_reference):
    class OwnAuc(estimator.BinaryClassHead):
        def _update_auc(self, auc_metric, labels, predictions, weights=None):
            pass

    with pytest.raises(NotImplementedError, match="_update_auc in OwnAuc"):
        OwnAuc()


def test_a_multi_head_summarizes_each_heads_loss_and_the_total_once(estimator, graph):
    head = estimator.MultiHead([estimator.RegressionHead(name="a"), estimator.RegressionHead(name="b")])
    labels = {"a": tf.constant([1.0]), "b": tf.constant([2.0])}
    penalties = [tf.constant(0.5)]
    head.create_estimator_spec(
        {}, "train", tf.zeros([1, 2]), labels, train_op_fn=no_training, regularization_losses=penalties
    )
    assert summaries() == {"loss": 5.5, "loss/a": 1.0, "loss/b": 4.0, "regularization_loss": 0.5}


def test_the_count_of_classes_and_the_rank_of_the_weights_may_be_unknown_until_run(estimator, graph, assert_matches):
    count, weights = v1.placeholder(tf.int32, []), v1.placeholder(tf.float32)
    head = estimator.MultiClassHead(count, "weight", loss_reduction="sum")
    loss = head.loss(tf.constant(IDS, tf.int32), tf.zeros([4, 3]), {"weight": weights})
    assert_matches(run(loss, {count: 3, weights: WEIGHTS}), 6 * np.log(3))
