"""How far a number may be from the right one: |actual - expected| <= atol + rtol * |expected|."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tolerance:
    """A relative and an absolute allowance, which add up."""

    rtol: float = 0.0
    atol: float = 0.0

    def __str__(self) -> str:
        return f"rtol={self.rtol:g}, atol={self.atol:g}"


_CPU = {
    "bfloat16": Tolerance(2e-2, 1e-2),
    "float16": Tolerance(2e-3, 1e-3),
    "float32": Tolerance(1e-5, 1e-6),
    "float64": Tolerance(1e-10, 1e-12),
}
# A GPU may multiply float32 matrices in TensorFloat-32, which has the ten mantissa bits of float16.
_BY_DEVICE = {"cpu": _CPU, "gpu": {**_CPU, "float32": Tolerance(2e-3, 1e-4)}}
_PARTS = {"complex64": "float32", "complex128": "float64"}


def default_tolerance(dtype: str, device: str) -> Tolerance:
    """Return the tolerance for a dtype on `cpu` or `gpu`. Integers, booleans and strings must be equal."""
    return _BY_DEVICE[device].get(_PARTS.get(dtype, dtype), Tolerance())
