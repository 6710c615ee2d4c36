import numpy as np
import pytest
import tensorflow as tf

from . import line
from .hooks import RecordingHook

v1 = tf.compat.v1


@pytest.fixture
def trained(estimator, tmp_path):
    """w is 1."""
    return line.model(estimator, tmp_path).train(line.batches(1))


def uneven():
    return tf.data.Dataset.from_tensor_slices(({"x": [[1.0], [1.0], [4.0]]}, [[2.0], [2.0], [8.0]])).batch(2)


def test_loss_is_the_mean_over_batches_and_metrics_are_over_examples(trained, assert_matches):
    expected = {"loss": np.float32((1 + 16) / 2), "mae": np.float32(2), "global_step": np.int64(1)}
    assert_matches(trained.evaluate(uneven), expected, same_dtype=True)
    assert_matches(trained.evaluate(uneven, steps=1)["loss"], 1.0)


def test_a_named_evaluation_of_an_older_checkpoint_has_its_own_events(trained, tmp_path, assert_matches):
    trained.evaluate(line.batches(1), checkpoint_path=str(tmp_path / "model.ckpt-0"), name="old")
    assert trained.eval_dir("old") == str(tmp_path / "eval_old")
    assert_matches([line.scalars_in(tmp_path / "eval_old", tag) for tag in ("loss", "mae")], [{0: 10.0}, {0: 3.0}])


def test_arrays_and_summaries_can_be_metrics(estimator, tmp_path, assert_matches):
    def metrics(predicted):
        summary = v1.summary.scalar("inner", 7.0, collections=[])
        return {"array": v1.metrics.mean_tensor(predicted + 1), "summary": (summary, tf.no_op())}

    results = line.model(estimator, tmp_path, {"eval_metric_ops": metrics}).evaluate(line.batches(2))
    assert_matches([results["array"], line.scalars_in(tmp_path / "eval", "summary/0")], [[[1.0], [1.0]], {0: 7.0}])


@pytest.mark.parametrize("name", ["loss", "global_step"])
def test_a_metric_may_not_take_a_reserved_name(estimator, tmp_path, name):
    with pytest.raises(ValueError, match=name):
        line.model(estimator, tmp_path, {"eval_metric_ops": lambda y: {name: v1.metrics.mean(y)}}).evaluate(
            line.batches(1)
        )


def test_a_scaffolds_local_init_op_runs_beside_the_default(estimator, tmp_path):
    def metrics(_):
        flag = v1.get_local_variable("flag", initializer=1.0)
        return {"flag": (flag.read_value(), tf.no_op())}

    extras = {"eval_metric_ops": metrics, "scaffold": lambda _: v1.train.Scaffold(local_init_op=tf.no_op())}
    assert line.model(estimator, tmp_path, extras).evaluate(line.batches(1)) == {
        "flag": 1,
        "loss": 10,
        "global_step": 0,
    }


def test_add_metrics(estimator, trained, assert_matches):
    def metric_fn(predictions, features):
        return {"mae": v1.metrics.mean(features["x"] * 10), "mean": v1.metrics.mean(predictions["y"])}

    extended = estimator.add_metrics(trained, metric_fn)
    assert_matches(extended.evaluate(line.batches(1)), {"loss": 2.5, "mae": 15.0, "mean": 1.5, "global_step": 1})
    assert extended.train(line.batches(1)).get_variable_value("global_step") == 2
    with pytest.raises(ValueError):
        estimator.add_metrics(trained, lambda logits: {})


def test_add_metrics_keeps_the_models_own(estimator, trained):
    extended = estimator.add_metrics(trained, lambda labels: {"label": v1.metrics.mean(labels)})
    assert extended.evaluate(line.batches(1)) == {"loss": 2.5, "mae": 1.5, "label": 3, "global_step": 1}


@pytest.mark.parametrize("method", ["evaluate", "predict"])
def test_hooks_see_each_batch(estimator, tmp_path, method):
    own, given = RecordingHook(), RecordingHook(stop_after=2)
    extras = {"evaluation_hooks": lambda _: [own], "prediction_hooks": lambda _: [own]}
    list(getattr(line.model(estimator, tmp_path, extras), method)(line.batches(), hooks=[given]))
    assert own.entries == given.entries == ["begin", "session", line.X, line.X, "end"]


def test_predict_yields_examples_or_batches(trained, tmp_path, assert_matches):
    assert_matches(list(trained.predict(uneven)), [{"y": [1.0]}, {"y": [1.0]}, {"y": [4.0]}])
    assert_matches(list(trained.predict(uneven, yield_single_examples=False)), [{"y": [[1.0], [1.0]]}, {"y": [[4.0]]}])
    assert_matches(list(trained.predict(uneven, checkpoint_path=str(tmp_path / "model.ckpt-0"))), [{"y": [0.0]}] * 3)


def test_predict_keys_choose_among_predictions(estimator, tmp_path, assert_matches):
    model = line.model(estimator, tmp_path, {"predictions": lambda y: {"a": y + 1, "b": y[:1]}})
    assert_matches(list(model.predict(line.batches(1), ["a"])), [{"a": [1.0]}] * 2)
    for keys in (["c"], None):  # An unknown key; predictions of unlike lengths.
        with pytest.raises(ValueError):
            list(model.predict(line.batches(1), keys))


def test_predictions_may_be_one_tensor(estimator, tmp_path, assert_matches):
    model = line.model(estimator, tmp_path, {"predictions": lambda y: y[:, 0] + 1})
    assert_matches(list(model.predict(line.batches(1))), [1.0, 1.0])
    with pytest.raises(ValueError):
        list(model.predict(line.batches(1), ["a"]))


def test_the_consumer_of_predictions_stays_eager(trained):
    assert [tf.executing_eagerly() for _ in trained.predict(line.batches(1))] == [True, True]
