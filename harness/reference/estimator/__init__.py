"""`tf.estimator`, for the releases that no longer have it. docs/estimator.md lists what is supported."""

import tensorflow as tf

from harness.reference.estimator import experimental as experimental
from harness.reference.estimator import export as export
from harness.reference.estimator import inputs as inputs
from harness.reference.estimator import tpu as tpu
from harness.reference.estimator._config import RunConfig as RunConfig
from harness.reference.estimator._estimator import Estimator as Estimator
from harness.reference.estimator._estimator import add_metrics as add_metrics
from harness.reference.estimator._modes import ModeKeys as ModeKeys
from harness.reference.estimator._spec import EstimatorSpec as EstimatorSpec
from harness.reference.estimator._warm_start import WarmStartSettings as WarmStartSettings
from harness.reference.estimator.canned.estimators import BaselineClassifier as BaselineClassifier
from harness.reference.estimator.canned.estimators import BaselineEstimator as BaselineEstimator
from harness.reference.estimator.canned.estimators import BaselineRegressor as BaselineRegressor
from harness.reference.estimator.canned.estimators import DNNClassifier as DNNClassifier
from harness.reference.estimator.canned.estimators import DNNEstimator as DNNEstimator
from harness.reference.estimator.canned.estimators import DNNLinearCombinedClassifier as DNNLinearCombinedClassifier
from harness.reference.estimator.canned.estimators import DNNLinearCombinedEstimator as DNNLinearCombinedEstimator
from harness.reference.estimator.canned.estimators import DNNLinearCombinedRegressor as DNNLinearCombinedRegressor
from harness.reference.estimator.canned.estimators import DNNRegressor as DNNRegressor
from harness.reference.estimator.canned.estimators import LinearClassifier as LinearClassifier
from harness.reference.estimator.canned.estimators import LinearEstimator as LinearEstimator
from harness.reference.estimator.canned.estimators import LinearRegressor as LinearRegressor
from harness.reference.estimator.export.example_specs import (
    classifier_parse_example_spec as classifier_parse_example_spec,
)
from harness.reference.estimator.export.example_specs import (
    regressor_parse_example_spec as regressor_parse_example_spec,
)
from harness.reference.estimator.export.exporters import BestExporter as BestExporter
from harness.reference.estimator.export.exporters import Exporter as Exporter
from harness.reference.estimator.export.exporters import FinalExporter as FinalExporter
from harness.reference.estimator.export.exporters import LatestExporter as LatestExporter
from harness.reference.estimator.export.outputs.by_mode import export_outputs_for_mode as export_outputs_for_mode
from harness.reference.estimator.heads.base import Head as Head
from harness.reference.estimator.heads.binary import BinaryClassHead as BinaryClassHead
from harness.reference.estimator.heads.logistic_regression import LogisticRegressionHead as LogisticRegressionHead
from harness.reference.estimator.heads.multi_class import MultiClassHead as MultiClassHead
from harness.reference.estimator.heads.multi_head import MultiHead as MultiHead
from harness.reference.estimator.heads.multi_label import MultiLabelHead as MultiLabelHead
from harness.reference.estimator.heads.poisson_regression import PoissonRegressionHead as PoissonRegressionHead
from harness.reference.estimator.heads.regression import RegressionHead as RegressionHead
from harness.reference.estimator.training.specs import EvalSpec as EvalSpec
from harness.reference.estimator.training.specs import TrainSpec as TrainSpec
from harness.reference.estimator.training.train_and_evaluate import train_and_evaluate as train_and_evaluate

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

# Every name above is public, so a new one takes one line. Importing from a folder also binds the folder's name here.
_NOT_PUBLIC = ("tf", "canned", "distribution", "heads", "metrics", "training")
__all__ = sorted(name for name in dir() if not name.startswith("_") and name not in _NOT_PUBLIC)

# Last, because the v1 API starts from the names above.
from harness.reference.estimator import v1 as v1  # noqa: E402
