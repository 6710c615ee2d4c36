"""Whether two models hold the same weights, judging by their bytes."""

import filecmp
import re
from pathlib import Path

from harness.models.savedmodel.model import SavedModel
from harness.portability.protos import dtype_name

_DTYPE_OF_WEIGHTS = re.compile("float|complex|int8|int16|^q")  # Wider integers are shapes and axes.


def have_same_weights(one: SavedModel, other: SavedModel, signature: str) -> bool:
    """Return whether their files of variables are equal, and so are the constant weights that a signature reaches.

    Equal weights that were stored in another order, or under other names, count as different.
    """
    files, other_files = _variable_files(one), _variable_files(other)
    if len(files) != len(other_files) or _constant_weights(one, signature) != _constant_weights(other, signature):
        return False
    return all(filecmp.cmp(*pair, shallow=False) for pair in zip(files, other_files, strict=True))


def _variable_files(model: SavedModel) -> list[Path]:
    return sorted(model.folder.glob("variables/variables.data-*"))


def _constant_weights(model: SavedModel, signature: str) -> list[bytes]:
    tensors = [use.node.attr["value"].tensor for use in model.graph.by_signature[signature] if use.node.op == "Const"]
    return [tensor.SerializeToString() for tensor in tensors if _DTYPE_OF_WEIGHTS.search(dtype_name(tensor.dtype))]
