"""Which ensemble wins a round. Each function gives its index; where there is a previous ensemble, that is 0."""

import math
from collections.abc import Sequence

import tensorflow as tf

from harness.reference.ensemble._checkpoint import RoundSaver, SearchCheckpoint, saved_variables
from harness.reference.ensemble._estimator_specs import scaffold_for
from harness.reference.ensemble._evaluator import Evaluator
from harness.reference.ensemble._rounds import Proposal, Rounds, Search, average_loss_name
from harness.reference.estimator import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator.metrics.ops import mean_of
from harness.reference.estimator.training.evaluation import run_batches
from harness.reference.estimator.training.session import open_session


def best_by_average_loss(
    checkpoint: SearchCheckpoint, rounds: Rounds, proposals: Sequence[Proposal], must_grow: bool
) -> int:
    """Return the index of the ensemble whose moving average of the AdaNet loss is lowest in the checkpoint."""
    steps_trained = checkpoint.value(f"adanet/iteration_{rounds.number}/ensemble_{proposals[0].name}/step", 0)
    if not steps_trained:  # The averages are still 0, which would beat any real loss.
        return 0
    losses = [checkpoint.value(average_loss_name(proposal.name), math.nan) for proposal in proposals]
    if rounds.previous:
        losses.insert(0, checkpoint.value(average_loss_name(rounds.previous.name), math.nan))
    return _index_of_lowest(losses, skip_first=must_grow and rounds.previous is not None)


def best_by_evaluator(
    evaluator: Evaluator, search: Search, program: Program, checkpoint: SearchCheckpoint, must_grow: bool
) -> int:
    """Return the index of the ensemble that does best on the evaluator's data, in a graph of its own."""
    with program.new_graph():
        inputs = program.call_input_fn(evaluator.input_fn, ModeKeys.EVAL)
        rounds = Rounds(search, inputs.features, inputs.labels, ModeKeys.EVAL, checkpoint.round)
        subnetworks, new_ensembles = rounds.build(*rounds.propose())
        metrics_by_ensemble = [
            {"adanet_loss": mean_of(ensemble.adanet_loss), **ensemble.eval_metrics}
            for ensemble in rounds.contenders(new_ensembles)
        ]
        if evaluator.metric_name not in metrics_by_ensemble[0]:
            raise ValueError(
                f"The Evaluator's metric_name is {evaluator.metric_name!r}. "
                f"Use one of {sorted(metrics_by_ensemble[0])}."
            )
        scores, score_updates = zip(*(metrics[evaluator.metric_name] for metrics in metrics_by_ensemble), strict=True)
        # A NaN need not show in a metric such as accuracy.
        losses, loss_updates = zip(*(metrics["loss"] for metrics in metrics_by_ensemble), strict=True)
        update = tf.group(score_updates, loss_updates)

        saver = RoundSaver(checkpoint, saved_variables(), program.config, is_training=False)
        scaffold = scaffold_for(rounds, subnetworks, saver)
        session = open_session(program.config, scaffold, inputs.hooks, checkpoint_filename_with_path=checkpoint.path)
        with session.monitored:
            if not run_batches(session, update, evaluator.steps):
                raise ValueError("The Evaluator's input_fn gave no batch, so no ensemble can be chosen. Check it.")
            scores, losses = session.raw.run([scores, losses])

    costs = [_cost(score, loss, evaluator.objective) for score, loss in zip(scores, losses, strict=True)]
    return _index_of_lowest(costs, skip_first=must_grow and rounds.previous is not None)


def _cost(score: float, loss: float, objective: str) -> float:
    """Return the score as a number of which less is better, or NaN if the ensemble has diverged."""
    if math.isnan(loss):
        return math.nan
    if objective == Evaluator.Objective.MAXIMIZE:
        return -1 * score
    return score


def _index_of_lowest(costs: Sequence[float], skip_first: bool) -> int:
    """Return the index of the lowest cost.

    A NaN never wins. If all the new ensembles have one, the previous ensemble stays, even if told to grow.
    """
    usable = [index for index, cost in enumerate(costs) if not math.isnan(cost)]
    if not usable:
        raise ValueError(
            "Every ensemble's loss is NaN, so none can be chosen. Lower the learning rates, or check the input."
        )
    if skip_first and usable != [0]:
        usable = [index for index in usable if index != 0]
    return min(usable, key=lambda index: costs[index])
