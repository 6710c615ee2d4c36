"""The helpers of upstream's `estimator` module."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import tensorflow as tf

from harness.reference.estimator import ModeKeys, RunConfig
from harness.reference.estimator._checks import checked_hooks
from harness.reference.estimator._config import completed_config
from harness.reference.estimator._estimator import check_model_fn as _verify_model_fn_args
from harness.reference.estimator._program import saved_step
from harness.reference.estimator._types import Hook
from harness.reference.estimator.training.evaluation import record_metrics

__all__ = [
    "ModeKeys",
    "_canned_estimator_api_gauge",
    "_check_hooks_type",
    "_estimator_api_gauge",
    "_load_global_step_from_checkpoint_dir",
    "_verify_model_fn_args",
    "_write_dict_to_summary",
    "maybe_overwrite_model_dir_and_session_config",
]


class _Cell:
    def __init__(self) -> None:
        self._value: object = None

    def set(self, value: object) -> None:
        self._value = value

    def value(self) -> object:
        return self._value


class _UsageGauge:
    """Where a library notes that it was used. The notes stay in this object."""

    def __init__(self) -> None:
        self._cells: dict[tuple[str, ...], _Cell] = defaultdict(_Cell)

    def get_cell(self, *labels: str) -> _Cell:
        return self._cells[labels]


_estimator_api_gauge = _UsageGauge()
_canned_estimator_api_gauge = _UsageGauge()


def maybe_overwrite_model_dir_and_session_config(config: RunConfig | None, model_dir: str | None) -> RunConfig:
    """Return the config as an Estimator would complete it."""
    return completed_config(config, model_dir)


def _check_hooks_type(hooks: Iterable[Hook] | None) -> list[Hook]:
    return list(checked_hooks(hooks))


def _load_global_step_from_checkpoint_dir(checkpoint_dir: str) -> int:
    return saved_step(tf.train.latest_checkpoint(checkpoint_dir))


def _write_dict_to_summary(output_dir: str, dictionary: Mapping[str, object], current_global_step: int) -> None:
    record_metrics(output_dir, dictionary, current_global_step)
