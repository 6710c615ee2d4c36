"""The files of a SavedModel beside its graph."""

import itertools
import posixpath
from collections.abc import Iterable, Mapping

import tensorflow as tf


class Assets:
    """The files to copy into a model's `assets` folder. Different files of one name get a number.

    So does a file whose name is among `taken`.
    """

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._names: dict[str, str] = {}

    def name_for(self, source: str) -> str:
        """Add the file at `source`, and return the name that its copy will have."""
        if source not in self._names:
            candidates = (f"{posixpath.basename(source)}{number or ''}" for number in itertools.count())
            self._names[source] = next(name for name in candidates if name not in self._taken)
            self._taken.add(self._names[source])
        return self._names[source]

    def copy_to(self, folder: str) -> None:
        """Copy the files into the model at `folder`."""
        for source, name in self._names.items():
            tf.io.gfile.makedirs(tf.io.gfile.join(folder, "assets"))
            tf.io.gfile.copy(source, tf.io.gfile.join(folder, "assets", name))


def variables_prefix(folder: str) -> str:
    """Make the model's `variables` folder, and return the prefix of the checkpoint in it."""
    tf.io.gfile.makedirs(tf.io.gfile.join(folder, "variables"))
    return tf.io.gfile.join(folder, "variables", "variables")


def write_variables(folder: str, values: Mapping[str, tf.Tensor]) -> None:
    """Write the checkpoint of the model at `folder`. `values` are eager tensors, by checkpoint key."""
    with tf.device("CPU:0"):
        tf.raw_ops.SaveV2(
            prefix=variables_prefix(folder),
            tensor_names=list(values),
            shape_and_slices=[""] * len(values),
            tensors=list(values.values()),
        )
