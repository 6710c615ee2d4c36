"""`tf.estimator.experimental`: early stopping, logit functions and the supervised input receiver."""

from harness.reference.estimator._refusals import canned
from harness.reference.estimator.canned.dnn import dnn_logit_fn_builder
from harness.reference.estimator.canned.linear import linear_logit_fn_builder
from harness.reference.estimator.export.receivers import build_raw_supervised_input_receiver_fn
from harness.reference.estimator.heads.logit_fn import call_logit_fn
from harness.reference.estimator.training.early_stopping import (
    make_early_stopping_hook,
    make_stop_at_checkpoint_step_hook,
    stop_if_higher_hook,
    stop_if_lower_hook,
    stop_if_no_decrease_hook,
    stop_if_no_increase_hook,
)
from harness.reference.estimator.training.in_memory_evaluator import InMemoryEvaluatorHook

KMeans = canned("experimental.KMeans")
LinearSDCA = canned("experimental.LinearSDCA")
RNNClassifier = canned("experimental.RNNClassifier")
RNNEstimator = canned("experimental.RNNEstimator")

__all__ = [
    "InMemoryEvaluatorHook",
    "KMeans",
    "LinearSDCA",
    "RNNClassifier",
    "RNNEstimator",
    "build_raw_supervised_input_receiver_fn",
    "call_logit_fn",
    "dnn_logit_fn_builder",
    "linear_logit_fn_builder",
    "make_early_stopping_hook",
    "make_stop_at_checkpoint_step_hook",
    "stop_if_higher_hook",
    "stop_if_lower_hook",
    "stop_if_no_decrease_hook",
    "stop_if_no_increase_hook",
]
