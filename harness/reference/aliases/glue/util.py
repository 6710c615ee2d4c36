"""The helpers of upstream's `util` module."""

from collections.abc import Callable

from harness.compat.types import Nest, Tensors
from harness.reference._arguments import parameter_names
from harness.reference.estimator._program import DatasetInitializerHook as _DatasetInitializerHook
from harness.reference.estimator._program import as_inputs
from harness.reference.estimator._types import Hook

__all__ = ["_DatasetInitializerHook", "fn_args", "parse_input_fn_result", "parse_iterator_result"]


def fn_args(fn: Callable[..., object]) -> tuple[str, ...]:
    """Return the names of a function's parameters."""
    return tuple(parameter_names(fn))


def parse_input_fn_result(result: Nest) -> tuple[Tensors, Tensors, list[Hook]]:
    """Return the features and labels of what an `input_fn` gave, and the hooks that a session needs to read them."""
    inputs = as_inputs(result)
    return inputs.features, inputs.labels, inputs.hooks


def parse_iterator_result(result: Nest) -> tuple[Tensors, Tensors]:
    """Return the features and labels of a batch."""
    inputs = as_inputs(result)
    return inputs.features, inputs.labels
