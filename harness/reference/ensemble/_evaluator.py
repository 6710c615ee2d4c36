"""The held-out data and the metric by which a round's winner is chosen."""

import contextlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from harness.compat.types import Nest
from harness.reference.estimator._types import MetricPair


@dataclass(frozen=True)
class Evaluator:
    """Chooses each round's winner on held-out data, and not by its training loss.

    A subclass may override `evaluate` and `objective_fn`.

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

    @property
    def objective_fn(self) -> Callable[[Sequence[float]], np.intp]:
        """The function that gives the index of the best of several scores."""
        if self.objective == self.Objective.MAXIMIZE:
            return np.nanargmax
        return np.nanargmin

    def evaluate(self, sess: tf.compat.v1.Session, ensemble_metrics: Sequence[Mapping[str, MetricPair]]) -> list[float]:
        """Return each ensemble's score, all from the same batches.

        Args:
            sess: A session in which the models' variables are set. Its local variables are reset.
            ensemble_metrics: For each ensemble, its (value, update) pairs by name.

        Raises:
            KeyError: An ensemble has no metric named `metric_name`.
        """
        pairs = [metrics[self.metric_name] for metrics in ensemble_metrics]
        local_variables = sess.graph.get_collection(tf.compat.v1.GraphKeys.LOCAL_VARIABLES)
        sess.run([variable.initializer for variable in local_variables])
        run_updates(sess, [update for _, update in pairs], self.steps)
        return sess.run([value for value, _ in pairs])


def run_updates(session: tf.compat.v1.Session, updates: Nest, steps: int | None) -> None:
    """Run the metrics' updates `steps` times, or until the input ends."""
    with contextlib.suppress(tf.errors.OutOfRangeError):
        for _ in itertools.islice(itertools.count(), steps):
            session.run(updates)
