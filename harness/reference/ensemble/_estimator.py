"""The search: rounds that train candidates, keep the best, and grow it."""

import dataclasses
import functools
import math
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, cast

import tensorflow as tf

from harness.compat.types import Nest, PathLike, TensorLike, Tensors
from harness.reference import estimator
from harness.reference._unsupported import refuse
from harness.reference.ensemble import replay
from harness.reference.ensemble._architecture import has_architecture, read_architecture
from harness.reference.ensemble._checkpoint import FORCE_GROW_MARK, SearchCheckpoint
from harness.reference.ensemble._complexity_regularized import ComplexityRegularizedEnsembler
from harness.reference.ensemble._description import EnsembleDescription, describe
from harness.reference.ensemble._ensemble_builder import EnsembleBuilder
from harness.reference.ensemble._ensembler import Ensembler
from harness.reference.ensemble._evaluator import Evaluator
from harness.reference.ensemble._held_out import materialize_reports
from harness.reference.ensemble._model_fn import ModelFn
from harness.reference.ensemble._report_file import write_reports
from harness.reference.ensemble._reports import ReportMaterializer
from harness.reference.ensemble._rounds import ComponentKind, Proposal, Rounds, Search
from harness.reference.ensemble._scorer import MetricFn
from harness.reference.ensemble._selection import best_by_average_loss, best_by_evaluator
from harness.reference.ensemble._stops import StopMark
from harness.reference.ensemble._strategies import GrowStrategy, Strategy
from harness.reference.ensemble._subnetwork_manager import SubnetworkManager
from harness.reference.ensemble._workers import StopWithChiefHook, WorkerWaits, open_round
from harness.reference.ensemble.distributed import ReplicationStrategy
from harness.reference.ensemble.subnetwork import Generator
from harness.reference.estimator import ModeKeys
from harness.reference.estimator._checks import check_limits, require_positive
from harness.reference.estimator._types import Hook, Listener
from harness.reference.estimator.distribution.placement import require_trainer
from harness.reference.estimator.training.ending import EndMark

_InputFn: TypeAlias = Callable[..., Nest]
_Hooks: TypeAlias = Iterable[tf.compat.v1.train.SessionRunHook] | None
_ENSEMBLER_KEYWORDS = (
    "mixture_weight_type",
    "mixture_weight_initializer",
    "warm_start_mixture_weights",
    "adanet_lambda",
    "adanet_beta",
    "use_bias",
)
_UNSUPPORTED_KEYWORDS = ("enable_v2_checkpoint", "use_tpu")


class _TrainingError(ValueError, UserWarning):
    """A search's `model_fn` was asked to train. adanet raises a UserWarning for that, so this is one too."""


