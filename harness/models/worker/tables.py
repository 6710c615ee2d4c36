"""Reads tables out of a loaded model, so that it does not matter how they were filled."""

import tensorflow as tf

from harness.models.loaders.errors import describe_error
from harness.models.worker.arrays import PackedArray
from harness.models.worker.messages import TableSource, TablesRead


def read_tables(session: tf.compat.v1.Session, sources: list[TableSource]) -> TablesRead:
    """Return what the tables of a loaded model hold."""
    tables = TablesRead()
    for source in sources:
        try:
            with session.graph.as_default():
                arrays = session.run(_contents(session.graph.get_tensor_by_name(f"{source.node}:0"), source))
            tables.contents[source.node] = [PackedArray.of(array) for array in arrays]
        except tf.errors.OpError as error:
            tables.errors[source.node] = describe_error(error)
    return tables


def _contents(holder: tf.Tensor, source: TableSource) -> list[tf.Tensor]:
    is_resource = holder.dtype == tf.resource
    if source.key_dtype is None:
        if is_resource:
            return [tf.raw_ops.ReadVariableOp(resource=holder, dtype=source.value_dtype)]
        return [holder]
    export = tf.raw_ops.LookupTableExportV2 if is_resource else tf.raw_ops.LookupTableExport
    return list(export(table_handle=holder, Tkeys=source.key_dtype, Tvalues=source.value_dtype))
