"""What Keras keeps to itself of a functional model: its calls, its masks, and its optimizer's slots."""

import importlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from harness.compat.types import AnyTensor, KerasModel, KerasVariable, Nest, Optimizer

# For each optimizer, the name of each slot in a legacy one, and the list that holds it in a newer one or in Keras 3.
_SLOTS = {
    "Adadelta": {"accum_grad": "_accumulated_grads", "accum_var": "_accumulated_delta_vars"},
    "Adagrad": {"accumulator": "_accumulators"},
    "Adam": {"m": "_momentums", "v": "_velocities", "vhat": "_velocity_hats"},
    "AdamW": {"m": "_momentums", "v": "_velocities", "vhat": "_velocity_hats"},
    "Adamax": {"m": "_m", "v": "_u"},
    "Ftrl": {"accumulator": "_accumulators", "linear": "_linears"},
    "Lion": {"m": "_momentums"},
    "RMSprop": {"rms": "_velocities", "momentum": "_momentums", "mg": "_average_gradients"},
    "SGD": {"momentum": "momentums"},
}


class LayerCall(NamedTuple):
    """One call of a layer on symbolic tensors."""

    layer: Any
    args: tuple[Nest, ...]
    kwargs: dict[str, Nest]
    outputs: Nest


def calls_in(model: KerasModel) -> Iterator[LayerCall]:
    """Yield the calls of a functional or a Sequential model of Keras 2, each after those that feed it."""
    for depth in sorted(model._nodes_by_depth, reverse=True):
        for node in model._nodes_by_depth[depth]:
            if not node.is_input:
                yield LayerCall(node.layer, node.call_args, node.call_kwargs, node.outputs)


def is_a_graph(layer: object) -> bool:
    """Return whether a layer of Keras 2 is a model that knows its calls, as a subclassed one does not."""
    return bool(getattr(layer, "_is_graph_network", False))


def attached_mask(tensor: AnyTensor) -> AnyTensor | None:
    """Return the mask that travels with a tensor from layer to layer, in either Keras."""
    return getattr(tensor, "_keras_mask", None)


def compile_arguments(model: KerasModel) -> dict[str, Any]:
    """Return what a model of Keras 2 was compiled with."""
    arguments: dict[str, Any] = model._get_compile_args()
    return arguments


def has_known_slots(optimizer: Optimizer) -> bool:
    """Return whether its slots and its count of steps are all the state that an optimizer has."""
    return type(optimizer).__name__ in _SLOTS and not getattr(optimizer, "use_ema", False)


def slots_by_place(optimizer: Optimizer, variables: list[KerasVariable]) -> list[dict[str, KerasVariable]]:
    """Return the slots of each of `variables`, which are those that an optimizer of either Keras was built for."""
    slots: list[dict[str, KerasVariable]] = [{} for _ in variables]
    for name, attribute in _SLOTS[type(optimizer).__name__].items():
        if hasattr(optimizer, "get_slot"):
            held = [optimizer.get_slot(variable, name) for variable in variables if name in optimizer.get_slot_names()]
        else:
            held = getattr(optimizer, attribute, None) or []
        for own, slot in zip(slots, held, strict=False):
            if slot is not None:
                own[name] = slot
    return slots


def reserve_names(names: Iterable[str]) -> None:
    """Keep Keras 3 from making up any of these names, such as `add_1`, for a layer or an operation."""
    global_state = importlib.import_module("keras.src.backend.common.global_state")
    counts = global_state.get_global_attribute("object_name_uids", default=defaultdict(int), set_to_default=True)
    for name in names:
        stem, _, number = name.rpartition("_")
        counts[name] = max(counts[name], 1)
        if number.isdecimal():
            counts[stem] = max(counts[stem], int(number) + 1)


def maker_of(tensor: AnyTensor) -> Any:
    """Return the layer or the operation that made a symbolic tensor, in either Keras."""
    return tensor._keras_history[0]
