"""What the loaders share that first turn a model into another format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from harness.compat.types import Array
from harness.findings import FindingKind
from harness.models.inputs.request import Outputs, Request
from harness.models.loaders import LoaderError
from harness.results.status import Status

NOT_INSTALLED = FindingKind(
    "not_installed",
    "This runtime has no {package}, and the matrix locks none for this platform.",
    "Add it with --with, if it has a wheel.",
)
COMPOSITE_INPUT = FindingKind(
    "composite_input",
    "`{input}` is sparse or ragged, and {format} has only dense inputs.",
    "Export a signature that takes its parts as dense tensors.",
)

ConvertedSignature: TypeAlias = Callable[[dict[str, Array]], dict[str, Array]]


@dataclass(frozen=True)
class ConvertedLoader:
    """Converts each signature by itself, at its first call, so that one that fails costs no other.

    Attributes:
        format: What findings call the result.
        convert: Returns a signature, converted and loaded, or raises LoaderError.
    """

    format: str
    convert: Callable[[str], ConvertedSignature]
    _signatures: dict[str, ConvertedSignature] = field(default_factory=dict)

    def call(self, signature: str, request: Request) -> Outputs:
        arrays = {}
        for name, value in request.items():
            if isinstance(value, list):
                raise LoaderError(Status.CONVERT_FAILED, COMPOSITE_INPUT.at(input=name, format=self.format))
            arrays[name] = value
        if signature not in self._signatures:
            self._signatures[signature] = self.convert(signature)
        return {name: _with_bytes(array) for name, array in self._signatures[signature](arrays).items()}


def _with_bytes(array: Array) -> Array:
    """Return an array whose strings are as TensorFlow gives them: bytes, each an object."""
    if array.dtype.kind not in "OSU":
        return array
    strings = [item.encode() if isinstance(item, str) else bytes(item) for item in array.flat]
    return np.array(strings, object).reshape(array.shape)
