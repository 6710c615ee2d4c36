"""A trained ensemble as plain data."""

from typing import TypedDict

import tensorflow as tf

from harness.compat.types import Nest
from harness.reference.ensemble._architecture import Architecture, read_architecture
from harness.reference.ensemble._checkpoint import SearchCheckpoint
from harness.reference.ensemble._ensemble_builder import EnsembleSpec


class MemberDescription(TypedDict):
    """One member. Its weight is a number or nested lists, by head under a multi-head, or None if it has none."""

    round: int
    builder: str
    weight: Nest


class EnsembleDescription(TypedDict):
    """An ensemble, in values that JSON can hold. `replay_indices` has the index of the winner of every round."""

    candidate: str
    ensembler: str
    members: list[MemberDescription]
    bias: Nest
    replay_indices: list[int]


def describe(spec: EnsembleSpec, checkpoint: SearchCheckpoint, model_dir: str) -> EnsembleDescription:
    """Return the description of `spec`, with the values that its variables have in the checkpoint."""

    def stored_value(variable: tf.Variable | None) -> Nest:
        if variable is None:
            return None
        return checkpoint.value(variable.op.name).tolist()

    architecture = spec.architecture
    weights = [member.weight for member in getattr(spec.ensemble, "weighted_subnetworks", ())]
    if not weights:
        weights = [None] * len(architecture.subnetworks)
    return {
        "candidate": architecture.ensemble_candidate_name,
        "ensembler": architecture.ensembler_name,
        "members": [
            {"round": number, "builder": name, "weight": tf.nest.map_structure(stored_value, weight)}
            for (number, name), weight in zip(architecture.subnetworks, weights, strict=True)
        ],
        "bias": tf.nest.map_structure(stored_value, getattr(spec.ensemble, "bias", None)),
        "replay_indices": _replay_indices(model_dir, architecture, checkpoint.round),
    }


def _replay_indices(model_dir: str, last: Architecture, last_round: int) -> list[int]:
    """Return an index for every round. An architecture has none for a round that the previous ensemble won."""
    winners = [*(read_architecture(model_dir, number) for number in range(last_round)), last]
    indices = []
    for number, winner in enumerate(winners):
        round_of_newest_member, _ = winner.subnetworks[-1]
        if round_of_newest_member == number:
            indices.append(winner.replay_indices[-1])
        else:
            indices.append(0)
    return indices
