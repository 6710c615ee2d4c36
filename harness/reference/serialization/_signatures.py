"""Serving signatures: functions from named tensors to named tensors."""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from harness.compat import trackables
from harness.compat.functions import Function, Trace, call_flat, flat_parameters
from harness.compat.keras import keras_major
from harness.reference.serialization._cached_reads import wrap_cached_variables


def signatures_for(root: Any, given: Any, children: Mapping[str, Any]) -> dict[str, Any]:
    """Those given; or else a loaded model's own; or else the root's function, if it has just one with fixed inputs."""
    if given is None:
        functions = [each for each in children.values() if isinstance(each, Function | Trace)]
        is_evident = len(functions) == 1 and _trace_of(functions[0]) and _takes_only_tensors(_trace_of(functions[0]))
        given = children.get("signatures") or (functions[0] if is_evident else {})
        if not given and keras_major(root):
            raise ValueError(
                "A Keras model needs a serving function. Pass a tf.function that calls it, as `signatures`."
            )
    named = given if isinstance(given, Mapping) else {tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY: given}
    return {name: _by_keyword(name, function) for name, function in sorted(named.items())}


def _trace_of(function: Any) -> Any:
    if isinstance(function, Function):
        return None if function.input_signature is None else function.get_concrete_function()
    return function if isinstance(function, Trace) else None


def _inputs(trace: Any) -> list[tf.Tensor]:
    return trace.inputs[: len(trace.inputs) - len(trace.captured_inputs)]


def _takes_only_tensors(trace: Any) -> bool:
    return all(tensor.dtype != tf.resource for tensor in _inputs(trace))


def _by_keyword(name: str, function: Any) -> Any:
    trace = _trace_of(function)
    if trace is None or not _takes_only_tensors(trace):
        raise ValueError(f"The signature {name!r} has no fixed tensor inputs. Give it an input_signature, or a trace.")
    trace = wrap_cached_variables(trace)
    keywords = [tf.compat.as_str(keyword) for keyword in flat_parameters(trace)[1] or ()]
    specs = {
        keyword: tf.TensorSpec(each.shape, each.dtype, keyword)
        for keyword, each in zip(keywords, _inputs(trace), strict=False)
    }
    if len(specs) != len(_inputs(trace)):
        raise ValueError(
            f"The inputs of the signature {name!r} have no names of their own: {keywords}. Name each TensorSpec."
        )

    def signature_wrapper(**tensors: tf.Tensor) -> dict[str, Any]:
        return _named_outputs(name, call_flat(trace, [tensors[keyword] for keyword in keywords], trace.captured_inputs))

    wrapper = tf.function(signature_wrapper, autograph=False).get_concrete_function(**specs)
    trackables.take_no_positions(wrapper)
    return wrapper


def _named_outputs(signature: str, outputs: Any) -> dict[str, Any]:
    if hasattr(outputs, "_asdict"):
        outputs = outputs._asdict()
    if not isinstance(outputs, Mapping):
        outputs = {
            f"output_{n}": each for n, each in enumerate(outputs if isinstance(outputs, Sequence) else [outputs])
        }
    for key, value in outputs.items():
        if not isinstance(key, str) or not isinstance(value, tf.Tensor | tf.__internal__.CompositeTensor):
            raise ValueError(
                f"The signature {signature!r} returns a {type(value).__name__} as {key!r}. Return a dict of tensors."
            )
    return dict(outputs)
