"""Training on one machine, with an evaluation and exports after checkpoints."""

import collections
import math
from collections.abc import Iterable

import tensorflow as tf

from harness.reference.estimator._checks import checked_hooks, checked_instances, checked_listeners, require_positive
from harness.reference.estimator._cluster import TaskType
from harness.reference.estimator._estimator import Estimator
from harness.reference.estimator._single_process import require_local_training
from harness.reference.estimator._types import EvalResult, Hook, InputFn, Listener
from harness.reference.estimator.export.exporters import Exporter, ExportResult, FinalExporter

_TrainFields = collections.namedtuple("_TrainFields", "input_fn max_steps hooks saving_listeners")
_EvalFields = collections.namedtuple(
    "_EvalFields", "input_fn steps name hooks exporters start_delay_secs throttle_secs"
)


class TrainSpec(_TrainFields):
    """How `train_and_evaluate` trains, as a named tuple.

    Args:
        input_fn, max_steps, hooks, saving_listeners: As for `Estimator.train`.

    Raises:
        ValueError: `max_steps` is not above 0.
        TypeError: `input_fn` is not a function, or a hook or a listener has the wrong class.
    """

    def __new__(
        cls,
        input_fn: InputFn,
        max_steps: int | None = None,
        hooks: Iterable[Hook] | None = None,
        saving_listeners: Iterable[Listener] | None = None,
    ) -> "TrainSpec":
        require_positive(max_steps=max_steps)
        _require_function(input_fn)
        return super().__new__(cls, input_fn, max_steps, checked_hooks(hooks), checked_listeners(saving_listeners))


class EvalSpec(_EvalFields):
    """How `train_and_evaluate` evaluates and exports, as a named tuple.

    Args:
        input_fn, steps, name, hooks: As for `Estimator.evaluate`.
        exporters: One Exporter, or several with different names, to call after each evaluation.
        start_delay_secs: Of no effect on one machine, as upstream.
        throttle_secs: The least time between evaluations.

    Raises:
        ValueError: `steps` is not above 0, a time is negative, or an exporter has no name of its own.
        TypeError: An argument has the wrong type.
    """

    def __new__(
        cls,
        input_fn: InputFn,
        steps: int | None = 100,
        name: str | None = None,
        hooks: Iterable[Hook] | None = None,
        exporters: Exporter | Iterable[Exporter] | None = None,
        start_delay_secs: float = 120,
        throttle_secs: float = 600,
    ) -> "EvalSpec":
        require_positive(steps=steps)
        if not isinstance(name, str | None):
            raise TypeError(f"name is {name!r}. Give a string.")
        if min(start_delay_secs, throttle_secs) < 0:
            raise ValueError("start_delay_secs or throttle_secs is negative. Give 0 or more.")
        hooks = checked_hooks(hooks)
        exporters = _checked_exporters(exporters)
        _require_function(input_fn)
        return super().__new__(cls, input_fn, steps, name, hooks, exporters, start_delay_secs, throttle_secs)


def train_and_evaluate(
    estimator: Estimator, train_spec: TrainSpec, eval_spec: EvalSpec
) -> tuple[EvalResult | None, list[ExportResult] | None]:
    """Train, and after checkpoints evaluate and export.

    Args:
        estimator: The Estimator to run.
        train_spec: How to train.
        eval_spec: How to evaluate, and what to export.

    Returns:
        The last evaluation's metrics, and what each exporter returned for it. Both are None if nothing was evaluated.

    Raises:
        TypeError: An argument has the wrong class.
        ValueError: TF_CONFIG makes this a second evaluator.
        NotImplementedError: TF_CONFIG describes a cluster.
    """
    for argument, kind in ((estimator, Estimator), (train_spec, TrainSpec), (eval_spec, EvalSpec)):
        if not isinstance(argument, kind):
            raise TypeError(f"train_and_evaluate got a {type(argument).__name__} in the place of its {kind.__name__}.")
    config = estimator.config
    if config.task_type == TaskType.EVALUATOR and config.task_id > 0:
        raise ValueError(f"TF_CONFIG makes this evaluator {config.task_id}. A cluster has one, whose index is 0.")
    require_local_training(config)
    tf.get_logger().info(
        "Running training and evaluation locally, with save_checkpoints_steps %s and save_checkpoints_secs %s.",
        config.save_checkpoints_steps,
        config.save_checkpoints_secs,
    )
    evaluator = _EvaluationListener(estimator, eval_spec, train_spec.max_steps or math.inf)
    listeners = (*train_spec.saving_listeners, evaluator)
    estimator.train(
        input_fn=train_spec.input_fn,
        hooks=list(train_spec.hooks),
        max_steps=train_spec.max_steps,
        saving_listeners=listeners,
    )
    evaluator.export_if_stopped_early()
    return evaluator.metrics, evaluator.exports


