"""Which subnetworks and ensembles have stopped short of their round's end. A file in the model's folder marks each."""

import json

import tensorflow as tf

from harness.compat.files import write_atomically


class StopMark:
    """The mark of one component, in the file where adanet keeps it."""

    def __init__(self, model_dir: str, round_number: int, component_name: str) -> None:
        self._path = tf.io.gfile.join(model_dir, "train_manager", f"t{round_number}", f"{component_name}.json")

    def holds_at(self, steps_trained: int) -> bool:
        """Return whether the component had stopped by that step. A killed run may leave a mark that is ahead of it."""
        if not tf.io.gfile.exists(self._path):
            return False
        try:
            with tf.io.gfile.GFile(self._path, "rb") as file:
                return bool(steps_trained >= json.load(file).get("step", 1))  # adanet's own marks have no step.
        except (AttributeError, TypeError, ValueError):
            raise ValueError(f"{self._path} is damaged. Delete it, and its subnetwork trains on.") from None

    def write(self, steps_trained: int, reason: str) -> None:
        """Record that the component stops after that many steps."""
        write_atomically(self._path, json.dumps({"message": reason, "step": steps_trained}))

    def remove(self) -> None:
        """Forget the stop, if there was one."""
        if tf.io.gfile.exists(self._path):
            tf.io.gfile.remove(self._path)
