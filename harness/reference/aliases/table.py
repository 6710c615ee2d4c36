"""Each private module path of upstream's, and the public names of ours that it holds.

A row also gets the names of its file in `glue/`, if it has one. The folders above a row exist by themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """The names of one module. Each is a dotted path below the v1 or v2 API, whose last part is its name in the module.

    Attributes:
        names: From `tf.estimator`, or from `adanet`.
        v1: From `tf.compat.v1.estimator`.
        versioned: Those that upstream has twice: `X` is that of v1, and `XV2` or `x_v2` that of `tf.estimator`.
        glue: Files in `glue/`, besides the one that is named after the row.
    """

    names: Sequence[str] = ()
    v1: Sequence[str] = ()
    versioned: Sequence[str] = ()
    glue: Sequence[str] = ()


def _canned(family: str) -> list[str]:
    return [f"{family}Classifier", f"{family}Estimator", f"{family}Regressor"]


def _below(module: str, *names: str) -> list[str]:
    return [f"{module}.{name}" for name in names]


_OUTPUTS = _below("export", "ClassificationOutput", "EvalOutput", "ExportOutput", "PredictOutput", "RegressionOutput")
_RECEIVERS = [
    *_below("export", "ServingInputReceiver", "SupervisedInputReceiver", "TensorServingInputReceiver"),
    *_below("export", "build_parsing_serving_input_receiver_fn", "build_raw_serving_input_receiver_fn"),
    "experimental.build_raw_supervised_input_receiver_fn",
]
_STOPPING_HOOKS = [
    *_below("experimental", "make_early_stopping_hook", "stop_if_higher_hook", "stop_if_lower_hook"),
    *_below("experimental", "stop_if_no_decrease_hook", "stop_if_no_increase_hook"),
]
_BASIC_HOOKS = [
    *("CheckpointSaverHook", "CheckpointSaverListener", "FeedFnHook", "FinalOpsHook", "GlobalStepWaiterHook"),
    *("LoggingTensorHook", "NanLossDuringTrainingError", "NanTensorHook", "ProfilerHook", "SecondOrStepTimer"),
    *("StepCounterHook", "StopAtStepHook", "SummarySaverHook"),
]

ESTIMATOR_ROOTS = ("tensorflow_estimator.python.estimator", "tensorflow.python.estimator")

ESTIMATOR = {
    "early_stopping": Row(_STOPPING_HOOKS),
    "estimator": Row(["VocabInfo", "WarmStartSettings"], versioned=["Estimator"]),
    "exporter": Row(["BestExporter", "Exporter", "FinalExporter", "LatestExporter"]),
    "extenders": Row(["add_metrics"]),
    "gc": Row(),
    "keras": Row(glue=["keras_lib"]),
    "keras_lib": Row(),
    "mode_keys": Row(["ModeKeys"]),
    "model_fn": Row(["EstimatorSpec", "ModeKeys", "experimental.call_logit_fn"], glue=["tpu_spec"]),
    "run_config": Row(["RunConfig"]),
    "training": Row(["EvalSpec", "TrainSpec", "train_and_evaluate"]),
    "util": Row(),
    # Canned estimators.
    "canned.baseline": Row(versioned=_canned("Baseline")),
    "canned.dnn": Row(v1=["experimental.dnn_logit_fn_builder"], versioned=_canned("DNN")),
    "canned.dnn_linear_combined": Row(versioned=_canned("DNNLinearCombined")),
    "canned.head": Row(),
    "canned.kmeans": Row(),
    "canned.linear": Row(["experimental.LinearSDCA"], ["experimental.linear_logit_fn_builder"], _canned("Linear")),
    "canned.metric_keys": Row(),
    "canned.optimizers": Row(),
    "canned.parsing_utils": Row(versioned=["classifier_parse_example_spec", "regressor_parse_example_spec"]),
    "canned.prediction_keys": Row(),
    "canned.rnn": Row(["experimental.RNNClassifier", "experimental.RNNEstimator"]),
    # Export.
    "export.export": Row(_RECEIVERS),
    "export.export_lib": Row(
        [*_RECEIVERS, *_OUTPUTS, "export.TrainOutput", "export_outputs_for_mode"],
        glue=["export_export_output"],
    ),
    "export.export_output": Row([*_OUTPUTS, "export.TrainOutput"]),
    # Heads.
    "head.base_head": Row(["Head"]),
    "head.binary_class_head": Row(["BinaryClassHead"]),
    "head.head_utils": Row(),
    "head.multi_class_head": Row(["MultiClassHead"]),
    "head.multi_head": Row(["MultiHead"]),
    "head.multi_label_head": Row(["MultiLabelHead"]),
    "head.regression_head": Row(["LogisticRegressionHead", "PoissonRegressionHead", "RegressionHead"]),
    # Hooks and inputs.
    "hooks.basic_session_run_hooks": Row(_BASIC_HOOKS),
    "hooks.hooks": Row(_below("experimental", "InMemoryEvaluatorHook", "make_stop_at_checkpoint_step_hook")),
    "hooks.session_run_hook": Row(["SessionRunArgs", "SessionRunContext", "SessionRunHook", "SessionRunValues"]),
    "inputs.inputs": Row(v1=_below("inputs", "numpy_input_fn", "pandas_input_fn")),
    "inputs.numpy_io": Row(v1=["inputs.numpy_input_fn"]),
    "inputs.pandas_io": Row(v1=["inputs.pandas_input_fn"]),
    # TPU.
    "tpu.tpu_config": Row(v1=_below("tpu", "InputPipelineConfig", "RunConfig", "TPUConfig")),
    "tpu.tpu_context": Row(),
    "tpu.tpu_estimator": Row(v1=_below("tpu", "TPUEstimator", "TPUEstimatorSpec")),
    "tpu.util": Row(),
}
"""Below each of ESTIMATOR_ROOTS."""

ALSO_IN_TENSORFLOW = ("tpu.tpu_config", "tpu.tpu_context", "tpu.tpu_estimator", "tpu.util")
"""The rows of ESTIMATOR that are also below `tensorflow.python`."""

TPU_EMBEDDING_OPTIMIZERS = (
    "AdagradParameters",
    "AdamParameters",
    "FtrlParameters",
    "StochasticGradientDescentParameters",
)
"""In `tf.compat.v1.tpu.experimental` up to TF 2.15. They are only for TPU embeddings, which are refused."""

APIS = {
    "tensorflow_estimator.estimator": "v1",
    "tensorflow_estimator._api.v1.estimator": "v1",
    "tensorflow_estimator._api.v2.estimator": "v2",
    "tensorflow_estimator.python.estimator.api._v1.estimator": "v1",
    "tensorflow_estimator.python.estimator.api._v2.estimator": "v2",
    "tensorflow_estimator.python.estimator.estimator_lib": "v1",
    "tensorflow.python.estimator.estimator_lib": "v1",
}
"""The paths that hold the whole v1 or v2 API, besides those in TensorFlow's public namespaces."""

