"""Making the Keras 3 layer that stands for one of Keras 2, and giving it its weights."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from harness.compat.types import Array, KerasVariable
from harness.findings import FindingKind
from harness.models.repair.keras.blueprint import Layer, Weight
from harness.models.repair.keras.objects import Maker, renamed_arguments

keras = tf.keras

WEIGHTS_SCALED = FindingKind(
    "weights_scaled", "The weights of `{node}` are scaled, so that Keras 3's `hard_sigmoid` gives the old values."
)

HARD_SIGMOID_FACTOR = 1.2
"""Keras 2's `hard_sigmoid(x)` is Keras 3's `hard_sigmoid(1.2 * x)`."""

# Which of the blocks in the last axis of a cell's weights feed a gate.
_LSTM_GATES, _GRU_GATES = (True, True, False, True), (True, True, False)
_KERNELS_BEFORE_AN_ACTIVATION = ("kernel", "pointwise_kernel", "recurrent_kernel", "bias")


def make_layer(old: Layer, name: str, maker: Maker, make_part: Callable[[Layer], Any]) -> Any:
    """Return a layer that computes what `old` does, but for what a form in `forms.py` adds around it."""
    if old.is_custom:
        return maker.make_users(old.class_name, {**old.config, "name": name})
    class_name, config = old.class_name, {**renamed_arguments(old.class_name, old.config), "name": name}
    config.pop("time_major", None)
    config |= tf.nest.map_structure(make_part, old.parts)
    match class_name, config:
        case "Bidirectional", _:
            config["layer"] = config.pop("forward_layer")
        case "ThresholdedReLU", _:
            class_name = "ReLU"
        case "BatchNormalization", {"axis": [axis]}:
            config["axis"] = axis
        case "BatchNormalization", {"axis": [*_]}:
            raise ValueError("it normalizes along several axes")
        case "LayerNormalization", {"axis": [*axes]}:
            config["axis"] = sorted(axes)
        case "Discretization", _:
            del config["dtype"]  # That of its bins, to which Keras 3 would convert its input in a graph.
        case "Dot", _:
            config["normalize"] = False
        case "SeparableConv1D", {"padding": "causal"}:
            config["padding"] = "valid"
        case "GaussianNoise", {"stddev": stddev} if stddev > 1:
            config["stddev"] = 1.0
        case "RandomCrop", {"height": height, "width": width}:
            class_name, config = "Resizing", {"height": height, "width": width, "name": name}
            config["crop_to_aspect_ratio"] = True
    return maker.make(keras.layers, class_name, config, old.name)


def give_weights(old: Layer, layer: Any, maker: Maker) -> Iterator[tuple[KerasVariable, Weight]]:
    """Set the weights of a layer that has been built, and those of its parts. Yield each with the old one."""
    layer.trainable = old.is_trainable
    parts = list(zip(tf.nest.flatten(old.parts), _parts_of(old, layer), strict=True))
    of_parts = {id(variable) for _, part in parts for variable in part.weights}
    own = [variable for variable in layer.weights if id(variable) not in of_parts]
    if old.is_custom:  # Keras 2 lists the trainable ones first.
        own.sort(key=lambda variable: not variable.trainable)
    for variable, weight in _paired(own, old):
        values = weight.values.unpack()
        if (factors := _hard_sigmoid_factors(old, weight)) is not None:
            values = (values * factors).astype(values.dtype)
            maker.note(WEIGHTS_SCALED.at(node=old.name))
        if old.class_name == "LayerNormalization":  # It broadcasts them in the order of the axes, however it was told.
            values = values.reshape(variable.shape)
        variable.assign(values)
        yield variable, weight
    if old.class_name == "Normalization":
        layer.finalize_state()
    for old_part, part in parts:
        if old_part.graph is None:
            yield from give_weights(old_part, part, maker)


def _parts_of(old: Layer, layer: Any) -> list[Any]:
    held = [getattr(layer, attribute) for attribute in sorted(old.parts)]
    return [part for each in held for part in (each if isinstance(each, list) else [each])]


def _paired(variables: list[KerasVariable], old: Layer) -> list[tuple[KerasVariable, Weight]]:
    """Pair by name where both have the same names, and else in order. A lookup's state is in its config."""
    if "vocabulary" in old.config or "bin_boundaries" in old.config:
        return []
    if len(variables) != len(old.weights):
        raise ValueError(f"it has {len(old.weights)} weights in Keras 2, and {len(variables)} in Keras 3")
    if sorted(variable.name for variable in variables) != sorted(weight.name for weight in old.weights):
        return list(zip(variables, old.weights, strict=True))
    by_name: dict[str, deque[Weight]] = defaultdict(deque)
    for weight in old.weights:
        by_name[weight.name].append(weight)
    return [(variable, by_name[variable.name].popleft()) for variable in variables]


def _hard_sigmoid_factors(old: Layer, weight: Weight) -> Array | None:
    """Return what to multiply the last axis of a weight by, if it feeds a `hard_sigmoid`."""
    if old.is_custom:
        return None
    if old.config.get("recurrent_activation") == "hard_sigmoid":
        gates = _GRU_GATES if old.class_name.startswith("GRU") else _LSTM_GATES
        return np.repeat(np.where(gates, HARD_SIGMOID_FACTOR, 1.0), weight.values.shape[-1] // len(gates))
    is_last_kernel = weight.name in _KERNELS_BEFORE_AN_ACTIVATION or old.class_name.startswith("Depthwise")
    if old.config.get("activation") == "hard_sigmoid" and is_last_kernel:
        return np.array(HARD_SIGMOID_FACTOR)
    return None
