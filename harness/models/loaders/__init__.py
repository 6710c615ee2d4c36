"""The ways to open a model and call it, one in each file. The files run in a worker, and this one runs anywhere.

To add one, write a file whose `load(folder, tags)` returns a `Loader`, and name it in `LoaderName`.
"""

import importlib
from collections.abc import Sequence
from enum import Enum
from typing import TYPE_CHECKING, Protocol

from harness.findings import Finding, describe
from harness.results.errors import HarnessError
from harness.results.status import Status

if TYPE_CHECKING:  # It needs NumPy, which `inspect` must not wait for.
    from harness.models.inputs.request import Outputs, Request


class LoaderName(Enum):
    """The loaders. Each value is the name of a file in this folder, and the name in a result's id."""

    PYTHON = "python"
    SESSION = "session"
    CPP = "cpp"
    LITERT = "litert"
    ONNX = "onnx"
    KERAS = "keras"  # It opens Keras files, and the others open SavedModels.

    @property
    def converts(self) -> bool:
        """Whether it runs the model in another format. It then needs the layer of the matrix that has its name."""
        return self in (LoaderName.LITERT, LoaderName.ONNX)


DEFAULT_LOADERS = (LoaderName.PYTHON, LoaderName.SESSION, LoaderName.CPP)
SAVED_MODEL_LOADERS = tuple(loader for loader in LoaderName if loader is not LoaderName.KERAS)


class LoaderError(HarnessError):
    """A loader knows that no request can be answered, and why. That ends the run, with this status."""

    def __init__(self, status: Status, *findings: Finding) -> None:
        super().__init__(describe(findings))
        self.status = status
        self.findings = findings


class Loader(Protocol):
    """One loaded copy of a model."""

    def call(self, signature: str, request: "Request") -> "Outputs":
        """Return the signature's answer, or raise LoaderError or whatever the back end raises."""


def with_a_reference(loaders: Sequence[LoaderName]) -> list[LoaderName]:
    """Return the loaders with TensorFlow's own first, since a converted model is compared with one."""
    native = [loader for loader in loaders if not loader.converts]
    return [*(native or [LoaderName.PYTHON]), *(loader for loader in loaders if loader.converts)]


def load_with(loader: LoaderName, folder: str, tags: list[str]) -> Loader:
    """Return a new copy of the model in `folder`, or raise LoaderError or whatever the back end raises."""
    return importlib.import_module(f"{__name__}.{loader.value}").load(folder, tags)
