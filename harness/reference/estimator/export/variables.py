"""The variables of an export: their values from a checkpoint, and a saver in each of its graphs."""

import tensorflow as tf

from harness.compat.checkpoints import open_checkpoint
from harness.compat.functions import eagerly
from harness.compat.graphs import as_saver
from harness.compat.trackables import is_whole_variable
from harness.reference._files import variables_prefix, write_variables
from harness.reference._nodes import Nodes
from harness.reference.estimator._types import Scaffold

_v1 = tf.compat.v1


class ExportedVariables:
    """Writes the variables of one export. Call `meta_graph_with_saver` in each mode's graph, and then `finish`.

    Ordinary variables are copied from file to file. Only a custom saver, or other state, needs a Session.
    """

    def __init__(self, checkpoint: str | None, folder: str, session_config: tf.compat.v1.ConfigProto) -> None:
        self._checkpoint = checkpoint
        self._folder = folder
        self._session_config = session_config
        self._dtypes_to_copy: dict[str, tf.DType] = {}
        self._is_written = False

    def meta_graph_with_saver(self, scaffold: Scaffold, mode: str) -> tf.compat.v1.MetaGraphDef:
        """Return the current graph with a saver, or raise ValueError if the checkpoint lacks one of its variables."""
        variables = _v1.global_variables()
        has_other_state = bool(_v1.get_collection(_v1.GraphKeys.SAVEABLE_OBJECTS))
        is_ordinary = all(is_whole_variable(variable) for variable in variables) and not has_other_state
        if scaffold.saver or not is_ordinary or not self._checkpoint:
            return self._save_through_session(scaffold, mode)

        saved_shapes = open_checkpoint(self._checkpoint).get_variable_to_shape_map()
        handles = {}
        for variable in variables:
            name = variable.op.name
            if name not in saved_shapes or not variable.shape.is_compatible_with(saved_shapes[name]):
                raise self._missing_variable_error(mode, f"{name} of shape {variable.shape}")
            self._dtypes_to_copy[name] = variable.dtype
            handles[name] = (name, variable.dtype)
        meta_graph = _v1.train.export_meta_graph()
        Nodes(meta_graph).saver(_v1.get_default_graph().unique_name("save"), handles, {}, default_path="model")
        return meta_graph

    def finish(self) -> None:
        """Copy the values from the checkpoint, unless a Session has written them."""
        if self._is_written:
            return
        names = list(self._dtypes_to_copy)
        dtypes = list(self._dtypes_to_copy.values())
        with eagerly(), tf.device("CPU:0"):
            values = tf.raw_ops.RestoreV2(
                prefix=self._checkpoint, tensor_names=names, shape_and_slices=[""] * len(names), dtypes=dtypes
            )
            write_variables(self._folder, dict(zip(names, values, strict=True)))

    def _save_through_session(self, scaffold: Scaffold, mode: str) -> tf.compat.v1.MetaGraphDef:
        saver = as_saver(scaffold.saver) or _v1.train.Saver(sharded=True)
        with _v1.Session(config=self._session_config) as session:
            try:
                if self._checkpoint:
                    saver.restore(session, self._checkpoint)
                else:
                    session.run(_v1.global_variables_initializer(), scaffold.init_feed_dict)
            except tf.errors.NotFoundError as error:
                raise self._missing_variable_error(mode, "a variable") from error
            if not self._is_written and not self._dtypes_to_copy:  # The first mode supplies them all.
                saver.save(session, variables_prefix(self._folder), write_meta_graph=False, write_state=False)
                self._is_written = True
        return saver.export_meta_graph()

    def _missing_variable_error(self, mode: str, variable: str) -> ValueError:
        return ValueError(
            f"The {mode!r} graph has {variable}, which {self._checkpoint} lacks. Make the same variables in every mode."
        )
