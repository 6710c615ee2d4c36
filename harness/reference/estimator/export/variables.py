"""Getting a checkpoint's values into an export, and a saver into each of its graphs."""

from typing import Any

import tensorflow as tf

from harness.compat.functions import eagerly
from harness.compat.trackables import is_whole_variable
from harness.reference._files import variables_prefix, write_variables
from harness.reference._nodes import Nodes

_v1 = tf.compat.v1


class ExportedVariables:
    """Ordinary variables are copied from file to file. Only a custom saver, or other state, needs a Session."""

    def __init__(self, checkpoint: str | None, folder: str, session_config: Any) -> None:
        self._checkpoint, self._folder, self._session_config = checkpoint, folder, session_config
        self._to_copy: dict[str, tf.DType] = {}
        self._is_written = False

    def meta_graph(self, scaffold: Any, mode: str) -> Any:
        """The current graph, with a saver."""
        variables = _v1.global_variables()
        is_ordinary = all(map(is_whole_variable, variables)) and not _v1.get_collection(_v1.GraphKeys.SAVEABLE_OBJECTS)
        if scaffold.saver or not is_ordinary or not self._checkpoint:
            return self._through_a_session(scaffold, mode)
        stored = tf.train.load_checkpoint(self._checkpoint).get_variable_to_shape_map()
        for variable in variables:
            if variable.op.name not in stored or not variable.shape.is_compatible_with(stored[variable.op.name]):
                raise self._mismatch(mode, f"{variable.op.name} of shape {variable.shape}")
        self._to_copy |= {variable.op.name: variable.dtype for variable in variables}
        meta_graph = _v1.train.export_meta_graph()
        handles = {variable.op.name: (variable.op.name, variable.dtype) for variable in variables}
        Nodes(meta_graph).saver(_v1.get_default_graph().unique_name("save"), handles, {})
        return meta_graph

    def finish(self) -> None:
        if not self._is_written:
            names, dtypes = list(self._to_copy), list(self._to_copy.values())
            with eagerly(), tf.device("CPU:0"):
                values = tf.raw_ops.RestoreV2(
                    prefix=self._checkpoint, tensor_names=names, shape_and_slices=[""] * len(names), dtypes=dtypes
                )
                write_variables(self._folder, dict(zip(names, values, strict=True)))

    def _through_a_session(self, scaffold: Any, mode: str) -> Any:
        saver = scaffold.saver or _v1.train.Saver(sharded=True)
        with _v1.Session(config=self._session_config) as session:
            try:
                if self._checkpoint:
                    saver.restore(session, self._checkpoint)
                else:
                    session.run(_v1.global_variables_initializer(), scaffold.init_feed_dict)
            except tf.errors.NotFoundError as error:
                raise self._mismatch(mode, "a variable") from error
            if not self._is_written and not self._to_copy:  # The first mode supplies them all.
                saver.save(session, variables_prefix(self._folder), write_meta_graph=False, write_state=False)
                self._is_written = True
        return saver.export_meta_graph()

    def _mismatch(self, mode: str, what: str) -> ValueError:
        return ValueError(
            f"The {mode!r} graph has {what}, which {self._checkpoint} lacks. Make the same variables in every mode."
        )
