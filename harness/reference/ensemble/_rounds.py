"""The rounds of a search, built in the current graph. Variables have adanet's names, so that its folders open."""

import contextlib
import dataclasses
import enum
import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference._arguments import parameter_names
from harness.reference.ensemble._architecture import Architecture, read_architecture
from harness.reference.ensemble._ensemble_builder import EnsembleBuilder, EnsembleSpec
from harness.reference.ensemble._ensembler import Ensemble, Ensembler
from harness.reference.ensemble._report_file import read_reports
from harness.reference.ensemble._strategies import Candidate, Strategy
from harness.reference.ensemble._subnetwork_manager import SubnetworkManager, SubnetworkSpec
from harness.reference.ensemble._summaries import Summary
from harness.reference.ensemble.subnetwork import Builder, Generator
from harness.reference.estimator import ModeKeys, RunConfig

_v1 = tf.compat.v1


class ComponentKind(enum.Enum):
    """The two things that have summaries and metrics of their own. A value is the name of their folder."""

    SUBNETWORK = "subnetwork"
    ENSEMBLE = "ensemble"


@dataclass(frozen=True)
class Search:
    """What each round tries, and how it is built.

    Attributes:
        summarized_kinds: The components whose summaries are written.
        frozen_members_train: Whether the members of earlier rounds are built in training mode, with dropout on.
        steps_per_round: How many steps a subnetwork trains, which may be infinite.
        report_dir: The folder of the reports that the generator is given, or None if there are none.
    """

    generator: Generator
    strategies: Sequence[Strategy]
    ensemblers: Sequence[Ensembler]
    subnetwork_manager: SubnetworkManager
    ensemble_builder: EnsembleBuilder
    config: RunConfig
    summarized_kinds: Collection[ComponentKind]
    frozen_members_train: bool
    steps_per_round: float
    report_dir: str | None = None

    def folder_of(self, kind: ComponentKind, name: str) -> str:
        """Return the folder for the events of one subnetwork or ensemble."""
        return tf.io.gfile.join(self.config.model_dir, kind.value, name)


@dataclass(frozen=True)
class Proposal:
    """An ensemble that a round tries. `index` is its place among them, after the previous ensemble if there is one."""

    round: int
    index: int
    candidate: Candidate
    ensembler: Ensembler

    @property
    def name(self) -> str:
        """The ensemble's name in variables and folders, such as `t1_wide_grow_mean`."""
        return f"t{self.round}_{self.candidate.name}_{self.ensembler.name}"


def average_loss_name(ensemble_name: str) -> str:
    """Return the name of the variable that holds the moving average of an ensemble's AdaNet loss."""
    round_number = ensemble_name.removeprefix("t").partition("_")[0]
    return f"adanet/iteration_{round_number}/candidate_{ensemble_name}/adanet_loss"


