"""`tf.compat.v1.estimator.inputs`: input functions over data in memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

__all__ = ["numpy_input_fn", "pandas_input_fn"]


def numpy_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
) -> Callable[[], tf.data.Dataset]:
    """Batches of arrays, or of dicts of them. There are no queues here, so the last two arguments change nothing."""
    if not isinstance(shuffle, bool):
        raise ValueError("`shuffle` has no default. Pass True to train, and False to evaluate or predict.")
    if not isinstance(x, dict | np.ndarray):
        raise TypeError(f"x is a {type(x).__name__}. Give an array, or a dict of them.")
    data = x if y is None else (x, y)
    lengths = {len(array) for array in tf.nest.flatten(data)}
    if len(lengths) != 1:
        raise ValueError(f"The arrays of x and y have the lengths {sorted(lengths)}. Give one row for each example.")
    (length,) = lengths

    def input_fn() -> tf.data.Dataset:
        # Rows are fetched from Python, which keeps the data out of the graph and of its checkpoints' .meta files.
        arrays = [np.asarray(array) for array in tf.nest.flatten(data)]
        arrays = [np.char.encode(array.astype(str)) if array.dtype.kind == "U" else array for array in arrays]
        dtypes = [tf.as_dtype(array.dtype) for array in arrays]

        def fetch(rows: tf.Tensor) -> Any:
            batch = tf.numpy_function(lambda rows: [array[rows] for array in arrays], [rows], dtypes)
            shaped = [
                tf.ensure_shape(each, [None, *array.shape[1:]])
                for each, array in zip(tf.nest.flatten(batch), arrays, strict=True)
            ]
            return tf.nest.pack_sequence_as(data, shaped)

        rows = tf.data.Dataset.range(length)
        return (
            (rows.shuffle(length) if shuffle else rows)
            .repeat(num_epochs)
            .batch(batch_size)
            .map(tf.autograph.experimental.do_not_convert(fetch))
        )

    return input_fn


def pandas_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
    target_column: str = "target",
) -> Callable[[], tf.data.Dataset]:
    """The same for a DataFrame, with a Series or a DataFrame of labels."""
    if y is not None and not np.array_equal(x.index, y.index):
        raise ValueError("x and y have different indexes, so their rows would be paired wrongly. Align them.")
    return numpy_input_fn(_arrays(x), None if y is None else _arrays(y), batch_size, num_epochs, shuffle)


def _arrays(table: Any) -> Any:
    return {name: np.asarray(table[name]) for name in table.columns} if hasattr(table, "columns") else np.asarray(table)
