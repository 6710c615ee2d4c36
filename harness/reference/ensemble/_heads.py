"""Logits, last layers and weights, which are one tensor under a single head and a dict under a multi-head."""

from typing import TypeAlias

import tensorflow as tf

from harness.compat.types import Nest, Tensors

HeadKey: TypeAlias = str | tuple[str, ...] | None
"""The name of one head of a multi-head, or None for a single head."""


def by_head(value: Tensors) -> dict[HeadKey, tf.Tensor]:
    """Return a multi-head's dict in the order of its keys, or a single head's value under None."""
    if isinstance(value, dict):
        return dict(sorted(value.items()))
    return {None: value}


def unwrap_single_head(values: dict[HeadKey, Nest]) -> Nest:
    """Return a single head's value, or a multi-head's dict as it is. This undoes `by_head`."""
    return values.get(None, values)


def head_suffix(head: HeadKey) -> str:
    """Return what is added to the name of a summary or a signature that belongs to `head`."""
    if head is None:
        return ""
    if isinstance(head, tuple):
        return "_" + "_".join(map(str, head))
    return f"_{head}"
