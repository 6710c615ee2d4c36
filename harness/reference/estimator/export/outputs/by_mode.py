"""The outputs that each mode exports."""

from typing import Any

import tensorflow as tf

from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator.export.outputs.base import ExportOutput
from harness.reference.estimator.export.outputs.predict import PredictOutput
from harness.reference.estimator.export.outputs.supervised import EvalOutput, TrainOutput

DEFAULT_KEY = tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY


def export_outputs_for_mode(
    mode: str, serving_export_outputs: Any = None, predictions: Any = None, loss: Any = None, metrics: Any = None
) -> dict[str, ExportOutput]:
    """By signature name: the serving outputs for predict, and one supervised output for train or eval."""
    if mode == ModeKeys.PREDICT:
        return _serving_outputs(serving_export_outputs, predictions)
    if mode == ModeKeys.TRAIN:
        return {mode: TrainOutput(loss, predictions, metrics)}
    if mode == ModeKeys.EVAL:
        return {mode: EvalOutput(loss, predictions, metrics)}
    raise ValueError(f"{mode!r} is not a mode. Use ModeKeys.TRAIN, ModeKeys.EVAL or ModeKeys.PREDICT.")


def _serving_outputs(outputs: Any, predictions: Any) -> dict[str, ExportOutput]:
    if outputs is None:
        return {DEFAULT_KEY: PredictOutput(predictions)}
    if not isinstance(outputs, dict):
        raise TypeError(f"export_outputs is a {type(outputs).__name__}. Give a dict from signature names to outputs.")
    for name, output in outputs.items():
        if not isinstance(output, ExportOutput):
            raise TypeError(f"export_outputs[{name!r}] is a {type(output).__name__}. Wrap it in a PredictOutput.")
    if not outputs or DEFAULT_KEY in outputs:
        return dict(outputs)
    if len(outputs) > 1:
        raise ValueError(f"None of the export outputs {list(outputs)} is the default. Name one {DEFAULT_KEY!r}.")
    return {**outputs, DEFAULT_KEY: next(iter(outputs.values()))}
