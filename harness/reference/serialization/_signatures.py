"""Serving signatures: functions from named tensors to named tensors."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import tensorflow as tf

from harness.compat import trackables
from harness.compat.functions import Function, Trace, call_flat, explicit_inputs, flat_parameters, is_trace
from harness.compat.keras import keras_major
from harness.compat.types import AnyTensor, Nest, TfFunction, Trackable
from harness.reference.serialization._cached_reads import wrap_cached_variables

Signatures: TypeAlias = TfFunction | Trace | Mapping[str, TfFunction | Trace]
"""A function with fixed inputs, which becomes the default signature, or several by name."""


def signatures_for(
    root: Trackable, requested: Signatures | None, children: Mapping[str, Trackable]
) -> dict[str, Trace]:
    """Return the traces that a server will call, by name. `children` are those of `root`."""
    if requested is None:
        requested = _default_signatures(root, children)
    if not isinstance(requested, Mapping):
        requested = {tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY: requested}
    return {name: _as_signature(name, function) for name, function in sorted(requested.items())}


def _default_signatures(root: Trackable, children: Mapping[str, Trackable]) -> Signatures:
    """Return a loaded model's own signatures; or else the root's function, if it has just one with fixed inputs."""
    functions = [child for child in children.values() if isinstance(child, Function | Trace)]
    has_lone_servable = len(functions) == 1 and _servable_trace(functions[0]) is not None
    if children.get("signatures"):
        return children["signatures"]
    if has_lone_servable:
        return functions[0]
    if keras_major(root):
        raise ValueError("A Keras model needs a serving function. Pass a tf.function that calls it, as `signatures`.")
    return {}


def _servable_trace(function: TfFunction | Trace) -> Trace | None:
    """Return the one trace of a function whose inputs are fixed and are all plain tensors, or None for any other."""
    if isinstance(function, Function) and function.input_signature is not None:
        trace = function.get_concrete_function()
    elif is_trace(function):
        trace = function
    else:
        return None
    if any(tensor.dtype == tf.resource for tensor in explicit_inputs(trace)):
        return None
    return trace


def _as_signature(name: str, function: TfFunction | Trace) -> Trace:
    """Return a trace that takes the function's tensors by keyword, and returns its outputs as a dict."""
    original = _servable_trace(function)
    if original is None:
        raise ValueError(f"The signature {name!r} has no fixed tensor inputs. Give it an input_signature, or a trace.")
    trace = wrap_cached_variables(original)

    inputs = explicit_inputs(trace)
    keywords = [tf.compat.as_str(keyword) for keyword in flat_parameters(trace).keywords or ()]
    specs = {
        keyword: tf.TensorSpec(tensor.shape, tensor.dtype, keyword)
        for keyword, tensor in zip(keywords, inputs, strict=False)
    }
    if len(specs) != len(inputs):
        raise ValueError(
            f"The inputs of the signature {name!r} have no names of their own: {keywords}. Name each TensorSpec."
        )

    def signature_wrapper(**tensors: tf.Tensor) -> dict[str, AnyTensor]:
        outputs = call_flat(trace, [tensors[keyword] for keyword in keywords], trace.captured_inputs)
        return _named_outputs(name, outputs)

    wrapper = tf.function(signature_wrapper, autograph=False).get_concrete_function(**specs)
    trackables.take_no_positions(wrapper)
    return wrapper


def _named_outputs(signature: str, outputs: Nest) -> dict[str, AnyTensor]:
    """Return a function's outputs as a dict of tensors. Those that have no names are numbered."""
    if hasattr(outputs, "_asdict"):
        outputs = outputs._asdict()
    if not isinstance(outputs, Mapping | Sequence):
        outputs = [outputs]
    if not isinstance(outputs, Mapping):
        outputs = {f"output_{index}": output for index, output in enumerate(outputs)}
    for key, value in outputs.items():
        if not isinstance(key, str) or not isinstance(value, tf.Tensor | tf.__internal__.CompositeTensor):
            raise ValueError(
                f"The signature {signature!r} returns a {type(value).__name__} as {key!r}. Return a dict of tensors."
            )
    return dict(outputs)
