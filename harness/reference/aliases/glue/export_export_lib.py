"""The helpers of upstream's `export.export_lib` module, most of which it takes from `export.export`."""

from collections.abc import Mapping

from harness.compat.types import Tensors
from harness.reference.aliases.glue.export_export import (
    UnsupervisedInputReceiver,
    build_all_signature_defs,
    build_supervised_input_receiver_fn_from_input_fn,
    get_temp_export_dir,
    get_timestamped_export_dir,
    wrap_and_check_input_tensors,
)
from harness.reference.estimator import ModeKeys, export_outputs_for_mode
from harness.reference.estimator.export import ExportOutput
from harness.reference.estimator.export.outputs.by_mode import DEFAULT_SIGNATURE
from harness.reference.estimator.export.saved_model import TAG_BY_MODE

__all__ = [
    "EXPORT_TAG_MAP",
    "SIGNATURE_KEY_MAP",
    "UnsupervisedInputReceiver",
    "build_all_signature_defs",
    "build_supervised_input_receiver_fn_from_input_fn",
    "get_export_outputs",
    "get_temp_export_dir",
    "get_timestamped_export_dir",
    "wrap_and_check_input_tensors",
]

EXPORT_TAG_MAP = {mode: [tag] for mode, tag in TAG_BY_MODE.items()}
SIGNATURE_KEY_MAP = {ModeKeys.TRAIN: ModeKeys.TRAIN, ModeKeys.EVAL: ModeKeys.EVAL, ModeKeys.PREDICT: DEFAULT_SIGNATURE}


def get_export_outputs(
    export_outputs: Mapping[str, ExportOutput] | None, predictions: Tensors
) -> dict[str, ExportOutput]:
    """Return the outputs to serve, a default one among them."""
    return export_outputs_for_mode(ModeKeys.PREDICT, export_outputs, predictions)
