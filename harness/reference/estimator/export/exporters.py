"""What `train_and_evaluate` exports after each evaluation."""

import abc
import math
from collections.abc import Mapping
from typing import Protocol, TypeAlias

import tensorflow as tf

from harness.compat.types import PathLike
from harness.reference._arguments import check_parameters
from harness.reference.estimator._checks import require_positive
from harness.reference.estimator._estimator import Estimator
from harness.reference.estimator._types import EvalResult
from harness.reference.estimator.export.folders import keep_newest_versions
from harness.reference.estimator.export.history import DEFAULT_EVENT_FILES, earlier_results
from harness.reference.estimator.export.receivers import InputReceiverFn

ExportResult: TypeAlias = str | bytes | None
"""The folder of a new export, or None if none was made."""


class CompareFn(Protocol):
    """A function that returns whether the current evaluation is better than the best so far."""

    def __call__(self, best_eval_result: EvalResult, current_eval_result: EvalResult) -> bool: ...


class Exporter(abc.ABC):
    """Decides after each evaluation whether to export, and does so. A subclass defines `name` and `export`."""

    @property
    def name(self) -> str:
        """The folder, in `model_dir/export`, that it exports to."""
        raise NotImplementedError(f"{type(self).__name__} has no `name`. Define that property.")

    @abc.abstractmethod
    def export(
        self,
        estimator: Estimator,
        export_path: str,
        checkpoint_path: str,
        eval_result: EvalResult,
        is_the_final_export: bool,
    ) -> ExportResult:
        """Export if an export is due, and return its folder, or else None.

        Args:
            estimator: The Estimator to export.
            export_path: The folder that holds this exporter's exports.
            checkpoint_path: The checkpoint that was evaluated.
            eval_result: Its metrics.
            is_the_final_export: Whether training has ended.
        """


class LatestExporter(Exporter):
    """Exports after every evaluation, and keeps the newest few.

    Args:
        name: The folder, in `model_dir/export`, to export to.
        serving_input_receiver_fn, assets_extra, as_text: As for `Estimator.export_saved_model`.
        exports_to_keep: How many exports to keep. None keeps all.

    Raises:
        ValueError: `exports_to_keep` is not above 0.
    """

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: InputReceiverFn,
        assets_extra: Mapping[str, PathLike] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        require_positive(exports_to_keep=exports_to_keep)
        self._name = name
        self._receiver_fn = serving_input_receiver_fn
        self._assets_extra = assets_extra
        self._as_text = as_text
        self._exports_to_keep = exports_to_keep

    @property
    def name(self) -> str:
        return self._name

    def export(
        self,
        estimator: Estimator,
        export_path: str,
        checkpoint_path: str,
        eval_result: EvalResult,
        is_the_final_export: bool,
    ) -> ExportResult:
        folder = estimator.export_saved_model(
            export_path,
            self._receiver_fn,
            checkpoint_path=checkpoint_path,
            assets_extra=self._assets_extra,
            as_text=self._as_text,
        )
        if self._exports_to_keep:
            keep_newest_versions(export_path, self._exports_to_keep)
        return folder


class FinalExporter(LatestExporter):
    """Exports once, when training ends.

    Args:
        name: The folder, in `model_dir/export`, to export to.
        serving_input_receiver_fn, assets_extra, as_text: As for `Estimator.export_saved_model`.
    """

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: InputReceiverFn,
        assets_extra: Mapping[str, PathLike] | None = None,
        as_text: bool = False,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep=None)

    def export(
        self,
        estimator: Estimator,
        export_path: str,
        checkpoint_path: str,
        eval_result: EvalResult,
        is_the_final_export: bool,
    ) -> ExportResult:
        if not is_the_final_export:
            return None
        tf.get_logger().info("Performing the final export.")
        return super().export(estimator, export_path, checkpoint_path, eval_result, is_the_final_export)


def has_lower_loss(best_eval_result: EvalResult, current_eval_result: EvalResult) -> bool:
    """Return whether the current evaluation has the lower loss, or raise ValueError if either has none."""
    for metrics in (best_eval_result, current_eval_result):
        if not metrics or "loss" not in metrics:
            raise ValueError("An evaluation has no `loss` to compare. Give the BestExporter a compare_fn.")
    return current_eval_result["loss"] < best_eval_result["loss"] or math.isnan(best_eval_result["loss"])


def check_compare_fn(compare_fn: CompareFn | None) -> None:
    """Raise ValueError unless a BestExporter could call the function."""
    if compare_fn is None:
        raise ValueError("compare_fn is None. Leave it out to compare by loss.")
    check_parameters(compare_fn, "The compare_fn", ["best_eval_result", "current_eval_result"])


class BestExporter(LatestExporter):
    """Exports a model that beats the last one exported, even if an earlier run exported that one.

    Args:
        name: The folder, in `model_dir/export`, to export to.
        serving_input_receiver_fn, assets_extra, as_text: As for `Estimator.export_saved_model`.
        event_file_pattern: Where, in `model_dir`, the evaluations of earlier runs are. None ignores them. The
            default also finds those of a named evaluation.
        compare_fn: A function of `best_eval_result` and `current_eval_result` that returns whether the current one
            is better. By default, the lower loss is.
        exports_to_keep: How many exports to keep. None keeps all.

    Raises:
        ValueError: `compare_fn` is None or has other parameters, or `exports_to_keep` is not above 0.
    """

    def __init__(
        self,
        name: str = "best_exporter",
        serving_input_receiver_fn: InputReceiverFn = None,  # type: ignore[assignment]  # Upstream's default.
        event_file_pattern: str | None = DEFAULT_EVENT_FILES,
        compare_fn: CompareFn = has_lower_loss,
        assets_extra: Mapping[str, PathLike] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep)
        check_compare_fn(compare_fn)
        self._compare_fn = compare_fn
        self._event_file_pattern = event_file_pattern
        self._best_eval_result: EvalResult | None = None  # Subclasses know it by this name.
        self._export_path: str | None = None

    def export(
        self,
        estimator: Estimator,
        export_path: str,
        checkpoint_path: str,
        eval_result: EvalResult,
        is_the_final_export: bool,
    ) -> ExportResult:
        if export_path != self._export_path:
            self._recall_best(estimator.model_dir, export_path, eval_result)
        if not self._beats_best(eval_result):
            return None
        tf.get_logger().info("Performing best model export.")
        folder = super().export(estimator, export_path, checkpoint_path, eval_result, is_the_final_export)
        self._best_eval_result = eval_result  # Only now: a model that failed to export is not the one to beat.
        return folder

    def _recall_best(self, model_dir: str, export_path: str, current: EvalResult) -> None:
        self._best_eval_result = None
        if self._event_file_pattern:
            for result in earlier_results(model_dir, self._event_file_pattern, export_path, current):
                if self._beats_best(result):
                    self._best_eval_result = result
        self._export_path = export_path

    def _beats_best(self, result: EvalResult) -> bool:
        best = self._best_eval_result
        return best is None or self._compare_fn(best_eval_result=best, current_eval_result=result)
