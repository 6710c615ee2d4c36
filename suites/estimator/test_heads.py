import numpy as np
import pytest
import tensorflow as tf

from ..loaders import serialized, signatures_of

v1 = tf.compat.v1
LOGITS = np.float32(
    [[0.5, -1.0, 2.0, 0.1], [-1.5, 0.3, 0.2, 1.0], [2.5, 1.0, -0.5, -2.0], [-0.2, 0.0, 0.7, 0.4], [0.9, 2.0, 0.0, 0.3]]
)
WEIGHTS = np.float32([1.0, 2.0, 0.5, 3.0, 0.0])
BITS, IDS, NUMBERS = np.int64([1, 0, 0, 1, 1]), np.int64([2, 0, 0, 1, 2]), np.float32([1.0, 0.0, 3.0, 2.0, 0.5])


def absolute_error(labels, logits, features):
    return tf.abs(tf.cast(labels, tf.float32) - logits[:, :1]) + 0 * features["logits"][:, :1]


HEADS = {
    "regression": (lambda e: e.RegressionHead(), NUMBERS),
    "regression_weighted": (
        lambda e: e.RegressionHead(2, "weight", "sum", name="price"),
        np.stack([NUMBERS, -NUMBERS], 1),
    ),
    "regression_custom": (lambda e: e.RegressionHead(loss_fn=absolute_error, inverse_link_fn=tf.square), NUMBERS),
    "poisson": (lambda e: e.PoissonRegressionHead(weight_column="weight"), NUMBERS),
    "logistic": (lambda e: e.LogisticRegressionHead(), NUMBERS / 3),
    "binary": (lambda e: e.BinaryClassHead(), BITS),
    "binary_weighted": (
        lambda e: e.BinaryClassHead(
            tf.feature_column.numeric_column("weight", normalizer_fn=lambda w: w + 1), [0.3, 0.9], ["no", "yes"]
        ),
        np.array([b"no", b"yes"])[BITS],
    ),
    "multi_class": (lambda e: e.MultiClassHead(3), IDS),
    "multi_class_weighted": (
        lambda e: e.MultiClassHead(3, "weight", ["a", "b", "c"], name="kind"),
        np.array([b"a", b"b", b"c"])[IDS],
    ),
    "multi_head": (
        lambda e: e.MultiHead(
            [e.MultiClassHead(3, name="kind"), e.RegressionHead(weight_column="weight", name="price")], [1.0, 0.5]
        ),
        {"kind": IDS, "price": NUMBERS},
    ),
}


@pytest.mark.parametrize("name", HEADS)
def test_metrics_predictions_and_signatures_are_upstreams(estimator, name, tmp_path, assert_as_recorded):
    make, labels = HEADS[name]

    def model_fn(features, labels, mode):
        head, scale = make(estimator), v1.get_variable("scale", initializer=1.0)
        return head.create_estimator_spec(
            features,
            mode,
            scale * features["logits"][:, : head.logits_dimension],
            labels,
            train_op_fn=lambda loss: v1.train.GradientDescentOptimizer(0.01).minimize(loss, v1.train.get_global_step()),
            regularization_losses=[0.1 * scale, tf.constant(0.5)],
        )

    def input_fn():
        return tf.data.Dataset.from_tensor_slices(({"logits": LOGITS, "weight": WEIGHTS}, labels)).batch(3)

    model = estimator.Estimator(model_fn, tmp_path).train(input_fn)
    assert_as_recorded(model.evaluate(input_fn))
    assert_as_recorded(
        {str(key): value for key, value in next(model.predict(input_fn, yield_single_examples=False)).items()}
    )
    receiver = estimator.export.build_parsing_serving_input_receiver_fn(
        {"logits": tf.io.FixedLenFeature([4], tf.float32)}
    )
    assert_as_recorded(signatures_of(model.export_saved_model(str(tmp_path), receiver)))


