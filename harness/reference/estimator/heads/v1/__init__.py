"""The heads of the v1 canned estimators. By default they sum their losses, and they use v1 optimizers and metrics."""

from collections.abc import Sequence

from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.heads.regression import InverseLinkFn
from harness.reference.estimator.heads.task import LossFn
from harness.reference.estimator.heads.v1.base import Head as Head
from harness.reference.estimator.heads.v1.binary import BinaryHead
from harness.reference.estimator.heads.v1.multi_class import MultiClassHead
from harness.reference.estimator.heads.v1.regression import RegressionHead
from harness.reference.estimator.heads.v1.single_task import SUM, Reduction


def regression_head(
    weight_column: str | FeatureColumn | None = None,
    label_dimension: int = 1,
    loss_reduction: str = SUM,
    loss_fn: LossFn | None = None,
    inverse_link_fn: InverseLinkFn | None = None,
    name: str | None = None,
) -> RegressionHead:
    """Return a head that predicts numbers. The arguments are those of RegressionHead, with a v1 reduction."""
    _require_one_loss(loss_reduction)
    return RegressionHead(label_dimension, weight_column, loss_reduction, loss_fn, inverse_link_fn, name)


def binary_head(
    weight_column: str | FeatureColumn | None = None,
    thresholds: Sequence[float] | None = None,
    label_vocabulary: Sequence[str] | None = None,
    loss_reduction: str = SUM,
    loss_fn: LossFn | None = None,
    name: str | None = None,
) -> BinaryHead:
    """Return a head for two classes. The arguments are those of BinaryClassHead, with a v1 reduction."""
    if not isinstance(label_vocabulary, list | tuple | None):
        raise TypeError(f"label_vocabulary is {label_vocabulary!r}. Give a list of the two names.")
    _require_one_loss(loss_reduction)
    return BinaryHead(weight_column, thresholds, label_vocabulary, loss_reduction, loss_fn, name)


def multi_class_head(
    n_classes: int,
    weight_column: str | FeatureColumn | None = None,
    label_vocabulary: Sequence[str] | None = None,
    loss_reduction: str = SUM,
    loss_fn: LossFn | None = None,
    name: str | None = None,
) -> MultiClassHead:
    """Return a head for three or more classes. The arguments are those of MultiClassHead, with a v1 reduction."""
    _require_one_loss(loss_reduction)
    return MultiClassHead(n_classes, weight_column, label_vocabulary, loss_reduction, loss_fn, name)


def classifier_head(
    n_classes: int,
    weight_column: str | FeatureColumn | None,
    label_vocabulary: Sequence[str] | None,
    loss_reduction: str,
) -> BinaryHead | MultiClassHead:
    """Return a binary head for two classes, and a multi-class head for more."""
    if n_classes == 2:
        return binary_head(weight_column, label_vocabulary=label_vocabulary, loss_reduction=loss_reduction)
    return multi_class_head(n_classes, weight_column, label_vocabulary, loss_reduction)


def _require_one_loss(loss_reduction: str) -> None:
    """Refuse to keep each example's loss, which only a subclass that builds its own spec can train on."""
    if loss_reduction == Reduction.NONE:
        raise ValueError(f"loss_reduction is {loss_reduction!r}, and training needs one loss. Use {SUM!r}.")
