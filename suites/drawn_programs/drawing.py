"""Seeded choices, and the calls of which a program is made. A call prints as the Python that it stands for."""

import operator
import random
import zlib
from types import FunctionType, SimpleNamespace

import numpy as np
import tensorflow as tf


class Draw(random.Random):
    """The choices of one program. They depend on its seed alone, and not on the versions of NumPy or TensorFlow."""

    def one_of(self, *options):
        return self.choice(options)

    def chance(self, probability=0.5):
        return self.random() < probability

    def some_of(self, **options):
        """About half of these arguments, each with one of its values. The rest are left to their defaults."""
        return {name: self.choice(values) for name, values in options.items() if self.chance()}

    def array(self, shape, values, dtype=None):
        return np.array([self.choice(values) for _ in range(int(np.prod(shape)))], dtype).reshape(shape)

    def floats(self, shape, low=-2.0, high=2.0):
        return self.array(shape, np.linspace(low, high, 38), np.float32)


class Name:
    """A dotted name, such as `tf.tanh`, which `build` looks up."""

    def __init__(self, path):
        self.path = path

    def __repr__(self):
        return self.path


class Call:
    """A call that `build` makes, once it is known which implementation the name is of."""

    def __init__(self, path, /, *arguments, **keywords):
        self.path, self.arguments, self.keywords = path, arguments, keywords

    def __repr__(self):
        keywords = [f"{name}={source(value)}" for name, value in self.keywords.items()]
        return f"{self.path}({', '.join([*map(source, self.arguments), *keywords])})"


def source(value):
    """How a value is written in a program."""
    if isinstance(value, FunctionType):
        return value.__name__
    if isinstance(value, list):
        return f"[{', '.join(map(source, value))}]"
    return repr(value)


def build(value, **names):
    """`value`, with each name in it looked up and each call made. `tf`, `v1` and `columns` are always known."""
    known = SimpleNamespace(tf=tf, v1=tf.compat.v1, columns=tf.feature_column, **names)
    if isinstance(value, Name):
        return operator.attrgetter(value.path)(known)
    if isinstance(value, Call):
        function = operator.attrgetter(value.path)(known)
        return function(*build(list(value.arguments), **names), **build(value.keywords, **names))
    if isinstance(value, list):
        return [build(item, **names) for item in value]
    if isinstance(value, dict):
        return {key: build(item, **names) for key, item in value.items()}
    return value


def weights_for(name, shape):
    """Values from -0.5 to 0.5 that depend on the name and the shape alone."""
    steps = zlib.crc32(name.encode()) % 101 + 37 * np.arange(int(np.prod(shape)))
    return np.float32(steps % 101 / 100 - 0.5).reshape(shape)
