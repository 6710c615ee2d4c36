"""A call in one dtype, and how it runs on TensorFlow's own kernel."""

import functools
import re
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from harness.compat import op_defs, registries
from harness.compat.eager import calling_kernels_directly

from .calls import DTYPE, Call, Layout
from .inputs import Input
from .table import CALLS

ONE_OF_EACH_KIND = [
    "float32",
    "float64",
    "float16",
    "bfloat16",
    "complex64",
    "int32",
    "int64",
    "uint8",
    "bool",
    "string",
]
OTHER_WIDTHS = ["complex128", "int8", "int16", "uint16", "uint32", "uint64"]
_PACKET = 64  # A multiple of the elements in a vector register, so that none is left to the scalar code.
_NO_KERNEL = re.compile(
    r"Could not find device for node|No registered '\w+' OpKernel|not in (the )?list of allowed"
    r"|Cast \w+ to \w+ is not supported|Unsupported data type|cannot be converted to a boolean"
    r"|Op does not support bfloat16"  # From a stand-in for a kernel that only oneDNN has, and only with AVX-512.
)


@dataclass(frozen=True)
class Trial:
    """A call, and the dtype of those of its inputs that have none of their own."""

    call: Call
    dtype: tf.DType

    @functools.cached_property
    def name(self):
        """Its key in the recordings."""
        return self.with_dtype(repr(self.call))

    def with_dtype(self, words):
        return f"{words}, {self.dtype.name}" if self.call.is_swept() else words

    def operands(self):
        """Return, for an elementwise op, a vector for each input. Together they hold every combination."""
        grids = np.meshgrid(*(item.array(self.dtype) for item in self.call.inputs), indexing="ij")
        return [grid.ravel() for grid in grids]

    def feeds(self):
        """Return the arrays that a model of it is fed."""
        if self.call.layout:
            return [np.resize(vector, -(-vector.size // _PACKET) * _PACKET) for vector in self.operands()]
        return [item.array(self.dtype) for item in self.call.fed()]

    def outputs(self, tensors):
        """Return the op's outputs, given a tensor for each of `feeds`."""
        if self.call.layout:
            return [self.call.with_operands(tensors, self.dtype)]
        by_input = dict(zip(self.call.fed(), tensors, strict=True))
        return tf.nest.flatten(self.call.apply(by_input.__getitem__, self.dtype))

    def answer(self, outputs):
        """Return `outputs` as arrays, without the elements that only filled up a vector."""
        arrays = [_as_array(output) for output in outputs]
        if self.call.layout:
            return [arrays[0][: self.operands()[0].size]]
        return arrays


def _as_array(output):
    value = output.numpy() if isinstance(output, tf.Tensor) else output
    return np.array(value, object if isinstance(value, bytes) else None)


@functools.cache
def trials_of(op):
    """Return each call of an op in each dtype, whether or not there is a kernel for it."""
    trials = []
    for call in CALLS[op]:
        if not call.is_swept():
            names = ["float32"]
        elif call.layout or op in ("Cast", "StringToNumber") or "FFT" in op:
            names = ONE_OF_EACH_KIND + OTHER_WIDTHS
        else:
            names = ONE_OF_EACH_KIND
        trials += [Trial(call, tf.as_dtype(name)) for name in names]
    return trials


def run_on_kernel(trial):
    """Return the arrays that the op gives when it is called eagerly, or the error."""
    try:
        with calling_kernels_directly():
            if trial.call.layout in (Layout.SHORT, Layout.SCALAR):
                return [_in_pieces(trial)]
            return trial.answer(trial.outputs([tf.constant(array) for array in trial.feeds()]))
    except (tf.errors.OpError, TypeError, ValueError, AttributeError) as error:
        return error


def _in_pieces(trial):
    def run(*arrays):
        return trial.call.with_operands([tf.constant(array) for array in arrays], trial.dtype).numpy()

    if trial.call.layout is Layout.SCALAR:
        left, right = (item.array(trial.dtype) for item in trial.call.inputs)
        filled = np.resize(left, _PACKET)
        columns = [run(filled, right[place, ...])[: left.size] for place in range(right.size)]
        return np.stack(columns, axis=1).ravel()
    operands = trial.operands()
    length = max(1, 32 // operands[0].itemsize - 1)  # One element short of a 256-bit register.
    starts = range(0, operands[0].size, length)
    return np.concatenate([run(*(vector[start : start + length] for vector in operands)) for start in starts])


def lacks_kernel(outcome):
    """Return whether an outcome says that the op does not take that dtype."""
    return isinstance(outcome, Exception) and bool(_NO_KERNEL.search(str(outcome)))


def is_registered(trial):
    """Return whether this runtime has the op, and a CPU kernel that may take the trial's dtype."""
    call = trial.call
    if call.program:
        return True
    definition = op_defs.registered(call.op)
    if definition is None:
        return False
    swept = {name for name, value in call.attributes.items() if value is DTYPE}
    for argument, value in zip(definition.input_arg, call.inputs, strict=True):
        if any(isinstance(item, Input) and item.dtype is None for item in tf.nest.flatten(value)):
            swept.add(argument.type_attr)
    return any(
        all(trial.dtype.as_datatype_enum in allowed for name, allowed in constraints.items() if name in swept)
        for constraints in cpu_kernels().get(call.op, [])
    )


@functools.cache
def cpu_kernels():
    """Return, for each op that has CPU kernels, the dtypes that each of them allows for each attribute."""
    kernels = {}
    for kernel in registries.cpu_kernels():
        constraints = {constraint.name: constraint.allowed_values.list.type for constraint in kernel.constraint}
        kernels.setdefault(kernel.op, []).append(constraints)
    return kernels
