"""Programs that call one Estimator several times, with a drawn RunConfig, hooks, limits, receivers and exporters."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf

from ..loaders import serialized, session_loader, signatures_of
from .drawing import Call, Name, build, source
from .observed import events_in, variables_of

v1 = tf.compat.v1
X = np.float32([[1.0], [2.0], [-1.0], [0.5], [1.5]])
SPEC_HOOKS = ["training_chief_hooks", "training_hooks", "evaluation_hooks", "prediction_hooks"]


def batches(size, epochs=None, slope=2.0):
    return lambda: tf.data.Dataset.from_tensor_slices(({"x": X}, slope * X)).batch(size).repeat(epochs)


def is_lower_error(best_eval_result, current_eval_result):
    return current_eval_result["error"] < best_eval_result["error"]


def largest_prediction(predictions):
    return {"mean_of_largest": v1.metrics.mean(tf.reduce_max(predictions["y"]))}


class Hook(v1.train.SessionRunHook):
    """Notes each call in a log that it shares with the other hooks."""

    def __init__(self, log, name, stop_after=None):
        self.log, self.name, self.runs_left = log, name, stop_after or np.inf

    def begin(self):
        self.log.append(f"{self.name}.begin")

    def after_create_session(self, session, coord):
        self.log.append(f"{self.name}.session")

    def before_run(self, run_context):
        self.log.append(f"{self.name}(")

    def after_run(self, run_context, run_values):
        self.log.append(f"){self.name}")
        self.runs_left -= 1
        if self.runs_left == 0:
            run_context.request_stop()

    def end(self, session):
        self.log.append(f"{self.name}.end")


class Listener(v1.train.CheckpointSaverListener):
    def __init__(self, log, stop_at=np.inf):
        self.log, self.stop_at = log, stop_at

    def before_save(self, session, global_step_value):
        self.log.append(f"saving-{global_step_value}")

    def after_save(self, session, global_step_value):
        self.log.append(f"saved-{global_step_value}")
        return global_step_value >= self.stop_at

    def end(self, session, global_step_value):
        self.log.append(f"last-{global_step_value}")


def model_fn_for(estimator, log, spec_hooks=(), saver_keeps=None, start=None, optimizer="GradientDescent"):
    """A line through the origin. `start` is the slope that the scaffold's `init_fn` gives it."""

    def model_fn(features, labels, mode, params):
        slope = v1.get_variable("slope", initializer=0.0)
        predicted = slope * features["x"]
        spec = {name: [Hook(log, name.removesuffix("_hooks"))] for name in spec_hooks}
        if mode != "infer":
            spec["loss"] = tf.reduce_mean(tf.square(predicted - labels))
        if mode == "eval":
            spec["eval_metric_ops"] = {"error": v1.metrics.mean_absolute_error(labels, predicted)}
        if mode == "train":
            v1.summary.scalar("slope_now", slope)
            descent = getattr(v1.train, f"{optimizer}Optimizer")(params["rate"])
            spec["train_op"] = descent.minimize(spec["loss"], v1.train.get_global_step())
        scaffold = {}
        if saver_keeps:
            scaffold["saver"] = v1.train.Saver(max_to_keep=saver_keeps)
        if start:
            scaffold["init_fn"] = lambda _, session: slope.load(start, session)
        predictions = {"y": predicted, "sign": tf.cast(predicted > 0, tf.int32)}
        return estimator.EstimatorSpec(mode, predictions, scaffold=v1.train.Scaffold(**scaffold), **spec)

    return model_fn


def hooks(draw, *more):
    options = [Call("Hook", "mine"), Call("Hook", "stopper", stop_after=draw.one_of(1, 2, 3)), *more]
    return draw.sample(options, draw.one_of(1, 2))


def train(draw):
    epochs = draw.one_of(None, 1, 2)
    limit = draw.one_of(
        {"steps": draw.randint(1, 5)}, {"max_steps": draw.randint(2, 7)}, {} if epochs else {"steps": 4}
    )
    options = draw.some_of(
        hooks=[hooks(draw, Call("estimator.StopAtStepHook", num_steps=2))],
        saving_listeners=[[Call("Listener")], [Call("Listener", stop_at=2)]],
    )
    return Call("model.train", Call("batches", draw.one_of(2, 3), epochs), **limit, **options)


def evaluate(draw):
    options = draw.some_of(steps=[1, 2, 9], name=["held_out"], hooks=[hooks(draw)], checkpoint_path=[Call("oldest")])
    return Call("model.evaluate", Call("batches", draw.one_of(2, 3), 1, slope=1.5), **options)


def predict(draw):
    options = draw.some_of(
        predict_keys=[["y"], ["sign", "absent"]],
        hooks=[hooks(draw)],
        checkpoint_path=[Call("oldest")],
        yield_single_examples=[False],
    )
    return Call("predict", Call("batches", 3, 1), **options)


def export_options(draw):
    return draw.some_of(as_text=[True], assets_extra=[{"notes/read.me": Name("a_file")}])


