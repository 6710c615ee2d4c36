"""`tf.estimator.export`: input receivers and export outputs."""

from harness.reference.estimator.export.outputs.base import ExportOutput
from harness.reference.estimator.export.outputs.classification import ClassificationOutput
from harness.reference.estimator.export.outputs.predict import PredictOutput
from harness.reference.estimator.export.outputs.regression import RegressionOutput
from harness.reference.estimator.export.outputs.supervised import EvalOutput, TrainOutput
from harness.reference.estimator.export.receivers import (
    ServingInputReceiver,
    SupervisedInputReceiver,
    TensorServingInputReceiver,
    build_parsing_serving_input_receiver_fn,
    build_raw_serving_input_receiver_fn,
)

__all__ = [
    "ClassificationOutput",
    "EvalOutput",
    "ExportOutput",
    "PredictOutput",
    "RegressionOutput",
    "ServingInputReceiver",
    "SupervisedInputReceiver",
    "TensorServingInputReceiver",
    "TrainOutput",
    "build_parsing_serving_input_receiver_fn",
    "build_raw_serving_input_receiver_fn",
]
