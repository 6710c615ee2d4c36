"""What earlier runs evaluated and exported, worked out from the files that they left."""

import numpy as np
import tensorflow as tf

from harness.reference.estimator._program import saved_step
from harness.reference.estimator._types import EvalResult
from harness.reference.estimator.export.folders import list_versions
from harness.reference.estimator.metrics.events import read_folder_metrics, read_metrics

DEFAULT_EVENT_FILES = "eval/*.tfevents.*"

_gfile = tf.io.gfile


def earlier_results(model_dir: str, event_files: str, export_path: str, current: EvalResult) -> list[EvalResult]:
    """Return the evaluations that the `current` one must beat to deserve an export.

    That is the newest export's own. A better model may have been evaluated since, but if its export was interrupted
    no server has it. Where the export's own is unknown, it is all that came before.
    """
    versions = list_versions(export_path)
    if not versions:
        return []
    current_step = (current or {}).get("global_step")
    results = read_metrics(_gfile.join(model_dir, event_files))
    if event_files == DEFAULT_EVENT_FILES and current_step is not None:
        results = _series_of(current, model_dir) or results
    exported_step = _step_in_export(_gfile.join(export_path, str(versions[-1])))
    if exported_step and exported_step in results:
        return [results[exported_step]]
    return [result for step, result in results.items() if step != current_step]


def _series_of(current: EvalResult, model_dir: str) -> dict[int, dict[str, float]] | None:
    """Return the results, by step, in the folder that `current` was written to. An exporter is not given its name."""
    for name in sorted(_gfile.listdir(model_dir)):
        if name.startswith("eval"):
            results = read_folder_metrics(_gfile.join(model_dir, name))
            if _is_record_of(results.get(current["global_step"], {}), current):
                return results
    return None


def _is_record_of(record: dict[str, float], result: EvalResult) -> bool:
    names = [name for name in record if name in result]
    written = np.array([result[name] for name in names], np.float32)
    return bool(names) and np.array_equal([record[name] for name in names], written, equal_nan=True)


def _step_in_export(folder: str) -> int:
    """Return the global step of an export, or 0 if it has none."""
    variables = _gfile.join(folder, "variables", "variables")
    if not _gfile.exists(f"{variables}.index"):
        return 0
    return saved_step(variables)
