"""The error of a failed comparison. A worker reports errors where NumPy may be absent, so this stands apart."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.compare.nested import Mismatch
    from harness.compare.pins import Pin


class MismatchError(AssertionError):
    """Two nested values differ. `first` is the first place where they do, and `pin` stands for all that is wrong."""

    def __init__(self, message: str, first: "Mismatch", pin: "Pin") -> None:
        super().__init__(message)
        self.first = first
        self.pin = pin
