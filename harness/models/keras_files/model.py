"""A Keras file that has been read."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from harness.models.keras_files.layers import Config, StoredLayer
from harness.models.savedmodel.specs import TensorSpec

SIGNATURE = "serving_default"
"""What results and requests call the model's call, as an export of it would."""

_FIRST_WITH_A_SAFE_MODE_FOR_H5 = (3, 11, 3)


class FileFormat(Enum):
    """What a file is, whatever its name ends in."""

    H5 = "h5"
    KERAS = "keras"


@dataclass(frozen=True, eq=False)
class KerasFile:
    """The config of a whole model in an `.h5` or a `.keras` file. Its weights are not read.

    Attributes:
        path_as_given: The path as the user wrote it.
        path: The absolute path, under the name that Keras will see.
        format: Which of the two it is.
        version, patch: The major and minor version of the Keras that wrote it, and its third number.
        stored: Its config, as JSON.
        compiled: What the model was compiled with, or nothing.
        model: The layers in that config.
        inputs, outputs: What the model takes and gives, in the order of `tf.nest.flatten`.
        weight_sizes: The count of elements in each array of the model's.
        has_pickled_weights: Whether Keras would read those with pickle.
    """

    path_as_given: str
    path: Path
    format: FileFormat
    version: tuple[int, int]
    patch: int
    stored: Config
    compiled: Config
    model: StoredLayer
    inputs: dict[str, TensorSpec]
    outputs: list[str]
    weight_sizes: list[int]
    has_pickled_weights: bool = False

    @property
    def label(self) -> str:
        """Its name, free of the machine's paths."""
        return self.path.name

    @property
    def major(self) -> int:
        """2 or 3."""
        return self.version[0]

    @property
    def writer(self) -> str:
        """The Keras that wrote it, such as `Keras 2.15`."""
        return f"Keras {self.version[0]}.{self.version[1]}"

    @property
    def writer_has_safe_mode(self) -> bool:
        """Whether the Keras that wrote it refuses code in such a file by default."""
        return self.format is FileFormat.KERAS or (*self.version, self.patch) >= _FIRST_WITH_A_SAFE_MODE_FOR_H5

    @property
    def signature_names(self) -> set[str]:
        return {SIGNATURE}

    @property
    def output_names(self) -> set[str]:
        return set(self.outputs)