class Estimator(estimator.Estimator):
    """An Estimator that searches for an ensemble one round after another, on one machine or with parameter servers.

    Args:
        head: What turns logits into a loss, predictions and metrics.
        subnetwork_generator: What proposes each round's builders.
        max_iteration_steps: How many steps a round trains. With None, the first round never ends.
        ensemblers: The ways to mix a candidate's logits. The default is a ComplexityRegularizedEnsembler.
        ensemble_strategies: The ways to group builders into candidates. The default is a GrowStrategy.
        evaluator: What chooses each round's winner. The default is the moving average of the AdaNet loss.
        report_materializer: What computes the reports that the generator is given.
        metric_fn: A function of any of `features`, `labels` and `predictions` that gives more metrics by name.
        force_grow: Whether a round must be won by a new ensemble, even if the previous one is better.
        replicate_ensemble_in_training: Whether frozen members stay in training mode, with dropout on.
        adanet_loss_decay: The decay of the moving average of each ensemble's AdaNet loss.
        delay_secs_per_worker: How long after the one before it each worker joins a round.
        max_worker_delay_secs: The longest that a worker waits for that turn.
        worker_wait_secs: How often a worker looks whether the chief has begun the next round.
        worker_wait_timeout_secs: How long it does so, before it raises TimeoutError.
        model_dir: The folder for checkpoints, architectures and summaries.
        report_dir: The folder for the reports. The default is `report` in `model_dir`.
        config: The RunConfig.
        debug: Whether to fail on a feature or a label that is not finite.
        enable_ensemble_summaries: Whether to write each ensemble's training summaries.
        enable_subnetwork_summaries: Whether to write each subnetwork's training summaries.
        global_step_combiner_fn: Only the default is supported.
        max_iterations: The number of rounds after which training stops.
        export_subnetwork_logits: Whether an export has a signature with the subnetworks' logits.
        export_subnetwork_last_layer: Whether an export has a signature with the subnetworks' last layers.
        replay_config: The winners of an earlier search, to repeat it.
        **kwargs: Arguments of the default ensembler, such as `adanet_lambda`, or of the plain Estimator.

    Raises:
        ValueError: There is no generator, a limit is not positive, or arguments of the default ensembler come with
            `ensemblers`.
        NotImplementedError: An argument is given that is not supported.

    Example:
        >>> search = Estimator(head, SimpleGenerator([wide, deep]), max_iteration_steps=100, model_dir="search")
        >>> metrics = search.train(train_input_fn, max_steps=300).evaluate(test_input_fn)
    """

    _survives_nan_weights = True  # A diverged loser is saved with the rest. DivergenceWatch guards the checkpoints.

    def __init__(
        self,
        head: estimator.Head,
        subnetwork_generator: Generator,
        max_iteration_steps: int | None,
        ensemblers: Sequence[Ensembler] | None = None,
        ensemble_strategies: Sequence[Strategy] | None = None,
        evaluator: Evaluator | None = None,
        report_materializer: ReportMaterializer | None = None,
        metric_fn: MetricFn | None = None,
        force_grow: bool = False,
        replicate_ensemble_in_training: bool = False,
        adanet_loss_decay: float = 0.9,
        delay_secs_per_worker: float = 5,
        max_worker_delay_secs: float = 60,
        worker_wait_secs: float = 5,
        worker_wait_timeout_secs: float = 7200,
        model_dir: PathLike | None = None,
        report_dir: PathLike | None = None,
        config: estimator.RunConfig | None = None,
        debug: bool = False,
        enable_ensemble_summaries: bool = True,
        enable_subnetwork_summaries: bool = True,
        global_step_combiner_fn: Callable[..., tf.Tensor] = tf.math.reduce_mean,
        max_iterations: int | None = None,
        export_subnetwork_logits: bool = False,
        export_subnetwork_last_layer: bool = True,
        replay_config: replay.Config | None = None,
        **kwargs: Any,
    ) -> None:
        if subnetwork_generator is None:
            raise ValueError("subnetwork_generator is None. Give a Generator, such as SimpleGenerator(builders).")
        require_positive(max_iteration_steps=max_iteration_steps, max_iterations=max_iterations)
        unsupported = {name: kwargs.pop(name, None) for name in _UNSUPPORTED_KEYWORDS}
        placement = kwargs.pop("experimental_placement_strategy", None)
        unsupported["experimental_placement_strategy"] = placement and type(placement) is not ReplicationStrategy
        unsupported["global_step_combiner_fn"] = global_step_combiner_fn is not tf.math.reduce_mean
        for name, is_given in unsupported.items():
            if is_given:
                refuse(f"adanet.Estimator's {name}", "Leave it out.")
        settings = {name: kwargs.pop(name) for name in _ENSEMBLER_KEYWORDS if name in kwargs}
        if settings and ensemblers:
            raise ValueError(f"{list(settings)} are for the default ensembler. Pass them to your own.")

        super().__init__(self._latest_spec, model_dir, config, **kwargs)
        summarized = {
            ComponentKind.ENSEMBLE: enable_ensemble_summaries,
            ComponentKind.SUBNETWORK: enable_subnetwork_summaries,
        }
        self._search = Search(
            generator=subnetwork_generator,
            strategies=ensemble_strategies or [GrowStrategy()],
            ensemblers=ensemblers or [ComplexityRegularizedEnsembler(**settings)],
            subnetwork_manager=SubnetworkManager(head, metric_fn),
            ensemble_builder=EnsembleBuilder(
                head,
                metric_fn,
                export_subnetwork_logits=export_subnetwork_logits,
                export_subnetwork_last_layer=export_subnetwork_last_layer,
            ),
            config=self.config,
            summarized_kinds=[kind for kind, is_enabled in summarized.items() if is_enabled],
            frozen_members_train=replicate_ensemble_in_training,
            steps_per_round=max_iteration_steps or math.inf,
        )
        self._report_materializer = report_materializer
        self._report_dir = report_dir
        self._max_rounds = max_iterations or math.inf
        self._evaluator = evaluator
        self._replay = replay_config
        self._force_grow = force_grow
        self._decay = adanet_loss_decay
        self._debug = debug
        self._worker_waits = WorkerWaits(
            delay_secs_per_worker, max_worker_delay_secs, worker_wait_secs, worker_wait_timeout_secs
        )

    def train(
        self,
        input_fn: _InputFn,
        hooks: _Hooks = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Iterable[tf.compat.v1.train.CheckpointSaverListener] | None = None,
    ) -> "Estimator":
        """Continue the search from its last checkpoint, and return the estimator.

        Training stops early if the input ends, or when `max_iterations` rounds are over.

        Args:
            input_fn: A function that gives features and labels. Each round calls it afresh.
            hooks: Session hooks, which every round runs.
            steps: How many more steps to train, over however many rounds that takes.
            max_steps: The global step at which to stop.
            saving_listeners: Listeners that are called at each checkpoint.

        Raises:
            ValueError: Both limits are given, or one is not positive.
        """
        check_limits(steps, max_steps)
        config = self._search_now().config
        require_trainer(config)
        last_step = max_steps or SearchCheckpoint(self.latest_checkpoint()).global_step + (steps or math.inf)
        if config.is_chief:
            self._lead_rounds(input_fn, list(hooks or ()), last_step, list(saving_listeners or ()))
        else:
            self._follow_rounds(input_fn, list(hooks or ()), last_step)
        return self

    def evaluate(
        self,
        input_fn: _InputFn,
        steps: int | None = None,
        hooks: _Hooks = None,
        checkpoint_path: PathLike | None = None,
        name: str | None = None,
    ) -> dict[str, TensorLike]:
        """Return the best ensemble's metrics, with `iteration` and each `best_ensemble_index_N`.

        The metrics of every subnetwork and ensemble of the round are written to their own folders. The arguments are
        those of the plain Estimator's `evaluate`.
        """
        model_fn = self._model_fn_at(SearchCheckpoint(self._checkpoint(checkpoint_path)))
        model_fn.eval_folder = f"eval_{name}" if name else "eval"
        return self._with_model_fn(model_fn).evaluate(input_fn, steps, hooks, model_fn.checkpoint.path, name)

    def predict(
        self,
        input_fn: _InputFn,
        predict_keys: Collection[str | tuple[str, str]] | None = None,
        hooks: _Hooks = None,
        checkpoint_path: PathLike | None = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Nest]:
        """Yield the best ensemble's predictions. The arguments are those of the plain Estimator's `predict`."""
        checkpoint = SearchCheckpoint(self._checkpoint(checkpoint_path))
        return self._with_model_fn(self._model_fn_at(checkpoint)).predict(
            input_fn, predict_keys, hooks, checkpoint.path, yield_single_examples
        )

    def export_saved_model(  # type: ignore[override]
        self,
        export_dir_base: PathLike,
        serving_input_receiver_fn: _InputFn,
        hooks: _Hooks = None,
        assets_extra: Mapping[str, PathLike] | None = None,
        as_text: bool = False,
        checkpoint_path: PathLike | None = None,
        experimental_mode: str = ModeKeys.PREDICT,
    ) -> bytes:
        """Export the best ensemble for one mode, and return the new folder's path.

        The arguments are those of the plain Estimator's method, and `hooks`, none of which are run.
        """
        receivers = {experimental_mode: serving_input_receiver_fn}
        return self.experimental_export_all_saved_models(
            export_dir_base, receivers, hooks, assets_extra, as_text, checkpoint_path
        )

    export_savedmodel = export_saved_model  # type: ignore[assignment]

    def experimental_export_all_saved_models(  # type: ignore[override]
        self,
        export_dir_base: PathLike,
        input_receiver_fn_map: Mapping[str, _InputFn],
        hooks: _Hooks = None,
        assets_extra: Mapping[str, PathLike] | None = None,
        as_text: bool = False,
        checkpoint_path: PathLike | None = None,
    ) -> bytes:
        """Export the best ensemble with a graph for each mode, and return the new folder's path.

        The arguments are those of the plain Estimator's method. adanet adds `hooks` for the sake of TPUs, and runs none
        of them.
        """
        checkpoint = SearchCheckpoint(self._checkpoint(checkpoint_path))
        plain_estimator = self._with_model_fn(self._model_fn_at(checkpoint))
        return plain_estimator.experimental_export_all_saved_models(
            export_dir_base, input_receiver_fn_map, assets_extra, as_text, checkpoint.path
        )

    def describe_ensemble(self, input_fn: _InputFn, checkpoint_path: PathLike | None = None) -> EnsembleDescription:
        """Return the ensemble that `predict` uses, as data fit for JSON.

        Args:
            input_fn: A function that gives features. It only shows them to the builders, and no batch is read.
            checkpoint_path: The checkpoint to describe. The default is the latest.

        Raises:
            ValueError: The search has no checkpoint yet.
        """
        model_fn = self._model_fn_at(SearchCheckpoint(self._checkpoint(checkpoint_path) or self._trained_checkpoint()))
        program = self._new_program()
        with program.new_graph():
            model_fn(program.call_input_fn(input_fn, ModeKeys.PREDICT).features, None, ModeKeys.PREDICT)
        assert model_fn.best is not None
        return describe(model_fn.best, model_fn.checkpoint, self.model_dir)

    def _lead_rounds(self, input_fn: _InputFn, hooks: list[Hook], last_step: float, listeners: list[Listener]) -> None:
        """Train each round, and choose its winner."""
        checkpoint = SearchCheckpoint(self.latest_checkpoint())
        while checkpoint.global_step < last_step:
            round_start = self._first_step_of(checkpoint.round)
            grows = self._ends_its_round(checkpoint)
            if grows:
                if checkpoint.round + 1 >= self._max_rounds:
                    break
                round_start = checkpoint.global_step
            stop_step = min(last_step, round_start + self._search.steps_per_round)
            tf.get_logger().info("Training AdaNet iteration %d", checkpoint.round + grows)
            self._with_model_fn(self._model_fn_at(checkpoint, grows)).train(
                input_fn, hooks, max_steps=_finite_or_none(stop_step), saving_listeners=listeners
            )
            checkpoint = SearchCheckpoint(self.latest_checkpoint())
            if not self._ends_its_round(checkpoint) or checkpoint.global_step == round_start:
                break  # The limit is reached, the input ended, or a hook asked to stop.

    def _follow_rounds(self, input_fn: _InputFn, hooks: list[Hook], last_step: float) -> None:
        """As a worker, help to train whichever round the chief is in, until its search ends."""
        end_mark = EndMark(self.config)

        def search_has_ended() -> bool:
            checkpoint = SearchCheckpoint(self.latest_checkpoint())
            has_ended_last_round = checkpoint.round + 1 >= self._max_rounds and self._ends_its_round(checkpoint)
            return checkpoint.global_step >= last_step or has_ended_last_round or end_mark.is_set()

        def has_left(number: int) -> bool:
            return has_architecture(self.model_dir, number) or search_has_ended()

        while not search_has_ended():
            self._worker_waits.wait_for_turn(self.config.task_id)
            number = open_round(self.model_dir)
            has_moved_on = functools.partial(has_left, number)
            stop_step = min(last_step, self._first_step_of(number) + self._search.steps_per_round)
            tf.get_logger().info("Training AdaNet iteration %d", number)
            self._with_model_fn(self._model_fn_at(SearchCheckpoint(None, number))).train(
                input_fn, [*hooks, StopWithChiefHook(has_moved_on)], max_steps=_finite_or_none(stop_step)
            )
            self._worker_waits.wait_for_chief(has_moved_on)

    def _latest_spec(self, features: Tensors, labels: Tensors | None, mode: str) -> estimator.EstimatorSpec:
        if mode == ModeKeys.TRAIN:
            raise _TrainingError("A search is more than one graph, so its model_fn cannot train. Call its own train().")
        return self._model_fn_at(SearchCheckpoint(self.latest_checkpoint()))(features, labels, mode)

    def _first_step_of(self, round_number: int) -> int:
        if round_number == 0:
            return 0
        return read_architecture(self.model_dir, round_number - 1).global_step or 0

    def _ends_its_round(self, checkpoint: SearchCheckpoint) -> bool:
        """Return whether every subnetwork of the checkpoint's round has trained its steps, or has stopped."""
        limit = self._search.steps_per_round
        if checkpoint.global_step >= self._first_step_of(checkpoint.round) + limit:
            return True
        steps_by_name = checkpoint.subnetwork_steps()
        return bool(steps_by_name) and all(
            steps >= limit or StopMark(self.model_dir, checkpoint.round, name).holds_at(steps)
            for name, steps in steps_by_name.items()
        )

    def _search_now(self) -> Search:
        """Return the search with the Estimator's settings as they are now."""
        config = self._new_program().config
        if config.train_distribute is not None or config.eval_distribute is not None:
            refuse("A distribution strategy for an ensemble", "Leave it out, and use parameter servers.")
        report_dir = None
        if self._report_materializer:
            report_dir = os.fsdecode(self._report_dir or tf.io.gfile.join(self.model_dir, "report"))
        return dataclasses.replace(self._search, config=config, report_dir=report_dir)

    def _model_fn_at(self, checkpoint: SearchCheckpoint, grows: bool = False) -> ModelFn:
        """Return the `model_fn` for the checkpoint's round, or with `grows`, for the round after it."""
        search = self._search_now()

        def choose(rounds: Rounds, proposals: list[Proposal]) -> int:
            if self._replay:
                replayed = self._replay.get_best_ensemble_index(checkpoint.round)
                if replayed is not None:
                    return replayed
            if self._evaluator and checkpoint.path and rounds.has_rivals(proposals):
                program = self._new_program()
                return best_by_evaluator(self._evaluator, search, program, checkpoint, self._force_grow)
            # adanet lets the previous ensemble win the last round, and a folder of its own still predicts as it did.
            is_final = grows or (FORCE_GROW_MARK in checkpoint.names and self._ends_its_round(checkpoint))
            return best_by_average_loss(checkpoint, rounds, proposals, self._force_grow and is_final)

        def report(winner: Proposal | None) -> None:
            if self._report_materializer and search.report_dir:
                program = self._new_program()
                reports = materialize_reports(self._report_materializer, search, program, checkpoint, winner)
                write_reports(search.report_dir, checkpoint.round, reports)

        return ModelFn(search, checkpoint, choose, report, self._decay, self._debug, self._force_grow, grows)


def _finite_or_none(step: float) -> int | None:
    if step == math.inf:
        return None
    return cast(int, step)