def export(draw):
    receiver = Name(draw.one_of("raw_receiver", "parsing_receiver"))
    return Call("export", receiver, **export_options(draw), **draw.some_of(checkpoint_path=[Call("oldest")]))


def train_and_evaluate(draw):
    exporter = draw.one_of(
        Call("estimator.LatestExporter", "latest", Name("raw_receiver"), **draw.some_of(exports_to_keep=[1, None])),
        Call("estimator.BestExporter", "best", Name("raw_receiver"), **draw.some_of(compare_fn=[is_lower_error])),
        Call("estimator.FinalExporter", "final", Name("raw_receiver")),
    )
    exporter.keywords |= export_options(draw)
    training = Call(
        "estimator.TrainSpec", Call("batches", 2), draw.one_of(2, 3), **draw.some_of(hooks=[[Call("Hook", "mine")]])
    )
    evaluation = Call(
        "estimator.EvalSpec",
        Call("batches", 2, 1, slope=draw.one_of(0.25, 2.0)),
        exporters=draw.one_of(exporter, [exporter]),
        throttle_secs=draw.one_of(0, 600),
        **draw.some_of(steps=[1, None], hooks=[hooks(draw)]),
    )
    return Call("train_and_evaluate", training, evaluation)


@dataclass
class TrainingProgram:
    model_fn: Call
    config: Call
    has_added_metrics: bool
    calls: list

    @classmethod
    def drawn(cls, draw, number):
        options = draw.some_of(spec_hooks=[draw.sample(SPEC_HOOKS, 2)], start=[0.5], optimizer=["Adagrad", "Adam"])
        if draw.chance(0.2):
            options["saver_keeps"] = 2
        settings = draw.some_of(
            save_checkpoints_steps=[1, 2, 3],
            keep_checkpoint_max=[1, 2, None],
            save_summary_steps=[0, 1, 2],
            log_step_count_steps=[None, 1, 2],
            checkpoint_save_graph_def=[False],
        )
        if number % 3 == 2:
            calls = [train_and_evaluate(draw)]
        else:
            calls = [train(draw), *(kind(draw) for kind in draw.sample([train, evaluate, predict, export], 3))]
        return cls(Call("model_fn", **options), Call("estimator.RunConfig", **settings), draw.chance(0.25), calls)

    def __str__(self):
        model = f"Estimator({self.model_fn}, config={self.config})"
        if self.has_added_metrics:
            model = f"add_metrics({model}, largest_prediction)"
        return "; ".join([model, *map(source, self.calls)])

    def run(self, estimator, folder):
        log = []
        model_fn = model_fn_for(estimator, log, **self.model_fn.keywords)
        model = estimator.Estimator(model_fn, str(folder), build(self.config, estimator=estimator), {"rate": 0.1})
        if self.has_added_metrics:
            model = estimator.add_metrics(model, largest_prediction)
        names, seen = _names_for_calls(estimator, model, log), []
        for call in self.calls:
            result = build(call, **names)
            seen.append({"result": None if result is model else result, "calls of hooks": " ".join(log)})
            log.clear()
        files = [path.name for path in folder.iterdir() if "tfevents" not in path.name]
        return {
            "calls": seen,
            "files": " ".join(sorted(files)),
            "checkpoints": [Path(path).name for path in _checkpoints(model)],
            "variables": variables_of(model),
            "events": events_in(folder),
        }


def _checkpoints(model):
    return list(tf.train.get_checkpoint_state(model.model_dir).all_model_checkpoint_paths)


def _names_for_calls(estimator, model, log):
    raw_receiver = estimator.export.build_raw_serving_input_receiver_fn({"x": tf.constant(X)})
    features = {"x": tf.io.FixedLenFeature([1], tf.float32)}

    def export_and_call(receiver, **options):
        folder = model.export_saved_model(f"{model.model_dir}/export", receiver, **options)
        inputs = {"x": X[:2]} if receiver is raw_receiver else {"examples": [serialized(x=[3.0])]}
        signatures = None if options.get("as_text") else signatures_of(folder)
        return _described(folder, inputs) | {"signatures": signatures}

    def train_and_export(training, evaluation):
        metrics, exports = estimator.train_and_evaluate(model, training, evaluation)
        kept = [_described(folder, {"x": X[:1]}) for folder in sorted(Path(model.model_dir).glob("export/*/*"))]
        return {"metrics": metrics, "exported last": [each is not None for each in exports], "kept": kept}

    return {
        "estimator": estimator,
        "model": model,
        "batches": batches,
        "Hook": lambda *name, **options: Hook(log, *name, **options),
        "Listener": lambda **options: Listener(log, **options),
        "oldest": lambda: _checkpoints(model)[0],
        "a_file": __file__,
        "raw_receiver": raw_receiver,
        "parsing_receiver": estimator.export.build_parsing_serving_input_receiver_fn(features),
        "predict": lambda *data, **options: list(model.predict(*data, **options)),
        "export": export_and_call,
        "train_and_evaluate": train_and_export,
    }


def _described(export_folder, inputs):
    folder = Path(os.fsdecode(export_folder))
    files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    with session_loader(folder) as call:
        return {"files": " ".join(files), "answer": call(**inputs)}
