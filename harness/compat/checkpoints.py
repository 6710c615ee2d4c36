"""The private parts of checkpoints: an object's children, and the builder of a v1 Saver's ops."""

from collections.abc import Mapping

import tensorflow as tf
from tensorflow.python.training import saver
from tensorflow.python.training.py_checkpoint_reader import CheckpointReader
from tensorflow.python.training.saving.saveable_object import SaveableObject, SaveSpec

from harness.compat.types import Saveable, Trackable


def checkpoint_children(value: Trackable) -> dict[str, Trackable]:
    """Return the objects that `tf.train.Checkpoint` finds in `value`, by attribute name."""
    children = tf.train.TrackableView.children(value)
    if isinstance(value, tf.compat.v1.train.Optimizer):  # It lists only what it made under the current default graph.
        children.update({name: variable for (name, _), variable in value._non_slot_dict.items()})
    return children


class ExtraTensorsBuilder(saver.BulkSaverBuilder):
    """Builds a sharded Saver that also writes some tensors, by name, which it never reads back."""

    def __init__(self, tensors: Mapping[str, tf.Tensor]) -> None:
        super().__init__()
        self._extras = [SaveableObject(tensor, [SaveSpec(tensor, "", name)], name) for name, tensor in tensors.items()]

    def _AddShardedSaveOps(self, filename_tensor: tf.Tensor, per_device: list[tuple[str, list[Saveable]]]) -> tf.Tensor:
        (device, saveables), *other_shards = per_device
        return super()._AddShardedSaveOps(filename_tensor, [(device, [*saveables, *self._extras]), *other_shards])


def open_checkpoint(path: str) -> CheckpointReader:
    """Return a reader of a checkpoint, or of a folder's newest. To `ram://`, any start of a file's name is a folder."""
    if tf.io.gfile.exists(f"{path}.index"):
        return tf.compat.v1.train.NewCheckpointReader(path)
    return tf.train.load_checkpoint(path)
