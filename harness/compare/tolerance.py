"""How far a number may be from the right one: |actual - expected| <= atol + rtol * |expected|.

This is the one table of tolerances. Integers, booleans and strings are in no profile, and so must be equal.
"""

from dataclasses import dataclass
from enum import Enum, auto


@dataclass(frozen=True)
class Tolerance:
    """A relative and an absolute allowance, which add up."""

    rtol: float = 0.0
    atol: float = 0.0

    def __str__(self) -> str:
        return f"rtol={self.rtol:g}, atol={self.atol:g}"


class Profile(Enum):
    """What is being compared, which decides how much rounding to expect."""

    CASE = auto()
    CASE_ON_GPU = auto()
    ANSWER = auto()
    EDGE_ANSWER = auto()
    INNER_TENSOR = auto()
    FORMULA = auto()
    STORED = auto()


TENSOR_FLOAT_32 = "tensorfloat32"
"""What stands for float32 in the table when a model ran on a GPU, which rounds the factors of a product to 11 bits."""

_CASE = {
    "bfloat16": Tolerance(2e-2, 1e-2),
    "float16": Tolerance(2e-3, 1e-3),
    "float32": Tolerance(1e-5, 1e-6),
    "float64": Tolerance(1e-10, 1e-12),
}
_TOLERANCES = {
    Profile.CASE: _CASE,
    # A GPU may multiply float32 matrices in TensorFloat-32, which has the ten mantissa bits of float16.
    Profile.CASE_ON_GPU: _CASE | {"float32": Tolerance(2e-3, 1e-4)},
    # A model's output. A release may sum in another order, and a deep network adds those errors up.
    Profile.ANSWER: _CASE | {"float32": Tolerance(1e-4, 1e-5), TENSOR_FLOAT_32: Tolerance(5e-3, 5e-3)},
    # The same for an edge request. Large inputs cancel, and leave errors in step with their own size, so `atol` is
    # scaled by the largest value of the output.
    Profile.EDGE_ANSWER: {
        "bfloat16": Tolerance(atol=5e-2),
        "float16": Tolerance(atol=5e-2),
        TENSOR_FLOAT_32: Tolerance(atol=5e-2),
        "float32": Tolerance(atol=1e-3),
        "float64": Tolerance(atol=1e-3),
    },
    # A tensor inside a model, of any scale. `rtol` is of the element's size plus that of a typical element.
    Profile.INNER_TENSOR: {
        "bfloat16": Tolerance(rtol=5e-2),
        "float16": Tolerance(rtol=1e-2),
        "float32": Tolerance(rtol=1e-4),
        "float64": Tolerance(rtol=1e-9),
    },
    # A few ops against the function that they spell, closely enough to tell the exact gelu from the approximate one.
    Profile.FORMULA: {"float32": Tolerance(2e-6, 5e-7)},
    # A constant or a table's entry. No `atol`, since an epsilon or a rare word's probability may matter at any size.
    Profile.STORED: {
        "bfloat16": Tolerance(rtol=2e-2),
        "float16": Tolerance(rtol=2e-3),
        "float32": Tolerance(rtol=1e-4),
        "float64": Tolerance(rtol=1e-10),
    },
}
JITTER = {"bfloat16": 2.0**-7, "float16": 2.0**-10, TENSOR_FLOAT_32: 2.0**-10, "float32": 2.0**-21, "float64": 2.0**-50}
"""The share by which the operands of each op are moved, to learn how far rounding can move a model's answer.

It is four of the last bits, and one in 16 bits, where kernels round only their result.
"""
JITTER_MARGIN = 4
"""Two answers may lie apart by this many times as much as jitter moved them."""
ROUNDINGS_IN_A_SUM = 8
"""How many of the last bits of its largest term a sum may be off by, and still be called rounding."""
SHARE_OF_A_FEW_OPS = 0.1
"""The part of an inner tensor's tolerance, which is for a whole network, that a few ops may use up."""

_PARTS = {"complex64": "float32", "complex128": "float64"}


def tolerance_for(profile: Profile, dtype: str) -> Tolerance:
    """Return a profile's tolerance for the dtype that has that name."""
    return _TOLERANCES[profile].get(_PARTS.get(dtype, dtype), Tolerance())


@dataclass(frozen=True)
class Override:
    """A case's or a user's own `rtol` and `atol`. One that is None stays as the profile has it."""

    rtol: float | None = None
    atol: float | None = None

    def __str__(self) -> str:
        return ",".join(f"{name}={value!r}" for name, value in vars(self).items() if value is not None)

    def applied_to(self, tolerance: Tolerance) -> Tolerance:
        """Return `tolerance` with the parts that are given here replaced."""
        rtol = tolerance.rtol if self.rtol is None else self.rtol
        atol = tolerance.atol if self.atol is None else self.atol
        return Tolerance(rtol, atol)
