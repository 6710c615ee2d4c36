import pytest
import tensorflow as tf

v1 = tf.compat.v1
pytestmark = pytest.mark.usefixtures("graph")


def complete(**changes):
    return {"loss": tf.constant(1.0), "train_op": tf.no_op(), "predictions": tf.constant([1.0]), **changes}


def elsewhere(make):
    with tf.Graph().as_default():
        return make()


def test_mode_keys(estimator):
    assert (estimator.ModeKeys.TRAIN, estimator.ModeKeys.EVAL, estimator.ModeKeys.PREDICT) == ("train", "eval", "infer")


@pytest.mark.parametrize(
    ("mode", "needed"), [("train", ["loss", "train_op"]), ("eval", ["loss"]), ("infer", ["predictions"])]
)
def test_each_mode_needs_just_its_own_parts(estimator, mode, needed):
    assert estimator.EstimatorSpec(mode, **{name: complete()[name] for name in needed}).mode == mode
    for name in needed:
        with pytest.raises(ValueError, match=name):
            estimator.EstimatorSpec(mode, **complete(**{name: None}))


def test_defaults(estimator):
    spec = estimator.EstimatorSpec("eval", loss=tf.constant(1.0))
    assert (spec.predictions, spec.eval_metric_ops, spec.export_outputs, spec.training_hooks) == ({}, {}, None, ())
    assert isinstance(spec.scaffold, v1.train.Scaffold)


def test_a_loss_of_one_element_becomes_a_scalar(estimator):
    assert estimator.EstimatorSpec("eval", loss=tf.constant([1.0])).loss.shape == []


def test_a_variable_can_be_the_train_op(estimator):
    step = tf.Variable(0)
    with v1.Session() as session:
        session.run(step.initializer)
        session.run(estimator.EstimatorSpec("train", **complete(train_op=step.assign_add(1))).train_op)
        assert session.run(step) == 1


BAD = {
    "loss_vector": (ValueError, lambda: {"loss": tf.constant([1.0, 2.0])}),
    "loss_number": (TypeError, lambda: {"loss": 1.0}),
    "loss_sparse": (TypeError, lambda: {"loss": tf.sparse.from_dense([1.0])}),
    "loss_elsewhere": (ValueError, lambda: {"loss": elsewhere(lambda: tf.constant(1.0))}),
    "train_op_text": (TypeError, lambda: {"train_op": "train"}),
    "train_op_elsewhere": (ValueError, lambda: {"train_op": elsewhere(tf.no_op)}),
    "prediction_number": (TypeError, lambda: {"predictions": {"a": 1}}),
    "predictions_list": (TypeError, lambda: {"predictions": [tf.constant(1)]}),
    "prediction_elsewhere": (ValueError, lambda: {"predictions": {"a": elsewhere(lambda: tf.constant(1))}}),
    "metrics_list": (TypeError, lambda: {"eval_metric_ops": [1]}),
    "metric_tensor": (TypeError, lambda: {"eval_metric_ops": {"a": tf.constant(1)}}),
    "metric_triple": (TypeError, lambda: {"eval_metric_ops": {"a": (tf.constant(1),) * 3}}),
    "metric_elsewhere": (ValueError, lambda: {"eval_metric_ops": {"a": (tf.constant(1), elsewhere(tf.no_op))}}),
    "training_hook": (TypeError, lambda: {"training_hooks": [object()]}),
    "chief_hook": (TypeError, lambda: {"training_chief_hooks": [object()]}),
    "evaluation_hook": (TypeError, lambda: {"evaluation_hooks": [object()]}),
    "prediction_hook": (TypeError, lambda: {"prediction_hooks": [object()]}),
    "scaffold": (TypeError, lambda: {"scaffold": "scaffold"}),
    "outputs_list": (TypeError, lambda: {"export_outputs": [1]}),
    "output_tensor": (TypeError, lambda: {"export_outputs": {"a": tf.constant(1)}}),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_part_is_refused(estimator, name):
    error, changes = BAD[name]
    parts = complete(**changes())
    with pytest.raises(error):
        estimator.EstimatorSpec("infer", **parts)


def test_replace_checks_again_and_keeps_the_mode(estimator):
    spec = estimator.EstimatorSpec("train", **complete())
    assert spec._replace(loss=tf.constant([2.0])).loss.shape == []
    with pytest.raises(ValueError):
        spec._replace(mode="eval")


def test_a_keras_metric_becomes_a_pair_with_local_variables(estimator, keras, assert_matches):
    values = v1.placeholder(tf.float32, [None])
    metric = keras.metrics.Mean()
    metric.update_state(values)
    value, update = estimator.EstimatorSpec("eval", **complete(eval_metric_ops={"m": metric})).eval_metric_ops["m"]
    assert v1.global_variables() == []
    with v1.Session() as session:
        session.run(v1.local_variables_initializer())
        for batch in ([1, 2], [6]):
            session.run(update, {values: batch})
        assert_matches(session.run(value), 3.0)


def test_a_keras_metric_updated_twice_counts_both_or_is_refused(estimator, keras, assert_matches):
    metric = keras.metrics.Sum()
    metric.update_state(tf.constant(1.0))
    metric.update_state(tf.constant(10.0))
    try:
        value, update = estimator.EstimatorSpec("eval", **complete(eval_metric_ops={"m": metric})).eval_metric_ops["m"]
    except ValueError:
        return
    with v1.Session() as session:
        session.run(v1.local_variables_initializer())
        session.run(update)
        assert_matches(session.run(value), 11.0)


@pytest.mark.parametrize("is_elsewhere", [False, True], ids=["never_updated", "elsewhere"])
def test_a_keras_metric_that_this_graph_does_not_update_is_refused(estimator, keras, is_elsewhere):
    metric = elsewhere(keras.metrics.Mean) if is_elsewhere else keras.metrics.Mean()
    with pytest.raises(ValueError):
        estimator.EstimatorSpec("eval", **complete(eval_metric_ops={"m": metric}))


def test_predictions_are_the_default_serving_output(estimator):
    predictions = tf.constant([1.0])
    outputs = estimator.EstimatorSpec("infer", predictions).export_outputs
    assert {name: output.outputs for name, output in outputs.items()} == {"serving_default": {"output": predictions}}


def test_a_lone_output_is_also_the_default_and_several_must_name_one(estimator):
    output = estimator.export.PredictOutput(tf.constant([1.0]))
    spec = estimator.EstimatorSpec("infer", **complete(export_outputs={"a": output}))
    assert spec.export_outputs == {"a": output, "serving_default": output}
    with pytest.raises(ValueError):
        estimator.EstimatorSpec("infer", **complete(export_outputs={"a": output, "b": output}))
