"""Whether two models hold the same weights, judging by their bytes."""

import filecmp
from pathlib import Path

from harness.models.savedmodel.model import SavedModel
from harness.portability.protos import dtype_name


def have_same_weights(one: SavedModel, other: SavedModel, signature: str) -> bool:
    """Return whether their files of variables are equal, and so are the float constants that a signature reaches.

    Equal weights that were stored in another order, or under other names, count as different.
    """
    files, other_files = _variable_files(one), _variable_files(other)
    if len(files) != len(other_files) or _float_constants(one, signature) != _float_constants(other, signature):
        return False
    return all(filecmp.cmp(*pair, shallow=False) for pair in zip(files, other_files, strict=True))


def _variable_files(model: SavedModel) -> list[Path]:
    return sorted(model.folder.glob("variables/variables.data-*"))


def _float_constants(model: SavedModel, signature: str) -> list[bytes]:
    tensors = [use.node.attr["value"].tensor for use in model.graph.by_signature[signature] if use.node.op == "Const"]
    return sorted(tensor.SerializeToString() for tensor in tensors if "float" in dtype_name(tensor.dtype))
