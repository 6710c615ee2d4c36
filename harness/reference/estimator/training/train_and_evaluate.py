"""Training on one machine, with an evaluation and exports after checkpoints."""

import collections
import math
from typing import Any

import tensorflow as tf

from harness.reference.estimator._checks import require_positive
from harness.reference.estimator._estimator import Estimator
from harness.reference.estimator._spec import checked_hooks
from harness.reference.estimator.export.exporters import Exporter, FinalExporter

_Listener = tf.compat.v1.train.CheckpointSaverListener
_TrainFields = collections.namedtuple("_TrainFields", "input_fn max_steps hooks saving_listeners")
_EvalFields = collections.namedtuple(
    "_EvalFields", "input_fn steps name hooks exporters start_delay_secs throttle_secs"
)


class TrainSpec(_TrainFields):
    def __new__(
        cls, input_fn: Any, max_steps: int | None = None, hooks: Any = None, saving_listeners: Any = None
    ) -> Any:
        require_positive(max_steps=max_steps)
        return super().__new__(
            cls, _function(input_fn), max_steps, checked_hooks(hooks), checked_hooks(saving_listeners, _Listener)
        )


class EvalSpec(_EvalFields):
    """Evaluations are at least `throttle_secs` apart. As upstream, one machine has no use for `start_delay_secs`."""

    def __new__(
        cls,
        input_fn: Any,
        steps: int | None = 100,
        name: str | None = None,
        hooks: Any = None,
        exporters: Any = None,
        start_delay_secs: float = 120,
        throttle_secs: float = 600,
    ) -> Any:
        require_positive(steps=steps)
        if not isinstance(name, str | None):
            raise TypeError(f"name is {name!r}. Give a string.")
        if min(start_delay_secs, throttle_secs) < 0:
            raise ValueError("start_delay_secs or throttle_secs is negative. Give 0 or more.")
        fields = (steps, name, checked_hooks(hooks), _exporters(exporters), start_delay_secs, throttle_secs)
        return super().__new__(cls, _function(input_fn), *fields)


def train_and_evaluate(
    estimator: Estimator, train_spec: TrainSpec, eval_spec: EvalSpec
) -> tuple[Any, list[Any] | None]:
    """The last evaluation's metrics, and what each exporter gave for it."""
    for value, kind in ((estimator, Estimator), (train_spec, TrainSpec), (eval_spec, EvalSpec)):
        if not isinstance(value, kind):
            raise TypeError(f"train_and_evaluate got a {type(value).__name__} in the place of its {kind.__name__}.")
    evaluator = _Evaluator(estimator, eval_spec, train_spec.max_steps or math.inf)
    listeners = (*train_spec.saving_listeners, evaluator)
    estimator.train(train_spec.input_fn, train_spec.hooks, max_steps=train_spec.max_steps, saving_listeners=listeners)
    evaluator.finish_early()
    return evaluator.metrics, evaluator.exports


class _Evaluator(tf.compat.v1.train.CheckpointSaverListener):
    def __init__(self, estimator: Estimator, spec: EvalSpec, max_steps: float) -> None:
        self._estimator, self._spec, self._max_steps = estimator, spec, max_steps
        self._timer = tf.compat.v1.train.SecondOrStepTimer(every_secs=spec.throttle_secs)
        self._first_step: int | None = None
        self.metrics: dict[Any, Any] | None = None
        self.exports: list[Any] | None = None

    def after_save(self, session: Any, global_step_value: int) -> None:
        if self._first_step is None:
            self._first_step = global_step_value
        elif self._timer.should_trigger_for_step(global_step_value):
            self._evaluate(global_step_value)

    def end(self, session: Any, global_step_value: int) -> None:
        if global_step_value != self._timer.last_triggered_step():
            self._evaluate(global_step_value)

    def finish_early(self) -> None:
        """Training may end short of `max_steps`, which only now shows that the last evaluation was the final one."""
        if self.metrics and self.exports and self.metrics["global_step"] < self._max_steps:
            for index, exporter in enumerate(self._spec.exporters):
                if isinstance(exporter, FinalExporter):
                    self.exports[index] = self._export(exporter, is_final=True)

    def _evaluate(self, step: int) -> None:
        self._timer.update_last_triggered_step(step)
        spec = self._spec
        self.metrics = self._estimator.evaluate(spec.input_fn, spec.steps, spec.hooks, name=spec.name)
        self.exports = [self._export(exporter, step >= self._max_steps) for exporter in spec.exporters]

    def _export(self, exporter: Exporter, is_final: bool) -> Any:
        return exporter.export(
            estimator=self._estimator,
            export_path=tf.io.gfile.join(self._estimator.model_dir, "export", exporter.name),
            checkpoint_path=str(self._estimator.latest_checkpoint()),
            eval_result=self.metrics or {},
            is_the_final_export=is_final,
        )


def _function(input_fn: Any) -> Any:
    if not callable(input_fn):
        raise TypeError(f"input_fn is a {type(input_fn).__name__}. Give a function that returns the input.")
    return input_fn


def _exporters(given: Any) -> tuple[Exporter, ...]:
    exporters = checked_hooks([given] if isinstance(given, Exporter) else given, Exporter)
    names = [exporter.name for exporter in exporters]
    if not all(isinstance(name, str) and name for name in names) or len(set(names)) < len(names):
        raise ValueError(f"The exporters are named {names}. Give each a name of its own: it becomes a folder.")
    return exporters
