"""The `model_fn` for one checkpoint of a search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import tensorflow as tf

from harness.compat.types import AnyTensor, Saveable, Tensors
from harness.reference.ensemble._architecture import write_architecture
from harness.reference.ensemble._checkpoint import FORCE_GROW_MARK, RoundSaver, SearchCheckpoint, saved_variables
from harness.reference.ensemble._divergence import DivergenceWatch
from harness.reference.ensemble._ensemble_builder import EnsembleSpec
from harness.reference.ensemble._estimator_specs import evaluation_spec, prediction_spec, scaffold_for, training_spec
from harness.reference.ensemble._hooks import FrozenStatistics
from harness.reference.ensemble._rounds import Proposal, Rounds, Search
from harness.reference.ensemble._subnetwork_manager import SubnetworkSpec
from harness.reference.ensemble.subnetwork import Builder
from harness.reference.estimator import EstimatorSpec, ModeKeys


@dataclass
class ModelFn:
    """Builds the round that a checkpoint is in, on top of the frozen winners of the rounds before it.

    Attributes:
        choose: Gives the index of the winner of the checkpoint's round.
        report: Records the reports of that round, given its winner, when the round ends.
        decay: That of the moving average of each ensemble's AdaNet loss.
        debug: Whether to check that the features and labels are finite.
        force_grow: Whether to record in the checkpoints that a new ensemble must win the round.
        grows: Whether to end the checkpoint's round, and build the next.
        eval_folder: Where each subnetwork and ensemble writes its metrics, under its own folder.
        best: The winner, once a graph is built for evaluation or prediction.
    """

    search: Search
    checkpoint: SearchCheckpoint
    choose: Callable[[Rounds, list[Proposal]], int]
    report: Callable[[Proposal | None], None]
    decay: float
    debug: bool = False
    force_grow: bool = False
    grows: bool = False
    eval_folder: str = "eval"
    best: EnsembleSpec | None = None

    def __call__(self, features: Tensors, labels: Tensors | None, mode: str) -> EstimatorSpec:
        if self.debug:
            features, labels = tf.nest.map_structure(_check_finite, (features, labels))
        rounds = Rounds(self.search, features, labels, mode, self.checkpoint.round)
        if self.grows:
            self._end_round(rounds)
        frozen_variables = saved_variables()
        build = {ModeKeys.TRAIN: self._train, ModeKeys.EVAL: self._evaluate, ModeKeys.PREDICT: self._predict}[mode]
        subnetworks, spec = build(rounds)
        saver = self._saver(rounds, frozen_variables, mode)
        if mode == ModeKeys.TRAIN:  # A user's CheckpointSaverHook looks for it there.
            tf.compat.v1.get_collection_ref(tf.compat.v1.GraphKeys.SAVERS)[:] = [saver]
            if self.search.frozen_members_train:
                spec = spec._replace(training_hooks=[*spec.training_hooks, FrozenStatistics(frozen_variables)])
            for hook in spec.training_hooks:
                if isinstance(hook, DivergenceWatch | FrozenStatistics):
                    saver.before_save.append(hook.before_save)
        return spec._replace(scaffold=scaffold_for(rounds, subnetworks, saver))

    def _end_round(self, rounds: Rounds) -> None:
        """Freeze the winner of the checkpoint's round, and record it in the model's folder."""
        _, proposals = rounds.propose()
        winner = self._winner(rounds, proposals)
        self.report(winner)
        rounds.freeze(winner)
        assert rounds.previous is not None
        model_dir = self.search.config.model_dir
        write_architecture(model_dir, self.checkpoint.round, rounds.previous.architecture, self.checkpoint.global_step)

    def _saver(self, rounds: Rounds, frozen_variables: list[Saveable], mode: str) -> RoundSaver:
        """Add the variable that holds the round's number, and return the graph's saver."""
        all_variables = saved_variables()
        round_number = tf.compat.v1.get_variable(
            "current_iteration", initializer=tf.constant(rounds.number, tf.int64), trainable=False
        )
        if self.force_grow and mode == ModeKeys.TRAIN:
            tf.compat.v1.get_variable(FORCE_GROW_MARK, initializer=True, trainable=False)
        # A round that is just starting has nothing in the checkpoint, not even its number.
        restored = frozen_variables if self.grows else [*all_variables, round_number]
        return RoundSaver(self.checkpoint, restored, self.search.config, is_training=mode == ModeKeys.TRAIN)

    def _train(self, rounds: Rounds) -> tuple[list[SubnetworkSpec], EstimatorSpec]:
        subnetworks, ensembles = rounds.build(*rounds.propose())
        return subnetworks, training_spec(self.search, rounds, subnetworks, ensembles, self.decay)

    def _evaluate(self, rounds: Rounds) -> tuple[list[SubnetworkSpec], EstimatorSpec]:
        builders, proposals = rounds.propose()
        winner = self._winner(rounds, proposals)
        subnetworks, new_ensembles = rounds.build(builders, proposals)
        ensembles = rounds.contenders(new_ensembles)
        self.best = ensembles[winner.index if winner else 0]
        return subnetworks, evaluation_spec(self.search, rounds, subnetworks, ensembles, self.best, self.eval_folder)

    def _predict(self, rounds: Rounds) -> tuple[list[SubnetworkSpec], EstimatorSpec]:
        """Build only the winner. As in adanet, the subnetwork signatures are those of the round's first ensemble."""
        builders, proposals = rounds.propose()
        winner = self._winner(rounds, proposals)
        if winner is None:
            subnetworks, _ = rounds.build([], [])
            self.best = rounds.scored_previous()
        else:
            needed: Sequence[Builder] = builders  # The first round's signatures show all of its subnetworks.
            if rounds.previous:
                needed = winner.candidate.subnetwork_builders
            subnetworks, (self.best,) = rounds.build(needed, [winner])
        subnetwork_outputs = self.search.ensemble_builder._subnetwork_outputs(
            rounds.previous_subnetworks or subnetworks
        )
        return subnetworks, prediction_spec(self.best, subnetwork_outputs, rounds.has_rivals(proposals))

    def _winner(self, rounds: Rounds, proposals: list[Proposal]) -> Proposal | None:
        """Return the proposal that wins the round, or None if the previous ensemble stays."""
        index = self.choose(rounds, proposals)
        count = proposals[-1].index + 1
        if not 0 <= index < count:
            raise ValueError(
                f"The replay names ensemble {index} for round {rounds.number}, which has {count}. Correct it."
            )
        return next((proposal for proposal in proposals if proposal.index == index), None)


def _check_finite(value: AnyTensor) -> AnyTensor:
    if isinstance(value, tf.Tensor) and value.dtype.is_floating:
        return tf.debugging.check_numerics(value, "A feature or a label is not finite")
    return value
