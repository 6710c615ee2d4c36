"""The held-out data and the metric by which a round's winner is chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Evaluator:
    """Chooses each round's winner on held-out data, and not by its training loss.

    Args:
        input_fn: A function that gives the features and labels to score on.
        metric_name: `adanet_loss`, `loss`, or a metric of the head or of the estimator's `metric_fn`.
        objective: Whether the lowest value wins or the highest: one of `Evaluator.Objective`.
        steps: How many batches to score. The default is all of them.

    Raises:
        ValueError: `objective` is unknown.
    """

    class Objective:
        """Which end of the metric is the better."""

        MINIMIZE = "minimize"
        MAXIMIZE = "maximize"

    input_fn: Callable[..., Any]
    metric_name: str = "adanet_loss"
    objective: str = Objective.MINIMIZE
    steps: int | None = None

    def __post_init__(self) -> None:
        if self.objective not in (self.Objective.MINIMIZE, self.Objective.MAXIMIZE):
            raise ValueError(f"objective is {self.objective!r}. Use 'minimize' or 'maximize'.")
