"""The dtype and shape of a signature's tensors."""

from dataclasses import dataclass
from typing import Any

from harness.portability.protos import dtype_name

Shape = tuple[int | None, ...] | None


def shape_of(proto: Any) -> Shape:
    return None if proto.unknown_rank else tuple(None if dim.size < 0 else dim.size for dim in proto.dim)


@dataclass(frozen=True)
class Spec:
    """`kind` is empty for a dense tensor, or else `sparse` or `ragged`."""

    dtype: str
    shape: Shape
    kind: str = ""

    @classmethod
    def of(cls, info: Any) -> "Spec":
        if info.HasField("composite_tensor") and info.composite_tensor.components:
            values = cls.of(info.composite_tensor.components[0])
            return cls(values.dtype, values.shape, "ragged")
        return cls(dtype_name(info.dtype), shape_of(info.tensor_shape), "sparse" if info.HasField("coo_sparse") else "")

    def takes(self, shape: Shape) -> bool:
        """Whether every tensor of that shape fits this one."""
        if self.shape is None or shape is None:
            return self.shape is None
        return len(shape) == len(self.shape) and all(
            own in (None, size) for own, size in zip(self.shape, shape, strict=True)
        )

    def __str__(self) -> str:
        shape = (
            "any shape"
            if self.shape is None
            else f"[{', '.join('?' if size is None else str(size) for size in self.shape)}]"
        )
        return f"{self.kind} {self.dtype} {shape}".strip()


def specs_of(infos: Any) -> dict[str, Spec]:
    return {name: Spec.of(info) for name, info in sorted(infos.items())}
