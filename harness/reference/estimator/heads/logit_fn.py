"""Calling a function from features to logits."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from harness.reference._arguments import call_with


def call_logit_fn(logit_fn: Callable[..., Any], features: Any, mode: str, params: Any, config: Any) -> Any:
    logits = call_with(logit_fn, features=features, mode=mode, params=params, config=config)
    by_head = logits if isinstance(logits, dict) else {"": logits}
    if not all(isinstance(name, str) and isinstance(each, tf.Tensor) for name, each in by_head.items()):
        raise ValueError(f"The logit_fn returned {logits!r}. Return a tensor, or a dict of them by head.")
    return logits