class _EvaluationListener(tf.compat.v1.train.CheckpointSaverListener):
    """Evaluates and exports after checkpoints, and keeps the latest results."""

    def __init__(self, estimator: Estimator, spec: EvalSpec, max_steps: float) -> None:
        self._estimator = estimator
        self._spec = spec
        self._max_steps = max_steps
        self._timer = tf.compat.v1.train.SecondOrStepTimer(every_secs=spec.throttle_secs)
        self._is_first_checkpoint = True
        self.metrics: EvalResult | None = None
        self.exports: list[ExportResult] | None = None

    def after_save(self, session: tf.compat.v1.Session, global_step_value: int) -> None:
        if self._is_first_checkpoint:  # It is saved before any training.
            self._is_first_checkpoint = False
        elif self._timer.should_trigger_for_step(global_step_value):
            self._evaluate(global_step_value)
        else:
            tf.get_logger().info("Skip this checkpoint's eval: throttle_secs is %s.", self._spec.throttle_secs)

    def end(self, session: tf.compat.v1.Session, global_step_value: int) -> None:
        if global_step_value != self._timer.last_triggered_step():
            self._evaluate(global_step_value)

    def export_if_stopped_early(self) -> None:
        """Run the FinalExporters if training ended short of `max_steps`: only now is the last evaluation known."""
        if self.metrics and self.exports and self.metrics["global_step"] < self._max_steps:
            for index, exporter in enumerate(self._spec.exporters):
                if isinstance(exporter, FinalExporter):
                    self.exports[index] = self._export(exporter, is_final=True)

    def _evaluate(self, step: int) -> None:
        self._timer.update_last_triggered_step(step)
        spec = self._spec
        self.metrics = self._estimator.evaluate(
            input_fn=spec.input_fn,
            steps=spec.steps,
            hooks=spec.hooks,
            checkpoint_path=self._estimator.latest_checkpoint(),
            name=spec.name,
        )
        is_final = step >= self._max_steps
        self.exports = [self._export(exporter, is_final) for exporter in spec.exporters]

    def _export(self, exporter: Exporter, is_final: bool) -> ExportResult:
        return exporter.export(
            estimator=self._estimator,
            export_path=tf.io.gfile.join(self._estimator.model_dir, "export", exporter.name),
            checkpoint_path=str(self._estimator.latest_checkpoint()),
            eval_result=self.metrics or {},
            is_the_final_export=is_final,
        )


def _require_function(input_fn: object) -> None:
    if not callable(input_fn):
        raise TypeError(f"input_fn is a {type(input_fn).__name__}. Give a function that returns the input.")


def _checked_exporters(exporters: Exporter | Iterable[Exporter] | None) -> tuple[Exporter, ...]:
    if isinstance(exporters, Exporter):
        exporters = [exporters]
    exporters = checked_instances(exporters, Exporter)
    names = [exporter.name for exporter in exporters]
    all_are_named = all(isinstance(name, str) and name for name in names)
    if not all_are_named or len(set(names)) < len(names):
        raise ValueError(f"The exporters are named {names}. Give each a name of its own: it becomes a folder.")
    return exporters
