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
from harness.reference.estimator.export.folders import keep_newest_versions, list_versions
from harness.reference.estimator.export.receivers import InputReceiverFn
from harness.reference.estimator.metrics.events import read_metrics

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
        if not self._is_due(estimator, export_path, eval_result, is_the_final_export):
            return None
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

    def _is_due(self, estimator: Estimator, export_path: str, metrics: EvalResult, is_final: bool) -> bool:
        return True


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

    def _is_due(self, estimator: Estimator, export_path: str, metrics: EvalResult, is_final: bool) -> bool:
        return is_final


def _has_lower_loss(best_eval_result: EvalResult, current_eval_result: EvalResult) -> bool:
    for metrics in (best_eval_result, current_eval_result):
        if not metrics or "loss" not in metrics:
            raise ValueError("An evaluation has no `loss` to compare. Give the BestExporter a compare_fn.")
    return current_eval_result["loss"] < best_eval_result["loss"] or math.isnan(best_eval_result["loss"])


class BestExporter(LatestExporter):
    """Exports a model that beats all before it, those of earlier runs included.

    Args:
        name: The folder, in `model_dir/export`, to export to.
        serving_input_receiver_fn, assets_extra, as_text: As for `Estimator.export_saved_model`.
        event_file_pattern: Where, in `model_dir`, the evaluations of earlier runs are. None ignores them.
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
        event_file_pattern: str | None = "eval/*.tfevents.*",
        compare_fn: CompareFn = _has_lower_loss,
        assets_extra: Mapping[str, PathLike] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep)
        if compare_fn is None:
            raise ValueError("compare_fn is None. Leave it out to compare by loss.")
        check_parameters(compare_fn, "The compare_fn", ["best_eval_result", "current_eval_result"])
        self._compare_fn = compare_fn
        self._event_file_pattern = event_file_pattern
        self._best_by_path: dict[str, EvalResult | None] = {}

    def _is_due(self, estimator: Estimator, export_path: str, metrics: EvalResult, is_final: bool) -> bool:
        if export_path not in self._best_by_path:
            self._best_by_path[export_path] = self._best_of_earlier_runs(estimator, export_path, metrics)
        if not self._beats(self._best_by_path[export_path], metrics):
            return False
        self._best_by_path[export_path] = metrics
        return True

    def _best_of_earlier_runs(self, estimator: Estimator, export_path: str, current: EvalResult) -> EvalResult | None:
        if not self._event_file_pattern or not list_versions(export_path):
            return None
        best = None
        for step, metrics in read_metrics(tf.io.gfile.join(estimator.model_dir, self._event_file_pattern)).items():
            if step != current.get("global_step") and self._beats(best, metrics):
                best = metrics
        return best

    def _beats(self, best: EvalResult | None, current: EvalResult) -> bool:
        return best is None or self._compare_fn(best_eval_result=best, current_eval_result=current)
