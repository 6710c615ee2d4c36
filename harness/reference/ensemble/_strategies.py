"""Which ensembles a round tries."""

import abc
import collections
from collections.abc import Sequence

from harness.reference.ensemble.subnetwork import Builder

_Fields = collections.namedtuple("_Fields", "name subnetwork_builders previous_ensemble_subnetwork_builders")


class Candidate(_Fields):
    """The members of one ensemble that a round may try.

    Args:
        name: A name that no other candidate of the round has.
        subnetwork_builders: The builders that it takes from this round.
        previous_ensemble_subnetwork_builders: The builders that it keeps from the previous ensemble.
    """

    def __new__(
        cls,
        name: str,
        subnetwork_builders: Sequence[Builder],
        previous_ensemble_subnetwork_builders: Sequence[Builder] | None,
    ) -> "Candidate":
        return super().__new__(
            cls, name, tuple(subnetwork_builders), tuple(previous_ensemble_subnetwork_builders or ())
        )


class Strategy(abc.ABC):
    """Groups a round's builders into candidates."""

    @abc.abstractmethod
    def generate_ensemble_candidates(
        self, subnetwork_builders: Sequence[Builder], previous_ensemble_subnetwork_builders: Sequence[Builder] | None
    ) -> list[Candidate]:
        """Return the candidates of a round.

        Args:
            subnetwork_builders: This round's builders.
            previous_ensemble_subnetwork_builders: The builders of the previous ensemble, or None in the first round.
        """


class SoloStrategy(Strategy):
    """Tries each new subnetwork alone."""

    def generate_ensemble_candidates(
        self, subnetwork_builders: Sequence[Builder], previous_ensemble_subnetwork_builders: Sequence[Builder] | None
    ) -> list[Candidate]:
        return [Candidate(f"{new.name}_solo", [new], None) for new in subnetwork_builders]


class GrowStrategy(Strategy):
    """Tries the previous ensemble with each new subnetwork in turn."""

    def generate_ensemble_candidates(
        self, subnetwork_builders: Sequence[Builder], previous_ensemble_subnetwork_builders: Sequence[Builder] | None
    ) -> list[Candidate]:
        return [
            Candidate(f"{new.name}_grow", [new], previous_ensemble_subnetwork_builders) for new in subnetwork_builders
        ]


class AllStrategy(Strategy):
    """Tries the previous ensemble with all the new subnetworks."""

    def generate_ensemble_candidates(
        self, subnetwork_builders: Sequence[Builder], previous_ensemble_subnetwork_builders: Sequence[Builder] | None
    ) -> list[Candidate]:
        return [Candidate("all", subnetwork_builders, previous_ensemble_subnetwork_builders)]
