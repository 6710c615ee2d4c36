"""What a Keras object gives to a SavedModel."""

from harness.compat import keras_models, trackables
from harness.compat.functions import Function, Trace
from harness.compat.types import Trackable

_KERAS_OWN_FUNCTIONS = ("train_function", "test_function", "predict_function", "train_tf_function")


class KerasTracingError(Exception):
    """Keras could not trace the functions that it adds to an export. The cause is Keras's own error."""


def traced_children(owner: Trackable, cache: trackables.ChildrenCache) -> dict[str, Trackable]:
    """Return all that Keras exports for an object, for which it traces the object's call.

    Raises:
        KerasTracingError: It could not. The attributes that Keras swaps while it traces are put back.
    """
    layers = [owner]
    if hasattr(owner, "_flatten_layers"):
        layers = list(owner._flatten_layers())
    attributes = [dict(vars(layer)) for layer in layers]
    try:
        return trackables.children(owner, cache)
    except Exception as error:
        for layer, before in zip(layers, attributes, strict=True):
            vars(layer).clear()
            vars(layer).update(before)
        raise KerasTracingError(type(owner).__name__) from error


def untraced_children(owner: Trackable) -> dict[str, Trackable]:
    """Return what a checkpoint of a Keras object holds, and the functions that its user gave it."""
    owner._maybe_initialize_trackable()
    children = dict(owner._trackable_children())
    if hasattr(owner, "_convert_tracked_collections"):  # Keras 3 has lists and dicts of its own.
        owner._convert_tracked_collections(children)
    attributes: dict[str, object] = {}
    for namespace in (*reversed(type(owner).__mro__), owner):
        attributes.update(vars(namespace))
    children |= {
        name: getattr(owner, name) for name, value in attributes.items() if isinstance(value, Function | Trace)
    }
    return {name: child for name, child in children.items() if name not in _KERAS_OWN_FUNCTIONS}


def listed_members(owner: Trackable) -> dict[str, list[Trackable]]:
    """Return a Keras object's variables and tables, by the attribute that a loaded model lists them in."""
    if hasattr(owner, "apply_gradients"):
        return {"variables": keras_models.optimizer_variables(owner)}
    lists = {name: list(getattr(owner, name, ())) for name in ("variables", "trainable_variables")}
    if hasattr(owner, "_flatten_layers"):
        lists["tables"] = list(keras_models.lookup_tables(owner))
    return lists
