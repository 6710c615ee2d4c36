"""Which ensemble wins a round. Each function gives its index; where there is a previous ensemble, that is 0."""

import math
from collections.abc import Callable, Sequence
from typing import SupportsIndex

import numpy as np
import tensorflow as tf

from harness.reference.ensemble._checkpoint import SearchCheckpoint
from harness.reference.ensemble._evaluator import Evaluator
from harness.reference.ensemble._held_out import HeldOutRound, metrics_of
from harness.reference.ensemble._rounds import Proposal, Rounds, Search, average_loss_name
from harness.reference.estimator._program import Program


def best_by_average_loss(
    checkpoint: SearchCheckpoint, rounds: Rounds, proposals: Sequence[Proposal], must_grow: bool
) -> int:
    """Return the index of the ensemble whose moving average of the AdaNet loss is lowest in the checkpoint."""
    steps_trained = checkpoint.value(f"adanet/iteration_{rounds.number}/ensemble_{proposals[0].name}/step", 0)
    if not steps_trained:  # The averages are still 0, which would beat any real loss.
        return 0
    names = [proposal.name for proposal in proposals]
    if rounds.previous:
        names.insert(0, rounds.previous.name)
    averages = {name: checkpoint.value(average_loss_name(name), math.nan) for name in names}
    losses = {name: average if math.isfinite(average) else math.nan for name, average in averages.items()}
    return _index_of_best("adanet_loss", losses, np.argmin, skip_first=must_grow and rounds.previous is not None)


def best_by_evaluator(
    evaluator: Evaluator, search: Search, program: Program, checkpoint: SearchCheckpoint, must_grow: bool
) -> int:
    """Return the index of the ensemble that does best on the evaluator's data."""
    name = evaluator.metric_name
    with program.new_graph():
        held_out = HeldOutRound(search, program, checkpoint, evaluator.input_fn)
        metrics_by_ensemble = [metrics_of(ensemble) for ensemble in held_out.ensembles]
        if name not in metrics_by_ensemble[0]:
            raise ValueError(f"The Evaluator's metric_name is {name!r}. Use one of {sorted(metrics_by_ensemble[0])}.")
        # A NaN need not show in a metric such as accuracy, so the losses are kept beside it.
        losses, loss_updates = zip(*(metrics["loss"] for metrics in metrics_by_ensemble), strict=True)
        has_read_a_batch = tf.compat.v1.get_local_variable("has_read_a_batch", initializer=False)
        with tf.control_dependencies(loss_updates):
            note_batch = has_read_a_batch.assign(True).op
        for metrics in metrics_by_ensemble:
            score, update = metrics[name]
            metrics[name] = (score, tf.group(update, note_batch))

        with held_out.session() as session:
            scores = evaluator.evaluate(session, metrics_by_ensemble)
            losses, has_read_a_batch = session.run([losses, has_read_a_batch])

    if not has_read_a_batch and _reads_batches(evaluator):
        raise ValueError("The Evaluator's input_fn gave no batch, so no ensemble can be chosen. Check it.")
    scores_by_name = {
        ensemble.name: score if math.isfinite(loss) else math.nan
        for ensemble, score, loss in zip(held_out.ensembles, scores, losses, strict=True)
    }
    skip_first = must_grow and held_out.rounds.previous is not None
    return _index_of_best(name, scores_by_name, evaluator.objective_fn, skip_first)


def _reads_batches(evaluator: Evaluator) -> bool:
    """Return whether its scores are known to come from its input. A user's own `evaluate` may have other sources."""
    return type(evaluator).evaluate is Evaluator.evaluate


def _index_of_best(
    metric_name: str,
    scores_by_name: dict[str, float],
    objective_fn: Callable[[Sequence[float]], SupportsIndex],
    skip_first: bool,
) -> int:
    """Return the index of the score that `objective_fn` picks, and log the choice.

    A NaN never wins. If all the new ensembles have one, the previous ensemble stays, even if told to grow.
    """
    names, scores = zip(*scores_by_name.items(), strict=True)
    usable = [index for index, score in enumerate(scores) if not math.isnan(score)]
    if not usable:
        raise ValueError(
            "Every ensemble's loss is NaN, so none can be chosen. Lower the learning rates, or check the input."
        )
    if skip_first and usable != [0]:
        usable = [index for index in usable if index != 0]
    best = usable[objective_fn([scores[index] for index in usable])]
    listed = ", ".join(f"{metric_name}/{name} = {score:.6f}" for name, score in scores_by_name.items())
    tf.get_logger().info("Computed ensemble metrics: %s", listed)
    tf.get_logger().info("The best ensemble is '%s', at index %d", names[best], best)
    return best
