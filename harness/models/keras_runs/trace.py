"""The graph of a Keras file's model, which requests are made from and answers are compared with."""

from dataclasses import dataclass

from harness.findings import Finding
from harness.models.keras_files.model import KerasFile
from harness.models.savedmodel.model import SavedModel
from harness.models.worker.keras_messages import LoadKeras


@dataclass(frozen=True, eq=False)
class Trace(SavedModel):
    """A Keras file's call, as a SavedModel. The `keras` loader opens the file, and any other the SavedModel.

    Attributes:
        file: What it was traced from.
        load: How to open that.
        warnings: What its writer left out in loading it.
    """

    file: KerasFile
    load: LoadKeras
    warnings: list[Finding]

    @property
    def label(self) -> str:
        return self.file.label

    def size(self) -> int:
        return self.file.path.stat().st_size
