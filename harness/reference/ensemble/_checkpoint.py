"""What a checkpoint says of the search, and restoring a graph whose variables are not quite the checkpoint's."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tensorflow as tf

from harness.compat.checkpoints import open_checkpoint
from harness.compat.feature_columns import is_shared_table
from harness.compat.graphs import saveables_by_name
from harness.compat.types import Saveable, TensorLike
from harness.reference.ensemble._mean import EARLIER_WEIGHT
from harness.reference.estimator import RunConfig
from harness.reference.estimator.canned.outside_variables import slots_missing_from

FORCE_GROW_MARK = "force_grow"
"""The variable that a checkpoint has if its round was trained under `force_grow`. adanet writes none."""
_COMPONENT = re.compile(r"(adanet/iteration_\d+/[^/]+/)(.*)")


class SearchCheckpoint:
    """A checkpoint of a search, or with no `path`, the start of the round `first_round`.

    Attributes:
        names: The names of the variables that it holds.
        round: The round that was being trained.
        global_step: The steps trained in all rounds.
    """

    def __init__(self, path: str | None, first_round: int = 0) -> None:
        self.path = path
        self._reader = None
        self.names: list[str] = []
        if path:
            self._reader = open_checkpoint(path)
            self.names = list(self._reader.get_variable_to_shape_map())
            if "current_iteration" not in self.names:
                raise ValueError(
                    f"{path} is not an ensemble's checkpoint, or has enable_v2_checkpoint's form. Use a new model_dir."
                )
        self.round = int(self.value("current_iteration", first_round))
        self.global_step = int(self.value("global_step", 0))

    def value(self, name: str, default: float | None = None) -> TensorLike:
        """Return the stored value of a variable, or `default` if the checkpoint has none of that name."""
        if self._reader and self._reader.has_tensor(name):
            return self._reader.get_tensor(name)
        return default

    def subnetwork_steps(self) -> dict[str, int]:
        """Return the steps that each subnetwork of the round has trained, by its name, such as `t1_wide`."""
        pattern = re.compile(rf"adanet/iteration_{self.round}/subnetwork_([^/]+)/step")
        return {match[1]: int(self.value(name)) for name in self.names if (match := pattern.fullmatch(name))}


class RoundSaver(tf.compat.v1.train.Saver):
    """Saves every variable. Restores those of `restored`, and then initializes the others, which may read them.

    Attributes:
        before_save: Functions that are called with the session before each save. One that raises prevents it.
    """

    def __init__(
        self, checkpoint: SearchCheckpoint, restored: Sequence[Saveable], config: RunConfig, is_training: bool
    ) -> None:
        self.before_save: list[Callable[[tf.compat.v1.Session], None]] = []
        by_name = saveables_by_name(restored)
        stored = _stored_names(by_name, checkpoint.names)
        absent = set(stored.values()).difference(checkpoint.names) if checkpoint.path else set()
        self._first_values = {}
        new_slots = [slot.op.name for slot in slots_missing_from(set(checkpoint.names))]
        for name in absent.intersection(by_name):
            if name in new_slots:
                del by_name[name]
            elif (value := _value_before_it_existed(name, checkpoint)) is not None:
                self._first_values[by_name.pop(name).initializer.inputs[1]] = value
        self._is_own_reader = not is_training and not absent and all(name == key for name, key in stored.items())
        if checkpoint.path and not self._is_own_reader:
            by_stored_name = {stored[name]: saveable for name, saveable in by_name.items()}
            self._reader = tf.compat.v1.train.Saver(by_stored_name)
        self._first_path = checkpoint.path
        self._is_training = is_training
        self._restored_ids = {id(saveable) for saveable in tf.nest.flatten(by_name)}
        super().__init__(
            sharded=True,
            max_to_keep=config.keep_checkpoint_max,
            keep_checkpoint_every_n_hours=config.keep_checkpoint_every_n_hours,
            defer_build=is_training,  # Hooks may add variables as they begin.
            save_relative_paths=is_training,
        )

    def save(self, sess: tf.compat.v1.Session, *args: Any, **kwargs: Any) -> str:
        for prepare in self.before_save:
            prepare(sess)
        return super().save(sess, *args, **kwargs)

    def restore(self, sess: tf.compat.v1.Session, save_path: str) -> None:
        if self._is_training and save_path != self._first_path:  # This graph wrote it, and a cluster goes back to it.
            super().restore(sess, save_path)
            return
        if self._is_own_reader:
            super().restore(sess, save_path)
        else:
            self._reader.restore(sess, save_path)
        variables = sess.graph.get_collection(tf.compat.v1.GraphKeys.GLOBAL_VARIABLES)
        if initializers := [variable.initializer for variable in variables if id(variable) not in self._restored_ids]:
            sess.run(initializers, self._first_values)


def _value_before_it_existed(name: str, checkpoint: SearchCheckpoint) -> TensorLike | None:
    """Return what a variable that adanet's checkpoints lack must be to give adanet's predictions, or else None."""
    last_part = name.rpartition("/")[2]
    if last_part == EARLIER_WEIGHT:
        return 0.0
    # There, all the candidates use one table of shared embeddings, which is in the scope of the first.
    namesakes = [stored for stored in checkpoint.names if stored.endswith(f"/model_fn/{last_part}")]
    if is_shared_table(name) and namesakes:
        return checkpoint.value(namesakes[0])
    return None


def _stored_names(names: Iterable[str], stored: Iterable[str]) -> dict[str, str]:
    """Return the name in the checkpoint for each of the graph's `names`.

    Keras numbers unnamed layers through the whole graph, and a member's neighbours change from graph to graph. So
    within one member, variables whose names differ only in such numbers are paired in order.
    """
    stored_groups = _group_without_numbers(stored)
    pairs: dict[str, str] = {}
    for key, group in _group_without_numbers(names).items():
        if len(stored_groups[key]) == len(group):
            pairs.update(zip(group, stored_groups[key], strict=True))
        else:
            pairs.update((name, name) for name in group)
    return pairs


def _group_without_numbers(names: Iterable[str]) -> defaultdict[str, list[str]]:
    """Group the names that differ only in their layers' numbers. Each group is in the order of those numbers."""
    groups = defaultdict(list)
    for name in sorted(names, key=_layer_numbers):
        key = name
        if match := _COMPONENT.fullmatch(name):
            component, rest = match.groups()
            key = component + re.sub(r"(_\d+)+(?=/|$)", "", rest)
        groups[key].append(name)
    return groups


def _layer_numbers(name: str) -> list[int]:
    """Return the number that ends each part of a name, or 0: `dense_2/kernel` gives [2, 0]."""
    return [int(number or 0) for number in re.findall(r"(?:_(\d+)(?:_\d+)*)?(?:/|$)", name)]


def saved_variables() -> list[Saveable]:
    """Return what a checkpoint of the current graph would hold so far."""
    return [*tf.compat.v1.global_variables(), *tf.compat.v1.get_collection(tf.compat.v1.GraphKeys.SAVEABLE_OBJECTS)]
