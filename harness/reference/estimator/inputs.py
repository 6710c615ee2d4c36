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

_InputFn: TypeAlias = Callable[[], Nest]


def numpy_input_fn(
    x: _Arrays,
    y: _Arrays | None = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
) -> _InputFn:
    """Return an `input_fn` that gives the tensors of the next batch of arrays. Called eagerly, it gives a dataset.

    Args:
        x: The features: an array with a row for each example, or a dict of them.
        y: The labels, in the same form.
        batch_size: The examples in each batch. The last batch may have fewer.
        num_epochs: How many times to go through the data. None repeats it without end.
        shuffle: Whether to shuffle each epoch. It must be given.
        queue_capacity, num_threads: Of no effect, as there are no queues here.

    Raises:
        ValueError: `shuffle` is not given, there is no data, the arrays differ in length, or `x` and `y` share a key.
        TypeError: `x` is neither an array nor a dict.

    Example:
        estimator.train(numpy_input_fn({"age": ages}, labels, num_epochs=None, shuffle=True), steps=100)
    """
    if not isinstance(x, dict | np.ndarray):
        raise TypeError(f"x is a {type(x).__name__}. Give an array, or a dict of them.")
    if isinstance(x, np.ndarray) and x.size == 0:
        raise ValueError(f"x has the shape {x.shape}, and so no data. Check how it was read.")
    if isinstance(x, dict) and isinstance(y, dict) and x.keys() & y.keys():
        raise ValueError(f"{sorted(x.keys() & y.keys())} name both features and labels. Rename them in x or in y.")
    return _batches_of(x, y, batch_size, num_epochs, shuffle)


def pandas_input_fn(
    x: _Table,
    y: _Table | None = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
    target_column: str = "target",
) -> _InputFn:
    """Return an `input_fn` that gives a DataFrame's rows as `numpy_input_fn` would, in a dict by column.

    Args:
        x: The features, as a DataFrame.
        y: The labels, as a Series or a DataFrame with the same index.
        batch_size, num_epochs, shuffle: As for `numpy_input_fn`.
        queue_capacity, num_threads: Of no effect, as there are no queues here.
        target_column: The name of the labels, which no feature may have.

    Raises:
        ValueError: `shuffle` is not given, the indexes of `x` and `y` differ, or `x` has `target_column`.
        TypeError: `target_column` is not a string.
    """
    if not isinstance(target_column, str):
        raise TypeError(f"target_column is {target_column!r}. Give one name.")
    labels = None
    if y is not None:
        if target_column in x:
            raise ValueError(f"x has a column {target_column!r}, like the labels. Drop it, or set target_column.")
        if not np.array_equal(x.index, y.index):
            raise ValueError("x and y have different indexes, so their rows would be paired wrongly. Align them.")
        labels = _table_arrays(y)
    return _batches_of(_table_arrays(x), labels, batch_size, num_epochs, shuffle)


def _batches_of(
    x: _Arrays, y: _Arrays | None, batch_size: int, num_epochs: int | None, shuffle: bool | None
) -> _InputFn:
    if not isinstance(shuffle, bool):
        raise ValueError("`shuffle` has no default. Pass True to train, and False to evaluate or predict.")
    if any(isinstance(part, dict) and not part for part in (x, y)):
        raise ValueError("x or y is an empty dict. Give at least one array, or None for no labels.")
    data = x if y is None else (x, y)
    lengths = {len(array) for array in tf.nest.flatten(data)}
    if len(lengths) != 1:
        raise ValueError(f"The arrays of x and y have the lengths {sorted(lengths)}. Give one row for each example.")
    (length,) = lengths

    def input_fn() -> Nest:
        row_numbers = tf.data.Dataset.range(length)
        if shuffle:
            row_numbers = row_numbers.shuffle(length)
        # Batches that never end are all full, and their shape says so.
        batches = row_numbers.repeat(num_epochs).batch(batch_size, drop_remainder=num_epochs is None)
        fetch = _row_fetcher(data)
        if tf.executing_eagerly():
            return batches.map(fetch)
        return fetch(tf.compat.v1.data.make_one_shot_iterator(batches).get_next())

    return input_fn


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
            tf.ensure_shape(tensor, [*rows.shape, *array.shape[1:]])
            for tensor, array in zip(tensors, arrays, strict=True)
        ]
        return tf.nest.pack_sequence_as(data, shaped)

    return tf.autograph.experimental.do_not_convert(fetch)


def _with_encoded_text(array: Array) -> Array:
    if array.dtype.kind == "U":
        return np.char.encode(array.astype(str))
    return array


def _table_arrays(table: _Table) -> _Arrays:
    if hasattr(table, "columns"):
        return {name: np.array(table[name]) for name in table.columns}
    return np.array(table)
