"""Names for the functions and values that users hand to an Estimator."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import tensorflow as tf

from harness.compat.types import KerasMetric, Nest, Tensors

Hook: TypeAlias = tf.compat.v1.train.SessionRunHook
Listener: TypeAlias = tf.compat.v1.train.CheckpointSaverListener
Scaffold: TypeAlias = tf.compat.v1.train.Scaffold

Params: TypeAlias = Any
"""The user's hyperparameters: usually a dict, though any object that can be copied will do."""

InputFn: TypeAlias = Callable[..., tf.data.Dataset | Tensors | tuple[Tensors, Tensors]]
"""A function of any of `mode`, `params` and `config` that returns features, (features, labels), or a dataset."""

MetricPair: TypeAlias = tuple[tf.Tensor, tf.Tensor | tf.Operation]
"""A metric's value, and the op that adds one batch to it."""

Metric: TypeAlias = MetricPair | KerasMetric
"""A metric as users give it."""

MetricFn: TypeAlias = Callable[..., Mapping[str, Metric]]
"""A function of any of `features`, `labels`, `predictions` and `config` that returns metrics by name."""

EvalResult: TypeAlias = dict[str, Nest]
"""The value of each metric after an evaluation, with `loss` and `global_step`."""

PredictionKey: TypeAlias = str | tuple[str, str]
"""The name of a prediction. A MultiHead's is the head's name, and then the prediction's."""

Warn: TypeAlias = Callable[[str], None]
"""A function that shows the user a warning."""

FeatureColumn: TypeAlias = Any
"""A column made by `tf.feature_column`. They have no public class."""

ParsedFeature: TypeAlias = (
    tf.io.FixedLenFeature
    | tf.io.FixedLenSequenceFeature
    | tf.io.VarLenFeature
    | tf.io.SparseFeature
    | tf.io.RaggedFeature
)
"""How `tf.io.parse_example` reads one feature."""
