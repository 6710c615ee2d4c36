"""TF 2's summary writers, in a v1 graph."""

import contextlib
from collections.abc import Iterator

import tensorflow as tf
from tensorflow.python.ops import summary_ops_v2


def writer_initializers() -> list[tf.Operation]:
    """Return the op that opens each writer that has been made in the current graph."""
    return summary_ops_v2.summary_writer_initializer_op()


@contextlib.contextmanager
def taking_tf2_summaries(folder: str) -> Iterator[list[tf.Tensor]]:
    """Give `tf.summary` a writer for `folder`, and keep its writes out of the graph's own.

    The list that this yields holds them as serialized summaries once it is left.
    """
    writes = tf.compat.v1.get_collection_ref(tf.compat.v1.GraphKeys._SUMMARY_COLLECTION)
    size_at_start = len(writes)
    taken: list[tf.Tensor] = []
    writer = tf.summary.create_file_writer(folder)
    with writer.as_default(step=0), tf.summary.record_if(True):
        yield taken
    for result in writes[size_at_start:]:
        for write in result.op.control_inputs:
            if write.type == "WriteSummary":
                _, _, tensor, tag, metadata = write.inputs
                taken.append(tf.raw_ops.TensorSummaryV2(tag=tag, tensor=tensor, serialized_summary_metadata=metadata))
    if taken:  # The code that made them may have put the writes themselves in its train op.
        tf.compat.v1.add_to_collection(tf.compat.v1.GraphKeys.TABLE_INITIALIZERS, writer.init())
    del writes[size_at_start:]