def test_a_classifiers_default_signature_serves_names_and_scores(estimator, tmp_path, loader, assert_matches):
    def model_fn(features, labels, mode):
        head, step = estimator.BinaryClassHead(label_vocabulary=["no", "yes"]), v1.train.get_global_step()
        return head.create_estimator_spec(
            features, mode, features["x"], labels, train_op_fn=lambda _: step.assign_add(1)
        )

    model = estimator.Estimator(model_fn, tmp_path).train(
        lambda: ({"x": tf.ones([1, 1])}, tf.constant(["no"])), steps=1
    )
    receiver = estimator.export.build_parsing_serving_input_receiver_fn({"x": tf.io.FixedLenFeature([1], tf.float32)})
    with loader(model.export_saved_model(str(tmp_path), receiver)) as call:
        assert_matches(
            call(inputs=[serialized(x=[float(np.log(3))])]), {"classes": [[b"no", b"yes"]], "scores": [[0.25, 0.75]]}
        )


def test_loss_is_weighted_and_divided_by_the_count(estimator, assert_matches):
    head, logits = estimator.MultiClassHead(3, "weight"), LOGITS[:, :3]
    losses = np.log(np.exp(logits).sum(1)) - logits[np.arange(5), IDS]
    assert_matches(head.loss(IDS, tf.constant(logits), {"weight": WEIGHTS}), (losses * WEIGHTS).sum() / 5)


def test_metrics_work_eagerly(estimator, assert_matches):
    head = estimator.RegressionHead()
    metrics = head.metrics()
    for logits, labels in (([[1.0], [2.0]], [[0.0], [0.0]]), ([[5.0]], [[3.0]])):
        head.update_metrics(metrics, {}, tf.constant(logits), tf.constant(labels))
    results = {name: metric.result() for name, metric in metrics.items()}
    assert_matches(results, {"average_loss": 3.0, "label/mean": 1.0, "prediction/mean": 8 / 3})


def test_a_multi_head_joins_its_heads_settings(estimator):
    head = estimator.MultiHead([estimator.RegressionHead(2, None, "sum", name=name) for name in "ab"])
    assert (head.name, head.logits_dimension, head.loss_reduction) == ("a_b", 4, "sum")


def test_a_weight_column_of_another_kind_is_a_type_error(estimator):
    with pytest.raises(TypeError):
        estimator.RegressionHead(weight_column=3).loss(ones(1, 1), ones(1, 1), {})


def test_predictions_can_be_chosen_by_key(estimator):
    assert list(estimator.BinaryClassHead().predictions(tf.ones([1, 1]), ["logistic"])) == ["logistic"]


def test_update_ops_run_with_the_train_op_and_the_loss_has_a_summary(estimator, graph):
    counter = tf.Variable(0)
    spec = estimator.RegressionHead(name="price").create_estimator_spec(
        {},
        "train",
        tf.ones([1, 1]),
        tf.ones([1, 1]),
        train_op_fn=lambda _: tf.no_op(),
        update_ops=[counter.assign_add(1)],
    )
    with v1.Session() as session:
        session.run(counter.initializer)
        _, summary = session.run([spec.train_op, v1.summary.merge_all()])
        assert (session.run(counter), [value.tag for value in v1.Summary.FromString(summary).value]) == (
            1,
            ["loss/price"],
        )


def ones(*shape):
    return tf.ones(shape)


def train(head, **how):
    with tf.Graph().as_default():
        return head.create_estimator_spec({}, "train", ones(2, 1), ones(2, 1), **how)


