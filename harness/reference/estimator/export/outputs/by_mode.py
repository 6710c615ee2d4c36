"""The outputs that each mode exports."""

from collections.abc import Mapping

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._types import Metric
from harness.reference.estimator.export.outputs.base import ExportOutput
from harness.reference.estimator.export.outputs.predict import PredictOutput
from harness.reference.estimator.export.outputs.supervised import EvalOutput, TrainOutput

DEFAULT_SIGNATURE = tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY


def export_outputs_for_mode(
    mode: str,
    serving_export_outputs: Mapping[str, ExportOutput] | None = None,
    predictions: Tensors | None = None,
    loss: Tensors | None = None,
    metrics: Mapping[str, Metric] | None = None,
) -> dict[str, ExportOutput]:
    """Return a mode's outputs by signature name: the serving outputs for predict, or one output for train or eval.

    Args:
        mode: One of the ModeKeys.
        serving_export_outputs: The outputs for predict. A lone one becomes the default signature too.
        predictions: The predictions, which predict serves if it has no outputs.
        loss, metrics: The loss and the metrics, for train and eval.

    Raises:
        ValueError: The mode is unknown, or none of several serving outputs is the default.
        TypeError: `serving_export_outputs` is not a dict of ExportOutputs.
    """
    if mode == ModeKeys.PREDICT:
        return _serving_outputs(serving_export_outputs, predictions)
    if mode == ModeKeys.TRAIN:
        return {mode: TrainOutput(loss, predictions, metrics)}
    if mode == ModeKeys.EVAL:
        return {mode: EvalOutput(loss, predictions, metrics)}
    raise ValueError(f"{mode!r} is not a mode. Use ModeKeys.TRAIN, ModeKeys.EVAL or ModeKeys.PREDICT.")


def _serving_outputs(outputs: Mapping[str, ExportOutput] | None, predictions: Tensors) -> dict[str, ExportOutput]:
    if outputs is None:
        return {DEFAULT_SIGNATURE: PredictOutput(predictions)}
    if not isinstance(outputs, dict):
        raise TypeError(f"export_outputs is a {type(outputs).__name__}. Give a dict from signature names to outputs.")
    for name, output in outputs.items():
        if not hasattr(output, "as_signature_def"):  # TensorFlow keeps private copies of these classes.
            raise TypeError(f"export_outputs[{name!r}] is a {type(output).__name__}. Wrap it in a PredictOutput.")
    if not outputs or DEFAULT_SIGNATURE in outputs:
        return dict(outputs)
    if len(outputs) > 1:
        raise ValueError(f"None of the export outputs {list(outputs)} is the default. Name one {DEFAULT_SIGNATURE!r}.")
    (only_output,) = outputs.values()
    return {**outputs, DEFAULT_SIGNATURE: only_output}
