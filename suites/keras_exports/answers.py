"""What the sweep over layers compares of a model, and what the baseline answered."""

import functools
import json
import lzma
import re
from pathlib import Path

import tensorflow as tf

from harness.conformance import recordings

from .entry import array_weights

RECORDINGS = Path(__file__).parent / "recordings"

# Keras numbers the names that it makes up by what the process has built before, so the numbers are left out.
_NUMBER = re.compile(r"_\d+\b")
_NAMES = {
    "model": lambda model: [model.name],
    "inputs": lambda model: [tensor.name for tensor in model.inputs],
    "layers": lambda model: [layer.name for layer in model.layers[1:]],
    "outputs": lambda model: model.output_names,
    "output_dtypes": lambda model: [tf.as_dtype(tensor.dtype).name for tensor in model.outputs],
    "weights": lambda model: [weight.name for weight in model.weights],
}
NAMED = [
    ("Model-nested", "model"),
    ("Model-operators", "layers"),
    ("Model-two_heads", "inputs"),
    ("Model-two_heads", "layers"),
    ("Model-two_heads", "outputs"),
    ("Model-two_heads", "weights"),
    ("Model-named_outputs", "outputs"),
    ("Sequential-default", "model"),
    ("Sequential-default", "inputs"),
    ("Sequential-default", "layers"),
    ("DepthwiseConv2D-default", "weights"),
    ("Concatenate-integers", "output_dtypes"),
    ("StringLookup-invert=True", "output_dtypes"),
]
"""The models whose names are compared, and which of their names."""


def answer_of(entry, model):
    """Return the model's outputs for the entry's inputs, and its weights' shapes in the order of `set_weights`."""
    return {
        "outputs": entry.call(model),
        "weight shapes": " ".join(str(tuple(weight.shape)) for weight in array_weights(model)),
    }


def names_of(model, part):
    """Return the names of the model itself, or of its inputs, layers, outputs, outputs' dtypes or weights."""
    return _NUMBER.sub("", " ".join(_NAMES[part](model)))


def recorded_answer(entry):
    """Return what Keras 2.15 answered, or for a model that needs Keras 3, what the newest release did."""
    return _recorded(3 if entry.added else 2, entry.name)


def recorded_names(entry, part):
    return _recorded(2, f"{entry.name} {part}")


def recording_file(major):
    return RECORDINGS / f"layers_keras{major}.json.xz"


@functools.cache
def read_recording(major):
    return json.loads(lzma.decompress(recording_file(major).read_bytes()))


def _recorded(major, key):
    values = read_recording(major)["values"]
    if key not in values:
        raise LookupError(f"{key} has no recording. Run suites.keras_exports.record_layers, as its docstring says.")
    return recordings.decode(values[key])
