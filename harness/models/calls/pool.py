"""Keeping equal answers once, so that memory does not grow with the number of runtimes and loaders."""

from harness.models.calls.messages import PackedArray, PackedValues, unpack
from harness.models.inputs.request import Outputs


class AnswerPool:
    """The distinct arrays among the answers to one plan. Most runs give the same bytes, and so share them."""

    def __init__(self) -> None:
        self._arrays: dict[PackedArray, PackedArray] = {}

    def unpack(self, packed: PackedValues) -> Outputs:
        """Return an answer whose arrays use the memory of any equal one that came before."""
        return unpack({name: [self._arrays.setdefault(part, part) for part in parts] for name, parts in packed.items()})