BAD = {
    "two_classes": lambda e: e.MultiClassHead(2),
    "vocabulary_size": lambda e: e.MultiClassHead(3, label_vocabulary=["a"]),
    "threshold": lambda e: e.BinaryClassHead(thresholds=[1.0]),
    "dimension": lambda e: e.RegressionHead(0),
    "reduction": lambda e: e.RegressionHead(loss_reduction="none"),
    "loss_fn_parameters": lambda e: e.RegressionHead(loss_fn=lambda y, p: y),
    "loss_fn_shape": lambda e: e.RegressionHead(loss_fn=lambda labels, logits: ones()).loss(ones(2, 1), ones(2, 1), {}),
    "logits_width": lambda e: e.MultiClassHead(3).predictions(ones(2, 4)),
    "logits_rank": lambda e: e.RegressionHead().predictions(ones(1)),
    "prediction_key": lambda e: e.BinaryClassHead().predictions(ones(1, 1), ["odds"]),
    "no_labels": lambda e: e.RegressionHead().loss(None, ones(2, 1), {}),
    "labels_rows": lambda e: e.RegressionHead().loss(ones(3, 1), ones(2, 1), {}),
    "one_hot_labels": lambda e: e.MultiClassHead(3).loss(tf.ones([2, 3], tf.int32), ones(2, 3), {}),
    "float_ids": lambda e: e.MultiClassHead(3).loss(ones(2, 1), ones(2, 3), {}),
    "id_too_large": lambda e: e.MultiClassHead(3).loss([[3]], ones(1, 3), {}),
    "ids_for_vocabulary": lambda e: e.MultiClassHead(3, label_vocabulary=list("abc")).loss([[1]], ones(1, 3), {}),
    "unknown_label": lambda e: e.BinaryClassHead(label_vocabulary=["a", "b"]).loss([["c"]], ones(1, 1), {}),
    "weights_absent": lambda e: e.RegressionHead(weight_column="w").loss(ones(2, 1), ones(2, 1), {}),
    "weights_rows": lambda e: e.RegressionHead(weight_column="w").loss(ones(2, 1), ones(2, 1), {"w": ones(3, 1)}),
    "no_way_to_train": lambda e: train(e.RegressionHead()),
    "v1_optimizer": lambda e: train(e.RegressionHead(), optimizer=v1.train.AdamOptimizer(), trainable_variables=[]),
    "update_ops": lambda e: train(e.RegressionHead(), train_op_fn=tf.identity, update_ops=3),
    "mode": lambda e: e.RegressionHead().create_estimator_spec({}, "serve", ones(2, 1), ones(2, 1)),
    "weights_text": lambda e: e.RegressionHead(weight_column="w").loss(ones(1, 1), ones(1, 1), {"w": [["a"]]}),
    "reductions": lambda e: (
        e.MultiHead([e.RegressionHead(name="a"), e.RegressionHead(1, None, "sum", name="b")]).loss_reduction
    ),
    "no_heads": lambda e: e.MultiHead([]),
    "unnamed_head": lambda e: e.MultiHead([e.RegressionHead()]),
    "head_weights": lambda e: e.MultiHead([e.RegressionHead(name="a")], [1.0, 2.0]),
    "head_logits": lambda e: e.MultiHead([e.RegressionHead(name="a")]).predictions({"b": ones(1, 1)}),
    "head_labels": lambda e: e.MultiHead([e.RegressionHead(name="a")]).loss(ones(1, 1), ones(1, 1), {}),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_argument_is_a_value_error(estimator, name):
    with pytest.raises(ValueError):
        BAD[name](estimator)


@pytest.mark.parametrize(
    ("logits", "labels"), [([[1, 1]], [[0]]), ([[1], [1]], [[0]]), ([[1]], [[-1]])], ids=["width", "rows", "range"]
)
def test_what_is_unknown_when_built_is_checked_when_run(estimator, graph, logits, labels):
    fed = v1.placeholder(tf.float32, [None, None]), v1.placeholder(tf.int32, [None, 1])
    loss = estimator.BinaryClassHead().loss(fed[1], fed[0], {})
    with v1.Session() as session, pytest.raises(tf.errors.InvalidArgumentError):
        session.run(loss, {fed[0]: logits, fed[1]: labels})


@pytest.mark.parametrize("shape", [(3,), (2, 2), (2, 1, 1)], ids=["rows", "width", "rank"])
def test_weights_of_the_wrong_shape_fail_the_step(estimator, graph, shape):
    weights = v1.placeholder(tf.float32)
    loss = estimator.BinaryClassHead("w").loss(ones(2, 1), ones(2, 1), {"w": weights})
    with v1.Session() as session, pytest.raises(tf.errors.InvalidArgumentError, match="weights"):
        session.run(loss, {weights: np.ones(shape)})
