"""The canned estimators of `tf.compat.v1.estimator`. Each only hands its arguments to a head and a model function.

They also take the feature columns of TensorFlow 1. A partitioner cuts the columns' variables into parts.
"""

from collections.abc import Iterable, Sequence

import tensorflow as tf

from harness.compat.types import FeatureColumn, PathLike
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._estimator import Estimator
from harness.reference.estimator._warm_start import WarmStartSettings
from harness.reference.estimator.canned import model_fns_v1
from harness.reference.estimator.canned.combined import Wide
from harness.reference.estimator.canned.dnn import Activation, DeepLayers, Partitioner
from harness.reference.estimator.canned.optimizers import OptimizerChoice
from harness.reference.estimator.heads.v1 import Head, classifier_head, regression_head
from harness.reference.estimator.heads.v1.single_task import SUM


class BaselineEstimator(Estimator):
    """`tf.estimator.BaselineEstimator`, with an optimizer of `tf.compat.v1.train`."""

    def __init__(
        self,
        head: Head,
        model_dir: PathLike | None = None,
        optimizer: OptimizerChoice = "Ftrl",
        config: RunConfig | None = None,
    ) -> None:
        model_fn = model_fns_v1.baseline(head, optimizer)
        super().__init__(model_fn, model_dir, config)


class BaselineClassifier(Estimator):
    """`tf.estimator.BaselineClassifier`, with an optimizer of `tf.compat.v1.train` and a summed loss."""

    def __init__(
        self,
        model_dir: PathLike | None = None,
        n_classes: int = 2,
        weight_column: str | FeatureColumn | None = None,
        label_vocabulary: Sequence[str] | None = None,
        optimizer: OptimizerChoice = "Ftrl",
        config: RunConfig | None = None,
        loss_reduction: str = SUM,
    ) -> None:
        head = classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        model_fn = model_fns_v1.baseline(head, optimizer, weight_column)
        super().__init__(model_fn, model_dir, config)


class BaselineRegressor(Estimator):
    """`tf.estimator.BaselineRegressor`, with an optimizer of `tf.compat.v1.train` and a summed loss."""

    def __init__(
        self,
        model_dir: PathLike | None = None,
        label_dimension: int = 1,
        weight_column: str | FeatureColumn | None = None,
        optimizer: OptimizerChoice = "Ftrl",
        config: RunConfig | None = None,
        loss_reduction: str = SUM,
    ) -> None:
        head = regression_head(weight_column, label_dimension, loss_reduction)
        model_fn = model_fns_v1.baseline(head, optimizer, weight_column)
        super().__init__(model_fn, model_dir, config)


