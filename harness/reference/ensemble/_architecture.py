"""What an ensemble is made of, in the JSON that adanet reads and writes."""

import json
from dataclasses import dataclass, field

import tensorflow as tf

from harness.compat.files import write_atomically

_SCHEMA = 1


@dataclass(frozen=True)
class Architecture:
    """What an ensemble is made of.

    Attributes:
        ensemble_candidate_name: The name of the Candidate that it was built from.
        ensembler_name: The name of the Ensembler that mixed it.
        subnetworks: The round and the builder's name of each member, the oldest first.
        replay_indices: The index of the winner of each round that added members.
        global_step: The step at which its round ended, if it was read from a file.
    """

    ensemble_candidate_name: str
    ensembler_name: str
    subnetworks: tuple[tuple[int, str], ...] = ()
    replay_indices: list[int] = field(default_factory=list)
    global_step: int | None = None

    def serialize(self, iteration_number: int, global_step: int) -> str:
        """Return it as JSON, for the round `iteration_number`, which ended at `global_step`."""
        members = [{"iteration_number": int(number), "builder_name": name} for number, name in self.subnetworks]
        ended = {"iteration_number": int(iteration_number), "global_step": int(global_step)}
        return json.dumps({**vars(self), **ended, "subnetworks": members, "schema": _SCHEMA}, sort_keys=True)

    @classmethod
    def deserialize(cls, serialized_architecture: str | bytes) -> "Architecture":
        """Return the architecture in JSON that `serialize` or adanet wrote. Raises ValueError for anything else."""
        try:
            stored = json.loads(serialized_architecture)
            if stored.get("schema", _SCHEMA) > _SCHEMA:  # adanet's own files have none.
                raise ValueError(f"its schema is {stored['schema']}, so upgrade the harness")
            members = [(int(member["iteration_number"]), member["builder_name"]) for member in stored["subnetworks"]]
            return cls(
                ensemble_candidate_name=stored["ensemble_candidate_name"],
                ensembler_name=stored["ensembler_name"],
                subnetworks=tuple(members),
                replay_indices=list(stored["replay_indices"]),
                global_step=int(stored["global_step"]),
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"This is not an ensemble's architecture: {error!r}.") from None

    def _as_summary(self) -> bytes:
        """Return the members' names as a serialized summary, for TensorBoard's text tab."""
        text = f"| {' | '.join(name for _, name in self.subnetworks)} |"
        value = tf.compat.v1.Summary.Value(
            tag="architecture/adanet",
            tensor=tf.make_tensor_proto(text),
            metadata={"plugin_data": {"plugin_name": "text"}},
        )
        return tf.compat.v1.Summary(value=[value]).SerializeToString()


def _path(model_dir: str, number: int) -> str:
    return tf.io.gfile.join(model_dir, f"architecture-{number}.json")


def has_architecture(model_dir: str, number: int) -> bool:
    """Return whether the winner of round `number` is recorded."""
    return tf.io.gfile.exists(_path(model_dir, number))


def read_architecture(model_dir: str, number: int) -> Architecture:
    """Return the architecture that won round `number`. Raises ValueError if its file is missing or damaged."""
    try:
        with tf.io.gfile.GFile(_path(model_dir, number), "rb") as file:
            return Architecture.deserialize(file.read())
    except (tf.errors.NotFoundError, ValueError) as error:
        raise ValueError(
            f"Round {number} is over, and {_path(model_dir, number)} cannot be read. Restore it."
        ) from error


def write_architecture(model_dir: str, number: int, architecture: Architecture, global_step: int) -> None:
    """Record the winner of round `number`, which ended at `global_step`."""
    write_atomically(_path(model_dir, number), architecture.serialize(number, global_step))
