"""Choosing a round's winner on held-out data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Evaluator:
    """`metric_name` is `adanet_loss`, `loss`, or a metric of the head or of the `metric_fn`."""

    class Objective:
        MINIMIZE = "minimize"
        MAXIMIZE = "maximize"

    input_fn: Callable[..., Any]
    metric_name: str = "adanet_loss"
    objective: str = Objective.MINIMIZE
    steps: int | None = None

    def __post_init__(self) -> None:
        if self.objective not in (self.Objective.MINIMIZE, self.Objective.MAXIMIZE):
            raise ValueError(f"objective is {self.objective!r}. Use 'minimize' or 'maximize'.")
