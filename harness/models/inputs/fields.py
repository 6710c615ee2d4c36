"""The fields of a request, which are its inputs and the values encoded in them, and what the graph shows of each."""

import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from harness.models.graph.dataflow import Flow, Scope, Site, output_of
from harness.models.graph.dependence import Dependent, dependents
from harness.models.inputs.landmarks import Landmarks, landmarks_of
from harness.models.inputs.texts import marker_texts, table_keys
from harness.models.savedmodel.features import parsed_by
from harness.models.savedmodel.file_reads import FileRead, file_reads
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.sequence_features import parsed_in_sequence
from harness.models.savedmodel.specs import TensorSpec
from harness.models.savedmodel.stored import StoredValues, known_shape, table_size
from harness.portability import ops
from harness.portability.graph import tensor_names
from harness.portability.protos import TensorInfo, attribute, dtype_name

_DEEPEST_ENCODING = 3


class Encoding(Enum):
    """What the graph decodes a string as."""

    TEXT = auto()
    EXAMPLE = auto()
    SEQUENCE_EXAMPLE = auto()
    PNG = auto()
    BMP = auto()
    WEBP = auto()
    WAV = auto()
    NUMBER = auto()
    CSV = auto()
    RAW = auto()
    BASE64 = auto()


_ENCODING_BY_OP = {
    # These four sniff the format, so each takes a PNG.
    **dict.fromkeys(["DecodeImage", "DecodePng", "DecodeJpeg", "DecodeGif"], Encoding.PNG),
    "DecodeBmp": Encoding.BMP,
    "DecodeWebP": Encoding.WEBP,
    "DecodeWav": Encoding.WAV,
    "StringToNumber": Encoding.NUMBER,
    "DecodeCSV": Encoding.CSV,
    "DecodeRaw": Encoding.RAW,
    "DecodeBase64": Encoding.BASE64,
}


@dataclass
class Field:
    """One input, or one value that is encoded in an input.

    Attributes:
        label: Its name, such as `age`, or `examples/age` for a feature of the input `examples`.
        spec: Its dtype and shape.
        flow: Where its values enter the graph.
        encoding: What a string is decoded as.
        parts: The fields in such a string: the features of an `EXAMPLE`, the columns of a `CSV`, or else just one.
        lists: The keys of those parts of a `SEQUENCE_EXAMPLE` that have a value for each step.
        delimiter: What separates the columns of a `CSV`.
        table_keys: Some keys of the tables that it is looked up in.
        id_limit: The first id that is too large.
        row_size: The count of values in one example.
        is_sentence: Whether a string is split into words.
        markers: The strings that the graph looks for in a string.
        landmarks: What the graph shows of a number.
    """

    label: str
    spec: TensorSpec
    flow: Flow
    encoding: Encoding = Encoding.TEXT
    parts: dict[str, "Field"] = field(default_factory=dict)
    lists: set[str] = field(default_factory=set)
    delimiter: bytes = b","
    table_keys: list[int | bytes] = field(default_factory=list)
    id_limit: int | None = None
    row_size: int | None = None
    is_sentence: bool = False
    markers: list[bytes] = field(default_factory=list)
    landmarks: Landmarks = field(default_factory=Landmarks)

    @property
    def is_mask(self) -> bool:
        """Whether only 0 and 1 make sense for it."""
        is_named_so = self.label.lower().endswith("mask") and self.spec.dtype != "string"
        return not self.id_limit and (self.landmarks.is_mask or is_named_so)

    @property
    def holds_integers(self) -> bool:
        """Whether its numbers are whole, as ids are even in a float."""
        return "int" in self.spec.dtype or bool(self.id_limit)

    def leaves(self) -> Iterator["Field"]:
        """Yield the fields inside it that hold no others, or else itself."""
        if not self.parts:
            yield self
        for part in self.parts.values():
            yield from part.leaves()


