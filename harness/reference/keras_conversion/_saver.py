"""The Saver of a converted model, which writes an object graph, and reads a variable under any of its names."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from harness.compat.checkpoints import ExtraTensorsBuilder, open_checkpoint
from harness.compat.strategies import copies_of
from harness.compat.types import Array
from harness.reference.estimator import RunConfig

_v1 = tf.compat.v1


@dataclass(frozen=True)
class SavedVariable:
    """A variable of the graph that goes into checkpoints.

    Attributes:
        variable: It is written under its op's name.
        other_names: What else a checkpoint may call it.
        fallback: Its value if a checkpoint lacks it, or None if that is an error.
    """

    variable: tf.Variable
    other_names: list[str]
    fallback: Array | None = None


class KerasSaver(tf.compat.v1.train.Saver):
    """Saves the graph's variables and `extra_tensors`. It is built at first use, as hooks may yet add variables."""

    def __init__(self, saved: list[SavedVariable], extra_tensors: Mapping[str, tf.Tensor], config: RunConfig) -> None:
        self._saved_by_name = {entry.variable.op.name: entry for entry in saved}
        super().__init__(
            sharded=True,
            max_to_keep=config.keep_checkpoint_max,
            keep_checkpoint_every_n_hours=config.keep_checkpoint_every_n_hours,
            builder=ExtraTensorsBuilder(extra_tensors),
            defer_build=True,
            save_relative_paths=True,
        )

    def save(self, *args: Any, **kwargs: Any) -> str:
        self._build_once()
        return super().save(*args, **kwargs)

    def export_meta_graph(self, *args: Any, **kwargs: Any) -> tf.compat.v1.MetaGraphDef:
        self._build_once()
        return super().export_meta_graph(*args, **kwargs)

    def restore(self, sess: tf.compat.v1.Session, save_path: str) -> None:
        self._build_once()
        if not self._needs_renaming(sess.graph, save_path):
            super().restore(sess, save_path)
            return
        tf.get_logger().info("Restoring parameters from %s", save_path)
        reader = _v1.train.NewCheckpointReader(save_path)
        # The graph may be final, so the values go in by the initializers.
        values = {}
        for variable in sess.graph.get_collection(_v1.GraphKeys.GLOBAL_VARIABLES):
            value = self._stored_value(variable, reader, save_path)
            values.update({copy.initializer: value for copy in copies_of(variable)})
        sess.run(list(values), {initializer.inputs[1]: value for initializer, value in values.items()})

    def _build_once(self) -> None:
        if self.saver_def is None:
            self.build()

    def _needs_renaming(self, graph: tf.Graph, save_path: str) -> bool:
        """Return whether the checkpoint lacks a name. Only the restore op can read state that is not a variable."""
        if graph.get_collection(_v1.GraphKeys.SAVEABLE_OBJECTS) or not tf.io.gfile.exists(f"{save_path}.index"):
            return False
        reader = open_checkpoint(save_path)
        return not all(reader.has_tensor(name) for name in self._saved_by_name)

    def _stored_value(self, variable: tf.Variable, reader: tf.compat.v1.train.NewCheckpointReader, path: str) -> Array:
        entry = self._saved_by_name.get(variable.op.name, SavedVariable(variable, []))
        for name in (variable.op.name, *entry.other_names):
            if reader.has_tensor(name):
                value = reader.get_tensor(name)
                if not variable.shape.is_compatible_with(getattr(value, "shape", ())):
                    message = f"{name} has the shape {value.shape} in {path}, and {variable.shape} in the model."
                    raise tf.errors.InvalidArgumentError(None, None, f"{message} Convert the model that was trained.")
                return value
        if entry.fallback is None:
            raise tf.errors.NotFoundError(
                None,
                None,
                f"{path} lacks {variable.op.name}. "
                "Convert the model that was trained, with the same kind of optimizer, or use a new model_dir.",
            )
        return entry.fallback
