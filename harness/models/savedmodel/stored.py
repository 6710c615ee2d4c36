"""The values that a model stores, as constants or as variables, and what a few ops make of them."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from harness.compat.types import Array
from harness.models.graph.dataflow import Site
from harness.models.savedmodel.tensors import array_of, element_count
from harness.models.savedmodel.variables_index import CompressedIndexError, VariablesIndex, read_index
from harness.portability import ops
from harness.portability.graph import node_name
from harness.portability.protos import Proto, Shape, attribute, dtype_name, message, shape_of

MOST_ELEMENTS_READ = 4096
"""A larger tensor holds weights, and no threshold."""

_DEEPEST_FORMULA = 6
_FORMULAS: dict[str, Callable[..., Array]] = {
    **dict.fromkeys(("Add", "AddV2"), np.add),
    **dict.fromkeys(("Div", "RealDiv"), np.divide),
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "Neg": np.negative,
    "Sqrt": np.sqrt,
    "Rsqrt": lambda x: 1 / np.sqrt(x),
    "Reciprocal": lambda x: 1 / x,
    "Log": np.log,
    "Exp": np.exp,
    "Pack": lambda *parts: np.stack(parts),
}
_SLOT_OF_THE_VALUES = {"Cast": 0, "Reshape": 0, "ExpandDims": 0, "Squeeze": 0, "BroadcastTo": 0, "Tile": 0, "Fill": 1}


class StoredValues:
    """Reads them with no TensorFlow, from the graph and from the `variables` of the model in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "variables"
        self._entries: dict[str, Proto | None] = {}

    def at(self, site: Site, slot: int, most: int = MOST_ELEMENTS_READ) -> Array | None:
        """Return the values of a node's input, in any shape, if they are the same for every request and are few."""
        with np.errstate(all="ignore"):
            try:
                return self._evaluated(site.source(slot), most, _DEEPEST_FORMULA)
            except (ValueError, TypeError, OSError):  # An odd dtype or a damaged file, which a load will report.
                return None

    def digest_at(self, site: Site, slot: int) -> str:
        """Return a text that stands for the constant or the variable that an input is, of any size, or else nothing."""
        source = site.source(slot)
        if source and source.node.op == "Const":
            return hashlib.sha256(source.node.attr["value"].tensor.SerializeToString()).hexdigest()
        if source and (entry := self._entry(source)):
            return f"{entry.size}:{entry.crc32c}"
        return ""

    def _evaluated(self, source: Site | None, most: int, depth: int) -> Array | None:
        if source is None or not depth:
            return None
        node = source.node
        if node.op == "Const":
            tensor = node.attr["value"].tensor
            return array_of(tensor) if element_count(tensor) <= most else None
        if node.op in ops.VARIABLES:
            return self._variable(source, most)
        if node.op == "ZerosLike":
            return np.zeros(())
        if node.op in _SLOT_OF_THE_VALUES:
            return self._evaluated(source.source(_SLOT_OF_THE_VALUES[node.op]), most, depth - 1)
        if node.op not in _FORMULAS:
            return None
        operands = []
        for slot, reference in enumerate(node.input):
            if not reference.startswith("^"):
                operands.append(self._evaluated(source.source(slot), most, depth - 1))
                if operands[-1] is None:
                    return None
        return np.asarray(_FORMULAS[node.op](*operands))

    def _variable(self, variable: Site, most: int) -> Array | None:
        entry = self._entry(variable)
        if entry is None or entry.slices or dtype_name(entry.dtype) == "string":
            return None
        tensor = message("TensorProto")(dtype=entry.dtype, tensor_shape=entry.shape)
        if element_count(tensor) > most:
            return None
        with (self._folder / self._index.files[entry.shard_id]).open("rb") as file:
            file.seek(entry.offset)
            tensor.tensor_content = file.read(entry.size)
        return array_of(tensor)

    def _entry(self, variable: Site) -> Proto | None:
        if variable.node.op not in ops.VARIABLES:
            return None
        if variable.node.name not in self._entries:
            self._entries[variable.node.name] = self._index.entries.get(_checkpoint_key(variable))
        return self._entries[variable.node.name]

    @functools.cached_property
    def _index(self) -> VariablesIndex:
        try:
            return read_index(self._folder / "variables.index")
        except (OSError, ValueError, CompressedIndexError):
            return VariablesIndex({}, {})


def _checkpoint_key(variable: Site) -> bytes:
    """Return the key that a variable is restored from: an output of `RestoreV2` is copied, and then assigned to it."""
    for assignment, slot in variable.result.uses():
        if slot != 0 or assignment.node.op not in ops.ASSIGNMENTS:
            continue
        restore = assignment.source(1)
        if restore is None or restore.node.op != "RestoreV2" or restore.scope is not assignment.scope:
            continue
        reference = assignment.node.input[1]
        while node_name(reference) != restore.node.name:
            reference = restore.scope.nodes[node_name(reference)].input[0]
        place = int(reference.rpartition(":")[2]) if ":" in reference else 0
        keys = restore.constant(1)[place : place + 1]
        return next((key for key in keys if isinstance(key, bytes)), b"")
    return b""


def known_shape(site: Site | None) -> Shape:
    """Return the shape of a constant, a variable or a placeholder, or that which the writer noted for another node."""
    if site is None:
        return None
    if site.node.op == "Const":
        return shape_of(site.node.attr["value"].tensor.tensor_shape)
    if "shape" in site.node.attr:
        return shape_of(site.node.attr["shape"].shape)
    noted = attribute(site.node, "_output_shapes").list.shape
    return shape_of(noted[0]) if len(noted) == 1 else None


def table_size(site: Site, slot: int) -> int | None:
    """Return the first id that is too large, if a node takes that input as ids into a table of a known size."""
    op = site.node.op
    if slot == 0 and op == "OneHot":
        return _constant_integer(site, 1)
    if slot != 1 or op not in ops.ROW_GATHERS | ops.ND_GATHERS:
        return None
    shape = known_shape(site.source(0))
    if not shape:
        return None
    if op in ops.ND_GATHERS:
        return min(size or 1 for size in shape)
    axis = _constant_integer(site, 2) if op == "GatherV2" else 0
    if axis is None or not -len(shape) <= axis < len(shape):
        return None
    return shape[axis]


def _constant_integer(site: Site, slot: int) -> int | None:
    return next((value for value in site.constant(slot)[:1] if isinstance(value, int)), None)