class LinearEstimator(Estimator):
    """`tf.estimator.LinearEstimator`, with an optimizer of `tf.compat.v1.train` and a partitioner."""

    def __init__(
        self,
        head: Head,
        feature_columns: Iterable[FeatureColumn],
        model_dir: PathLike | None = None,
        optimizer: OptimizerChoice = "Ftrl",
        config: RunConfig | None = None,
        partitioner: Partitioner | None = None,
        sparse_combiner: str = "sum",
        warm_start_from: PathLike | WarmStartSettings | None = None,
    ) -> None:
        model_fn = model_fns_v1.linear(head, feature_columns, optimizer, sparse_combiner, partitioner)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class LinearClassifier(Estimator):
    """`tf.estimator.LinearClassifier`, with an optimizer of `tf.compat.v1.train`, a partitioner and a summed loss."""

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn],
        model_dir: PathLike | None = None,
        n_classes: int = 2,
        weight_column: str | FeatureColumn | None = None,
        label_vocabulary: Sequence[str] | None = None,
        optimizer: OptimizerChoice = "Ftrl",
        config: RunConfig | None = None,
        partitioner: Partitioner | None = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        loss_reduction: str = SUM,
        sparse_combiner: str = "sum",
    ) -> None:
        head = classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        model_fn = model_fns_v1.linear(head, feature_columns, optimizer, sparse_combiner, partitioner)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class LinearRegressor(Estimator):
    """`tf.estimator.LinearRegressor`, with an optimizer of `tf.compat.v1.train`, a partitioner and a summed loss."""

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn],
        model_dir: PathLike | None = None,
        label_dimension: int = 1,
        weight_column: str | FeatureColumn | None = None,
        optimizer: OptimizerChoice = "Ftrl",
        config: RunConfig | None = None,
        partitioner: Partitioner | None = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        loss_reduction: str = SUM,
        sparse_combiner: str = "sum",
    ) -> None:
        head = regression_head(weight_column, label_dimension, loss_reduction)
        model_fn = model_fns_v1.linear(head, feature_columns, optimizer, sparse_combiner, partitioner)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNEstimator(Estimator):
    """`tf.estimator.DNNEstimator`, with an optimizer of `tf.compat.v1.train` and a partitioner."""

    def __init__(
        self,
        head: Head,
        hidden_units: Iterable[int],
        feature_columns: Iterable[FeatureColumn],
        model_dir: PathLike | None = None,
        optimizer: OptimizerChoice = "Adagrad",
        activation_fn: Activation = tf.nn.relu,
        dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        batch_norm: bool = False,
    ) -> None:
        layers = DeepLayers(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
        model_fn = model_fns_v1.dnn(head, layers, optimizer, input_layer_partitioner)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNClassifier(Estimator):
    """`tf.estimator.DNNClassifier`, with an optimizer of `tf.compat.v1.train`, a partitioner and a summed loss."""

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[FeatureColumn],
        model_dir: PathLike | None = None,
        n_classes: int = 2,
        weight_column: str | FeatureColumn | None = None,
        label_vocabulary: Sequence[str] | None = None,
        optimizer: OptimizerChoice = "Adagrad",
        activation_fn: Activation = tf.nn.relu,
        dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        loss_reduction: str = SUM,
        batch_norm: bool = False,
    ) -> None:
        head = classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        layers = DeepLayers(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
        model_fn = model_fns_v1.dnn(head, layers, optimizer, input_layer_partitioner)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNRegressor(Estimator):
    """`tf.estimator.DNNRegressor`, with an optimizer of `tf.compat.v1.train`, a partitioner and a summed loss."""

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[FeatureColumn],
        model_dir: PathLike | None = None,
        label_dimension: int = 1,
        weight_column: str | FeatureColumn | None = None,
        optimizer: OptimizerChoice = "Adagrad",
        activation_fn: Activation = tf.nn.relu,
        dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        loss_reduction: str = SUM,
        batch_norm: bool = False,
    ) -> None:
        head = regression_head(weight_column, label_dimension, loss_reduction)
        layers = DeepLayers(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
        model_fn = model_fns_v1.dnn(head, layers, optimizer, input_layer_partitioner)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNLinearCombinedEstimator(Estimator):
    """`tf.estimator.DNNLinearCombinedEstimator`, with optimizers of `tf.compat.v1.train` and a partitioner."""

    def __init__(
        self,
        head: Head,
        model_dir: PathLike | None = None,
        linear_feature_columns: Iterable[FeatureColumn] | None = None,
        linear_optimizer: OptimizerChoice = "Ftrl",
        dnn_feature_columns: Iterable[FeatureColumn] | None = None,
        dnn_optimizer: OptimizerChoice = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Activation = tf.nn.relu,
        dnn_dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        wide = Wide(linear_feature_columns, linear_optimizer, linear_sparse_combiner)
        deep = DeepLayers(dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm)
        model_fn = model_fns_v1.combined(head, wide, deep, dnn_optimizer, input_layer_partitioner)
        super().__init__(model_fn, model_dir, config)


class DNNLinearCombinedClassifier(Estimator):
    """As in `tf.estimator`, with optimizers of `tf.compat.v1.train`, a partitioner and a summed loss."""

    def __init__(
        self,
        model_dir: PathLike | None = None,
        linear_feature_columns: Iterable[FeatureColumn] | None = None,
        linear_optimizer: OptimizerChoice = "Ftrl",
        dnn_feature_columns: Iterable[FeatureColumn] | None = None,
        dnn_optimizer: OptimizerChoice = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Activation = tf.nn.relu,
        dnn_dropout: float | None = None,
        n_classes: int = 2,
        weight_column: str | FeatureColumn | None = None,
        label_vocabulary: Sequence[str] | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        loss_reduction: str = SUM,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        wide = Wide(linear_feature_columns, linear_optimizer, linear_sparse_combiner)
        deep = DeepLayers(dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm)
        model_fn = model_fns_v1.combined(head, wide, deep, dnn_optimizer, input_layer_partitioner)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNLinearCombinedRegressor(Estimator):
    """As in `tf.estimator`, with optimizers of `tf.compat.v1.train`, a partitioner and a summed loss."""

    def __init__(
        self,
        model_dir: PathLike | None = None,
        linear_feature_columns: Iterable[FeatureColumn] | None = None,
        linear_optimizer: OptimizerChoice = "Ftrl",
        dnn_feature_columns: Iterable[FeatureColumn] | None = None,
        dnn_optimizer: OptimizerChoice = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Activation = tf.nn.relu,
        dnn_dropout: float | None = None,
        label_dimension: int = 1,
        weight_column: str | FeatureColumn | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        loss_reduction: str = SUM,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = regression_head(weight_column, label_dimension, loss_reduction)
        wide = Wide(linear_feature_columns, linear_optimizer, linear_sparse_combiner)
        deep = DeepLayers(dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm)
        model_fn = model_fns_v1.combined(head, wide, deep, dnn_optimizer, input_layer_partitioner)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)
