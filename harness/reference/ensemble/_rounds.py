"""The rounds of a search, built in the current graph. Variables have adanet's names, so that its folders open."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from harness.reference._arguments import parameter_names
from harness.reference.ensemble._architecture import Architecture, read_architecture
from harness.reference.ensemble._ensemble_builder import EnsembleBuilder, EnsembleSpec
from harness.reference.ensemble._strategies import Candidate
from harness.reference.ensemble._subnetwork_manager import SubnetworkManager, SubnetworkSpec
from harness.reference.ensemble._summaries import Summary
from harness.reference.estimator import ModeKeys, RunConfig

_v1 = tf.compat.v1


@dataclass(frozen=True)
class Search:
    """What each round tries, and how it is built."""

    generator: Any
    strategies: Sequence[Any]
    ensemblers: Sequence[Any]
    subnetworks: SubnetworkManager
    ensembles: EnsembleBuilder
    config: RunConfig
    summarized_kinds: Sequence[str]
    frozen_members_train: bool


@dataclass(frozen=True)
class Proposal:
    """An ensemble that a round tries. `index` is its place among them, after the previous ensemble if there is one."""

    round: int
    index: int
    candidate: Candidate
    ensembler: Any

    @property
    def name(self) -> str:
        return f"t{self.round}_{self.candidate.name}_{self.ensembler.name}"


def average_loss_name(ensemble_name: str) -> str:
    return f"adanet/iteration_{ensemble_name[1:].partition('_')[0]}/candidate_{ensemble_name}/adanet_loss"


class Rounds:
    """Starts with the rounds before `number` frozen. `previous` is the ensemble that they chose."""

    def __init__(self, search: Search, features: Any, labels: Any, mode: str, number: int) -> None:
        self._search, self._features, self._labels, self._mode = search, features, labels, mode
        self.previous: EnsembleSpec | None = None
        self.previous_subnetworks: list[SubnetworkSpec] = []
        self.summaries: list[Summary] = []
        self.number = 0
        with _v1.variable_scope("adanet") as self._scope:
            self._name_scope = _v1.get_default_graph().get_name_scope() + "/"
        while self.number < number:
            self._freeze_stored(read_architecture(search.config.model_dir, self.number))

    def propose(self) -> tuple[list[Any], list[Proposal]]:
        """This round's builders, and the ensembles of them to try."""
        builders = self._builders()
        kept = self.previous.subnetwork_builders if self.previous else None
        candidates = [
            each
            for strategy in self._search.strategies
            for each in strategy.generate_ensemble_candidates(builders, kept)
        ]
        pairs = [(candidate, ensembler) for ensembler in self._search.ensemblers for candidate in candidates]
        proposals = [Proposal(self.number, index, *pair) for index, pair in enumerate(pairs, bool(self.previous))]
        _require_distinct(f"ensembles of round {self.number}", [proposal.name for proposal in proposals])
        return builders, proposals

    def build(
        self, builders: Sequence[Any], proposals: Sequence[Proposal], frozen: bool = False
    ) -> tuple[list[SubnetworkSpec], list[EnsembleSpec]]:
        search, previous = self._search, self.previous
        is_inference = frozen and self._mode == ModeKeys.TRAIN and not search.frozen_members_train
        shared = {
            "features": self._features,
            "labels": self._labels,
            "mode": ModeKeys.EVAL if is_inference else self._mode,
        }
        checkpoint = previous and tf.train.Checkpoint(**{each.name: each for each in self._frozen_variables()})
        with self.scope():
            subnetworks = [
                search.subnetworks.build_subnetwork_spec(
                    name := f"t{self.number}_{builder.name}",
                    builder,
                    self._summary("subnetwork", name, frozen),
                    previous_ensemble=previous and previous.ensemble,
                    config=search.config,
                    logits_only=frozen or self._mode == ModeKeys.PREDICT,
                    **shared,
                )
                for builder in builders
            ]
            ensembles = [
                search.ensembles.build_ensemble_spec(
                    each.name,
                    each.candidate,
                    each.ensembler,
                    subnetworks,
                    self._summary("ensemble", each.name, frozen),
                    iteration_number=self.number,
                    my_ensemble_index=each.index,
                    previous_ensemble_spec=previous,
                    previous_iteration_checkpoint=checkpoint,
                    logits_only=frozen,
                    **shared,
                )
                for each in proposals
            ]
        return subnetworks, ensembles

    def scored_previous(self) -> EnsembleSpec:
        assert self.previous is not None
        self._search.ensembles._score(
            self.previous, self.previous_subnetworks, Summary(), self._features, self._labels, self._mode
        )
        return self.previous

    def freeze(self, winner: Proposal | None) -> None:
        """End this round. With no winner, the previous ensemble stays."""
        if winner:
            self.previous_subnetworks, (self.previous,) = self.build(
                winner.candidate.subnetwork_builders, [winner], frozen=True
            )
            self.average_loss(winner.name)
        self.number += 1

    def average_loss(self, ensemble_name: str) -> tf.Variable:
        with self.scope(), _v1.variable_scope(f"candidate_{ensemble_name}"):
            return _v1.get_variable("adanet_loss", initializer=0.0, trainable=False)

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """The round's, which can be entered again without gaining a number."""
        name = f"iteration_{self.number}"
        with (
            _v1.variable_scope(self._scope, auxiliary_name_scope=False),
            _v1.variable_scope(name, auxiliary_name_scope=False),
            _v1.name_scope(f"{self._name_scope}{name}/"),
        ):
            yield

    def _freeze_stored(self, stored: Architecture) -> None:
        names = [name for number, name in stored.subnetworks if number == self.number]
        if not names:
            self.freeze(None)
            return
        builders = {builder.name: builder for builder in self._builders()}
        ensemblers = {ensembler.name: ensembler for ensembler in self._search.ensemblers}
        if not set(names) <= set(builders) or stored.ensembler_name not in ensemblers:
            raise ValueError(
                f"Round {self.number} chose {names} under {stored.ensembler_name!r}, and now offers "
                f"{list(builders)} under {list(ensemblers)}. Use those that trained this folder."
            )
        earlier = (
            zip(self.previous.subnetwork_builders, self.previous.architecture.subnetworks, strict=True)
            if self.previous
            else ()
        )
        kept = [builder for builder, member in earlier if member in stored.subnetworks]
        candidate = Candidate(stored.ensemble_candidate_name, [builders[name] for name in names], kept)
        self.freeze(Proposal(self.number, 0, candidate, ensemblers[stored.ensembler_name]))
        assert self.previous is not None
        self.previous.architecture = dataclasses.replace(
            self.previous.architecture, replay_indices=stored.replay_indices
        )

    def _builders(self) -> list[Any]:
        generate = self._search.generator.generate_candidates
        optional = {"config": self._search.config} if "config" in parameter_names(generate) else {}
        ensemble = self.previous and self.previous.ensemble
        builders = list(
            generate(
                previous_ensemble=ensemble,
                iteration_number=self.number,
                previous_ensemble_reports=[],
                all_reports=[],
                **optional,
            )
            or ()
        )
        _require_distinct(f"builders of round {self.number}", [builder.name for builder in builders])
        return builders

    def _frozen_variables(self) -> list[tf.Variable]:
        return [
            each for each in _v1.global_variables() if each.name.startswith("adanet/") or "global_step" in each.name
        ]

    def _summary(self, kind: str, name: str, frozen: bool) -> Summary:
        is_kept = self._mode == ModeKeys.TRAIN and not frozen and kind in self._search.summarized_kinds
        self.summaries.append(Summary(tf.io.gfile.join(self._search.config.model_dir, kind, name) if is_kept else None))
        return self.summaries[-1]


def _require_distinct(role: str, names: list[str]) -> None:
    if not names:
        raise ValueError(f"There are no {role}. The generator and the strategies must each give at least one.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"Two {role} are named {repeated[0]!r}. Give each a name of its own.")
