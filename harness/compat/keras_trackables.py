"""What a Keras object gives to a SavedModel."""

import tensorflow as tf

from harness.compat import keras_models, trackables
from harness.compat.functions import Function, Trace
from harness.compat.types import Trackable

DEFAULT_SIGNATURE = "_default_save_signature"
"""The child under which Keras offers a function to serve."""

_KERAS_OWN_FUNCTIONS = ("train_function", "test_function", "predict_function", "train_tf_function")


class KerasTracingError(Exception):
    """Keras could not trace the functions that it adds to an export. The cause is Keras's own error."""


def traced_children(keras_object: Trackable, cache: trackables.ChildrenCache) -> dict[str, Trackable]:
    """Return all that Keras exports for an object, for which it traces the object's call.

    Raises:
        KerasTracingError: It could not. The attributes that Keras swaps while it traces are put back.
    """
    layers = [keras_object]
    if hasattr(keras_object, "_flatten_layers"):
        layers = list(keras_object._flatten_layers())
    attributes = [dict(vars(layer)) for layer in layers]
    try:
        return _with_declared_dtypes(keras_object, trackables.children(keras_object, cache))
    except Exception as error:
        for layer, before in zip(layers, attributes, strict=True):
            vars(layer).clear()
            vars(layer).update(before)
        raise KerasTracingError(type(keras_object).__name__) from error


def _with_declared_dtypes(model: Trackable, children: dict[str, Trackable]) -> dict[str, Trackable]:
    """Keras 3.3 and 3.4 give each input of the default signature the compute dtype, even ids and strings."""
    offered = children.get(DEFAULT_SIGNATURE)
    if not isinstance(offered, Function) or not offered.input_signature:
        return children
    specs, inputs = tf.nest.flatten(offered.input_signature), getattr(model, "inputs", None) or []
    if len(specs) != len(inputs) or all(spec.dtype == each.dtype for spec, each in zip(specs, inputs, strict=True)):
        return children
    declared = [tf.TensorSpec(spec.shape, each.dtype, spec.name) for spec, each in zip(specs, inputs, strict=True)]
    signature = tf.nest.pack_sequence_as(offered.input_signature, declared)
    return children | {DEFAULT_SIGNATURE: tf.function(offered.python_function, input_signature=signature)}


def untraced_children(keras_object: Trackable) -> dict[str, Trackable]:
    """Return what a checkpoint of a Keras object holds, and the functions that its user gave it."""
    keras_object._maybe_initialize_trackable()
    children = dict(keras_object._trackable_children())
    if hasattr(keras_object, "_convert_tracked_collections"):  # Keras 3 has lists and dicts of its own.
        keras_object._convert_tracked_collections(children)
    attributes: dict[str, object] = {}
    for namespace in (*reversed(type(keras_object).__mro__), keras_object):
        attributes.update(vars(namespace))
    children |= {
        name: getattr(keras_object, name) for name, value in attributes.items() if isinstance(value, Function | Trace)
    }
    return {name: child for name, child in children.items() if name not in _KERAS_OWN_FUNCTIONS}


def listed_members(keras_object: Trackable) -> dict[str, list[Trackable]]:
    """Return a Keras object's variables and tables, by the attribute that a loaded model lists them in."""
    if hasattr(keras_object, "apply_gradients"):
        return {"variables": keras_models.optimizer_variables(keras_object)}
    lists = {name: list(getattr(keras_object, name, ())) for name in ("variables", "trainable_variables")}
    if hasattr(keras_object, "_flatten_layers"):
        lists["tables"] = list(keras_models.lookup_tables(keras_object))
    return lists
