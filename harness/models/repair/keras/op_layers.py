"""Keras 3's ops for the functions of TensorFlow that Keras 2 turned into layers.

Each function here takes the arguments of TensorFlow's, under the same names.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from harness.compat.types import Nest
from harness.models.repair.keras.blueprint import Layer
from harness.models.repair.keras.forms import l2_normalize
from harness.models.repair.keras.masks import Symbolic

keras = tf.keras
ops = keras.ops

_Function = Callable[..., Nest]

_SAME_NAME = (
    "abs add ceil cos cosh divide equal erf exp expm1 floor greater greater_equal less less_equal log log1p "
    "logical_and logical_not logical_or maximum minimum multiply negative not_equal reciprocal round rsqrt sigmoid "
    "sign sin sinh softplus softsign sqrt square subtract tan tanh elu relu relu6 selu silu ones_like zeros_like"
)
_ELEMENTWISE = {
    **{name: name for name in _SAME_NAME.split()},
    "acos": "arccos",
    "asin": "arcsin",
    "atan": "arctan",
    "atan2": "arctan2",
    "pow": "power",
    "swish": "silu",
    "eq": "equal",
    "ne": "not_equal",
    "truediv": "divide",
    "realdiv": "divide",
    "floordiv": "floor_divide",
    "floormod": "mod",
    "mod": "mod",
    "identity": "copy",
    "convert_to_tensor": "copy",
    "stop_gradient": "stop_gradient",
    "divide_no_nan": "divide_no_nan",
}
_REDUCTIONS = {
    **{f"reduce_{name}": name for name in ("all", "any", "logsumexp", "max", "mean", "min", "prod", "std", "sum")},
    "reduce_variance": "var",
}
# Up to TF 2.3 an op layer held a node of a graph. These are its ops that differ from their function in name.
_FUNCTIONS_OF_NODES = {
    "AddV2": "add",
    "Sub": "subtract",
    "Mul": "multiply",
    "Neg": "negative",
    "ExpandDims": "expand_dims",
    **{op: f"reduce_{op.lower()}" for op in ("Sum", "Mean", "Max", "Min", "Prod")},
}


def call_op(old: Layer, args: Sequence[Nest], kwargs: dict[str, Nest]) -> Nest:
    """Return what an op layer gives for symbolic tensors of Keras 3, or raise LookupError."""
    if old.class_name == "TensorFlowOpLayer":
        return _call_node(old, tf.nest.flatten(args))
    name = old.function.rpartition(".")[2]
    if name not in _FUNCTIONS or old.function.startswith(("sparse.", "ragged.", "strings.", "random.")):
        raise LookupError("this function of TensorFlow's is not translated")
    return _FUNCTIONS[name](*args, **{key: value for key, value in kwargs.items() if key != "name"})


def _call_node(old: Layer, operands: list[Symbolic]) -> Nest:
    for place, constant in sorted((int(place), value) for place, value in old.config["constants"].items()):
        operands.insert(place, constant)
    attributes = old.config["node_def"].get("attr", {})
    name = _FUNCTIONS_OF_NODES.get(old.function, old.function.lower())
    if old.function == "ConcatV2":
        return ops.concatenate(operands[:-1], operands[-1])
    if old.function == "Squeeze":
        return _squeeze(operands[0], [int(axis) for axis in attributes["squeeze_dims"]["list"].get("i", [])])
    if old.function == "StridedSlice":
        x, begin, end, strides = operands
        return _strided_slice(
            x, begin, end, strides, {key: int(value.get("i", 0)) for key, value in attributes.items()}
        )
    if name in _REDUCTIONS:
        return _FUNCTIONS[name](*operands, keepdims=attributes.get("keep_dims", {}).get("b", False))
    if name in _ELEMENTWISE or name in ("expand_dims", "pad", "reshape", "softmax", "tile", "transpose"):
        return _FUNCTIONS[name](*operands)
    raise LookupError("this op of TensorFlow's is not translated")


def _strided_slice(
    x: Symbolic, begin: list[int], end: list[int], strides: list[int], masks: dict[str, int]
) -> Symbolic:
    key: list[object] = []
    for place, (start, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
        flags = {name.removesuffix("_mask") for name, bits in masks.items() if bits >> place & 1}
        if "ellipsis" in flags:
            key.append(...)
        elif "new_axis" in flags:
            key.append(None)
        elif "shrink_axis" in flags:
            key.append(start)
        else:
            key.append(slice(None if "begin" in flags else start, None if "end" in flags else stop, step))
    return x[tuple(key)]


def _elementwise(name: str, *args: Nest, dtype: str | None = None, optimize: bool = True, **kwargs: Nest) -> Symbolic:
    """In TensorFlow a constant takes the dtype of the tensor beside it."""
    operands = [*args, *kwargs.values()]
    like = next(each for each in operands if isinstance(each, keras.KerasTensor))
    operands = [np.array(each, like.dtype) if isinstance(each, list) else each for each in operands]
    result = getattr(ops, name)(*operands)
    return result if dtype is None else ops.cast(result, dtype)


def _reduce(name: str, input_tensor: Symbolic, axis: Any = None, keepdims: bool = False) -> Symbolic:
    return getattr(ops, name)(input_tensor, axis=axis, keepdims=bool(keepdims))


def _get_item(tensor: Symbolic, slice_spec: Nest, var: None = None) -> Symbolic:
    """Keras 2 keeps a slice as a dict."""
    items = slice_spec if isinstance(slice_spec, list | tuple) else [slice_spec]
    key = tuple(slice(item["start"], item["stop"], item["step"]) if isinstance(item, dict) else item for item in items)
    return tensor[key[0] if len(key) == 1 else key]


def _reshape(tensor: Symbolic, shape: Sequence[int | None]) -> Symbolic:
    """A size from `tf.shape` that is not known until the call is None here. One such is whatever the others leave."""
    sizes = [-1 if size is None else size for size in shape]
    if sizes.count(-1) > 1 and tensor.shape[0] is None and shape[0] is None:
        return keras.layers.Reshape(sizes[1:], dtype=tensor.dtype)(tensor)
    return ops.reshape(tensor, sizes)


def _squeeze(input: Symbolic, axis: Any = None) -> Symbolic:
    return ops.squeeze(input, axis if axis != [] else None)


def _matmul(a: Symbolic, b: Symbolic, transpose_a: bool = False, transpose_b: bool = False) -> Symbolic:
    a = ops.swapaxes(a, -1, -2) if transpose_a else a
    return _elementwise("matmul", a, ops.swapaxes(b, -1, -2) if transpose_b else b)


def _split(value: Symbolic, num_or_size_splits: int | list[int], axis: int = 0) -> list[Symbolic]:
    if isinstance(num_or_size_splits, int):
        return list(ops.split(value, num_or_size_splits, axis))
    return list(ops.split(value, np.cumsum(num_or_size_splits)[:-1].tolist(), axis))


def _pad(tensor: Symbolic, paddings: Nest, mode: str = "CONSTANT", constant_values: float = 0) -> Symbolic:
    return ops.pad(tensor, paddings, mode.lower(), constant_values if mode.lower() == "constant" else None)


def _resize(images: Symbolic, size: Sequence[int], method: str = "bilinear", antialias: bool = False) -> Symbolic:
    return ops.image.resize(images if method == "nearest" else ops.cast(images, "float32"), size, method, antialias)


_FUNCTIONS: dict[str, _Function] = {
    **{name: functools.partial(_elementwise, own) for name, own in _ELEMENTWISE.items()},
    **{name: functools.partial(_reduce, own) for name, own in _REDUCTIONS.items()},
    "add_n": lambda inputs: functools.reduce(ops.add, inputs),
    "argmax": lambda input, axis=None, output_type=None: ops.argmax(input, axis or 0),
    "argmin": lambda input, axis=None, output_type=None: ops.argmin(input, axis or 0),
    "bias_add": lambda value, bias, data_format=None: _elementwise("add", value, bias),
    "cast": lambda x, dtype: ops.cast(x, dtype),
    "clip_by_value": lambda t, clip_value_min, clip_value_max: ops.clip(t, clip_value_min, clip_value_max),
    "concat": lambda values, axis: ops.concatenate(values, axis),
    "cumsum": lambda x, axis=0: ops.cumsum(x, axis),
    "einsum": lambda equation, *inputs: ops.einsum(equation, *inputs),
    "expand_dims": lambda input, axis: ops.expand_dims(input, axis),
    "gather": lambda params, indices, axis=0: ops.take(params, indices, axis or 0),
    "gelu": lambda features, approximate=False: ops.gelu(features, approximate),
    "getitem": _get_item,
    "l2_normalize": l2_normalize,
    "leaky_relu": lambda features, alpha=0.2: ops.leaky_relu(features, alpha),
    "log_softmax": lambda logits, axis=None: ops.log_softmax(logits, -1 if axis is None else axis),
    "matmul": _matmul,
    "one_hot": lambda indices, depth: ops.one_hot(indices, depth),
    "pad": _pad,
    "repeat": lambda input, repeats, axis=None: ops.repeat(input, repeats, axis),
    "reshape": _reshape,
    "resize": _resize,
    "reverse": lambda tensor, axis: ops.flip(tensor, axis),
    "shape": lambda input, out_type=None: tuple(input.shape),
    "softmax": lambda logits, axis=None: ops.softmax(logits, -1 if axis is None else axis),
    "split": _split,
    "squared_difference": lambda x, y: ops.square(_elementwise("subtract", x, y)),
    "squeeze": _squeeze,
    "stack": lambda values, axis=0: ops.stack(values, axis),
    "tile": lambda input, multiples: ops.tile(input, multiples),
    "transpose": lambda a, perm=None, conjugate=False: ops.transpose(a, perm),
    "unstack": lambda value, num=None, axis=0: ops.unstack(value, num, axis),
    "where": lambda condition, x, y: ops.where(condition, x, y),
}
