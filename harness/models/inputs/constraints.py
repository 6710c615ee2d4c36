"""What an input has to be, from what the graph does with it."""

import itertools
import math
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from harness.models.graph.dataflow import Flow, Site
from harness.models.savedmodel.features import parsed_by
from harness.models.savedmodel.specs import TensorSpec
from harness.portability import ops
from harness.portability.protos import Shape, attribute, dtype_name, shape_of

_MOST_TABLE_KEYS = 50
_LONGEST_ASSET_LINE = 1000
_DEEPEST_ENCODING = 3


class Encoding(Enum):
    """What the graph decodes a string as."""

    TEXT = auto()
    EXAMPLE = auto()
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
class InputConstraints:
    """What the values of one input must be, as far as the graph shows.

    Attributes:
        encoding: What a string is decoded as.
        features: The features of an `EXAMPLE`, each with constraints of its own.
        decoded: The constraints on what a string is decoded to.
        decoded_dtypes: The dtype of each column of a `CSV`, or the one dtype of `RAW` bytes.
        delimiter: What separates the columns of a `CSV`.
        table_keys: Some keys of the table that it is looked up in.
        id_limit: The first id that is too large.
        row_size: The count of values in one example.
    """

    encoding: Encoding = Encoding.TEXT
    features: dict[str, tuple[TensorSpec, "InputConstraints"]] = field(default_factory=dict)
    decoded: "InputConstraints | None" = None
    decoded_dtypes: list[str] = field(default_factory=list)
    delimiter: bytes = b","
    table_keys: list[int | bytes] = field(default_factory=list)
    id_limit: int | None = None
    row_size: int | None = None


def constraints_on(values: Flow, assets: Path, depth: int = 0) -> InputConstraints:
    """Return what the uses of `values` demand of them. `depth` counts the encodings that they are inside."""
    constraints = InputConstraints()
    if depth >= _DEEPEST_ENCODING:
        return constraints
    for site, slot in values.uses():
        op = site.node.op
        if slot == 0 and op in ops.EXAMPLE_PARSERS:
            constraints.encoding = Encoding.EXAMPLE
            for key, feature in parsed_by(site):
                constraints.features.setdefault(key, (feature.spec, constraints_on(feature.values, assets, depth + 1)))
        elif slot == 0 and op in _ENCODING_BY_OP and constraints.encoding is Encoding.TEXT:
            _note_decoder(constraints, site)
            constraints.decoded = constraints_on(Flow(site.scope, site.node.name), assets, depth + 1)
        elif slot == 1 and op in ops.TABLE_LOOKUPS:
            constraints.table_keys = constraints.table_keys or _table_keys(site, assets)
        elif limit := _id_limit(site, slot):
            constraints.id_limit = min(limit, constraints.id_limit or limit)
        elif slot == 0:
            constraints.row_size = constraints.row_size or _row_size(site)
    return constraints


def _note_decoder(constraints: InputConstraints, decoder: Site) -> None:
    node = decoder.node
    constraints.encoding = _ENCODING_BY_OP[node.op]
    if constraints.encoding is Encoding.CSV:
        constraints.decoded_dtypes = [dtype_name(dtype) for dtype in attribute(node, "OUT_TYPE").list.type]
        constraints.delimiter = attribute(node, "field_delim").s or b","
    if constraints.encoding is Encoding.RAW:
        constraints.decoded_dtypes = [dtype_name(attribute(node, "out_type").type)]


def _table_keys(lookup: Site, assets: Path) -> list[int | bytes]:
    """Return some keys of a table: those that it is filled from, or else the first lines of the model's assets."""
    if table := lookup.source(0):
        for site, slot in Flow(table.scope, table.node.name).uses():
            if slot == 0 and site.node.op in ops.TABLE_FILLS_FROM_TENSORS:
                return site.constant(1)[:_MOST_TABLE_KEYS]
    keys: list[int | bytes] = []
    for path in sorted(filter(Path.is_file, assets.glob("*"))):
        with path.open("rb") as file:
            lines = itertools.islice(iter(lambda: file.readline(_LONGEST_ASSET_LINE), b""), _MOST_TABLE_KEYS)
            keys += [line.rstrip(b"\r\n").split(b"\t")[0] for line in lines]
    return keys


def _id_limit(site: Site, slot: int) -> int | None:
    op = site.node.op
    if slot == 0 and op == "OneHot":
        return _constant_integer(site, 1)
    if slot != 1 or op not in ops.ROW_GATHERS | ops.ND_GATHERS:
        return None
    shape = _known_shape(site.source(0))
    if not shape:
        return None
    if op in ops.ND_GATHERS:
        return min(size or 1 for size in shape)
    axis = _constant_integer(site, 2) if op == "GatherV2" else 0
    if axis is None or not -len(shape) <= axis < len(shape):
        return None
    return shape[axis] or 1


def _row_size(site: Site) -> int | None:
    if site.node.op == "MatMul":
        kernel_shape = _known_shape(site.source(1))
        if kernel_shape and len(kernel_shape) == 2:
            input_axis = int(attribute(site.node, "transpose_b").b)
            return kernel_shape[input_axis]
    if site.node.op == "Reshape":
        fixed_sizes = [size for size in site.constant(1) if isinstance(size, int) and size > 0]
        if fixed_sizes:
            return math.prod(fixed_sizes)
    return None


def _known_shape(site: Site | None) -> Shape:
    """Return the shape of a constant, a variable or a placeholder."""
    if site is None:
        return None
    if site.node.op == "Const":
        return shape_of(site.node.attr["value"].tensor.tensor_shape)
    if "shape" in site.node.attr:
        return shape_of(site.node.attr["shape"].shape)
    return None


def _constant_integer(site: Site, slot: int) -> int | None:
    return next((value for value in site.constant(slot)[:1] if isinstance(value, int)), None)
