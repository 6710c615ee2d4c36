"""The inputs and outputs of the model in a Keras file, under the names that Keras 2 gives them."""

from collections import Counter
from typing import Any

from harness.models.keras_files.layers import StoredLayer, references_in, untupled
from harness.models.savedmodel.specs import Layout, TensorSpec

_SHAPE_ARGUMENTS = ("batch_input_shape", "batch_shape", "build_input_shape")


def input_specs(model: StoredLayer, built_shape: object) -> dict[str, TensorSpec]:
    """Return a model's inputs in the order of `tf.nest.flatten`, or none if the file does not tell their shapes.

    Unlike that of a signature, the spec of a ragged input has the shape of the whole tensor.

    Args:
        model: The model.
        built_shape: The shape that a `.keras` file says it was first called on.
    """
    if model.is_functional:
        by_name = {layer.name: layer for layer in model.children}
        return {name: _spec_of(by_name[layer]) for name, layer in _named(model.config["input_layers"])}
    first = next(iter(model.children), None) if model.is_model else None
    if first and first.is_model and (inner := input_specs(first, None)):
        return {f"{first.name}_input": next(iter(inner.values()))}
    if first and _shape_of(first):
        return {first.name if first.class_name == "InputLayer" else f"{first.name}_input": _spec_of(first)}
    shape = _shape_of(model) or untupled(built_shape)
    if isinstance(shape, list) and shape and all(isinstance(size, int | None) for size in shape):
        return {"inputs": TensorSpec("float32", (None, *shape[1:]))}
    return {}


def input_keys(model: StoredLayer) -> list[str]:
    """Return the keys of the dict that a model takes, or nothing if it takes a tensor or a list."""
    inputs = untupled(model.config.get("input_layers"))
    return sorted(inputs) if isinstance(inputs, dict) else []


def output_names(model: StoredLayer) -> list[str]:
    """Return the names of a model's outputs in the order of `tf.nest.flatten`. A subclassed model has none."""
    if model.is_functional:
        return [name for name, _ in _named(model.config["output_layers"])]
    return [layer.name for layer in model.children[-1:] if model.is_model]


def _named(tensors: Any) -> list[tuple[str, str]]:
    """Return a name and a layer for each tensor. The name is its key in a dict, and else that of its layer."""
    tensors = untupled(tensors)
    if isinstance(tensors, dict):
        pairs = [(key, layer) for key in sorted(tensors) for layer, _, _ in references_in(tensors[key])]
    else:
        pairs = [(layer, layer) for layer, _, _ in references_in(tensors)]
    earlier: Counter[str] = Counter()
    named = []
    for name, layer in pairs:
        named.append((f"{name}_{earlier[name]}" if earlier[name] else name, layer))
        earlier[name] += 1
    return named


def _shape_of(layer: StoredLayer) -> list[int | None]:
    shapes = (untupled(layer.config.get(argument)) for argument in _SHAPE_ARGUMENTS)
    return next((list(shape) for shape in shapes if shape), [])


def _spec_of(layer: StoredLayer) -> TensorSpec:
    dtype = layer.config.get("dtype")
    layout = Layout.DENSE
    if layer.class_name == "InputLayer" and layer.config.get("sparse"):
        layout = Layout.SPARSE
    elif layer.class_name == "InputLayer" and layer.config.get("ragged"):
        layout = Layout.RAGGED
    return TensorSpec(dtype if isinstance(dtype, str) else "float32", tuple(_shape_of(layer)) or None, layout)
