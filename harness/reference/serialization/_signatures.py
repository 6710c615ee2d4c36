"""Serving signatures: functions from named tensors to named tensors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import tensorflow as tf

from harness.compat import keras_trackables, trackables
from harness.compat.functions import (
    Function,
    Trace,
    call_flat,
    declared_name,
    explicit_inputs,
    flat_parameters,
    is_trace,
)
from harness.compat.types import AnyTensor, Array, Nest, Proto, TfFunction, Trackable
from harness.reference.serialization._cached_reads import wrap_cached_variables

Signatures: TypeAlias = TfFunction | Trace | Mapping[str, TfFunction | Trace]
"""A function with fixed inputs, which becomes the default signature, or several by name."""

# What a user can declare of a `tf.function`, and a converter or a runtime looks for on the function that it calls.
# `_noinline` is about the one function, and stays there.
_INHERITED_ATTRIBUTES = (
    "_OutputsOnOpDevice",
    "_disable_acd",
    "_implements",
    "_tf_data_function",
    "api_implements",
    "api_preferred_device",
    "disable_summaries_at_runtime",
    "experimental_ints_on_device",
    "function_runs_at_most_once",
    "go_backwards",
    "runtime_constant_optimization",
    "time_major",
)


@dataclass(frozen=True)
class Signature:
    """One way for a server to call a model.

    Attributes:
        trace: It takes its tensors by keyword, and returns a dict.
        inputs: The spec of each input by name, in the order that the trace takes them.
        defaults: The value of each input that a request may leave out.
        attributes: The AttrValues that the trace's definition takes over from the user's function, by name.
    """

    trace: Trace
    inputs: dict[str, tf.TensorSpec]
    defaults: dict[str, Array]
    attributes: dict[str, Proto]


def signatures_from(functions: Signatures) -> dict[str, Signature]:
    """Return the signatures that a server will call, by name."""
    return {name: _as_signature(name, function) for name, function in sorted(_by_name(functions).items())}


def _by_name(functions: Signatures) -> Mapping[str, TfFunction | Trace]:
    if isinstance(functions, Mapping):
        return functions
    return {tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY: functions}


def require_room_for_signatures(children: Mapping[str, Trackable], given: Signatures | None) -> None:
    """Refuse a root whose attribute `signatures` holds something that the saved signatures would replace."""
    held = children.get("signatures", {})
    if not isinstance(held, Mapping) or not all(isinstance(value, Function | Trace) for value in held.values()):
        raise ValueError("root.signatures is where a loaded model has its signatures. Rename that attribute.")
    if given is None or trackables.is_loaded_signature_map(held):  # Giving a loaded model new ones is what is meant.
        return
    if lost := sorted(name for name, function in held.items() if _by_name(given).get(name) is not function):
        raise ValueError(
            f"root.signatures holds {', '.join(lost)}, which the `signatures` argument would replace. "
            "Add them to the argument, or rename the attribute."
        )


def default_signatures(children: Mapping[str, Trackable]) -> Signatures:
    """Return a loaded model's own signatures, or Keras's, or else the root's one function that can be served."""
    if children.get("signatures"):
        return children["signatures"]
    functions = {name: child for name, child in children.items() if isinstance(child, Function | Trace)}
    if keras_trackables.DEFAULT_SIGNATURE in functions:
        return functions[keras_trackables.DEFAULT_SIGNATURE]
    servable = [function for function in functions.values() if _can_be_served(function)]
    if len(servable) == 1:
        return servable[0]
    return {}


def _can_be_served(function: TfFunction | Trace) -> bool:
    trace = _fixed_trace(function)
    if trace is None or not trace.outputs:
        return False
    try:
        _named_outputs("", trace.structured_outputs)
    except ValueError:
        return False
    return True


def _fixed_trace(function: TfFunction | Trace) -> Trace | None:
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


