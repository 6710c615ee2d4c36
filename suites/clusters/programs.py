"""`programs.py MODEL_DIR NAME [ARG...]` runs one of these functions as a task. They are written for upstream.

Most train w * x, from w = 0, towards y = 2 * x. On both examples, each step of 0.1 halves the distance from w to 2.
"""

import importlib
import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
X, Y = [[1.0], [2.0]], [[2.0], [4.0]]


def report(**values):
    print("REPORT", json.dumps(values, default=lambda array: array.tolist()))


def both_examples():
    return tf.data.Dataset.from_tensors(({"x": X}, Y)).repeat()


def own_example(input_context):
    examples = tf.data.Dataset.from_tensor_slices(({"x": X}, Y))
    return examples.shard(input_context.num_input_pipelines, input_context.input_pipeline_id).repeat().batch(1)


def line_model_fn(features, labels, mode, config, params):
    """w is the sum of two halves, each of which is a part of one variable."""
    halves = v1.get_variable("halves", [2], initializer=v1.zeros_initializer(), partitioner=params.get("partitioner"))
    predicted = features["x"] * tf.reduce_sum(halves)
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predicted)
    loss = tf.reduce_mean(tf.square(predicted - labels))
    if mode == tf.estimator.ModeKeys.EVAL:
        return tf.estimator.EstimatorSpec(mode, loss=loss)
    optimizer, hooks = v1.train.GradientDescentOptimizer(0.05), []
    if params.get("synchronous"):
        optimizer = v1.train.SyncReplicasOptimizer(optimizer, config.num_worker_replicas)
        hooks = [optimizer.make_session_run_hook(config.is_chief, num_tokens=0)]
    train_op = optimizer.minimize(loss, v1.train.get_global_step())
    report(devices=[variable.device for variable in v1.global_variables()], loss_device=loss.device)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, training_hooks=hooks)


def line_model(config, **params):
    return tf.estimator.Estimator(line_model_fn, config=config, params=params)


def linear_model(config):
    return tf.estimator.LinearRegressor([tf.feature_column.numeric_column("x")], config=config)


