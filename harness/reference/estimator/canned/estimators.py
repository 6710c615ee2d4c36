"""The canned estimators of `tf.estimator`. Each only hands its arguments to a head and a model function."""

from collections.abc import Iterable, Sequence

import tensorflow as tf

from harness.compat.types import FeatureColumn, PathLike
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._estimator import Estimator
from harness.reference.estimator._warm_start import WarmStartSettings
from harness.reference.estimator.canned import model_fns
from harness.reference.estimator.canned.combined import Wide
from harness.reference.estimator.canned.dnn import Activation, DeepLayers
from harness.reference.estimator.canned.optimizers import OptimizerChoice
from harness.reference.estimator.heads.base import Head
from harness.reference.estimator.heads.classifier import classifier_head
from harness.reference.estimator.heads.regression import RegressionHead
from harness.reference.estimator.heads.single_task import SUM_OVER_BATCH_SIZE


class BaselineEstimator(Estimator):
    """A model that ignores the features, and learns the best constant logits. Real models are measured against it.

    Args:
        head: The task: its loss, predictions and metrics.
        model_dir, config: As for `Estimator`.
        optimizer: `Adagrad`, `Adam`, `Ftrl`, `RMSProp` or `SGD`, a Keras optimizer, or a function that returns one.
            By name, its learning rate is 0.3.
    """

    def __init__(
        self,
        head: Head,
        model_dir: PathLike | None = None,
        optimizer: OptimizerChoice = "Ftrl",
        config: RunConfig | None = None,
    ) -> None:
        model_fn = model_fns.baseline(head, optimizer)
        super().__init__(model_fn, model_dir, config)


class BaselineClassifier(Estimator):
    """A `BaselineEstimator` that picks one of several classes. The other arguments are as there.

    Args:
        n_classes: The count of classes.
        weight_column, label_vocabulary, loss_reduction: As for `MultiClassHead`.
    """

    def __init__(
        self,
        model_dir: PathLike | None = None,
        n_classes: int = 2,
        weight_column: str | FeatureColumn | None = None,
        label_vocabulary: Sequence[str] | None = None,
        optimizer: OptimizerChoice = "Ftrl",
        config: RunConfig | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
    ) -> None:
        head = classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        model_fn = model_fns.baseline(head, optimizer, weight_column)
        super().__init__(model_fn, model_dir, config)


class BaselineRegressor(Estimator):
    """A `BaselineEstimator` that predicts numbers. The other arguments are as there.

    Args:
        label_dimension, weight_column, loss_reduction: As for `RegressionHead`.
    """

    def __init__(
        self,
        model_dir: PathLike | None = None,
        label_dimension: int = 1,
        weight_column: str | FeatureColumn | None = None,
        optimizer: OptimizerChoice = "Ftrl",
        config: RunConfig | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction)
        model_fn = model_fns.baseline(head, optimizer, weight_column)
        super().__init__(model_fn, model_dir, config)


