"""What `train_and_evaluate` exports after each evaluation."""

import abc
import math
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from harness.reference._arguments import check_parameters
from harness.reference.estimator._checks import require_positive
from harness.reference.estimator.export.folders import keep_newest, versions
from harness.reference.estimator.metrics.events import read_metrics

_Metrics = Mapping[str, Any]


class Exporter(abc.ABC):
    @property
    def name(self) -> str:
        """The folder, in `model_dir/export`, that it exports to."""
        raise NotImplementedError(f"{type(self).__name__} has no `name`. Define that property.")

    @abc.abstractmethod
    def export(
        self, estimator: Any, export_path: str, checkpoint_path: str, eval_result: _Metrics, is_the_final_export: bool
    ) -> Any:
        """The new export's folder, or None."""


class LatestExporter(Exporter):
    """Exports after every evaluation, and keeps the newest few."""

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: Any,
        assets_extra: Mapping[str, Any] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        require_positive(exports_to_keep=exports_to_keep)
        self._name = name
        self._receiver = serving_input_receiver_fn
        self._options = {"assets_extra": assets_extra, "as_text": as_text}
        self._exports_to_keep = exports_to_keep

    @property
    def name(self) -> str:
        return self._name

    def export(
        self, estimator: Any, export_path: str, checkpoint_path: str, eval_result: _Metrics, is_the_final_export: bool
    ) -> Any:
        if not self._is_due(estimator, export_path, eval_result, is_the_final_export):
            return None
        folder = estimator.export_saved_model(
            export_path, self._receiver, checkpoint_path=checkpoint_path, **self._options
        )
        keep_newest(export_path, self._exports_to_keep)
        return folder

    def _is_due(self, estimator: Any, export_path: str, metrics: _Metrics, is_final: bool) -> bool:
        return True


class FinalExporter(LatestExporter):
    """Exports once, when training ends."""

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: Any,
        assets_extra: Mapping[str, Any] | None = None,
        as_text: bool = False,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep=None)

    def _is_due(self, estimator: Any, export_path: str, metrics: _Metrics, is_final: bool) -> bool:
        return is_final


def _has_lower_loss(best_eval_result: _Metrics, current_eval_result: _Metrics) -> bool:
    if any("loss" not in (metrics or {}) for metrics in (best_eval_result, current_eval_result)):
        raise ValueError("An evaluation has no `loss` to compare. Give the BestExporter a compare_fn.")
    return current_eval_result["loss"] < best_eval_result["loss"] or math.isnan(best_eval_result["loss"])


class BestExporter(LatestExporter):
    """Exports a model that beats all before it, those of earlier runs included."""

    def __init__(
        self,
        name: str = "best_exporter",
        serving_input_receiver_fn: Any = None,
        event_file_pattern: str | None = "eval/*.tfevents.*",
        compare_fn: Callable[..., bool] = _has_lower_loss,
        assets_extra: Mapping[str, Any] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep)
        if compare_fn is None:
            raise ValueError("compare_fn is None. Leave it out to compare by loss.")
        check_parameters(compare_fn, "The compare_fn", ["best_eval_result", "current_eval_result"])
        self._compare = compare_fn
        self._pattern = event_file_pattern
        self._best: dict[str, _Metrics | None] = {}

    def _is_due(self, estimator: Any, export_path: str, metrics: _Metrics, is_final: bool) -> bool:
        if export_path not in self._best:
            has_exports = bool(self._pattern and versions(export_path))
            self._best[export_path] = self._best_before(estimator.model_dir, metrics) if has_exports else None
        if not self._beats(self._best[export_path], metrics):
            return False
        self._best[export_path] = metrics
        return True

    def _best_before(self, model_dir: str, current: _Metrics) -> _Metrics | None:
        best = None
        for step, metrics in read_metrics(tf.io.gfile.join(model_dir, self._pattern)).items():
            if step != current.get("global_step") and self._beats(best, metrics):
                best = metrics
        return best

    def _beats(self, best: _Metrics | None, current: _Metrics) -> bool:
        return best is None or self._compare(best_eval_result=best, current_eval_result=current)
