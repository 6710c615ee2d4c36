"""The inputs that several tables share. Each is small, since every answer is recorded."""

import numpy as np

from ..entry import Ragged, Sparse, numbers

SCALARS = numbers(3)
ROWS = numbers(2, 4)
OTHER_ROWS = numbers(2, 4, start=1)
STEPS = numbers(2, 4, 3)
OTHER_STEPS = numbers(2, 4, 3, start=1)
WIDE = np.array([[-30, -6.5, -3, -2.5, -1, -0.25, 0], [0.25, 0.5, 1, 2.5, 3, 6.5, 30]], "float32")
# By the number of spatial axes.
GRIDS = {1: numbers(1, 7, 2), 2: numbers(1, 5, 4, 2), 3: numbers(1, 3, 4, 3, 2)}
IMAGE = np.round(numbers(1, 4, 5, 3) * 80 + 128)

IDS = np.array([[1, 3, 0, 0], [2, 0, 4, 1]], "int64")
WORDS = np.array([["a", "c", "", "zebra"], ["b", "b", "yak", "a"]], object)

RAGGED_IDS = Ragged(np.array([1, 3, 2, 4], "int64"), np.array([0, 3, 4], "int64"))
RAGGED_WORDS = Ragged(np.array(["a", "zebra", "c", "b"], object), np.array([0, 3, 4], "int64"))
RAGGED_STEPS = Ragged(numbers(4, 3), np.array([0, 3, 4], "int64"))
_PLACES = np.array([[0, 0], [0, 2], [1, 1]], "int64")
SPARSE_ROWS = Sparse(_PLACES, numbers(3), (2, 4))
SPARSE_IDS = Sparse(_PLACES, np.array([1, 3, 2], "int64"), (2, 4))
SPARSE_WORDS = Sparse(_PLACES, np.array(["a", "zebra", "c"], object), (2, 4))


def padded(steps, kept):
    """Return `steps` with zeros, which `Masking` masks, wherever `kept` is 0."""
    return steps * np.array(kept, "float32")[..., None] + 0.0


PADDED = padded(STEPS, [[1, 1, 0, 0], [1, 0, 1, 1]])
OTHER_PADDED = padded(OTHER_STEPS, [[1, 1, 1, 0], [0, 1, 1, 0]])
ALL_PADDING = padded(STEPS, [[0, 0, 0, 0], [1, 1, 1, 0]])
