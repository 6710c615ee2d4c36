"""Checking a state against the variables that it stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from harness.compat.keras import METRIC_VARIABLES_OF_EITHER_DTYPE, backend_variable
from harness.reference.finalizers._names import require_distinct, variable_names

State = list[Any] | Mapping[str, Any]


@dataclass(frozen=True)
class Given:
    """A state's tensors, and their names if it came as a mapping."""

    tensors: list[tf.Tensor]
    names: tuple[str, ...] | None

    @classmethod
    def of(cls, state: State) -> "Given":
        if isinstance(state, list):
            return cls([_tensor(value) for value in state], None)
        if isinstance(state, Mapping):
            return cls(
                [_tensor(value) for value in state.values()], tuple(str(key).removesuffix(":0") for key in state)
            )
        raise TypeError(f"The state is a {type(state).__name__}. Pass a list of tensors, or a dict of them by name.")

    def specs(self, is_batch: bool) -> tuple[tf.TensorSpec, ...]:
        """The specs of one state."""
        if is_batch:
            lengths = {tensor.shape[0] if tensor.shape.rank else -1 for tensor in self.tensors} - {None}
            if not self.tensors or -1 in lengths or len(lengths) > 1:
                shapes = ", ".join(str(tensor.shape) for tensor in self.tensors) or "no tensors"
                raise ValueError(f"A batch needs one leading axis of the same length on every tensor. Got {shapes}.")
        return tuple(tf.TensorSpec(each.shape[1:] if is_batch else each.shape, each.dtype) for each in self.tensors)


@dataclass(frozen=True)
class Layout:
    """The specs of a state or of a metric's variables."""

    specs: tuple[tf.TensorSpec, ...]
    names: tuple[str, ...] | None

    @classmethod
    def of_metric(cls, metric: Any) -> "Layout":
        variables = map(backend_variable, metric.variables)
        return cls(tuple(tf.TensorSpec(each.shape, each.dtype) for each in variables), tuple(variable_names(metric)))

    def places_of(self, variables: "Layout") -> list[int] | None:
        """Where each of `variables` is in this state, or None if the state does not fit them."""
        if len(self.specs) != len(variables.specs):
            return None
        places = list(range(len(self.specs)))
        if self.names is not None and variables.names is not None:
            require_distinct(list(variables.names))
            if set(self.names) != set(variables.names):
                return None
            places = [self.names.index(name) for name in variables.names]
        return places if all(map(self._fits, places, variables.specs)) else None

    def _fits(self, place: int, variable: tf.TensorSpec) -> bool:
        spec = self.specs[place]
        may_cast = self.names is not None and self.names[place] in METRIC_VARIABLES_OF_EITHER_DTYPE
        same_dtype = spec.dtype == variable.dtype or (
            may_cast and {spec.dtype, variable.dtype} == {tf.int32, tf.float32}
        )
        return same_dtype and spec.shape.is_compatible_with(variable.shape)

    def __str__(self) -> str:
        names: Sequence[str] = [f"{name}: " for name in self.names] if self.names else [""] * len(self.specs)
        items = [f"{name}{spec.dtype.name} {spec.shape}" for name, spec in zip(names, self.specs, strict=True)]
        return f"{len(items)} [{', '.join(items)}]"


def _tensor(value: Any) -> tf.Tensor:
    if isinstance(value, tf.Tensor):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return tf.convert_to_tensor(value)
    raise TypeError(f"The state holds a {type(value).__name__}, not a tensor. Use tf.convert_to_tensor on each value.")
