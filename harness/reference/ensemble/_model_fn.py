"""The `model_fn` for one checkpoint of a search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from harness.reference.ensemble import _specs
from harness.reference.ensemble._architecture import write_architecture
from harness.reference.ensemble._ensemble_builder import EnsembleSpec
from harness.reference.ensemble._rounds import Proposal, Rounds, Search
from harness.reference.ensemble._saved import RoundSaver, Saved, saved_variables
from harness.reference.estimator import EstimatorSpec, ModeKeys


@dataclass
class ModelFn:
    """`choose` gives the index of the winner of the checkpoint's round. With `grows`, training starts the next."""

    search: Search
    saved: Saved
    choose: Callable[[Rounds, list[Proposal]], int]
    decay: float
    debug: bool = False
    grows: bool = False
    eval_folder: str = "eval"
    best: EnsembleSpec | None = None

    def __call__(self, features: Any, labels: Any, mode: str) -> EstimatorSpec:
        if self.debug:
            features, labels = tf.nest.map_structure(_finite, (features, labels))
        rounds = Rounds(self.search, features, labels, mode, self.saved.round)
        if self.grows:
            rounds.freeze(self._winner(rounds, rounds.propose()[1]))
            assert rounds.previous is not None
            write_architecture(
                self.search.config.model_dir, self.saved.round, rounds.previous.architecture, self.saved.global_step
            )
        earlier = saved_variables()
        subnetworks, spec = {
            ModeKeys.TRAIN: self._train,
            ModeKeys.EVAL: self._evaluate,
            ModeKeys.PREDICT: self._predict,
        }[mode](rounds)
        restored = earlier if self.grows else saved_variables()
        number = tf.compat.v1.get_variable(
            "current_iteration", initializer=tf.constant(rounds.number, tf.int64), trainable=False
        )
        saver = RoundSaver(
            self.saved, restored if self.grows else [*restored, number], self.search.config, mode == ModeKeys.TRAIN
        )
        return spec._replace(scaffold=_specs.scaffold_for(rounds, subnetworks, saver))

    def _train(self, rounds: Rounds) -> tuple[list[Any], EstimatorSpec]:
        subnetworks, ensembles = rounds.build(*rounds.propose())
        return subnetworks, _specs.for_training(self.search, rounds, subnetworks, ensembles, self.decay)

    def _evaluate(self, rounds: Rounds) -> tuple[list[Any], EstimatorSpec]:
        builders, proposals = rounds.propose()
        winner = self._winner(rounds, proposals)
        subnetworks, ensembles = rounds.build(builders, proposals)
        ensembles = [rounds.scored_previous(), *ensembles] if rounds.previous else ensembles
        self.best = ensembles[winner.index if winner else 0]
        return subnetworks, _specs.for_evaluation(
            self.search, rounds, subnetworks, ensembles, self.best, self.eval_folder
        )

    def _predict(self, rounds: Rounds) -> tuple[list[Any], EstimatorSpec]:
        """Only the winner is built. As in adanet, the subnetwork signatures are those of the round's first ensemble."""
        builders, proposals = rounds.propose()
        winner = self._winner(rounds, proposals)
        needed = (winner.candidate.subnetwork_builders if winner else ()) if rounds.previous else builders
        subnetworks, ensembles = rounds.build(needed, [winner] if winner else [])
        self.best = ensembles[0] if winner else rounds.scored_previous()
        shown = self.search.ensembles._subnetwork_outputs(rounds.previous_subnetworks or subnetworks)
        return subnetworks, _specs.for_prediction(self.best, shown, has_rivals=bool(rounds.previous or proposals[1:]))

    def _winner(self, rounds: Rounds, proposals: list[Proposal]) -> Proposal | None:
        """None if the previous ensemble stays."""
        index, count = self.choose(rounds, proposals), proposals[-1].index + 1
        if not 0 <= index < count:
            raise ValueError(
                f"The replay names ensemble {index} for round {rounds.number}, which has {count}. Correct it."
            )
        return next((proposal for proposal in proposals if proposal.index == index), None)


def _finite(value: Any) -> Any:
    is_float = isinstance(value, tf.Tensor) and value.dtype.is_floating
    return tf.debugging.check_numerics(value, "A feature or a label is not finite") if is_float else value
