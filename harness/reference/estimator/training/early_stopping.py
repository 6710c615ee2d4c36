"""Hooks that stop training, most of them by the evaluations written so far."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from harness.reference.estimator._estimator import Estimator
from harness.reference.estimator.metrics.events import read_metrics

_v1 = tf.compat.v1


def make_early_stopping_hook(
    estimator: Estimator,
    should_stop_fn: Callable[[], bool],
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> Any:
    """Stops when `should_stop_fn` says so. To ask by steps, pass `run_every_secs=None` too."""
    if not isinstance(estimator, Estimator) or not callable(should_stop_fn):
        raise TypeError("An early stopping hook needs an Estimator, and a function that says whether to stop.")
    if run_every_secs is not None and run_every_steps is not None:
        raise ValueError("An early stopping hook has two paces. With run_every_steps, pass run_every_secs=None.")
    return _StopWhen(should_stop_fn, _v1.train.SecondOrStepTimer(run_every_secs, run_every_steps))


def make_stop_at_checkpoint_step_hook(
    estimator: Estimator, last_step: int, wait_after_file_check_secs: float = 30
) -> Any:
    """On one machine there is no other task's checkpoint to wait for."""
    return _v1.train.StopAtStepHook(last_step=last_step)


def _on_threshold(is_past: Callable[[float, float], bool]) -> Callable[..., Any]:
    def hook(
        estimator: Estimator,
        metric_name: str,
        threshold: float,
        eval_dir: Any = None,
        min_steps: int = 0,
        run_every_secs: float | None = 60,
        run_every_steps: int | None = None,
    ) -> Any:
        """Stops once an evaluation from `min_steps` on has the metric past `threshold`."""

        def should_stop() -> bool:
            return any(is_past(value, threshold) for _, value in _history(estimator, eval_dir, metric_name, min_steps))

        return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)

    return hook


stop_if_higher_hook = _on_threshold(operator.gt)
stop_if_lower_hook = _on_threshold(operator.lt)


def stop_if_no_increase_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_increase: int,
    eval_dir: Any = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> Any:
    """Stops once the metric's highest value is that many steps old."""

    def should_stop() -> bool:
        return _has_stalled(
            _history(estimator, eval_dir, metric_name, min_steps), operator.gt, max_steps_without_increase
        )

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


def stop_if_no_decrease_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_decrease: int,
    eval_dir: Any = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> Any:
    """Stops once the metric's lowest value is that many steps old."""

    def should_stop() -> bool:
        return _has_stalled(
            _history(estimator, eval_dir, metric_name, min_steps), operator.lt, max_steps_without_decrease
        )

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


def _history(estimator: Estimator, folder: Any, metric: str, first_step: int) -> Iterator[tuple[int, float]]:
    for step, metrics in read_metrics(
        tf.io.gfile.join(folder or estimator.eval_dir(), "events.out.tfevents.*")
    ).items():
        if step >= first_step:
            if metric not in metrics:
                raise KeyError(f"Early stopping watches {metric!r}, and the evaluation has {sorted(metrics)}.")
            yield step, metrics[metric]


def _has_stalled(
    history: Iterator[tuple[int, float]], is_better: Callable[[float, float], bool], patience: int
) -> bool:
    best_step, best = 0, None
    for step, value in history:
        if best is None or is_better(value, best):
            best_step, best = step, value
        if step - best_step >= patience:
            return True
    return False


class _StopWhen(tf.compat.v1.train.SessionRunHook):
    def __init__(self, should_stop: Callable[[], bool], timer: Any) -> None:
        self._should_stop, self._timer = should_stop, timer

    def begin(self) -> None:
        self._step = _v1.train.get_global_step()
        # Upstream tells its workers through this variable, and will not resume a checkpoint that lacks it.
        with _v1.variable_scope("signal_early_stopping", reuse=_v1.AUTO_REUSE):
            self._signal = _v1.get_variable("STOP", initializer=False, dtype=tf.bool, trainable=False).assign(True)

    def after_run(self, run_context: Any, run_values: Any) -> None:
        step = run_context.session.run(self._step)
        if self._timer.should_trigger_for_step(step):
            self._timer.update_last_triggered_step(step)
            if self._should_stop():
                run_context.session.run(self._signal)
                run_context.request_stop()
