import pytest
import tensorflow as tf

from ..loaders import session_loader
from . import line


def run(estimator, model, max_steps, exporters=(), hooks=(), target=2.0, batches=None, throttle_secs=0, name=None):
    """Evaluates against y = target * x."""

    def held_out():
        return {"x": tf.constant([[1.0]])}, tf.constant([[target]])

    train = estimator.TrainSpec(line.batches(batches), max_steps, hooks)
    return estimator.train_and_evaluate(
        model, train, estimator.EvalSpec(held_out, 1, name, None, exporters, 0, throttle_secs)
    )


def exported_weights(folder):
    weights = []
    for export in sorted(folder.glob("[0-9]*")):
        with session_loader(export) as call:
            weights.append(float(call(x=[[1.0]])["y"][0, 0]))
    return weights


@pytest.fixture
def model(estimator, tmp_path):
    return line.model(estimator, tmp_path, save_checkpoints_steps=1)


def test_each_exporter_keeps_its_own_models(estimator, model, tmp_path, assert_matches):
    receiver = line.raw_receiver(estimator)
    exporters = [
        estimator.LatestExporter("latest", receiver, exports_to_keep=2),
        estimator.BestExporter("best", receiver),
        estimator.FinalExporter("final", receiver),
    ]
    metrics, exports = run(estimator, model, 3, exporters, target=1.5)
    assert_matches(metrics, {"loss": 0.25**2, "mae": 0.25, "global_step": 3})
    assert [export is not None for export in exports] == [True, False, True]
    found = {name: exported_weights(tmp_path / "export" / name) for name in ("latest", "best", "final")}
    assert_matches(found, {"latest": [1.5, 1.75], "best": [1.0, 1.5], "final": [1.75]})


def test_throttled_evaluation_still_sees_the_last_checkpoint(estimator, model, tmp_path):
    run(estimator, model, 3, throttle_secs=3600)
    assert list(line.scalars_in(tmp_path / "eval", "loss")) == [1, 3]
    assert run(estimator, model, 3) == (None, None)


@pytest.mark.parametrize("name", [None, "held_out"])
def test_best_exporter_does_not_export_a_worse_model_after_a_restart(estimator, model, tmp_path, name):
    for max_steps in (1, 2):
        exporter = estimator.BestExporter("best", line.raw_receiver(estimator))
        run(estimator, model, max_steps, exporter, target=1.0, name=name)
    assert exported_weights(tmp_path / "export" / "best") == [1.0]


def test_best_exporter_beats_the_served_model_and_not_one_whose_export_was_interrupted(estimator, model, tmp_path):
    def interrupted():
        raise InterruptedError

    def train_to(max_steps, receiver):
        run(estimator, model, max_steps, estimator.BestExporter("best", receiver), target=1.5)

    train_to(1, line.raw_receiver(estimator))
    with pytest.raises(InterruptedError):
        train_to(2, interrupted)  # Its weight of 1.5 is the best of all.
    train_to(3, line.raw_receiver(estimator))
    assert exported_weights(tmp_path / "export" / "best") == [1.0, 1.75]


def test_final_exporter_exports_when_the_input_ends_first(estimator, model, tmp_path):
    run(estimator, model, 10, estimator.FinalExporter("final", line.raw_receiver(estimator)), batches=1)
    assert exported_weights(tmp_path / "export" / "final") == [1.0]


@pytest.mark.parametrize(
    ("name", "limit", "losses", "stops"),
    [
        ("stop_if_lower_hook", 1.0, [2, 0.5], True),
        ("stop_if_lower_hook", 1.0, [2, 1.0], False),
        ("stop_if_higher_hook", 1.0, [0.5, 2], True),
        ("stop_if_no_decrease_hook", 2, [1, 2, 1], True),
        ("stop_if_no_decrease_hook", 2, [1, 2, 0.5], False),
        ("stop_if_no_increase_hook", 2, [2, 1, 2], True),
    ],
    ids=["lower", "not_lower", "higher", "no_decrease", "decrease", "no_increase"],
)
def test_early_stopping_reads_the_evaluations(estimator, tmp_path, name, limit, losses, stops):
    with tf.Graph().as_default(), tf.compat.v1.summary.FileWriter(str(tmp_path / "eval")) as writer:
        for step, loss in enumerate([0.0, *losses]):  # The first is before min_steps.
            writer.add_summary(tf.compat.v1.Summary(value=[{"tag": "loss", "simple_value": loss}]), step)
    model = line.model(estimator, tmp_path)
    hook = getattr(estimator.experimental, name)(
        model, "loss", limit, min_steps=1, run_every_secs=None, run_every_steps=1
    )
    assert model.train(line.batches(3), [hook]).get_variable_value("global_step") == (1 if stops else 3)
    assert model.get_variable_value("signal_early_stopping/STOP") == stops


def test_early_stopping_ends_train_and_evaluate_at_the_evaluation_that_crosses(estimator, model):
    hook = estimator.experimental.stop_if_lower_hook(model, "loss", 0.3, run_every_secs=None, run_every_steps=1)
    assert run(estimator, model, 20, hooks=[hook])[0]["global_step"] == 2


def test_early_stopping_asks_at_its_own_pace(estimator, tmp_path):
    model, questions = line.model(estimator, tmp_path), []
    hook = estimator.experimental.make_early_stopping_hook(model, lambda: questions.append(1), None, 3)
    model.train(line.batches(5), [hook])
    assert len(questions) == 2


def test_early_stopping_on_a_metric_that_is_not_there_is_a_key_error(estimator, model):
    model.evaluate(line.batches(1))
    with pytest.raises(KeyError, match="recall"):
        model.train(line.batches(1), [estimator.experimental.stop_if_lower_hook(model, "recall", 0.5)])


BAD = {
    "train_input": (TypeError, lambda e: e.TrainSpec(None)),
    "max_steps": (ValueError, lambda e: e.TrainSpec(print, 0)),
    "eval_steps": (ValueError, lambda e: e.EvalSpec(print, 0)),
    "eval_name": (TypeError, lambda e: e.EvalSpec(print, name=1)),
    "throttle": (ValueError, lambda e: e.EvalSpec(print, throttle_secs=-1)),
    "exporter": (TypeError, lambda e: e.EvalSpec(print, exporters=[print])),
    "exporter_names": (ValueError, lambda e: e.EvalSpec(print, exporters=[e.FinalExporter("a", print)] * 2)),
    "exports_to_keep": (ValueError, lambda e: e.LatestExporter("a", print, exports_to_keep=0)),
    "compare_fn": (ValueError, lambda e: e.BestExporter(compare_fn=lambda a, b: True)),
    "no_compare_fn": (ValueError, lambda e: e.BestExporter(compare_fn=None)),
    "estimator": (TypeError, lambda e: e.train_and_evaluate(None, e.TrainSpec(print), e.EvalSpec(print))),
    "stopping_estimator": (TypeError, lambda e: e.experimental.make_early_stopping_hook(None, print)),
    "stopping_paces": (
        ValueError,
        lambda e: e.experimental.make_early_stopping_hook(e.Estimator(lambda features: 0), print, 1, 1),
    ),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_argument_is_refused(estimator, name):
    error, make = BAD[name]
    with pytest.raises(error):
        make(estimator)
