"""The outcomes that earlier runs gave, in `recordings/<path>-<release>.txt.xz`.

A file has a line for each op: its name, a tab, and JSON from the name of each trial to its outcome. That is the name
of an error's class, or a dtype, a shape and the elements for each output. `xzdiff` shows what a new recording changes.
"""

import functools
import json
import lzma
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf

FOLDER = Path(__file__).with_name("recordings")
BASELINE = (2, 15)
RELEASE = tuple(int(part) for part in tf.__version__.split(".")[:2])
_DIGITS = {2: 5, 4: 8, 8: 13}  # For floats of each size in bytes: a hundred times finer than their tolerance, or exact.


@dataclass(frozen=True)
class Recorded:
    """What a trial gave on a release, as it is stored."""

    release: tuple[int, int]
    stored: list | str

    @property
    def is_refused(self):
        return isinstance(self.stored, str)

    def arrays(self):
        return [_decode(*output) for output in self.stored]


def file_of(path, release):
    return FOLDER / f"{path}-{release[0]}.{release[1]}.txt.xz"


@functools.cache
def _lines(path):
    """Return each release's line for each op."""
    by_release = {}
    for file in FOLDER.glob(f"{path}-*.txt.xz"):
        major, minor = file.name.removeprefix(f"{path}-").split(".")[:2]
        lines = lzma.decompress(file.read_bytes()).decode().splitlines()
        by_release[int(major), int(minor)] = dict(line.split("\t") for line in lines)
    return dict(sorted(by_release.items()))


@functools.cache
def ops(path):
    """Return the names of the ops that have a recording on a path."""
    return sorted({op for lines in _lines(path).values() for op in lines})


def read(path, op):
    """Return what each trial of an op gave on the first release that it was recorded on."""
    found = {}
    for release, lines in _lines(path).items():
        for name, stored in json.loads(lines.get(op, "{}")).items():
            found.setdefault(name, Recorded(release, stored))
    return found


def write(path, outcomes_by_op):
    """Store this release's outcomes, given for each op by the names of its trials, and return the file."""
    lines = []
    for op, outcomes in sorted(outcomes_by_op.items()):
        stored = {
            name: type(outcome).__name__ if isinstance(outcome, Exception) else [_encode(array) for array in outcome]
            for name, outcome in outcomes.items()
        }
        lines.append(f"{op}\t{json.dumps(stored, separators=(',', ':'))}\n")
    file = file_of(path, RELEASE)
    file.write_bytes(lzma.compress("".join(lines).encode()))
    return file


def _encode(array):
    dtype = tf.as_dtype(array.dtype)
    flat = array.ravel()
    if dtype == tf.string:
        elements = [item.decode("latin-1") for item in flat]
    elif dtype.is_floating or dtype.is_complex:
        parts = flat.view(dtype.real_dtype.as_numpy_dtype)
        elements = " ".join(f"{part:.{_DIGITS[parts.itemsize]}g}" for part in parts.astype(float).tolist())
    else:
        elements = " ".join(str(int(item)) for item in flat.tolist())
    return dtype.name, array.shape, elements


def _decode(dtype_name, shape, elements):
    dtype = tf.as_dtype(dtype_name)
    if dtype == tf.string:
        flat = np.array([item.encode("latin-1") for item in elements], object)
    elif dtype.is_floating or dtype.is_complex:
        parts = np.array([float(word) for word in elements.split()])
        flat = parts.astype(dtype.real_dtype.as_numpy_dtype).view(dtype.as_numpy_dtype)
    else:
        flat = np.array([int(word) for word in elements.split()], dtype.as_numpy_dtype)
    return flat.reshape(shape)
