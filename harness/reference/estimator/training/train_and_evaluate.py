"""One program for every task: it trains, evaluates or serves variables, as TF_CONFIG says."""

import threading
import time
from collections.abc import Callable
from typing import Final

import tensorflow as tf

from harness.reference.estimator._cluster import TaskType, serving_task_count
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._estimator import Estimator
from harness.reference.estimator._types import EvalResult, Listener
from harness.reference.estimator.distribution.placement import training_placement
from harness.reference.estimator.export.exporters import ExportResult
from harness.reference.estimator.training.ending import marking_the_end
from harness.reference.estimator.training.evaluator import EvaluationListener, Evaluator, follow_checkpoints
from harness.reference.estimator.training.specs import EvalSpec, TrainSpec

_DELAY_SECS_PER_WORKER: Final = 5
_DEFAULT_MAX_DELAY_SECS: Final = 60


def train_and_evaluate(
    estimator: Estimator, train_spec: TrainSpec, eval_spec: EvalSpec
) -> tuple[EvalResult | None, list[ExportResult] | None]:
    """Train, and after checkpoints evaluate and export. On a cluster, do this task's part of that.

    A task of a cluster starts a TensorFlow server, which has no authentication. A parameter server never returns.

    Args:
        estimator: The Estimator to run.
        train_spec: How to train.
        eval_spec: How to evaluate, and what to export.

    Returns:
        The last evaluation's metrics, and what each exporter returned for it. Both are None if this task evaluated
        nothing.

    Raises:
        TypeError: An argument has the wrong class.
        ValueError: TF_CONFIG makes this a second evaluator, or a task of a job that has no meaning.
        OSError: The server's port cannot be had.
    """
    for argument, kind in ((estimator, Estimator), (train_spec, TrainSpec), (eval_spec, EvalSpec)):
        if not isinstance(argument, kind):
            raise TypeError(f"train_and_evaluate got a {type(argument).__name__} in the place of its {kind.__name__}.")
    evaluator = Evaluator(estimator, eval_spec, train_spec.max_steps)
    play = _role_of(estimator.config)
    play(estimator, train_spec, evaluator)
    evaluator.export_if_stopped_early()
    return evaluator.metrics, evaluator.exports


def _role_of(config: RunConfig) -> Callable[[Estimator, TrainSpec, Evaluator], None]:
    if config.task_type == TaskType.EVALUATOR:
        if config.task_id > 0:
            raise ValueError(f"TF_CONFIG makes this evaluator {config.task_id}. A cluster has one, whose index is 0.")
        return _play_evaluator
    if config.task_type == TaskType.PS:
        return _play_parameter_server
    if config.task_type not in (TaskType.CHIEF, TaskType.MASTER, TaskType.WORKER):
        raise ValueError(f"TF_CONFIG makes this a {config.task_type!r}. Use chief, master, worker, ps or evaluator.")
    if not config.is_chief:
        return _play_worker
    cluster = config.cluster_spec
    is_alone = not cluster or (serving_task_count(cluster) == 1 and TaskType.EVALUATOR not in cluster.jobs)
    if is_alone or config.task_type == TaskType.MASTER:
        return _play_master
    return _play_chief


def _play_chief(estimator: Estimator, spec: TrainSpec, _: Evaluator) -> None:
    _lead_training(estimator, spec)


def _play_master(estimator: Estimator, spec: TrainSpec, evaluator: Evaluator) -> None:
    """Train, and evaluate between steps. A process that is alone does this too."""
    config = estimator.config
    tf.get_logger().info(
        "Running training and evaluation locally, with save_checkpoints_steps %s and save_checkpoints_secs %s.",
        config.save_checkpoints_steps,
        config.save_checkpoints_secs,
    )
    _lead_training(estimator, spec, EvaluationListener(evaluator))


def _play_worker(estimator: Estimator, spec: TrainSpec, _: Evaluator) -> None:
    config = estimator.config
    training_placement(config).start_server()
    if config.train_distribute is None:  # Workers join one by one, as a model's first steps suffer most from delays.
        max_delay_secs = config.experimental_max_worker_delay_secs
        if max_delay_secs is None:
            max_delay_secs = _DEFAULT_MAX_DELAY_SECS
        delay_secs = max(0, min(max_delay_secs, (config.task_id + 1) * _DELAY_SECS_PER_WORKER))
        tf.get_logger().info("Waiting %d secs before training.", delay_secs)
        time.sleep(delay_secs)
    estimator.train(input_fn=spec.input_fn, hooks=list(spec.hooks), max_steps=spec.max_steps)


def _play_parameter_server(estimator: Estimator, *_: object) -> None:
    training_placement(estimator.config).start_server()
    threading.Event().wait()  # Unlike the server's own `join`, this ends at Ctrl-C.


def _play_evaluator(_: Estimator, __: TrainSpec, evaluator: Evaluator) -> None:
    follow_checkpoints(evaluator)


def _lead_training(estimator: Estimator, spec: TrainSpec, *more_listeners: Listener) -> None:
    config = estimator.config
    training_placement(config).start_server()
    with marking_the_end(config):
        estimator.train(
            input_fn=spec.input_fn,
            hooks=list(spec.hooks),
            max_steps=spec.max_steps,
            saving_listeners=(*spec.saving_listeners, *more_listeners),
        )
