"""What a checkpoint says of the search, and restoring a graph whose variables are not quite the checkpoint's."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from harness.compat.graphs import saveables_by_name
from harness.reference.estimator import RunConfig

_OWNER = re.compile(r"(adanet/iteration_\d+/[^/]+/)(.*)")


class Saved:
    """With no checkpoint, the start of the search."""

    def __init__(self, path: str | None) -> None:
        self.path = path
        self._reader = tf.train.load_checkpoint(path) if path else None
        self.names = list(self._reader.get_variable_to_shape_map()) if self._reader else []
        if path and "current_iteration" not in self.names:
            raise ValueError(
                f"{path} is not an ensemble's checkpoint, or has enable_v2_checkpoint's form. Use a new model_dir."
            )
        self.round, self.global_step = int(self.value("current_iteration", 0)), int(self.value("global_step", 0))

    def value(self, name: str, default: Any = None) -> Any:
        return self._reader.get_tensor(name) if self._reader and self._reader.has_tensor(name) else default


class RoundSaver(tf.compat.v1.train.Saver):
    """Saves every variable. Restores those of `restored`, and then initializes the others, which may read them."""

    def __init__(self, saved: Saved, restored: Sequence[Any], config: RunConfig, is_training: bool) -> None:
        by_name = saveables_by_name(restored)
        stored = _stored_names(by_name, saved.names)
        self._reads_all = not is_training and all(name == key for name, key in stored.items())
        if saved.path and not self._reads_all:
            self._reading = tf.compat.v1.train.Saver({stored[name]: each for name, each in by_name.items()})
        self._restored = {id(each) for each in restored}
        super().__init__(
            sharded=True,
            max_to_keep=config.keep_checkpoint_max,
            keep_checkpoint_every_n_hours=config.keep_checkpoint_every_n_hours,
            defer_build=is_training,  # Hooks may add variables as they begin.
            save_relative_paths=is_training,
        )

    def restore(self, sess: tf.compat.v1.Session, save_path: str) -> None:
        tf.compat.v1.train.Saver.restore(self if self._reads_all else self._reading, sess, save_path)
        variables = sess.graph.get_collection(tf.compat.v1.GraphKeys.GLOBAL_VARIABLES)
        if others := [variable.initializer for variable in variables if id(variable) not in self._restored]:
            sess.run(others)


def _stored_names(names: Iterable[str], stored: Iterable[str]) -> dict[str, str]:
    """Keras numbers unnamed layers through the whole graph, and a member's neighbours change from graph to graph.

    So within one member, variables whose names differ only in such numbers are paired in order.
    """
    theirs = _by_unnumbered_name(stored)
    pairs: dict[str, str] = {}
    for key, ours in _by_unnumbered_name(names).items():
        pairs |= dict(zip(ours, theirs[key] if len(theirs[key]) == len(ours) else ours, strict=True))
    return pairs


def _by_unnumbered_name(names: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in sorted(names, key=lambda name: [int(n or 0) for n in re.findall(r"(?:_(\d+)(?:_\d+)*)?(?:/|$)", name)]):
        match = _OWNER.fullmatch(name)
        groups[match[1] + re.sub(r"(_\d+)+(?=/|$)", "", match[2]) if match else name].append(name)
    return groups


def saved_variables() -> list[Any]:
    """Those of the current graph, so far."""
    return [*tf.compat.v1.global_variables(), *tf.compat.v1.get_collection(tf.compat.v1.GraphKeys.SAVEABLE_OBJECTS)]
