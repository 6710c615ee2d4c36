"""Export outputs and input receivers, before anything is written."""

import pytest
import tensorflow as tf

v1 = tf.compat.v1
pytestmark = pytest.mark.usefixtures("graph")


def named(name, dtype=tf.float32):
    return v1.placeholder(dtype, [None, 2], name)


def examples():
    return {"examples": v1.placeholder(tf.string, [None], "examples")}


def metric():
    return named("value"), named("update")


OUTPUTS = {
    "predict_one": lambda export: export.PredictOutput(named("a")),
    "predict_many": lambda export: export.PredictOutput({"a": named("a"), ("head", "b"): named("b", tf.int64)}),
    "classify": lambda export: export.ClassificationOutput(named("scores"), named("classes", tf.string)),
    "classify_scores": lambda export: export.ClassificationOutput(scores=named("scores")),
    "classify_classes": lambda export: export.ClassificationOutput(classes=named("classes", tf.string)),
    "regress": lambda export: export.RegressionOutput(named("value")),
    "train": lambda export: export.TrainOutput(named("loss"), {"a": named("a"), "predictions_b": named("b")}),
    "eval": lambda export: export.EvalOutput({"own": named("loss")}, named("a"), {("head", "mae"): metric()}),
    "eval_one_metric": lambda export: export.EvalOutput(metrics=(named("value"), tf.no_op())),
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_signature(estimator, name, assert_as_recorded):
    assert_as_recorded(OUTPUTS[name](estimator.export).as_signature_def(examples()))


BAD_OUTPUTS = {
    "predict_number": lambda export: export.PredictOutput({"a": 1}),
    "predict_key": lambda export: export.PredictOutput({1: named("a")}),
    "classify_nothing": lambda export: export.ClassificationOutput(),
    "classify_int_scores": lambda export: export.ClassificationOutput(scores=named("a", tf.int32)),
    "classify_int_classes": lambda export: export.ClassificationOutput(classes=named("a", tf.int32)),
    "regress_int": lambda export: export.RegressionOutput(named("a", tf.int32)),
    "metric_value": lambda export: export.EvalOutput(metrics={"a": (1.0, tf.no_op())}),
    "metric_update": lambda export: export.EvalOutput(metrics={"a": (named("a"), "update")}),
    "regress_from_floats": lambda export: export.RegressionOutput(named("a")).as_signature_def({"x": named("x")}),
    "classify_from_two": lambda export: export.ClassificationOutput(named("a")).as_signature_def(
        {**examples(), "x": named("x", tf.string)}
    ),
    "receiver_no_features": lambda export: export.ServingInputReceiver(None, examples()),
    "receiver_no_tensors": lambda export: export.ServingInputReceiver(named("x"), None),
    "receiver_number": lambda export: export.ServingInputReceiver({"x": 1}, examples()),
    "receiver_key": lambda export: export.ServingInputReceiver(named("x"), {1: named("y")}),
    "receiver_alternatives": lambda export: export.ServingInputReceiver(named("x"), examples(), [named("y")]),
    "tensor_receiver_dict": lambda export: export.TensorServingInputReceiver({"x": named("x")}, examples()),
    "supervised_no_labels": lambda export: export.SupervisedInputReceiver(named("x"), None, examples()),
    "supervised_bad_features": lambda export: export.SupervisedInputReceiver(1, named("y"), examples()),
}


@pytest.mark.parametrize("name", BAD_OUTPUTS)
def test_a_bad_output_or_receiver_is_a_value_error(estimator, name):
    with pytest.raises(ValueError):
        BAD_OUTPUTS[name](estimator.export)


@pytest.mark.parametrize(("mode", "kind"), [("train", "TrainOutput"), ("eval", "EvalOutput")])
def test_a_supervised_mode_has_one_output_over_everything(estimator, mode, kind):
    loss, prediction, (value, update) = named("loss"), named("a"), metric()
    outputs = estimator.export_outputs_for_mode(mode, None, {"a": prediction}, loss, {"mae": (value, update)})
    assert {name: type(output).__name__ for name, output in outputs.items()} == {mode: kind}
    assert (outputs[mode].loss, outputs[mode].predictions) == ({"loss": loss}, {"predictions/a": prediction})
    assert outputs[mode].metrics == {"metrics/mae/value": value, "metrics/mae/update_op": update}


def test_predict_has_the_serving_outputs_or_else_the_predictions(estimator):
    prediction, output = named("a"), estimator.export.RegressionOutput(named("b"))
    assert estimator.export_outputs_for_mode("infer", {"serving_default": output}, prediction) == {
        "serving_default": output
    }
    assert estimator.export_outputs_for_mode("infer", None, {"a": prediction})["serving_default"].outputs == {
        "a": prediction
    }


def test_any_other_mode_is_a_value_error(estimator):
    with pytest.raises(ValueError, match="serve"):
        estimator.export_outputs_for_mode("serve", predictions=named("a"))


def test_receivers_name_lone_tensors(estimator):
    x, y, z = named("x"), named("y"), named("z")
    assert tuple(estimator.export.ServingInputReceiver(x, y, {"raw": z})) == (
        {"feature": x},
        {"input": y},
        {"raw": {"input": z}},
    )
    assert tuple(estimator.export.TensorServingInputReceiver(x, y)) == (x, {"input": y}, None)
    assert tuple(estimator.export.SupervisedInputReceiver(x, y, z)) == (x, y, {"input": z})


@pytest.mark.parametrize("batch_size", [None, 4])
def test_built_receivers_have_the_batch_size_given(estimator, batch_size):
    like = {"x": v1.placeholder(tf.int64, [7, 3], "ids")}
    raw = estimator.export.build_raw_serving_input_receiver_fn(like, batch_size)
    parsing = estimator.export.build_parsing_serving_input_receiver_fn({"x": tf.io.VarLenFeature(tf.int64)}, batch_size)
    with tf.Graph().as_default():
        x, examples = raw().receiver_tensors["x"], parsing().receiver_tensors["examples"]
    assert (x.name, x.dtype, x.shape.as_list()) == ("ids:0", tf.int64, [batch_size, 3])
    assert (examples.name, examples.shape.as_list()) == ("input_example_tensor:0", [batch_size])


def test_supervised_receiver_takes_features_and_labels_of_different_names(estimator):
    build = estimator.experimental.build_raw_supervised_input_receiver_fn
    assert set(build(named("x"), named("y"))().receiver_tensors) == {"input", "label"}
    assert set(build({"x": named("x")}, {"y": named("y")})().receiver_tensors) == {"x", "y"}
    with pytest.raises(ValueError):
        build({"x": named("x")}, {"x": named("y")})


def test_parse_example_specs_add_the_label_and_the_weight(estimator):
    columns, fixed = [tf.feature_column.numeric_column("x")], tf.io.FixedLenFeature
    spec = estimator.classifier_parse_example_spec(columns, "y", weight_column="w")
    assert spec == {"x": fixed((1,), tf.float32), "y": fixed((1,), tf.int64), "w": fixed((1,), tf.float32)}
    assert estimator.regressor_parse_example_spec(columns, "y", label_dimension=3)["y"] == fixed((3,), tf.float32)
    for clash in ({"label_key": "x"}, {"label_key": "y", "weight_column": "y"}, {"label_key": "y", "weight_column": 1}):
        with pytest.raises(ValueError):
            estimator.regressor_parse_example_spec(columns, **clash)


def test_fetching_a_metrics_update_output_runs_its_op(estimator):
    count = tf.Variable(0)
    output = estimator.export.EvalOutput(metrics={"n": (count.read_value(), count.assign_add(1, read_value=False))})
    with v1.Session() as session:
        session.run(count.initializer)
        session.run(output.metrics["metrics/n/update_op"])
        assert session.run(count) == 1