class SignatureFields:
    """The fields of one signature. `labels` gives an input another label than its name."""

    def __init__(self, model: SavedModel, signature: str, labels: Mapping[str, str] | None = None) -> None:
        self.model = model
        self.signature = signature
        self.stored = StoredValues(model.folder)
        scope, specs = Scope(model.graph), model.input_specs(signature)
        self.inputs = {
            name: self._field((labels or {}).get(name, name), specs[name], Flow.of_tensor(scope, _values_tensor(info)))
            for name, info in sorted(model.graph.inputs(signature).items())
        }
        self.leaves = {leaf.label: leaf for each in self.inputs.values() for leaf in each.leaves()}

    @functools.cached_property
    def dependents(self) -> list[Dependent]:
        """The nodes that the fields reach."""
        flows = {label: leaf.flow for label, leaf in self.leaves.items()}
        return dependents(flows, self.model.graph.by_signature[self.signature])

    @functools.cached_property
    def _file_reads(self) -> list[FileRead]:
        return file_reads(self.model.graph)

    def _field(self, label: str, spec: TensorSpec, flow: Flow, depth: int = 0) -> Field:
        """`depth` counts the encodings that it is inside."""
        found = Field(label, spec, flow)
        for site, slot in flow.uses():
            op = site.node.op
            is_decoder = op in ops.EXAMPLE_PARSERS or op in ops.SEQUENCE_PARSERS or op in _ENCODING_BY_OP
            if slot == 0 and is_decoder and depth < _DEEPEST_ENCODING:
                self._note_decoder(found, site, depth)
            elif slot == 1 and op in ops.TABLE_LOOKUPS:
                found.table_keys += table_keys(site, self.stored, self._file_reads, self.model.folder / "assets")
            elif limit := table_size(site, slot):
                found.id_limit = min(limit, found.id_limit or limit)
            elif slot == 0:
                found.is_sentence |= op in ops.TEXT_SPLITS
                found.row_size = found.row_size or _row_size(site)
        if spec.dtype == "string":
            found.markers = marker_texts(flow, self.stored)
        else:
            found.landmarks = landmarks_of(flow, spec.dtype, self.stored)
        return found

    def _note_decoder(self, encoded: Field, decoder: Site, depth: int) -> None:
        node = decoder.node
        parts: dict[str, tuple[TensorSpec, Flow]] = {}
        if node.op in ops.EXAMPLE_PARSERS:
            encoded.encoding = Encoding.EXAMPLE
            parts = {key: (feature.spec, feature.values) for key, feature in parsed_by(decoder)}
        elif node.op in ops.SEQUENCE_PARSERS:
            encoded.encoding = Encoding.SEQUENCE_EXAMPLE
            for key, feature, is_list in parsed_in_sequence(decoder):
                parts[key] = feature.spec, feature.values
                if is_list:
                    encoded.lists.add(key)
        elif encoded.encoding is Encoding.TEXT:
            encoded.encoding = _ENCODING_BY_OP[node.op]
            encoded.delimiter = attribute(node, "field_delim").s or b","
            parts = _decoded_by(decoder, encoded.encoding)
        for key, (spec, flow) in parts.items():
            if key not in encoded.parts:
                encoded.parts[key] = self._field(f"{encoded.label}/{key}", spec, flow, depth + 1)


def _decoded_by(decoder: Site, encoding: Encoding) -> dict[str, tuple[TensorSpec, Flow]]:
    """Return what a string is decoded to. An image or a sound has no field of its own."""
    if encoding is Encoding.CSV:
        dtypes = map(dtype_name, attribute(decoder.node, "OUT_TYPE").list.type)
        return {str(place): (TensorSpec(dtype, ()), output_of(decoder, place)) for place, dtype in enumerate(dtypes)}
    if encoding is Encoding.BASE64:
        return {"decoded": (TensorSpec("string", ()), decoder.result)}
    if encoding in (Encoding.NUMBER, Encoding.RAW):
        out_type = attribute(decoder.node, "out_type").type
        return {"decoded": (TensorSpec(dtype_name(out_type) if out_type else "float32", ()), decoder.result)}
    return {}


def _values_tensor(info: TensorInfo) -> str:
    if info.HasField("coo_sparse"):
        return info.coo_sparse.values_tensor_name
    return tensor_names(info)[0]


def _row_size(site: Site) -> int | None:
    if site.node.op == "MatMul":
        kernel_shape = known_shape(site.source(1))
        if kernel_shape and len(kernel_shape) == 2:
            input_axis = int(attribute(site.node, "transpose_b").b)
            return kernel_shape[input_axis]
    if site.node.op == "Reshape":
        fixed_sizes = [size for size in site.constant(1) if isinstance(size, int) and size > 0]
        if fixed_sizes:
            return math.prod(fixed_sizes)
    return None
