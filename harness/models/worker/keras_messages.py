"""What the command and a model's worker say to each other about a Keras file."""

from dataclasses import dataclass, field

from harness.findings import Finding
from harness.models.keras_files.interface import input_keys
from harness.models.keras_files.model import KerasFile
from harness.models.keras_files.stored_code import foreign_objects
from harness.models.repair.keras.blueprint import Blueprint
from harness.models.savedmodel.specs import TensorSpec
from harness.models.worker.arrays import PackedArray, PackedValues
from harness.models.worker.messages import Order, Reply


class KerasOrder(Order):
    """An order that needs Keras."""


@dataclass(frozen=True)
class LoadKeras(KerasOrder):
    """Drop the model in hand, and load a file with `tf.keras`.

    Attributes:
        path: The file.
        inputs, outputs: What requests and answers call the model's tensors, in the order of `tf.nest.flatten`.
        input_keys: The keys of the dict that the model takes, if it takes one.
        must_be_imported: The classes and functions that only the user's modules may bring, each with its module.
        safe_mode: That of `load_model`. It is off only if the user's own program must already turn it off.
        compiles: Whether to restore its loss, metrics and optimizer, as `load_model` does by default.
    """

    path: str
    inputs: dict[str, TensorSpec]
    outputs: list[str]
    input_keys: list[str]
    must_be_imported: dict[str, str]
    safe_mode: bool
    compiles: bool = True

    @classmethod
    def of(cls, file: KerasFile, allows_code: bool, named_like: KerasFile | None = None) -> "LoadKeras":
        """Return the order for a file. It takes the requests of `named_like`, and names its answers as that does."""
        names = named_like or file
        inputs = dict(zip(names.inputs, file.inputs.values(), strict=True))
        foreign = {} if allows_code else dict(foreign_objects(file))
        safe_mode = not (allows_code and file.writer_has_safe_mode)
        return cls(str(file.path), inputs, names.outputs, input_keys(file.model), foreign, safe_mode)


@dataclass(frozen=True)
class TraceKeras(KerasOrder):
    """Load a file likewise, write its call to `folder` as a SavedModel, and send `KerasTraced`."""

    load: LoadKeras
    folder: str


@dataclass(frozen=True)
class KerasTraced(Reply):
    """`compile_error` says why the model loaded only with `compile=False`, if it did."""

    compile_error: str = ""


@dataclass(frozen=True)
class RecordLayers(KerasOrder):
    """Put a request to the Keras model in hand eagerly, and send `LayersRecorded`."""

    request: PackedValues


@dataclass(frozen=True)
class LayerRecord:
    """What one call of a layer gave. Of a large tensor, `samples` has evenly spaced elements."""

    name: str
    class_name: str
    forms: list[tuple[str, tuple[int, ...]]]
    samples: list[PackedArray]
    input_masks: list[PackedArray | None]
    output_masks: list[PackedArray | None]


@dataclass(frozen=True)
class LayersRecorded(Reply):
    """The calls of the layers, in the order in which they ended, or else the name and the class of one that raised."""

    records: list[LayerRecord] = field(default_factory=list)
    failing: tuple[str, str] | None = None


@dataclass(frozen=True)
class DescribeKeras(KerasOrder):
    """Send the `KerasDescribed` of the Keras 2 model in hand."""


@dataclass(frozen=True)
class KerasDescribed(Reply):
    """All that Keras 3 needs to make the same model."""

    blueprint: Blueprint | None = None


@dataclass(frozen=True)
class WriteKeras(KerasOrder):
    """Make a Keras 3 model from a blueprint, save it at `path`, and send `KerasWritten`."""

    blueprint: Blueprint
    path: str


@dataclass(frozen=True)
class KerasWritten(Reply):
    """What had to be changed, and what did not carry over."""

    changes: list[Finding] = field(default_factory=list)
