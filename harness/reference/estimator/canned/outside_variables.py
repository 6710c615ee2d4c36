"""Variables that a network uses and does not create, such as the table of shared embeddings.

Upstream does not train that table, so its checkpoints have no optimizer slots for it.
"""

import dataclasses
from collections.abc import Collection, Sequence
from typing import Final

import tensorflow as tf

from harness.compat.strategies import copies_of, own_copy_of
from harness.compat.types import Tensors
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._dependencies import ops_needed_for
from harness.reference.estimator.canned.network import NetworkOutput

_v1 = tf.compat.v1
# A key that is no string keeps a collection out of meta graphs.
_OUTSIDE_VARIABLES: Final = ("outside_variables",)


def with_outside_variables(
    output: NetworkOutput, features: Tensors, trained_elsewhere: Sequence[tf.Variable] = ()
) -> NetworkOutput:
    """Return the output with every other trainable variable between the features and the logits."""
    known_ids = {id(variable) for variable in (*output.trainable_variables, *trained_elsewhere)}
    others = [variable for variable in _v1.trainable_variables() if id(variable) not in known_ids]
    if not others:
        return output
    inputs = [value for value in tf.nest.flatten(features, expand_composites=True) if isinstance(value, tf.Tensor)]
    network_ops = ops_needed_for([output.logits]) - ops_needed_for(inputs)
    outside = [variable for variable in others if own_copy_of(variable).op in network_ops]
    _v1.get_collection_ref(_OUTSIDE_VARIABLES).extend(outside)
    return dataclasses.replace(output, trainable_variables=[*output.trainable_variables, *outside])


def slots_missing_from(stored_names: Collection[str]) -> list[tf.Variable]:
    """Return the optimizer slots of the current graph's outside variables that a checkpoint with these names lacks."""
    outside_names = [_flat_name(variable) for variable in _v1.get_collection(_OUTSIDE_VARIABLES)]
    # Each kind of optimizer has its own way to name a slot, and all put its variable's name in it.
    return [
        variable
        for variable in _v1.global_variables()
        if variable.op.name not in stored_names
        and _flat_name(variable) not in outside_names
        and any(name in _flat_name(variable) for name in outside_names)
    ]


def start_missing_slots_afresh(config: RunConfig | None) -> None:
    """Give the current graph a saver that can do without them, if the newest checkpoint lacks such slots."""
    if config is None or not _v1.get_collection(_OUTSIDE_VARIABLES) or _v1.get_collection(_v1.GraphKeys.SAVERS):
        return
    checkpoint = tf.train.latest_checkpoint(config.model_dir)
    if checkpoint and (missing := slots_missing_from(_names_in(checkpoint))):
        _v1.add_to_collection(_v1.GraphKeys.SAVERS, _NewSlotsSaver(missing, config))


class _NewSlotsSaver(tf.compat.v1.train.Saver):
    """Saves every variable. From a checkpoint that lacks `new_slots` it restores the others, and initializes those."""

    def __init__(self, new_slots: Sequence[tf.Variable], config: RunConfig) -> None:
        self._new_slots = {slot.op.name: slot for slot in new_slots}
        super().__init__(
            sharded=True,
            max_to_keep=config.keep_checkpoint_max,
            keep_checkpoint_every_n_hours=config.keep_checkpoint_every_n_hours,
            defer_build=True,  # Hooks may add variables as they begin.
            save_relative_paths=True,
        )

    def build(self) -> None:
        if self.saver_def is None:
            super().build()
            others = [variable for variable in _v1.global_variables() if variable.op.name not in self._new_slots]
            self._reader = _v1.train.Saver([*others, *_v1.get_collection(_v1.GraphKeys.SAVEABLE_OBJECTS)], sharded=True)

    def restore(self, sess: tf.compat.v1.Session, save_path: str) -> None:
        if self._new_slots.keys() <= _names_in(save_path):
            super().restore(sess, save_path)
            return
        self._reader.restore(sess, save_path)
        sess.run([copy.initializer for slot in self._new_slots.values() for copy in copies_of(slot)])


def _names_in(checkpoint: str) -> set[str]:
    return set(_v1.train.NewCheckpointReader(checkpoint).get_variable_to_shape_map())


def _flat_name(variable: tf.Variable) -> str:
    return variable.op.name.replace("/", "_")
