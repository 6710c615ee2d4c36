"""`tf.estimator`, for the releases that no longer have it. docs/estimator.md lists what is supported."""

import tensorflow as tf

from harness.reference._unsupported import unsupported
from harness.reference.estimator import experimental, export, inputs, tpu
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._estimator import Estimator, add_metrics
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._refusals import canned
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator._warm_start import WarmStartSettings
from harness.reference.estimator.export.example_specs import classifier_parse_example_spec, regressor_parse_example_spec
from harness.reference.estimator.export.exporters import BestExporter, Exporter, FinalExporter, LatestExporter
from harness.reference.estimator.export.outputs.by_mode import export_outputs_for_mode
from harness.reference.estimator.heads.base import Head
from harness.reference.estimator.heads.binary import BinaryClassHead
from harness.reference.estimator.heads.multi_class import MultiClassHead
from harness.reference.estimator.heads.multi_head import MultiHead
from harness.reference.estimator.heads.regression import LogisticRegressionHead, PoissonRegressionHead, RegressionHead
from harness.reference.estimator.training.train_and_evaluate import EvalSpec, TrainSpec, train_and_evaluate

# These were always TensorFlow's own, and it still has them.
CheckpointSaverHook = tf.compat.v1.train.CheckpointSaverHook
CheckpointSaverListener = tf.compat.v1.train.CheckpointSaverListener
FeedFnHook = tf.compat.v1.train.FeedFnHook
FinalOpsHook = tf.compat.v1.train.FinalOpsHook
GlobalStepWaiterHook = tf.compat.v1.train.GlobalStepWaiterHook
LoggingTensorHook = tf.compat.v1.train.LoggingTensorHook
NanLossDuringTrainingError = tf.compat.v1.train.NanLossDuringTrainingError
NanTensorHook = tf.compat.v1.train.NanTensorHook
ProfilerHook = tf.compat.v1.train.ProfilerHook
SecondOrStepTimer = tf.compat.v1.train.SecondOrStepTimer
SessionRunArgs = tf.compat.v1.train.SessionRunArgs
SessionRunContext = tf.compat.v1.train.SessionRunContext
SessionRunHook = tf.compat.v1.train.SessionRunHook
SessionRunValues = tf.compat.v1.train.SessionRunValues
StepCounterHook = tf.compat.v1.train.StepCounterHook
StopAtStepHook = tf.compat.v1.train.StopAtStepHook
SummarySaverHook = tf.compat.v1.train.SummarySaverHook
VocabInfo = tf.compat.v1.train.VocabInfo

BaselineClassifier = canned("BaselineClassifier")
BaselineEstimator = canned("BaselineEstimator")
BaselineRegressor = canned("BaselineRegressor")
DNNClassifier = canned("DNNClassifier")
DNNEstimator = canned("DNNEstimator")
DNNRegressor = canned("DNNRegressor")
DNNLinearCombinedClassifier = canned("DNNLinearCombinedClassifier")
DNNLinearCombinedEstimator = canned("DNNLinearCombinedEstimator")
DNNLinearCombinedRegressor = canned("DNNLinearCombinedRegressor")
LinearClassifier = canned("LinearClassifier")
LinearEstimator = canned("LinearEstimator")
LinearRegressor = canned("LinearRegressor")
MultiLabelHead = unsupported("tf.estimator.MultiLabelHead", "Use a MultiHead of one BinaryClassHead for each label.")

__all__ = [
    "BaselineClassifier",
    "BaselineEstimator",
    "BaselineRegressor",
    "BestExporter",
    "BinaryClassHead",
    "CheckpointSaverHook",
    "CheckpointSaverListener",
    "DNNClassifier",
    "DNNEstimator",
    "DNNLinearCombinedClassifier",
    "DNNLinearCombinedEstimator",
    "DNNLinearCombinedRegressor",
    "DNNRegressor",
    "Estimator",
    "EstimatorSpec",
    "EvalSpec",
    "Exporter",
    "FeedFnHook",
    "FinalExporter",
    "FinalOpsHook",
    "GlobalStepWaiterHook",
    "Head",
    "LatestExporter",
    "LinearClassifier",
    "LinearEstimator",
    "LinearRegressor",
    "LoggingTensorHook",
    "LogisticRegressionHead",
    "ModeKeys",
    "MultiClassHead",
    "MultiHead",
    "MultiLabelHead",
    "NanLossDuringTrainingError",
    "NanTensorHook",
    "PoissonRegressionHead",
    "ProfilerHook",
    "RegressionHead",
    "RunConfig",
    "SecondOrStepTimer",
    "SessionRunArgs",
    "SessionRunContext",
    "SessionRunHook",
    "SessionRunValues",
    "StepCounterHook",
    "StopAtStepHook",
    "SummarySaverHook",
    "TrainSpec",
    "VocabInfo",
    "WarmStartSettings",
    "add_metrics",
    "classifier_parse_example_spec",
    "experimental",
    "export",
    "export_outputs_for_mode",
    "inputs",
    "regressor_parse_example_spec",
    "tpu",
    "train_and_evaluate",
]
