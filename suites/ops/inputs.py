"""The values that ops are called with. Each comes from plain arithmetic, and can be had in any dtype."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

INF, NAN = float("inf"), float("nan")


@dataclass(frozen=True, eq=False)
class Input:
    """A tensor that a model is fed. A plain Python value in the table is a constant of the model instead.

    Attributes:
        name: How a failure and the recordings spell it.
        make: Returns its values for a dtype.
        dtype: Its one dtype, or None if it takes each that the op has a kernel for.
    """

    name: str
    make: Callable[[tf.DType], object]
    dtype: tf.DType | None = None

    def __repr__(self):
        return self.name

    def array(self, swept):
        """Return its values, in its own dtype or else in `swept`."""
        dtype = self.dtype or swept
        with np.errstate(all="ignore"):
            values = self.make(dtype)
            if dtype == tf.string:
                return _as_text(np.array(values, object))
            if dtype.is_integer and isinstance(values, list):  # NumPy would take the extremes through float64.
                return np.array(values, object).astype(dtype.as_numpy_dtype)
            return np.asarray(values).astype(dtype.as_numpy_dtype)

    def only(self, dtype):
        """Return the same values, always in that dtype."""
        return Input(self.name, self.make, dtype)


def _as_text(array):
    items = [item if isinstance(item, bytes) else str(item).encode() for item in array.flat]
    return np.array(items, object).reshape(array.shape)


def given(values, dtype=None, name=None):
    """Return an input of exactly these values."""
    kind = object if dtype == tf.string else None
    return Input(name or repr(values), lambda _: np.array(values, kind), dtype)


def floats(values):
    return given(values, tf.float32)


def ints(values):
    return given(values, tf.int32)


def longs(values):
    return given(values, tf.int64)


def text(values, name=None):
    return given(values, tf.string, name)


def _quarters(shape, start):
    """Return quarters from -2.75 to 2.75, out of order. Their sums are exact, in whatever order a kernel adds them."""
    return ((np.arange(start, start + np.prod(shape, dtype=int)) * 7 + 3) % 23 - 11).reshape(shape) / 4


def mixed(*shape, start=0):
    """Return ordinary values of both signs, with ties if there are more than 23."""

    def make(dtype):
        values = _quarters(shape, start)
        if dtype.is_complex:
            return values + 1j * _quarters(shape, start + 5)
        if dtype.is_bool:
            return values > 0
        if dtype.is_unsigned:
            return abs(values) * 4
        if dtype.is_integer:
            return values * 4
        return values

    return Input(f"mixed{list(shape)}" + (f"+{start}" if start else ""), make)


def positive(*shape):
    """Return values between 0 and 1, or small positive integers."""

    def make(dtype):
        counts = _quarters(shape, 0) * 4 + 12
        return counts if dtype.is_integer else counts / 32

    return Input(f"positive{list(shape)}", make)


def _limits(dtype):
    """Return the smallest normal and the largest finite value of a float dtype."""
    real = dtype.real_dtype
    if real == tf.bfloat16:  # NumPy does not know its limits.
        return 2.0**-126, float(real.max)
    limits = np.finfo(real.as_numpy_dtype)
    return float(limits.tiny), float(limits.max)


def _integer_edges(dtype):
    low, high = int(dtype.min), int(dtype.max)
    return [value for value in (0, 1, 2, 3, 7, 100, high - 1, high, -1, -2, -7, low + 1, low) if value >= low]


UNTIDY = [
    *(b"", b" ", b"a", b"Hello,  World ", b"\t tab\r\n", b"a\0b", b"a,b,,c,", b"\xff\xfe", b"cut \xe2\x82"),
    *(b"\xed\xa0\x80", b"\xc0\xaf", b"long " * 14),
    *(word.encode() for word in ("Stra\xdfe", "\u0130i\u0131I", "\u039f\u0394\u039f\u03a3", "e\u0301\xe9", "\ufb01")),
    *(word.encode() for word in ("\xa0wide\u3000", "\ufeffmark", "\u65e5\u672c\u8a9e", "\U0001f600!", "\u01c5")),
    # Letters that got their other case in Unicode 11, 14 and 16.
    *(word.encode() for word in ("\u10d0\u1c90", "\u2c2f\u2c5f", "\u0264\ua7cb\u019b\ua7dc")),
]


def _few_edges(dtype):
    if dtype == tf.string:
        return UNTIDY[:8]
    if dtype.is_bool:
        return [False, True]
    if dtype.is_integer:
        return _integer_edges(dtype)
    tiny, huge = _limits(dtype)
    if dtype.is_complex:
        parts = [(0, 0), (1, 0), (-1, 0), (0, 1), (2, 0), (0.5, -2.5), (-3, 2), (tiny, tiny), (huge, huge), (INF, 0)]
        return [complex(*pair) for pair in [*parts, (1, -INF), (NAN, 0)]]
    return [0.0, -0.0, 1, -1, 0.5, 2, -2.5, 3, 7.25, -100, 2**-12, tiny, huge, -huge, INF, -INF, NAN]


def _many_edges(dtype):
    if not (dtype.is_floating or dtype.is_complex):
        return _few_edges(dtype)
    tiny, huge = _limits(dtype)
    if dtype.is_complex:
        parts = [0.0, -0.0, 1, -2.5, 100, tiny, huge, INF, -INF, NAN]
        return [complex(*pair) for pair in itertools.product(parts, parts)]
    # Ties for rounding, and the points near which exp overflows or an approximation is cut off.
    sizes = [0.0, tiny / 4, tiny, 1e-20, 2**-12, 0.1, 0.5, 0.999, 1, 1.5, 2.5, 4, 7.25, 10, 20, 50, 88.5, 104, 709.5]
    sizes += [1e4, 1e10, 1e20, huge, INF]
    # Next to the end of a domain, to a pole and to a zero, where a formula may cancel.
    sizes += [1 - 2**-20, 1 + 2**-20, 1 - 2**-40, 3 + 2**-10, np.pi / 2, np.pi, 2**23 + 1]
    return [*sizes, *(-size for size in sizes), NAN]


def _divisors(dtype):
    if dtype.is_integer:
        return [value for value in _integer_edges(dtype) if value not in (0, -1)]
    return _few_edges(dtype)


def _exponents(dtype):
    return [0, 1, 2, 3, 7] if dtype.is_integer else _few_edges(dtype)


def _edge_rows(dtype):
    """Return rows that each hold one hazard for an op that combines the elements of a row."""
    if not (dtype.is_floating or dtype.is_complex):
        edges = _few_edges(dtype)
        return [[edges[(row + step * row) % len(edges)] for step in range(4)] for row in range(8)]
    tiny, huge = _limits(dtype)
    return [
        [0.0, -0.0, 0.0, -0.0],
        [2, 2, -1, -1],
        [1, INF, -2, INF],
        [-INF, -INF, -INF, -INF],
        [NAN, 1, 2, -1],
        [1, -INF, 2, NAN],
        [huge, 1, 0.5, tiny],
        [-1000, 1000, 0, 90],
    ]


EDGES = Input("edges", _many_edges)
FEW_EDGES = Input("few_edges", _few_edges)
DIVISORS = Input("divisors", _divisors)
EXPONENTS = Input("exponents", _exponents)
SHIFTS = Input("shifts", lambda dtype: [0, 1, 3, dtype.size * 8 - 1])
EDGE_ROWS = Input("edge_rows", _edge_rows)
LONG_EDGE_ROWS = Input("long_edge_rows", lambda dtype: [row + [row[1]] * 63 for row in _edge_rows(dtype)])
EDGE_IMAGE = Input("edge_image", lambda dtype: [[[[value] for value in row] for row in _edge_rows(dtype)]])
WORDS = text(UNTIDY, "untidy")

SCALAR = given(2)
VECTOR = mixed(6)
MATRIX = mixed(3, 4)
CUBE = mixed(2, 3, 4)
EMPTY = mixed(0, 4)
IMAGE = mixed(1, 4, 5, 2)
VOLUME = mixed(1, 3, 3, 3, 1)
