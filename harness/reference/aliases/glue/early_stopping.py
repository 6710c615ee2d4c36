"""The helper of upstream's `early_stopping` module."""

from collections import OrderedDict

from harness.compat.types import PathLike
from harness.reference.estimator.metrics.events import read_folder_metrics

__all__ = ["read_eval_metrics"]


def read_eval_metrics(eval_dir: PathLike) -> OrderedDict[int, dict[str, float]]:
    """Return the numbers that evaluations wrote to a folder, by step and then by name, in the order of the steps."""
    return OrderedDict(read_folder_metrics(eval_dir))
