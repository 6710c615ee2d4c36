"""Which ensemble wins a round. Each function gives its index; where there is a previous ensemble, that is 0."""

import math
from collections.abc import Sequence

import tensorflow as tf

from harness.reference.ensemble._evaluator import Evaluator
from harness.reference.ensemble._rounds import Proposal, Rounds, Search, average_loss_name
from harness.reference.ensemble._saved import RoundSaver, Saved, saved_variables
from harness.reference.ensemble._specs import scaffold_for
from harness.reference.estimator import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator.metrics.ops import mean_of
from harness.reference.estimator.training.evaluation import run_batches
from harness.reference.estimator.training.session import open_session


def by_average_loss(saved: Saved, rounds: Rounds, proposals: Sequence[Proposal], must_grow: bool) -> int:
    """By the moving averages in the checkpoint."""
    losses = [saved.value(average_loss_name(proposal.name), math.nan) for proposal in proposals]
    is_untrained = not saved.value(f"adanet/iteration_{rounds.number}/ensemble_{proposals[0].name}/step", 0)
    if is_untrained:  # Their averages are still 0, which would beat any real loss.
        return 0
    if rounds.previous:
        losses.insert(0, saved.value(average_loss_name(rounds.previous.name), math.nan))
    return _lowest(losses, must_grow and rounds.previous is not None)


def by_evaluator(evaluator: Evaluator, search: Search, program: Program, saved: Saved, must_grow: bool) -> int:
    with program.new_graph():
        inputs = program.call_input_fn(evaluator.input_fn, ModeKeys.EVAL)
        rounds = Rounds(search, inputs.features, inputs.labels, ModeKeys.EVAL, saved.round)
        subnetworks, ensembles = rounds.build(*rounds.propose())
        ensembles = [rounds.scored_previous(), *ensembles] if rounds.previous else ensembles
        offered = [{"adanet_loss": mean_of(each.adanet_loss), **each.eval_metrics} for each in ensembles]
        if evaluator.metric_name not in offered[0]:
            raise ValueError(
                f"The Evaluator's metric_name is {evaluator.metric_name!r}. Use one of {sorted(offered[0])}."
            )
        values, updates = zip(*(each[evaluator.metric_name] for each in offered), strict=True)
        # A NaN need not show in a metric such as accuracy.
        losses, loss_updates = zip(*(each["loss"] for each in offered), strict=True)
        update = tf.group(updates, loss_updates)
        scaffold = scaffold_for(
            rounds, subnetworks, RoundSaver(saved, saved_variables(), program.config, is_training=False)
        )
        session = open_session(program.config, scaffold, inputs.hooks, checkpoint_filename_with_path=saved.path)
        with session.monitored:
            if not run_batches(session, update, evaluator.steps):
                raise ValueError("The Evaluator's input_fn gave no batch, so no ensemble can be chosen. Check it.")
            scores, losses = session.raw.run([values, losses])
    sign = 1 if evaluator.objective == Evaluator.Objective.MINIMIZE else -1
    scores = [math.nan if math.isnan(loss) else sign * score for score, loss in zip(scores, losses, strict=True)]
    return _lowest(scores, must_grow and rounds.previous is not None)


def _lowest(scores: Sequence[float], skip_first: bool) -> int:
    """A NaN never wins. If all the new ensembles have one, the previous ensemble stays, even if told to grow."""
    usable = [index for index, score in enumerate(scores) if not math.isnan(score)]
    if not usable:
        raise ValueError(
            "Every ensemble's loss is NaN, so none can be chosen. Lower the learning rates, or check the input."
        )
    return min([index for index in usable if index or not skip_first] or usable, key=scores.__getitem__)