class LinearEstimator(Estimator):
    """A model whose logits are a weighted sum of the feature columns.

    Args:
        head: The task: its loss, predictions and metrics.
        feature_columns: Dense or categorical columns.
        model_dir, config, warm_start_from: As for `Estimator`.
        optimizer: `Adagrad`, `Adam`, `Ftrl`, `RMSProp` or `SGD`, a Keras optimizer, or a function that returns one.
            By name, its learning rate is 0.2.
        sparse_combiner: How the weights of an example's several categories become one: `sum`, `mean` or `sqrtn`.
    """

    def __init__(
        self,
        head: Head,
        feature_columns: Iterable[FeatureColumn],
        model_dir: PathLike | None = None,
        optimizer: OptimizerChoice = "Ftrl",
        config: RunConfig | None = None,
        sparse_combiner: str = "sum",
        warm_start_from: PathLike | WarmStartSettings | None = None,
    ) -> None:
        model_fn = model_fns.linear(head, feature_columns, optimizer, sparse_combiner)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class LinearClassifier(Estimator):
    """A `LinearEstimator` that picks one of several classes. The other arguments are as there.

    Args:
        n_classes: The count of classes.
        weight_column, label_vocabulary, loss_reduction: As for `MultiClassHead`.
    """

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn],
        model_dir: PathLike | None = None,
        n_classes: int = 2,
        weight_column: str | FeatureColumn | None = None,
        label_vocabulary: Sequence[str] | None = None,
        optimizer: OptimizerChoice = "Ftrl",
        config: RunConfig | None = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        sparse_combiner: str = "sum",
    ) -> None:
        head = classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        model_fn = model_fns.linear(head, feature_columns, optimizer, sparse_combiner)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class LinearRegressor(Estimator):
    """A `LinearEstimator` that predicts numbers. The other arguments are as there.

    Args:
        label_dimension, weight_column, loss_reduction: As for `RegressionHead`.
    """

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn],
        model_dir: PathLike | None = None,
        label_dimension: int = 1,
        weight_column: str | FeatureColumn | None = None,
        optimizer: OptimizerChoice = "Ftrl",
        config: RunConfig | None = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        sparse_combiner: str = "sum",
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction)
        model_fn = model_fns.linear(head, feature_columns, optimizer, sparse_combiner)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNEstimator(Estimator):
    """A model of dense layers on feature columns.

    Args:
        head: The task: its loss, predictions and metrics.
        hidden_units: The width of each hidden layer.
        feature_columns: Dense columns. Wrap a categorical one in an embedding or indicator column.
        model_dir, config, warm_start_from: As for `Estimator`.
        optimizer: `Adagrad`, `Adam`, `Ftrl`, `RMSProp` or `SGD`, a Keras optimizer, or a function that returns one.
            By name, it has Keras's default learning rate.
        activation_fn: The activation of the hidden layers.
        dropout: The share of each hidden layer's outputs to drop in training.
        batch_norm: Whether batch normalization follows each hidden layer.
    """

    def __init__(
        self,
        head: Head,
        hidden_units: Iterable[int],
        feature_columns: Iterable[FeatureColumn],
        model_dir: PathLike | None = None,
        optimizer: OptimizerChoice = "Adagrad",
        activation_fn: Activation = tf.nn.relu,
        dropout: float | None = None,
        config: RunConfig | None = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        batch_norm: bool = False,
    ) -> None:
        layers = DeepLayers(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
        model_fn = model_fns.dnn(head, layers, optimizer)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNClassifier(Estimator):
    """A `DNNEstimator` that picks one of several classes. The other arguments are as there.

    Args:
        n_classes: The count of classes.
        weight_column, label_vocabulary, loss_reduction: As for `MultiClassHead`.

    Example:
        classifier = DNNClassifier([64, 32], [tf.feature_column.numeric_column("x", 4)], "models/iris", n_classes=3)
        classifier.train(train_input_fn, steps=1000)
    """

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
        config: RunConfig | None = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        batch_norm: bool = False,
    ) -> None:
        head = classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        layers = DeepLayers(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
        model_fn = model_fns.dnn(head, layers, optimizer)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNRegressor(Estimator):
    """A `DNNEstimator` that predicts numbers. The other arguments are as there.

    Args:
        label_dimension, weight_column, loss_reduction: As for `RegressionHead`.
    """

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
        config: RunConfig | None = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        batch_norm: bool = False,
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction)
        layers = DeepLayers(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
        model_fn = model_fns.dnn(head, layers, optimizer)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNLinearCombinedEstimator(Estimator):
    """A wide and deep model: the logits of a linear model and of a DNN, added. Each has its own optimizer.

    Args:
        head: The task: its loss, predictions and metrics.
        model_dir, config: As for `Estimator`.
        linear_feature_columns, linear_optimizer, linear_sparse_combiner: As for `LinearEstimator`. By name, the
            optimizer's learning rate is at most 0.005.
        dnn_feature_columns, dnn_optimizer, dnn_hidden_units, dnn_activation_fn, dnn_dropout, batch_norm: As for
            `DNNEstimator`. By name, the optimizer's learning rate is 0.001.

    Raises:
        ValueError: Neither part has feature columns.
    """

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
        config: RunConfig | None = None,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        wide = Wide(linear_feature_columns, linear_optimizer, linear_sparse_combiner)
        deep = DeepLayers(dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm)
        model_fn = model_fns.combined(head, wide, deep, dnn_optimizer)
        super().__init__(model_fn, model_dir, config)


class DNNLinearCombinedClassifier(Estimator):
    """A `DNNLinearCombinedEstimator` that picks one of several classes. The other arguments are as there.

    Args:
        n_classes: The count of classes.
        weight_column, label_vocabulary, loss_reduction: As for `MultiClassHead`.
    """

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
        config: RunConfig | None = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        wide = Wide(linear_feature_columns, linear_optimizer, linear_sparse_combiner)
        deep = DeepLayers(dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm)
        model_fn = model_fns.combined(head, wide, deep, dnn_optimizer)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNLinearCombinedRegressor(Estimator):
    """A `DNNLinearCombinedEstimator` that predicts numbers. The other arguments are as there.

    Args:
        label_dimension, weight_column, loss_reduction: As for `RegressionHead`.
    """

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
        config: RunConfig | None = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction)
        wide = Wide(linear_feature_columns, linear_optimizer, linear_sparse_combiner)
        deep = DeepLayers(dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm)
        model_fn = model_fns.combined(head, wide, deep, dnn_optimizer)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)
