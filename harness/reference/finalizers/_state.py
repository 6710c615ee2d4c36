"""A metric's state, and how it is checked against the variables that it stands for."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import tensorflow as tf

from harness.compat.functions import shape_tuple
from harness.compat.keras import METRIC_VARIABLES_OF_EITHER_DTYPE, backend_variable
from harness.compat.types import Array, KerasMetric
from harness.reference.finalizers._variable_names import require_distinct, variable_names

StateValue: TypeAlias = tf.Tensor | Array | np.generic
"""The value of one variable."""

State: TypeAlias = list[StateValue] | Mapping[str, StateValue]
"""The values of a metric's variables, in their order or by name."""


@dataclass(frozen=True)
class Layout:
    """The specs of a state or of a metric's variables, and their names if they have any."""

    specs: tuple[tf.TensorSpec, ...]
    names: tuple[str, ...] | None

    @classmethod
    def of_metric(cls, metric: KerasMetric) -> "Layout":
        """Return the layout of the variables that `metric` has so far."""
        variables = map(backend_variable, metric.variables)
        specs = tuple(tf.TensorSpec(variable.shape, variable.dtype) for variable in variables)
        return cls(specs, tuple(variable_names(metric)))

    def positions_of(self, variables: "Layout") -> list[int] | None:
        """Return where each of `variables` is in this state, or None if the state does not fit them."""
        if len(self.specs) != len(variables.specs):
            return None
        positions = list(range(len(self.specs)))
        if self.names is not None and variables.names is not None:
            require_distinct(list(variables.names))
            if set(self.names) != set(variables.names):
                return None
            positions = [self.names.index(name) for name in variables.names]
        if not all(map(self._fits, positions, variables.specs)):
            return None
        return positions

    def _fits(self, position: int, variable: tf.TensorSpec) -> bool:
        spec = self.specs[position]
        may_cast = self.names is not None and self.names[position] in METRIC_VARIABLES_OF_EITHER_DTYPE
        dtype_fits = spec.dtype == variable.dtype or (
            may_cast and {spec.dtype, variable.dtype} == {tf.int32, tf.float32}
        )
        return dtype_fits and spec.shape.is_compatible_with(variable.shape)

    def __str__(self) -> str:
        entries = [f"{spec.dtype.name} {spec.shape}" for spec in self.specs]
        if self.names:
            entries = [f"{name}: {entry}" for name, entry in zip(self.names, entries, strict=True)]
        return f"{len(entries)} [{', '.join(entries)}]"


@dataclass(frozen=True)
class FlatState:
    """A state's tensors, and their names if it came as a mapping."""

    tensors: list[tf.Tensor]
    names: tuple[str, ...] | None

    @classmethod
    def of(cls, state: State) -> "FlatState":
        """Flatten a user's state. Raises TypeError for anything but a list or a mapping of tensors or arrays."""
        if isinstance(state, list):
            return cls([_as_tensor(value) for value in state], None)
        if isinstance(state, Mapping):
            names = tuple(str(key).removesuffix(":0") for key in state)
            return cls([_as_tensor(value) for value in state.values()], names)
        raise TypeError(f"The state is a {type(state).__name__}. Pass a list of tensors, or a dict of them by name.")

    def layout_key(self) -> Hashable:
        """Return what distinguishes its layout from any other, and is much quicker to make."""
        return (self.names, *[(tensor.dtype, shape_tuple(tensor)) for tensor in self.tensors])

    def layout(self) -> Layout:
        """Return the layout of the tensors as they are."""
        return Layout(tuple(tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in self.tensors), self.names)

    def row_layout(self) -> Layout:
        """Return the layout of one state, where the tensors hold a batch of them."""
        if not self._is_batch():
            shapes = ", ".join(str(tensor.shape) for tensor in self.tensors) or "no tensors"
            raise ValueError(f"A batch needs one leading axis of the same length on every tensor. Got {shapes}.")
        return Layout(tuple(tf.TensorSpec(tensor.shape[1:], tensor.dtype) for tensor in self.tensors), self.names)

    def _is_batch(self) -> bool:
        if not self.tensors or not all(tensor.shape.rank for tensor in self.tensors):
            return False
        known_lengths = {tensor.shape[0] for tensor in self.tensors} - {None}
        return len(known_lengths) <= 1


def _as_tensor(value: StateValue) -> tf.Tensor:
    if isinstance(value, tf.Tensor):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return tf.convert_to_tensor(value)
    raise TypeError(f"The state holds a {type(value).__name__}, not a tensor. Use tf.convert_to_tensor on each value.")
