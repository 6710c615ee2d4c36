"""What an ensemble is made of, in the JSON that adanet reads and writes."""

import json
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

SCHEMA = 1


@dataclass(frozen=True)
class Architecture:
    """`subnetworks` has each member's (round, builder name), and `replay_indices` the winner of each round."""

    ensemble_candidate_name: str
    ensembler_name: str
    subnetworks: tuple[tuple[int, str], ...] = ()
    replay_indices: list[int] = field(default_factory=list)
    global_step: int | None = None

    def serialize(self, iteration_number: int, global_step: int) -> str:
        members = [{"iteration_number": int(number), "builder_name": name} for number, name in self.subnetworks]
        ended = {"iteration_number": int(iteration_number), "global_step": int(global_step)}
        return json.dumps({**vars(self), **ended, "subnetworks": members, "schema": SCHEMA}, sort_keys=True)

    @classmethod
    def deserialize(cls, serialized_architecture: str | bytes) -> "Architecture":
        try:
            stored = json.loads(serialized_architecture)
            if stored.get("schema", SCHEMA) > SCHEMA:  # adanet's own files have none.
                raise ValueError(f"its schema is {stored['schema']}, so upgrade the harness")
            members = tuple((int(each["iteration_number"]), each["builder_name"]) for each in stored["subnetworks"])
            names = stored["ensemble_candidate_name"], stored["ensembler_name"]
            return cls(*names, members, list(stored["replay_indices"]), int(stored["global_step"]))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"This is not an ensemble's architecture: {error!r}.") from None

    def _as_summary(self) -> bytes:
        """For TensorBoard's text tab."""
        text = f"| {' | '.join(name for _, name in self.subnetworks)} |"
        value: dict[str, Any] = {"tag": "architecture/adanet", "tensor": tf.make_tensor_proto(text)}
        value["metadata"] = {"plugin_data": {"plugin_name": "text"}}
        return tf.compat.v1.Summary(value=[value]).SerializeToString()


def _path(model_dir: str, number: int) -> str:
    return tf.io.gfile.join(model_dir, f"architecture-{number}.json")


def read_architecture(model_dir: str, number: int) -> Architecture:
    try:
        with tf.io.gfile.GFile(_path(model_dir, number), "rb") as file:
            return Architecture.deserialize(file.read())
    except (tf.errors.NotFoundError, ValueError) as error:
        raise ValueError(
            f"Round {number} is over, and {_path(model_dir, number)} cannot be read. Restore it."
        ) from error


def write_architecture(model_dir: str, number: int, architecture: Architecture, global_step: int) -> None:
    path = _path(model_dir, number)
    with tf.io.gfile.GFile(f"{path}.tmp", "w") as file:
        file.write(architecture.serialize(number, global_step))
    tf.io.gfile.rename(f"{path}.tmp", path, overwrite=True)