_AUTO_ENSEMBLES = ["AutoEnsembleEstimator", "AutoEnsembleSubestimator", "AutoEnsembleTPUEstimator"]

ADANET = {
    "autoensemble": Row(_AUTO_ENSEMBLES),
    "autoensemble.common": Row(["AutoEnsembleSubestimator"]),
    "autoensemble.estimator": Row(_AUTO_ENSEMBLES),
    "core": Row(["Estimator", "Evaluator", "ReportMaterializer", "Summary", "TPUEstimator"]),
    "core.estimator": Row(["Estimator"]),
    "core.evaluator": Row(["Evaluator"]),
    "core.report_materializer": Row(["ReportMaterializer"]),
    "core.summary": Row(["Summary"]),
    "core.tpu_estimator": Row(["TPUEstimator"]),
    "distributed.placement": Row(
        _below("distributed", "PlacementStrategy", "ReplicationStrategy", "RoundRobinStrategy")
    ),
    "ensemble.ensembler": Row(["ensemble.Ensemble", "Ensembler", "TrainOpSpec"]),
    "ensemble.mean": Row(["MeanEnsemble", "MeanEnsembler"]),
    "ensemble.strategy": Row(["AllStrategy", "Candidate", "GrowStrategy", "SoloStrategy", "Strategy"]),
    "ensemble.weighted": Row(
        ["ComplexityRegularized", "ComplexityRegularizedEnsembler", "MixtureWeightType", "WeightedSubnetwork"]
    ),
    "subnetwork.generator": Row(["Builder", "Generator", "SimpleGenerator", "Subnetwork", "TrainOpSpec"]),
    "subnetwork.report": Row(_below("subnetwork", "MaterializedReport", "Report")),
    "version": Row(["__version__"]),
}
"""Below `adanet`, beside its public modules. The glue file of such a row starts with `adanet_`."""
