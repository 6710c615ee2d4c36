"""Hooks that stop training, most of them by the evaluations written so far."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import tensorflow as tf

from harness.compat.strategies import is_multi_worker_mirrored
from harness.compat.types import PathLike
from harness.reference.estimator._estimator import Estimator
from harness.reference.estimator._types import Hook
from harness.reference.estimator.metrics.events import read_folder_metrics
from harness.reference.estimator.training.stopping_hooks import (
    EarlyStoppingHook,
    LockstepEarlyStoppingHook,
    StopAtSavedStepHook,
    StopWithTheChiefHook,
)

_v1 = tf.compat.v1
_Comparison = Callable[[float, float], bool]


def make_early_stopping_hook(
    estimator: Estimator,
    should_stop_fn: Callable[[], bool],
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> Hook:
    """Return a hook that stops training when a function says so. On a cluster, all tasks stop with the chief.

    Args:
        estimator: The Estimator that will train.
        should_stop_fn: A function of no arguments that returns whether to stop.
        run_every_secs: The seconds between its calls.
        run_every_steps: The steps between its calls. With it, pass `run_every_secs=None`.

    Raises:
        TypeError: `estimator` is not an Estimator, or `should_stop_fn` is not a function.
        ValueError: Both intervals are given, or the workers of a MultiWorkerMirroredStrategy are given one in seconds.
    """
    if not isinstance(estimator, Estimator) or not callable(should_stop_fn):
        raise TypeError("An early stopping hook needs an Estimator, and a function that says whether to stop.")
    if run_every_secs is not None and run_every_steps is not None:
        raise ValueError("An early stopping hook has two intervals. With run_every_steps, pass run_every_secs=None.")
    config = estimator.config
    timer = _v1.train.SecondOrStepTimer(run_every_secs, run_every_steps)
    if config.num_worker_replicas > 1 and config.train_distribute and is_multi_worker_mirrored(config.train_distribute):
        if run_every_secs is not None:
            raise ValueError("Workers in step share no clock. Give run_every_steps, and pass run_every_secs=None.")
        return LockstepEarlyStoppingHook(should_stop_fn, timer)
    if config.is_chief:
        return EarlyStoppingHook(should_stop_fn, timer)
    return StopWithTheChiefHook()


def make_stop_at_checkpoint_step_hook(
    estimator: Estimator, last_step: int, wait_after_file_check_secs: float = 30
) -> Hook:
    """Return a hook that stops training at a global step.

    Args:
        estimator: The Estimator that will train.
        last_step: The global step at which to stop.
        wait_after_file_check_secs: How long a worker that has reached it waits, until the chief has saved that step.
    """
    strategy = estimator.config.train_distribute
    if estimator.config.is_chief or (strategy and is_multi_worker_mirrored(strategy)):
        return _v1.train.StopAtStepHook(last_step=last_step)
    return StopAtSavedStepHook(estimator, last_step, wait_after_file_check_secs)


def stop_if_higher_hook(
    estimator: Estimator,
    metric_name: str,
    threshold: float,
    eval_dir: PathLike | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> Hook:
    """Return a hook that stops training once an evaluation has a metric above a threshold.

    Args:
        estimator: The Estimator that will train.
        metric_name: The metric to watch. If an evaluation lacks it, training raises KeyError.
        threshold: The value that the metric must pass.
        eval_dir: The folder of the evaluations. By default, `estimator.eval_dir()`.
        min_steps: The global step before which evaluations do not count.
        run_every_secs, run_every_steps: How often to look, as for `make_early_stopping_hook`.

    Raises:
        ValueError: Both intervals are given.

    Example:
        hook = stop_if_higher_hook(estimator, "accuracy", 0.95)
        train_and_evaluate(estimator, TrainSpec(train_input_fn, hooks=[hook]), EvalSpec(eval_input_fn))
    """
    history = _MetricHistory(estimator, metric_name, eval_dir, min_steps)
    return make_early_stopping_hook(
        estimator, lambda: history.has_passed(threshold, operator.gt), run_every_secs, run_every_steps
    )


def stop_if_lower_hook(
    estimator: Estimator,
    metric_name: str,
    threshold: float,
    eval_dir: PathLike | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> Hook:
    """Return a hook that stops training once an evaluation has a metric below a threshold.

    The arguments and errors are those of `stop_if_higher_hook`.
    """
    history = _MetricHistory(estimator, metric_name, eval_dir, min_steps)
    return make_early_stopping_hook(
        estimator, lambda: history.has_passed(threshold, operator.lt), run_every_secs, run_every_steps
    )


def stop_if_no_increase_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_increase: int,
    eval_dir: PathLike | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> Hook:
    """Return a hook that stops training once a metric's highest value is `max_steps_without_increase` steps old.

    The other arguments, and the errors, are those of `stop_if_higher_hook`.
    """
    history = _MetricHistory(estimator, metric_name, eval_dir, min_steps)
    return make_early_stopping_hook(
        estimator, lambda: history.has_stalled(max_steps_without_increase, operator.gt), run_every_secs, run_every_steps
    )


def stop_if_no_decrease_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_decrease: int,
    eval_dir: PathLike | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> Hook:
    """Return a hook that stops training once a metric's lowest value is `max_steps_without_decrease` steps old.

    The other arguments, and the errors, are those of `stop_if_higher_hook`.
    """
    history = _MetricHistory(estimator, metric_name, eval_dir, min_steps)
    return make_early_stopping_hook(
        estimator, lambda: history.has_stalled(max_steps_without_decrease, operator.lt), run_every_secs, run_every_steps
    )


@dataclass(frozen=True)
class _MetricHistory:
    """One metric's values in the event files, which are read again for each question."""

    estimator: Estimator
    metric_name: str
    eval_dir: PathLike | None
    min_steps: int

    def has_passed(self, threshold: float, is_past: _Comparison) -> bool:
        for step, value in self._steps_and_values():
            if is_past(value, threshold):
                tf.get_logger().info(
                    'At step %d, metric "%s" is %s, past the threshold of %s for early stopping.',
                    step,
                    self.metric_name,
                    value,
                    threshold,
                )
                return True
        return False

    def has_stalled(self, patience: int, is_better: _Comparison) -> bool:
        best_step = 0
        best_value = None
        for step, value in self._steps_and_values():
            if best_value is None or is_better(value, best_value):
                best_step = step
                best_value = value
            if step - best_step >= patience:
                tf.get_logger().info(
                    'No improvement in metric "%s" for %d steps. The limit for early stopping is %s.',
                    self.metric_name,
                    step - best_step,
                    patience,
                )
                return True
        return False

    def _steps_and_values(self) -> Iterator[tuple[int, float]]:
        for step, metrics in read_folder_metrics(self.eval_dir or self.estimator.eval_dir()).items():
            if step < self.min_steps:
                continue
            if self.metric_name not in metrics:
                raise KeyError(
                    f"Early stopping watches {self.metric_name!r}, and the evaluation has {sorted(metrics)}."
                )
            yield step, metrics[self.metric_name]
