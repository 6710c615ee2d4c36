"""Recording what each layer of a Keras model gives for one request."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from harness.compat.keras_graphs import attached_mask
from harness.compat.types import AnyTensor, Nest
from harness.models.inputs.request import Request
from harness.models.loaders.keras import KerasLoader
from harness.models.worker.arrays import PackedArray
from harness.models.worker.keras_messages import LayerRecord, LayersRecorded
from harness.walk import walk

_MOST_SAMPLES = 1 << 16
_TENSORS = (tf.Tensor, tf.SparseTensor, tf.RaggedTensor)


class _Call(NamedTuple):
    layer: Any
    input_masks: list[PackedArray | None]
    outputs: Nest


def record_layers(loader: KerasLoader, request: Request) -> LayersRecorded:
    """Return a record of each call of a layer, in the order in which they end. Nested models are looked into."""
    calls: list[_Call] = []
    entered = []

    def recorded(layer: Any, call: Callable[..., Nest], *args: Nest, **kwargs: Nest) -> Nest:
        masks = _masks_of(_tensors_in([args, kwargs]))
        entered.append(layer)
        calls.append(_Call(layer, masks, call(*args, **kwargs)))
        entered.pop()
        return calls[-1].outputs

    with contextlib.ExitStack() as stack:
        for layer in walk([loader.model], lambda layer: getattr(layer, "layers", ())):
            if not hasattr(layer, "layers") or layer is loader.model:
                stack.callback(setattr, layer, "call", layer.call)
                layer.call = functools.partial(recorded, layer, layer.call)
        try:
            loader.answer(*loader.tensors_of(request))
        except Exception:
            if not entered:
                raise
            return LayersRecorded(failing=(entered[-1].name, type(entered[-1]).__name__))
    # Only now, since Keras attaches a mask to an output once `call` has returned it.
    return LayersRecorded(records=[_record(call) for call in calls])


def _record(call: _Call) -> LayerRecord:
    outputs = _tensors_in(call.outputs)
    parts = tf.nest.flatten(outputs, expand_composites=True)
    flat = [part.numpy().reshape(-1) if part.shape.rank else tf.reshape(part, [1]).numpy() for part in parts]
    return LayerRecord(
        call.layer.name,
        type(call.layer).__name__,
        [(part.dtype.name, tuple(part.shape)) for part in parts],
        [PackedArray.of(values[:: len(values) // _MOST_SAMPLES + 1]) for values in flat],
        call.input_masks,
        _masks_of(outputs),
    )


def _tensors_in(value: Nest) -> list[AnyTensor]:
    return [each for each in tf.nest.flatten(value) if isinstance(each, _TENSORS)]


def _masks_of(tensors: list[AnyTensor]) -> list[PackedArray | None]:
    """A mask that keeps everything counts as none."""
    masks = [attached_mask(tensor) for tensor in tensors]
    return [
        PackedArray.of(mask.numpy()) if isinstance(mask, tf.Tensor) and not mask.numpy().all() else None
        for mask in masks
    ]