def _as_signature(name: str, function: TfFunction | Trace) -> Signature:
    """Return a signature that takes the function's tensors by keyword, and returns its outputs as a dict."""
    original = _fixed_trace(function)
    if original is None:
        raise ValueError(f"The signature {name!r} has no fixed tensor inputs. Give it an input_signature, or a trace.")
    trace = wrap_cached_variables(original)

    inputs = _declared_inputs(trace)
    keywords = [tf.compat.as_str(keyword) for keyword in flat_parameters(trace).keywords or ()]
    specs = {
        keyword: tf.TensorSpec(declared.shape, declared.dtype, keyword)
        for keyword, declared in zip(keywords, inputs, strict=False)
    }
    if len(specs) != len(inputs):
        raise ValueError(
            f"The inputs of the signature {name!r} have no names of their own: {keywords}. Name each TensorSpec."
        )

    def signature_wrapper(**tensors: tf.Tensor) -> dict[str, AnyTensor]:
        # The keywords have been made into Python names, and the tensors still know their own.
        by_name = {declared_name(tensor): tensor for tensor in tensors.values()}
        outputs = call_flat(trace, [by_name[keyword] for keyword in keywords], trace.captured_inputs)
        return _named_outputs(name, outputs)

    wrapper = tf.function(signature_wrapper, autograph=False).get_concrete_function(**specs)
    trackables.take_no_positions(wrapper)
    order = [str(declared_name(tensor)) for tensor in explicit_inputs(wrapper)]
    defaults = zip(keywords, _flat_defaults(function, trace), strict=False)
    declared = original.function_def.attr
    return Signature(
        wrapper,
        inputs={keyword: specs[keyword] for keyword in order},
        defaults={keyword: default for keyword, default in defaults if default is not None},
        attributes={name: declared[name] for name in _INHERITED_ATTRIBUTES if name in declared},
    )


def _tensor_specs(structure: Nest) -> list[tf.TensorSpec]:
    return [spec for spec in tf.nest.flatten(structure, expand_composites=True) if isinstance(spec, tf.TensorSpec)]


def _declared_inputs(trace: Trace) -> list[tf.TensorSpec | tf.Tensor]:
    """Return the inputs as the trace declares them. Its placeholders may have been narrowed since, by `set_shape`."""
    placeholders = explicit_inputs(trace)
    declared = _tensor_specs(trace.structured_input_signature)
    if [spec.dtype for spec in declared] != [tensor.dtype for tensor in placeholders]:  # A graph from TF 1.
        return placeholders
    return declared


def _flat_defaults(function: TfFunction | Trace, trace: Trace) -> list[Array | None]:
    """Return, for each input of the trace in turn, the tensor that its parameter has as a default, or None."""
    if not isinstance(function, Function):
        return []
    parameters = function.function_spec.fullargspec
    by_name = dict(zip(reversed(parameters.args), reversed(parameters.defaults or ()), strict=False))
    by_name |= parameters.kwonlydefaults or {}
    if not by_name:
        return []
    positional, by_keyword = trace.structured_input_signature
    names = [*parameters.args, *[""] * len(positional)]
    flat: list[Array | None] = []
    for name, argument in [*zip(names, positional, strict=False), *sorted(by_keyword.items())]:
        count = len(_tensor_specs(argument))
        parts = tf.nest.flatten(by_name.get(name), expand_composites=True)
        values = [tf.get_static_value(part) for part in parts if isinstance(part, tf.Tensor)]
        flat += values if len(values) == count else [None] * count
    return flat


def _named_outputs(signature: str, outputs: Nest) -> dict[str, AnyTensor]:
    """Return a function's outputs as a dict of tensors. Those that have no names are numbered."""
    if hasattr(outputs, "_asdict"):
        outputs = outputs._asdict()
    if not isinstance(outputs, Mapping | Sequence):
        outputs = [outputs]
    if not isinstance(outputs, Mapping):
        outputs = {f"output_{index}": output for index, output in enumerate(outputs)}
    for key, value in outputs.items():
        if not isinstance(key, str | bytes) or not isinstance(value, tf.Tensor | tf.__internal__.CompositeTensor):
            raise ValueError(
                f"The signature {signature!r} returns a {type(value).__name__} as {key!r}. Return a dict of tensors."
            )
    return {tf.compat.as_str(key): value for key, value in outputs.items()}
