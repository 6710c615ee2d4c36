"""A search whose subnetworks are other Estimators' models."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from harness.compat.types import PathLike
from harness.reference import estimator
from harness.reference._arguments import parameter_names
from harness.reference.ensemble import replay
from harness.reference.ensemble._candidate_pool import CandidatePool, PoolGenerator, SpecFn
from harness.reference.ensemble._ensembler import Ensembler
from harness.reference.ensemble._estimator import Estimator
from harness.reference.ensemble._evaluator import Evaluator
from harness.reference.ensemble._scorer import MetricFn
from harness.reference.ensemble._strategies import Strategy


class AutoEnsembleEstimator(Estimator):
    """An Estimator that searches for an ensemble of other Estimators' models.

    Each round trains every candidate afresh, with its own loss and optimizer, and the best ensemble is kept.

    Args:
        head: What turns the ensemble's logits into a loss, predictions and metrics.
        candidate_pool: A list of candidates, or a dict of them by name. A candidate is an Estimator, an
            AutoEnsembleSubestimator, or a function that makes one from a RunConfig whose folder is its own. The pool
            may also be a function of `config`, and perhaps of `iteration_number`, that returns such a list or dict.
        max_iteration_steps: How many steps a round trains.
        logits_fn: A function of `estimator_spec` that gives a candidate's logits. By default they are its
            prediction named `logits`, or else the one named `predictions`, or else all of its predictions.
        last_layer_fn: A function of `estimator_spec` that gives a candidate's last layer. By default, its logits.
        **kwargs: These, and the other arguments, are those of the search's Estimator.

    Example:
        >>> pool = {"wide": LinearEstimator(head, columns), "deep": DNNEstimator(head, [64, 32], columns)}
        >>> AutoEnsembleEstimator(head, pool, max_iteration_steps=100).train(train_input_fn, max_steps=300)
    """

    def __init__(
        self,
        head: estimator.Head,
        candidate_pool: CandidatePool,
        max_iteration_steps: int | None,
        ensemblers: Sequence[Ensembler] | None = None,
        ensemble_strategies: Sequence[Strategy] | None = None,
        logits_fn: SpecFn | None = None,
        last_layer_fn: SpecFn | None = None,
        evaluator: Evaluator | None = None,
        metric_fn: MetricFn | None = None,
        force_grow: bool = False,
        adanet_loss_decay: float = 0.9,
        worker_wait_timeout_secs: float = 7200,
        model_dir: PathLike | None = None,
        config: estimator.RunConfig | None = None,
        debug: bool = False,
        enable_ensemble_summaries: bool = True,
        enable_subnetwork_summaries: bool = True,
        global_step_combiner_fn: Callable[..., tf.Tensor] = tf.math.reduce_mean,
        max_iterations: int | None = None,
        replay_config: replay.Config | None = None,
        **kwargs: Any,
    ) -> None:
        arguments = dict(locals())
        passed_on = {name: arguments[name] for name in parameter_names(Estimator) if name in arguments}
        generator = PoolGenerator(candidate_pool, logits_fn, last_layer_fn)
        super().__init__(subnetwork_generator=generator, **passed_on, **kwargs)
