"""A large batch, a few hundred rows at a time.

Each op of a formula is a pass over the batch. On a whole batch every pass goes through main memory, into pages that
are new to the process. On a chunk they all stay in the cache. The loop is in the graph, as a call from Python costs
as much as a chunk does.
"""

import math
from collections.abc import Callable

import tensorflow as tf

from harness.compat.types import Nest

_CPU_CHUNK_ELEMENTS = 100_000
_GPU_CHUNK_ELEMENTS = 500_000  # A GPU pays for each kernel that it launches, so it gets fewer chunks.


def rows_per_chunk(row_elements: int) -> int:
    """Return how many rows of that size make a chunk. It is a power of two, so that chunks are aligned in memory."""
    chunk_elements = _CPU_CHUNK_ELEMENTS
    if tf.config.get_visible_devices("GPU"):
        chunk_elements = _GPU_CHUNK_ELEMENTS
    rows_that_fit = max(1, chunk_elements // row_elements)
    return 2 ** int(math.log2(rows_that_fit))


def map_chunks(
    function: Callable[[list[tf.Tensor]], Nest], batch: list[tf.Tensor], chunk_rows: int, row_specs: Nest
) -> Nest:
    """Add a loop to the current graph that calls `function` on each chunk of `batch`, and return the joined results.

    Args:
        function: Gives a row of results for each row of its chunk.
        batch: Tensors with one leading axis, and known sizes on the others.
        chunk_rows: The length of every chunk but the last.
        row_specs: The structure and the dtypes of the results.
    """
    row_count = tf.shape(batch[0])[0]
    chunk_count = (row_count - 1) // chunk_rows + 1

    def add_chunk(index: tf.Tensor, columns: list[tf.TensorArray]) -> tuple[tf.Tensor, list[tf.TensorArray]]:
        start = index * chunk_rows
        count = tf.minimum(chunk_rows, row_count - start)
        results = tf.nest.flatten(function([_rows(tensor, start, count) for tensor in batch]))
        return index + 1, [column.write(index, result) for column, result in zip(columns, results, strict=True)]

    empty = [tf.TensorArray(spec.dtype, chunk_count, infer_shape=False) for spec in tf.nest.flatten(row_specs)]
    _, columns = tf.while_loop(lambda index, _: index < chunk_count, add_chunk, (0, empty))
    return tf.nest.pack_sequence_as(row_specs, [column.concat() for column in columns])


def _rows(tensor: tf.Tensor, start: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """Return `tensor[start : start + count]`, with no copy.

    TensorFlow copies a slice of a matrix unless every row is aligned. Of a vector, only the two ends need to be.
    """
    row_shape = tensor.shape[1:]
    row_elements = row_shape.num_elements()
    offset = tf.cast(start, tf.int64) * row_elements
    length = tf.cast(count, tf.int64) * row_elements
    elements = tf.slice(tf.reshape(tensor, [-1]), [offset], [length])
    return tf.reshape(elements, [count, *row_shape])
