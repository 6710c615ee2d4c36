"""One small model of the sweep, and the ways to declare one."""

import collections
import inspect
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

# A table holds these in place of tensors, so that importing it runs no op.
Ragged = tf.compat.v1.ragged.RaggedTensorValue
Sparse = tf.compat.v1.SparseTensorValue

# What a preprocessing layer was given, worked out or adapted to.
# Keras 2 keeps its IDF weights under the name "Variable".
_ADAPTED_WEIGHTS = ("mean", "variance", "count", "summary", "real_kernel", "imag_kernel", "Variable")


@dataclass(frozen=True)
class Entry:
    """A model's source, which is the same for each Keras, and the inputs to call it on.

    Attributes:
        about: The name of the class or the activation that it tries.
        variant: What sets it apart from the other models about that name.
        source: A function from a Keras to the model, with whatever weights.
        inputs: One array, `Ragged` or `Sparse` for each input of the model.
        added: For what Keras 2 lacks, a function that says whether a Keras 3 has it yet.
        is_custom: Whether it holds Python code of its own, which a file does not carry.
        rtol, atol: How far the order of its sums, which depends on the processor, may move an output.
    """

    about: str
    variant: str
    source: Callable
    inputs: list
    added: Callable | None = None
    is_custom: bool = False
    rtol: float = 1e-4
    atol: float = 1e-5

    @property
    def name(self):
        return f"{self.about}-{self.variant}"

    @property
    def is_dense(self):
        return all(isinstance(value, np.ndarray) for value in self.inputs)

    @property
    def rules(self):
        """The arguments of `assert_matches` for its outputs."""
        return {"same_dtype": True, "rtol": self.rtol, "atol": self.atol}

    def is_too_new_for(self, keras):
        """Return whether the model uses something that came after this Keras."""
        return self.added is not None and not (hasattr(keras, "ops") and self.added(keras))

    def build(self, keras):
        """Return the model with its fixed weights. It raises where this Keras has dropped what the source uses."""
        model = self.source(keras)
        if not model.built:
            self.call(model)
        set_fixed_weights(model)
        return model

    def tensors(self):
        return [_tensor(value) for value in self.inputs]

    def call(self, model):
        """Return what `model` answers to the inputs, called eagerly for inference."""
        return model(_one_or_all(self.tensors()), training=False)


def numbers(*shape, start=0):
    """Return float32 values between -1.6 and 1.6 that have no pattern along any axis, and are exact in float16."""
    steps = (np.arange(math.prod(shape)) + 7 * start) * 37 % 101
    return ((steps - 50.5) / 32).astype("float32").reshape(shape)


def short_name(weight):
    """Return "kernel" for Keras 2's "dense/kernel:0" as for Keras 3's "kernel"."""
    return weight.name.rpartition("/")[2].partition(":")[0]


def array_weights(model):
    """Return the model's weights, without the lookup tables and the statistics of preprocessing layers."""
    arrays = [weight for weight in model.weights if hasattr(weight, "assign")]
    return [weight for weight in arrays if short_name(weight) not in _ADAPTED_WEIGHTS]


def set_fixed_weights(model):
    """Give each weight values that depend only on its shape, and on how many of that shape come before it."""
    seen = collections.Counter()
    for weight in array_weights(model):
        shape = tuple(weight.shape)
        seen[shape] += 1
        values = numbers(*shape, start=seen[shape]) / 2
        if "variance" in short_name(weight) or "stddev" in short_name(weight):
            values = np.abs(values)
        weight.assign(values.astype(tf.as_dtype(weight.dtype).as_numpy_dtype))


def connected(about, variant, inputs, connect, **facts):
    """Return the entry of a functional model, whose outputs are `connect(keras, *symbolic_inputs)`."""

    def source(keras):
        symbolic = [_symbolic(keras, value, f"x{index}") for index, value in enumerate(inputs)]
        return keras.Model(_one_or_all(symbolic), connect(keras, *symbolic))

    return Entry(about, variant, source, inputs, **facts)


def layer(name, inputs, *variants, added=False, **required):
    """Return the entries of one layer: with only the `required` arguments, and with each dict of `variants` too."""
    return variants_of(name, inputs, {}, *variants, added=added, **required)


def variants_of(name, inputs, *variants, added=False, on="", **required):
    """Return an entry of one layer for each dict of arguments in `variants`.

    `inputs` is one value, or a list for a layer that takes a list. `on` names them, where the arguments do not tell
    two entries apart. `added` says that Keras 2 lacks the layer or the arguments.
    """
    if not isinstance(inputs, list):
        inputs = [inputs]

    def entry(variant):
        arguments = {**required, **variant}
        return connected(
            name,
            "-".join(filter(None, [label(variant), on])) or "default",
            inputs,
            lambda keras, *symbolic: getattr(keras.layers, name)(**arguments)(_one_or_all(list(symbolic))),
            added=has_layer(name, *variant) if added else None,
        )

    return [entry(variant) for variant in variants]


def has_layer(name, *arguments):
    """Return a function that says whether a Keras has that layer, with those arguments."""

    def check(keras):
        if not hasattr(keras.layers, name):
            return False
        return set(arguments) <= set(inspect.signature(getattr(keras.layers, name).__init__).parameters)

    return check


def label(arguments):
    """Return arguments as part of a case's id: `padding=same,strides=2x1`."""
    words = []
    for key, value in arguments.items():
        text = "x".join(re.findall(r"[\w.-]+", str(value)))
        words.append(f"{key}={text}")
    return ",".join(words)


def _one_or_all(values):
    if len(values) == 1:
        return values[0]
    return values


def _tensor(value):
    if isinstance(value, Ragged):
        return tf.RaggedTensor.from_row_splits(value.values, value.row_splits)
    if isinstance(value, Sparse):
        return tf.SparseTensor.from_value(value)
    return tf.constant(value)


def _symbolic(keras, value, name):
    if isinstance(value, Ragged):
        return keras.Input((None, *value.values.shape[1:]), dtype=_dtype(value.values), ragged=True, name=name)
    if isinstance(value, Sparse):
        return keras.Input(tuple(value.dense_shape[1:]), dtype=_dtype(value.values), sparse=True, name=name)
    return keras.Input(value.shape[1:], dtype=_dtype(value), name=name)


def _dtype(array):
    return tf.as_dtype(array.dtype).name
