"""What the wide and deep models of the v1 and v2 APIs share."""

from collections.abc import Iterable
from dataclasses import dataclass

from harness.compat.types import FeatureColumn
from harness.reference.estimator.canned.dnn import DeepLayers
from harness.reference.estimator.canned.optimizers import (
    COMBINED_LINEAR_LEARNING_RATE,
    OptimizerChoice,
    rate_for_columns,
)


@dataclass(frozen=True)
class Wide:
    """The linear part of a wide and deep model. With no columns, it is left out."""

    columns: Iterable[FeatureColumn] | None
    optimizer: OptimizerChoice
    sparse_combiner: str

    @property
    def learning_rate(self) -> float:
        """The rate of an optimizer that is given by name."""
        return rate_for_columns(COMBINED_LINEAR_LEARNING_RATE, len(list(self.columns or ())))


def check_has_columns(wide: Wide, deep: DeepLayers) -> None:
    """Raise ValueError if neither part has a column."""
    if not wide.columns and not deep.columns:
        raise ValueError("The model has no columns. Give linear_feature_columns, dnn_feature_columns or both.")


def check_has_hidden_layers(deep: DeepLayers) -> None:
    """Raise ValueError if the deep part has no hidden layer, and so would be a second linear one."""
    if not deep.hidden_units:
        raise ValueError("There are dnn_feature_columns, and no dnn_hidden_units. Give the width of each layer.")
