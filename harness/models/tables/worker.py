"""Reads tables out of a loaded model, so that it does not matter how they were filled."""

import gc

import tensorflow as tf

from harness.matrix.channel import Channel
from harness.models.calls.messages import PackedArray, Ready, Start
from harness.models.calls.worker import import_modules
from harness.models.loaders.errors import describe_error
from harness.models.tables.messages import ReadTables, TableSource, TablesRead


def serve(request: Start, channel: Channel) -> None:
    """Reply to each order, until the supervisor ends this process."""
    import_modules(request.imports)
    channel.send(Ready())
    while True:
        channel.send(_load_and_read(channel.receive(ReadTables)))
        gc.collect()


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


def _load_and_read(order: ReadTables) -> TablesRead:
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        try:
            tf.compat.v1.saved_model.load(session, order.tags, order.folder)
        except Exception as error:
            return TablesRead(errors={source.node: describe_error(error) for source in order.sources})
        return read_tables(session, order.sources)


def _contents(holder: tf.Tensor, source: TableSource) -> list[tf.Tensor]:
    is_resource = holder.dtype == tf.resource
    if source.key_dtype is None:
        if is_resource:
            return [tf.raw_ops.ReadVariableOp(resource=holder, dtype=source.value_dtype)]
        return [holder]
    export = tf.raw_ops.LookupTableExportV2 if is_resource else tf.raw_ops.LookupTableExport
    return list(export(table_handle=holder, Tkeys=source.key_dtype, Tvalues=source.value_dtype))
