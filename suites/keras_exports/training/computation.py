"""One row of a table."""

import functools
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Computation:
    """Something to compute with one public name of Keras.

    Attributes:
        path: The name, below `keras`, such as `losses.Huber`.
        variant: What sets this row apart from the others of that name.
        compute: A function of Keras and of what the name stands for, which returns the values to compare.
    """

    path: str
    variant: str
    compute: Callable

    @property
    def id(self):
        return f"{self.path}-{self.variant}"

    @property
    def about(self):
        return self.path.rpartition(".")[2]

    def is_in(self, keras):
        try:
            find(keras, self.path)
        except AttributeError:
            return False
        return True

    def run(self, keras):
        return self.compute(keras, find(keras, self.path))


def find(keras, path):
    return functools.reduce(getattr, path.split("."), keras)


def row(path, variant, situations, *data, **arguments):
    """Return a row that calls each of `situations` with Keras, a maker of the class with `arguments`, and `data`.

    Several share a row where no release has told them apart, which keeps the number of results down.
    """

    def compute(keras, found):
        make = functools.partial(found, **arguments)
        return {situation.__name__: situation(keras, make, *data) for situation in situations}

    return Computation(path, variant, compute)


def rows(path, situations, *data, **arguments):
    """Return a row for each of `situations`, named after it."""
    return [row(path, situation.__name__, [situation], *data, **arguments) for situation in situations]
