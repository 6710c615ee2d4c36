"""Evaluating and exporting checkpoints: between the steps of training, or in a task that does nothing else."""

import math
import time
from typing import Final

import tensorflow as tf

from harness.reference.estimator._estimator import Estimator
from harness.reference.estimator._types import EvalResult
from harness.reference.estimator.export.exporters import Exporter, ExportResult, FinalExporter
from harness.reference.estimator.training.ending import EndMark
from harness.reference.estimator.training.specs import EvalSpec

_SECS_BETWEEN_LOOKS: Final = 1.0


class Evaluator:
    """Evaluates checkpoints and runs the exporters.

    Attributes:
        checkpoint, metrics, exports: Those of the latest evaluation, or None before the first.
    """

    def __init__(self, estimator: Estimator, spec: EvalSpec, max_steps: int | None) -> None:
        self.estimator = estimator
        self.spec = spec
        self._max_steps = max_steps or math.inf
        self.checkpoint: str | None = None
        self.metrics: EvalResult | None = None
        self.exports: list[ExportResult] | None = None

    @property
    def has_reached_max_steps(self) -> bool:
        """Whether the latest evaluation was of a checkpoint at `max_steps` or later."""
        return self.metrics is not None and bool(self.metrics["global_step"] >= self._max_steps)

    def evaluate(self, checkpoint: str | None) -> None:
        """Evaluate a checkpoint, and offer it to each exporter."""
        spec = self.spec
        self.metrics = self.estimator.evaluate(
            input_fn=spec.input_fn, steps=spec.steps, hooks=spec.hooks, checkpoint_path=checkpoint, name=spec.name
        )
        self.checkpoint = checkpoint
        self.exports = [self._export(exporter, self.has_reached_max_steps) for exporter in spec.exporters]

    def export_if_stopped_early(self) -> None:
        """Run the FinalExporters if training ended short of `max_steps`: only now is the last evaluation known."""
        if self.exports and not self.has_reached_max_steps:
            for index, exporter in enumerate(self.spec.exporters):
                if isinstance(exporter, FinalExporter):
                    self.exports[index] = self._export(exporter, is_final=True)

    def _export(self, exporter: Exporter, is_final: bool) -> ExportResult:
        return exporter.export(
            estimator=self.estimator,
            export_path=tf.io.gfile.join(self.estimator.model_dir, "export", exporter.name),
            checkpoint_path=str(self.checkpoint),
            eval_result=self.metrics or {},
            is_the_final_export=is_final,
        )


class EvaluationListener(tf.compat.v1.train.CheckpointSaverListener):
    """Evaluates after the checkpoints that this process writes."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._throttle_secs = evaluator.spec.throttle_secs
        self._timer = tf.compat.v1.train.SecondOrStepTimer(every_secs=self._throttle_secs)
        self._is_first_checkpoint = True

    def after_save(self, session: tf.compat.v1.Session, global_step_value: int) -> None:
        if self._is_first_checkpoint:  # It is saved before any training.
            self._is_first_checkpoint = False
        elif self._timer.should_trigger_for_step(global_step_value):
            self._evaluate(global_step_value)
        else:
            tf.get_logger().info("Skip this checkpoint's eval: throttle_secs is %s.", self._throttle_secs)

    def end(self, session: tf.compat.v1.Session, global_step_value: int) -> None:
        if self._evaluator.estimator.latest_checkpoint() != self._evaluator.checkpoint:
            self._evaluate(global_step_value)

    def _evaluate(self, step: int) -> None:
        self._timer.update_last_triggered_step(step)
        self._evaluator.evaluate(self._evaluator.estimator.latest_checkpoint())


def follow_checkpoints(evaluator: Evaluator) -> None:
    """Evaluate the newest checkpoint of another process as often as `throttle_secs` allows, up to its last."""
    estimator, spec = evaluator.estimator, evaluator.spec
    end_mark = EndMark(estimator.config)
    tf.get_logger().info("Waiting %s secs, and then for checkpoints in %s.", spec.start_delay_secs, estimator.model_dir)
    next_time = time.monotonic() + spec.start_delay_secs
    while not evaluator.has_reached_max_steps:
        has_ended = end_mark.is_set()  # Before the checkpoint is looked up, which is then known to be the last.
        now = time.monotonic()
        if has_ended or now >= next_time:
            checkpoint = estimator.latest_checkpoint()
            if checkpoint and checkpoint != evaluator.checkpoint:
                next_time = now + spec.throttle_secs
                _evaluate_unless_deleted(evaluator, checkpoint)
                continue
        if has_ended:
            break
        time.sleep(_SECS_BETWEEN_LOOKS)
    tf.get_logger().info("Training has ended, and so does evaluation.")


def _evaluate_unless_deleted(evaluator: Evaluator, checkpoint: str) -> None:
    """Evaluate a checkpoint, which the chief may delete meanwhile to make room for newer ones."""
    try:
        evaluator.evaluate(checkpoint)
    except (tf.errors.OpError, ValueError):
        state = tf.train.get_checkpoint_state(evaluator.estimator.model_dir)
        if state is None or checkpoint in state.all_model_checkpoint_paths:
            raise
        tf.get_logger().warning("%s was deleted while it was being read. Raise keep_checkpoint_max.", checkpoint)
