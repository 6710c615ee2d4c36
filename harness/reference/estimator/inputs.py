"""`tf.compat.v1.estimator.inputs`: input functions over data in memory."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from harness.compat.types import Array, Nest

__all__ = ["numpy_input_fn", "pandas_input_fn"]

_Arrays: TypeAlias = Array | Mapping[str, Array]
_Table: TypeAlias = Any
"""A DataFrame or a Series. The reference does not import pandas."""


def numpy_input_fn(
    x: _Arrays,
    y: _Arrays | None = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
) -> Callable[[], tf.data.Dataset]:
    """Return an `input_fn` that gives batches of arrays.

    Args:
        x: The features: an array with a row for each example, or a dict of them.
        y: The labels, in the same form.
        batch_size: The examples in each batch. The last batch may have fewer.
        num_epochs: How many times to go through the data. None repeats it without end.
        shuffle: Whether to shuffle each epoch. It must be given.
        queue_capacity, num_threads: Of no effect, as there are no queues here.

    Raises:
        ValueError: `shuffle` is not given, or the arrays differ in length.
        TypeError: `x` is neither an array nor a dict.

    Example:
        estimator.train(numpy_input_fn({"age": ages}, labels, num_epochs=None, shuffle=True), steps=100)
    """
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
        row_numbers = tf.data.Dataset.range(length)
        if shuffle:
            row_numbers = row_numbers.shuffle(length)
        return row_numbers.repeat(num_epochs).batch(batch_size).map(_row_fetcher(data))

    return input_fn


def pandas_input_fn(
    x: _Table,
    y: _Table | None = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
    target_column: str = "target",
) -> Callable[[], tf.data.Dataset]:
    """Return an `input_fn` that gives batches of a DataFrame's rows, as a dict by column.

    Args:
        x: The features, as a DataFrame.
        y: The labels, as a Series or a DataFrame with the same index.
        batch_size, num_epochs, shuffle: As for `numpy_input_fn`.
        queue_capacity, num_threads, target_column: Of no effect, as there are no queues here.

    Raises:
        ValueError: `shuffle` is not given, or the indexes of `x` and `y` differ.
    """
    labels = None
    if y is not None:
        if not np.array_equal(x.index, y.index):
            raise ValueError("x and y have different indexes, so their rows would be paired wrongly. Align them.")
        labels = _table_arrays(y)
    return numpy_input_fn(_table_arrays(x), labels, batch_size, num_epochs, shuffle)


def _row_fetcher(data: Nest) -> Callable[[tf.Tensor], Nest]:
    """Return a function from row numbers to those rows of `data`.

    The rows are fetched from Python, which keeps the data out of the graph and of its checkpoints' .meta files.
    """
    arrays = [_with_encoded_text(np.asarray(array)) for array in tf.nest.flatten(data)]
    dtypes = [tf.as_dtype(array.dtype) for array in arrays]

    def take(rows: Array) -> list[Array]:
        return [array[rows] for array in arrays]

    def fetch(rows: tf.Tensor) -> Nest:
        tensors = tf.nest.flatten(tf.numpy_function(take, [rows], dtypes))
        shaped = [
            tf.ensure_shape(tensor, [None, *array.shape[1:]]) for tensor, array in zip(tensors, arrays, strict=True)
        ]
        return tf.nest.pack_sequence_as(data, shaped)

    return tf.autograph.experimental.do_not_convert(fetch)


def _with_encoded_text(array: Array) -> Array:
    if array.dtype.kind == "U":
        return np.char.encode(array.astype(str))
    return array


def _table_arrays(table: _Table) -> _Arrays:
    if hasattr(table, "columns"):
        return {name: np.asarray(table[name]) for name in table.columns}
    return np.asarray(table)
