"""The call of a function from features to logits."""

from collections.abc import Callable

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference._arguments import call_with
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._types import Params
from harness.reference.estimator.export.outputs.base import as_dict


def call_logit_fn(
    logit_fn: Callable[..., Tensors], features: Tensors, mode: str, params: Params, config: RunConfig
) -> Tensors:
    """Call `logit_fn` with the arguments that it names, and return its logits.

    Args:
        logit_fn: A function of `features`, and of any of `mode`, `params` and `config`.
        features, mode, params, config: As a `model_fn` gets them.

    Raises:
        ValueError: It returns neither a tensor nor a dict of them by head.
    """
    logits = call_with(logit_fn, features=features, mode=mode, params=params, config=config)
    for head_name, head_logits in as_dict(logits, "").items():
        if not isinstance(head_name, str) or not isinstance(head_logits, tf.Tensor):
            raise ValueError(f"The logit_fn returned {logits!r}. Return a tensor, or a dict of them by head.")
    return logits