def keras_model(config, keras=None, batch_norm=False):
    keras = keras or tf.keras
    x = y = keras.Input((1,), name="x")
    if batch_norm:
        y = keras.layers.BatchNormalization(momentum=0.5, name="norm")(x)
    model = keras.Model(x, keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros", name="y")(y))
    model.compile(keras.optimizers.SGD(0.1), "mse")
    return v1.keras.estimator.model_to_estimator(model, config=config)


def run_config(model_dir, **settings):
    settings = {"save_checkpoints_steps": 20, "experimental_max_worker_delay_secs": 0, **settings}
    return tf.estimator.RunConfig(model_dir, log_step_count_steps=10, **settings)


class WaitForTheWorker(v1.train.SessionRunHook):
    """Holds the chief back until the worker has trained, which it might else be too late for."""

    def __init__(self, model_dir):
        self._sign = Path(model_dir).with_name("worker_has_trained")
        self._is_worker = json.loads(os.environ["TF_CONFIG"])["task"]["type"] == "worker"

    def after_run(self, run_context, run_values):
        if self._is_worker:
            self._sign.touch()
        while not self._sign.exists():
            time.sleep(0.1)


class Dawdle(v1.train.SessionRunHook):
    def after_run(self, run_context, run_values):
        time.sleep(0.05)


def play(model, input_fn, max_steps, hooks=()):
    receiver = tf.estimator.export.build_raw_serving_input_receiver_fn({"x": tf.constant(X)})
    exporter = tf.estimator.FinalExporter("final", receiver)
    evaluation = tf.estimator.EvalSpec(both_examples, 1, exporters=exporter, start_delay_secs=0, throttle_secs=1)
    tf.estimator.train_and_evaluate(model, tf.estimator.TrainSpec(input_fn, max_steps, hooks), evaluation)


def partitioned(model_dir):
    model = line_model(run_config(model_dir), partitioner=v1.fixed_size_partitioner(2))
    play(model, both_examples, 100, [WaitForTheWorker(model_dir)])


def synchronous(model_dir):
    play(line_model(run_config(model_dir), synchronous=True), both_examples, 4)


def until_told(model_dir):
    """With no max_steps, until there is a file named `stop`."""
    model = keras_model(run_config(model_dir))
    stop = tf.estimator.experimental.make_early_stopping_hook(model, Path(model_dir).with_name("stop").exists, None, 1)
    play(model, both_examples, None, [Dawdle(), stop])


def parameter_server_strategy(model_dir):
    strategy = v1.distribute.experimental.ParameterServerStrategy()

    def input_fn(input_context):
        report(pipeline=[input_context.input_pipeline_id, input_context.num_input_pipelines])
        return both_examples()

    play(line_model(run_config(model_dir, train_distribute=strategy)), input_fn, 100, [WaitForTheWorker(model_dir)])


def in_step(model_dir, model_name, max_steps):
    if model_name != "keras":  # Made eagerly, the strategy starts the server itself.
        v1.disable_eager_execution()
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    make = {"line": line_model, "linear": linear_model, "keras": keras_model}[model_name]
    play(make(run_config(model_dir, train_distribute=strategy)), own_example, int(max_steps), [Dawdle()])


def in_step_with_state(model_dir):
    """Several models, one after the other, under a strategy that is made eagerly and checkpoints timed in seconds."""
    strategy = tf.distribute.MultiWorkerMirroredStrategy()

    def config(name):
        return tf.estimator.RunConfig(f"{model_dir}/{name}", save_checkpoints_secs=1e-3, train_distribute=strategy)

    def report_values(name, model):
        report(**{name: {key: model.get_variable_value(key) for key in model.get_variable_names()}})

    model = line_model(config("stopped"))
    is_last_worker = model.config.task_id == 1
    stop = tf.estimator.experimental.make_early_stopping_hook(model, lambda: is_last_worker, None, 1)
    report_values("stopped", model.train(own_example, [stop]))
    report_values("resumed", line_model(config("resumed")).train(own_example, steps=1).train(own_example, steps=11))
    model = keras_model(config("keras"), importlib.import_module("keras"), batch_norm=True)
    report_values("keras", model.train(lambda input_context: own_example(input_context).take(2 + model.config.task_id)))
    model = tf.estimator.DNNRegressor(
        [2], [tf.feature_column.numeric_column("x")], batch_norm=True, config=config("dnn")
    )
    report_values("dnn", model.train(own_example, steps=2))


def search(model_dir):
    import adanet
    from adanet.examples import simple_dnn

    generator = simple_dnn.Generator(
        [tf.feature_column.numeric_column("x")], v1.train.GradientDescentOptimizer(0.02), layer_size=4, seed=1
    )
    model = adanet.Estimator(
        tf.estimator.RegressionHead(),
        generator,
        max_iteration_steps=100,
        force_grow=True,
        config=run_config(model_dir),
        delay_secs_per_worker=0,
        worker_wait_secs=1,
        experimental_placement_strategy=adanet.distributed.ReplicationStrategy(),
    )

    class EachRound(WaitForTheWorker):
        def begin(self):
            rounds = [name.split("/")[1] for name in (each.name for each in v1.global_variables()) if "/" in name]
            self._sign = self._sign.with_name(f"worker_has_trained_{max(rounds)}")

    play(model, both_examples, 200, [EachRound(model_dir), Dawdle()])
    if model.config.is_chief:
        metrics = model.evaluate(both_examples, steps=1)
        report(iteration=metrics["iteration"], loss=np.float64(metrics["loss"]))


if __name__ == "__main__":
    tf.get_logger().setLevel("INFO")
    globals()[sys.argv[2]](sys.argv[1], *sys.argv[3:])
