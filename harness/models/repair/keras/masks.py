"""The masks that Keras 2 would pass from layer to layer, worked out as ordinary tensors of Keras 3.

Keras 3 has other rules. Where they give another mask, its own is taken off the tensor, and the old one is handed to
each layer that uses it.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import tensorflow as tf

from harness.compat.keras_graphs import attached_mask
from harness.models.keras_files.families import MERGES, RECURRENT
from harness.models.repair.keras.blueprint import Layer

ops = tf.keras.ops

Symbolic: TypeAlias = Any


@dataclass(frozen=True, eq=False)
class Masked:
    """A symbolic tensor, and the mask that it has in Keras 2. Keras 3 carries that very mask with it, or none."""

    tensor: Symbolic
    mask: Symbolic | None = None

    @classmethod
    def of(cls, tensor: Symbolic, mask: Symbolic | None) -> "Masked":
        """Return the pair, without any other mask that Keras 3 has put on the tensor."""
        return cls(tensor if attached_mask(tensor) is mask else without_mask(tensor), mask)

    @property
    def is_mask_apart(self) -> bool:
        """Whether a layer gets its mask only if it is handed over."""
        return self.mask is not None and attached_mask(self.tensor) is None


def without_mask(tensor: Symbolic) -> Symbolic:
    """Return a tensor that carries no mask. The result of an op never does."""
    return tensor if attached_mask(tensor) is None else ops.copy(tensor)


def old_masks(old: Layer, inputs: Sequence[Masked], outputs: Sequence[Symbolic]) -> list[Symbolic | None]:
    """Return the mask that Keras 2 gives each output of a call."""
    masks = [each.mask for each in inputs if each.mask is not None]
    if old.class_name in ("Embedding", "Masking") or old.is_custom:
        return [_own_mask(old, inputs, output) for output in outputs]
    if not masks or not old.passes_mask or old.class_name in ("Dot", "GlobalAveragePooling1D"):
        return [None] * len(outputs)
    if old.class_name == "Concatenate":
        return [_concatenated(inputs, old.config["axis"])]
    if old.class_name in MERGES:
        return [functools.reduce(ops.logical_and, dict.fromkeys(masks))]
    sequences = 1
    if old.class_name in RECURRENT:  # Only an output that has the steps keeps the mask, and no state does.
        sequences = sum(len(output.shape) == len(inputs[0].tensor.shape) for output in outputs)
    return [inputs[0].mask if place < sequences else None for place in range(len(outputs))]


def _own_mask(old: Layer, inputs: Sequence[Masked], output: Symbolic) -> Symbolic | None:
    """Return the mask of a layer whose `compute_mask` is the same in both versions."""
    if old.is_custom and old.passes_mask and attached_mask(output) is None:
        return inputs[0].mask
    return attached_mask(output)


def _concatenated(inputs: Sequence[Masked], axis: int) -> Symbolic:
    """A step is kept if all the values that are joined into it are."""
    if axis in (-1, len(inputs[0].tensor.shape) - 1):
        masks = [each.mask for each in inputs if each.mask is not None]
        return functools.reduce(ops.logical_and, dict.fromkeys(masks))
    masks = [all_kept(each.tensor) if each.mask is None else each.mask for each in inputs]
    return ops.concatenate(masks, axis % len(inputs[0].tensor.shape))


def all_kept(steps: Symbolic) -> Symbolic:
    """Return the mask that keeps every step."""
    return ops.cast(ops.ones_like(steps[..., 0]), "bool")
