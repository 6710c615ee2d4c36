"""Which ensembles a round tries."""

import abc
import collections
from collections.abc import Sequence
from typing import Any

_Builders = Sequence[Any]
_Fields = collections.namedtuple("_Fields", "name subnetwork_builders previous_ensemble_subnetwork_builders")


class Candidate(_Fields):
    """This round's builders that an ensemble takes, and the previous ensemble's that it keeps."""

    def __new__(
        cls, name: str, subnetwork_builders: _Builders, previous_ensemble_subnetwork_builders: _Builders | None
    ) -> "Candidate":
        return super().__new__(
            cls, name, tuple(subnetwork_builders), tuple(previous_ensemble_subnetwork_builders or ())
        )


class Strategy(abc.ABC):
    @abc.abstractmethod
    def generate_ensemble_candidates(
        self, subnetwork_builders: _Builders, previous_ensemble_subnetwork_builders: _Builders | None
    ) -> list[Candidate]: ...


class SoloStrategy(Strategy):
    """Each new subnetwork alone."""

    def generate_ensemble_candidates(
        self, subnetwork_builders: _Builders, previous_ensemble_subnetwork_builders: _Builders | None
    ) -> list[Candidate]:
        return [Candidate(f"{new.name}_solo", [new], None) for new in subnetwork_builders]


class GrowStrategy(Strategy):
    """The previous ensemble with each new subnetwork in turn."""

    def generate_ensemble_candidates(
        self, subnetwork_builders: _Builders, previous_ensemble_subnetwork_builders: _Builders | None
    ) -> list[Candidate]:
        return [
            Candidate(f"{new.name}_grow", [new], previous_ensemble_subnetwork_builders) for new in subnetwork_builders
        ]


class AllStrategy(Strategy):
    """The previous ensemble with all the new subnetworks."""

    def generate_ensemble_candidates(
        self, subnetwork_builders: _Builders, previous_ensemble_subnetwork_builders: _Builders | None
    ) -> list[Candidate]:
        return [Candidate("all", subnetwork_builders, previous_ensemble_subnetwork_builders)]
