"""What an input has to be, from what the graph does with it."""

import itertools
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.models.flow import Scope, Site, uses
from harness.models.specs import Shape, Spec, shape_of
from harness.portability.protos import dtype_name

_FORMATS = {
    **dict.fromkeys(
        ["DecodeImage", "DecodePng", "DecodeJpeg", "DecodeGif"], "image"
    ),  # Each of these sniffs the format.
    "DecodeBmp": "bmp",
    "DecodeWebP": "webp",
    "DecodeWav": "wav",
    "StringToNumber": "number",
    "DecodeCSV": "csv",
    "DecodeRaw": "raw",
    "DecodeBase64": "base64",
}
_MOST_WORDS, _DEEPEST = 50, 3


@dataclass
class Needs:
    """`size` is the count of values in one example, and `limit` the first id that is too large."""

    format: str = ""
    features: dict[str, tuple[Spec, "Needs"]] = field(default_factory=dict)
    inner: "Needs | None" = None
    words: list[Any] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    delimiter: bytes = b","
    limit: int | None = None
    size: int | None = None


def needs_of(scope: Scope, tensor: str, assets: Path) -> Needs:
    name, _, output = tensor.partition(":")
    return _follow(scope, name, (output or "0",), assets, 0)


def _follow(scope: Scope, name: str, outputs: tuple[str, ...] | None, assets: Path, depth: int) -> Needs:
    needs = Needs()
    for site, slot in uses(scope, name, outputs) if depth < _DEEPEST else ():
        op = site.node.op
        if slot == 0 and op in ("ParseExample", "ParseExampleV2", "ParseSingleExample"):
            needs.format = "example"
            for key, spec, ports in _features(site):
                needs.features.setdefault(key, (spec, _follow(site.scope, site.node.name, ports, assets, depth + 1)))
        elif slot == 0 and op in _FORMATS and not needs.format:
            _note_format(needs, site, _follow(site.scope, site.node.name, None, assets, depth + 1))
        elif slot == 1 and op.startswith("LookupTableFind"):
            needs.words = needs.words or _keys(site, assets)
        elif limit := _limit(site, slot):
            needs.limit = min(limit, needs.limit or limit)
        elif slot == 0:
            needs.size = needs.size or _size(site)
    return needs


def _note_format(needs: Needs, site: Site, inner: Needs) -> None:
    attributes = site.node.attr
    needs.format, needs.inner = _FORMATS[site.node.op], inner
    if needs.format == "csv":
        needs.columns = list(map(dtype_name, attributes["OUT_TYPE"].list.type))
        needs.delimiter = attributes["field_delim"].s if "field_delim" in attributes else b","
    if needs.format == "raw":
        needs.columns = [dtype_name(attributes["out_type"].type)]


def _features(site: Site) -> list[tuple[str, Spec, tuple[str, ...]]]:
    """Each feature's key and spec, and the names that its values have as an output of the parse op."""
    attributes, op = site.node.attr, site.node.op

    def listed(name: str, kind: str) -> list[Any]:
        return list(getattr(attributes[name].list, kind)) if name in attributes else []

    sparse, dense, ragged = (listed(name, "type") for name in ("sparse_types", "Tdense", "ragged_value_types"))
    if op == "ParseSingleExample":
        keys = listed("sparse_keys", "s") + listed("dense_keys", "s")
    else:
        slots = range(2, 5 if op == "ParseExampleV2" else 2 + len(sparse) + len(dense))
        keys = [key for slot in slots for key in site.constant(slot) or ()]
    shapes: list[Shape] = [shape_of(shape) for shape in listed("dense_shapes", "shape")]
    groups: list[tuple[str, list[int], list[Any], int]] = [
        ("sparse", sparse, [(None,)] * len(sparse), len(sparse)),
        ("dense", dense, shapes, 3 * len(sparse)),
        ("ragged", ragged, [(None,)] * len(ragged), 3 * len(sparse) + len(dense)),
    ]
    described = [
        (Spec(dtype_name(dtype), shape), (str(first + place), f"{kind}_values:{place}"))
        for kind, dtypes, own_shapes, first in groups
        for place, (dtype, shape) in enumerate(zip(dtypes, own_shapes, strict=False))
    ]
    return [
        (key.decode(errors="replace"), *each)
        for key, each in zip(keys, described, strict=False)
        if isinstance(key, bytes)
    ]


def _keys(lookup: Site, assets: Path) -> list[Any]:
    """Some keys of the table: those that it is filled from, or else the lines of the model's assets."""
    table = lookup.source(0)
    for site, slot in uses(table.scope, table.node.name) if table else ():
        if (
            slot == 0
            and site.node.op.startswith(("LookupTableImport", "InitializeTable"))
            and "File" not in site.node.op
        ):
            return (site.constant(1) or [])[:_MOST_WORDS]
    words: list[bytes] = []
    for path in sorted(filter(Path.is_file, assets.glob("*"))):
        with path.open("rb") as file:
            lines = itertools.islice(iter(lambda: file.readline(1000), b""), _MOST_WORDS)
            words += [line.rstrip(b"\r\n").split(b"\t")[0] for line in lines]
    return words


def _limit(site: Site, slot: int) -> int | None:
    if slot == 0 and site.node.op == "OneHot":
        return _number(site.constant(1))
    if slot == 1 and site.node.op in ("Gather", "GatherV2", "GatherNd", "ResourceGather", "ResourceGatherNd"):
        shape, axis = _shape(site.source(0)), _number(site.constant(2)) if site.node.op == "GatherV2" else 0
        if shape and "Nd" in site.node.op:
            return min(size or 1 for size in shape)
        return shape[axis] or 1 if shape and axis is not None and -len(shape) <= axis < len(shape) else None
    return None


def _size(site: Site) -> int | None:
    if site.node.op == "MatMul" and (shape := _shape(site.source(1))) and len(shape) == 2:
        return shape[site.node.attr["transpose_b"].b if "transpose_b" in site.node.attr else 0]
    if site.node.op == "Reshape" and (
        sizes := [each for each in site.constant(1) or () if isinstance(each, int) and each > 0]
    ):
        return math.prod(sizes)
    return None


def _shape(site: Site | None) -> Shape:
    if site and site.node.op == "Const":
        return shape_of(site.node.attr["value"].tensor.tensor_shape)
    return shape_of(site.node.attr["shape"].shape) if site and "shape" in site.node.attr else None


def _number(values: list[Any] | None) -> int | None:
    return values[0] if values and isinstance(values[0], int) else None
