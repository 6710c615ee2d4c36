"""The head of a classifier with any count of classes."""

from collections.abc import Sequence

from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.heads.binary import BinaryClassHead
from harness.reference.estimator.heads.multi_class import MultiClassHead


def classifier_head(
    n_classes: int,
    weight_column: str | FeatureColumn | None,
    label_vocabulary: Sequence[str] | None,
    loss_reduction: str,
) -> BinaryClassHead | MultiClassHead:
    """Return a BinaryClassHead for two classes, and a MultiClassHead for more."""
    if n_classes == 2:
        return BinaryClassHead(weight_column, label_vocabulary=label_vocabulary, loss_reduction=loss_reduction)
    return MultiClassHead(n_classes, weight_column, label_vocabulary, loss_reduction)
