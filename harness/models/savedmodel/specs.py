"""The dtype and shape of a signature's tensors."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

from harness.portability.protos import Shape, TensorInfo, dtype_name, shape_of


class Layout(Enum):
    """How a tensor's values are held."""

    DENSE = "dense"
    SPARSE = "sparse"
    RAGGED = "ragged"


@dataclass(frozen=True)
class TensorSpec:
    """A tensor's dtype, shape and layout. A ragged one has the shape of its flat values."""

    dtype: str
    shape: Shape
    layout: Layout = Layout.DENSE

    @classmethod
    def of(cls, info: TensorInfo) -> "TensorSpec":
        """Return the spec of one input or output of a signature."""
        if info.HasField("composite_tensor") and info.composite_tensor.components:
            values = cls.of(info.composite_tensor.components[0])
            return cls(values.dtype, values.shape, Layout.RAGGED)
        if info.HasField("coo_sparse"):
            return cls(dtype_name(info.dtype), shape_of(info.tensor_shape), Layout.SPARSE)
        return cls(dtype_name(info.dtype), shape_of(info.tensor_shape))

    @property
    def is_dense(self) -> bool:
        """Whether it is one tensor, and not several parts."""
        return self.layout is Layout.DENSE

    def takes(self, shape: Shape) -> bool:
        """Return whether every tensor of that shape fits this spec."""
        if self.shape is None:
            return True
        if shape is None or len(shape) != len(self.shape):
            return False
        return all(declared in (None, size) for declared, size in zip(self.shape, shape, strict=True))

    def __str__(self) -> str:
        shape = "any shape"
        if self.shape is not None:
            shape = str(list(self.shape)).replace("None", "?")
        if self.is_dense:
            return f"{self.dtype} {shape}"
        return f"{self.layout.value} {self.dtype} {shape}"


def specs_of(infos: Mapping[str, TensorInfo]) -> dict[str, TensorSpec]:
    """Return the specs of a signature's inputs or outputs, in the order of their names."""
    return {name: TensorSpec.of(info) for name, info in sorted(infos.items())}