class Rounds:
    """A search in one graph. It starts at round `number`, with the winners of the earlier rounds built and frozen.

    Attributes:
        config: The search's.
        number: The current round.
        previous: The ensemble that the earlier rounds chose, or None in the first round.
        previous_subnetworks: The members that `previous` added in its own round.
        summaries: Those of every subnetwork and ensemble so far, in the order that they were built.
    """

    def __init__(self, search: Search, features: Tensors, labels: Tensors | None, mode: str, number: int) -> None:
        self._search = search
        self.config = search.config
        self._features = features
        self._labels = labels
        self._mode = mode
        self.previous: EnsembleSpec | None = None
        self.previous_subnetworks: list[SubnetworkSpec] = []
        self.summaries: list[Summary] = []
        self.number = 0
        with _v1.variable_scope("adanet") as self._variable_scope:
            self._name_scope = _v1.get_default_graph().get_name_scope() + "/"
        while self.number < number:
            self._freeze_stored(read_architecture(search.config.model_dir, self.number))

    def propose(self) -> tuple[list[Builder], list[Proposal]]:
        """Return this round's builders, and the ensembles of them to try."""
        builders = self._generate_builders()
        previous_builders = None
        first_index = 0
        if self.previous:
            previous_builders = self.previous.subnetwork_builders
            first_index = 1
        candidates: list[Candidate] = []
        for strategy in self._search.strategies:
            candidates += strategy.generate_ensemble_candidates(builders, previous_builders)
        pairs = itertools.product(self._search.ensemblers, candidates)
        proposals = [
            Proposal(self.number, index, candidate, ensembler)
            for index, (ensembler, candidate) in enumerate(pairs, first_index)
        ]
        _require_distinct(f"ensembles of round {self.number}", [proposal.name for proposal in proposals])
        return builders, proposals

    def build(
        self, builders: Sequence[Builder], proposals: Sequence[Proposal], frozen: bool = False
    ) -> tuple[list[SubnetworkSpec], list[EnsembleSpec]]:
        """Build subnetworks, and ensembles of them. `frozen` ones get no loss, train op or summaries."""
        mode = self._mode
        if frozen and mode == ModeKeys.TRAIN and not self._search.frozen_members_train:
            mode = ModeKeys.EVAL
        checkpoint = self._checkpoint_of_frozen()
        with self._scope():
            subnetworks = [self._build_subnetwork(builder, mode, frozen) for builder in builders]
            ensembles = [
                self._search.ensemble_builder.build_ensemble_spec(
                    proposal.name,
                    proposal.candidate,
                    proposal.ensembler,
                    subnetworks,
                    self._new_summary(ComponentKind.ENSEMBLE, proposal.name, frozen),
                    features=self._features,
                    labels=self._labels,
                    mode=mode,
                    iteration_number=self.number,
                    my_ensemble_index=proposal.index,
                    previous_ensemble_spec=self.previous,
                    previous_iteration_checkpoint=checkpoint,
                    logits_only=frozen,
                )
                for proposal in proposals
            ]
        return subnetworks, ensembles

    def has_rivals(self, proposals: Sequence[Proposal]) -> bool:
        """Return whether this round has more than one ensemble to choose from."""
        return self.previous is not None or len(proposals) > 1

    def contenders(self, new_ensembles: list[EnsembleSpec]) -> list[EnsembleSpec]:
        """Return the ensembles that can win this round: the previous one if there is one, and then the new ones."""
        if self.previous is None:
            return new_ensembles
        return [self.scored_previous(), *new_ensembles]

    def scored_previous(self) -> EnsembleSpec:
        """Return the previous ensemble, now with the loss, predictions and metrics that it was frozen without."""
        assert self.previous is not None
        self._search.ensemble_builder._score(
            self.previous, self.previous_subnetworks, Summary(), self._features, self._labels, self._mode
        )
        return self.previous

    def freeze(self, winner: Proposal | None) -> None:
        """End this round. With no winner, the previous ensemble stays."""
        if winner:
            subnetworks, (ensemble,) = self.build(winner.candidate.subnetwork_builders, [winner], frozen=True)
            self.previous = ensemble
            self.previous_subnetworks = subnetworks
            self.average_loss(winner.name)  # Later rounds are compared with it, so it stays in their checkpoints.
        self.number += 1

    def average_loss(self, ensemble_name: str) -> tf.Variable:
        """Make the variable for the moving average of the AdaNet loss of one of this round's ensembles."""
        with self._scope(), _v1.variable_scope(f"candidate_{ensemble_name}"):
            return _v1.get_variable("adanet_loss", initializer=0.0, trainable=False)

    @contextlib.contextmanager
    def _scope(self) -> Iterator[None]:
        """Enter the round's scope, which can be entered again without gaining a number."""
        name = f"iteration_{self.number}"
        with (
            _v1.variable_scope(self._variable_scope, auxiliary_name_scope=False),
            _v1.variable_scope(name, auxiliary_name_scope=False),
            _v1.name_scope(f"{self._name_scope}{name}/"),
        ):
            yield

    @property
    def _previous_ensemble(self) -> Ensemble | None:
        if self.previous is None:
            return None
        return self.previous.ensemble

    def _build_subnetwork(self, builder: Builder, mode: str, frozen: bool) -> SubnetworkSpec:
        name = f"t{self.number}_{builder.name}"
        return self._search.subnetwork_manager.build_subnetwork_spec(
            name,
            builder,
            self._new_summary(ComponentKind.SUBNETWORK, name, frozen),
            features=self._features,
            labels=self._labels,
            mode=mode,
            previous_ensemble=self._previous_ensemble,
            config=self._search.config,
            logits_only=frozen or mode == ModeKeys.PREDICT,
        )

    def _freeze_stored(self, stored: Architecture) -> None:
        """End this round as its architecture file says that it ended."""
        new_names = [name for number, name in stored.subnetworks if number == self.number]
        if not new_names:
            self.freeze(None)
            return
        builders = {builder.name: builder for builder in self._generate_builders()}
        ensemblers = {ensembler.name: ensembler for ensembler in self._search.ensemblers}
        if not set(new_names) <= set(builders) or stored.ensembler_name not in ensemblers:
            raise ValueError(
                f"Round {self.number} chose {new_names} under {stored.ensembler_name!r}, and now offers "
                f"{list(builders)} under {list(ensemblers)}. Use those that trained this folder."
            )
        kept = []
        if self.previous:
            earlier = zip(self.previous.subnetwork_builders, self.previous.architecture.subnetworks, strict=True)
            kept = [builder for builder, member in earlier if member in stored.subnetworks]
        candidate = Candidate(stored.ensemble_candidate_name, [builders[name] for name in new_names], kept)
        self.freeze(Proposal(self.number, 0, candidate, ensemblers[stored.ensembler_name]))
        assert self.previous is not None
        self.previous.architecture = dataclasses.replace(
            self.previous.architecture, replay_indices=stored.replay_indices
        )

    def _generate_builders(self) -> list[Builder]:
        generate = self._search.generator.generate_candidates
        optional = {}
        if "config" in parameter_names(generate):
            optional["config"] = self._search.config
        reports = []
        if self._search.report_dir:
            reports = read_reports(self._search.report_dir, before_round=self.number)
        generated = generate(
            previous_ensemble=self._previous_ensemble,
            iteration_number=self.number,
            previous_ensemble_reports=[report for report in reports if report.included_in_final_ensemble],
            all_reports=reports,
            **optional,
        )
        builders = list(generated or ())
        _require_distinct(f"builders of round {self.number}", [builder.name for builder in builders])
        return builders

    def _checkpoint_of_frozen(self) -> tf.train.Checkpoint | None:
        """Return the earlier rounds' variables by name, as an ensembler is given them, or None in the first round."""
        if self.previous is None:
            return None
        by_name = {
            variable.name: variable
            for variable in _v1.global_variables()
            if variable.name.startswith("adanet/") or "global_step" in variable.name
        }
        return tf.train.Checkpoint(**by_name)

    def _new_summary(self, kind: ComponentKind, name: str, frozen: bool) -> Summary:
        folder = None
        if self._mode == ModeKeys.TRAIN and not frozen and kind in self._search.summarized_kinds:
            folder = self._search.folder_of(kind, name)
        summary = Summary(folder)
        self.summaries.append(summary)
        return summary


def _require_distinct(role: str, names: list[str]) -> None:
    if not names:
        raise ValueError(f"There are no {role}. The generator and the strategies must each give at least one.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"Two {role} are named {repeated[0]!r}. Give each a name of its own.")
