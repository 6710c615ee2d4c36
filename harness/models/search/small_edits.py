"""The constants and the single ops in which two nearly equal graphs differ.

If the answers agree all the same, then no request has shown what such an edit does. Graphs that differ in more may
compute the same in another way, and nothing is said of them here.
"""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

import numpy as np

from harness.compare.arrays import compare_arrays
from harness.compare.tolerance import Profile, tolerance_for
from harness.compat.types import Array
from harness.models.inputs.fields import SignatureFields
from harness.models.savedmodel.stored import MOST_ELEMENTS_READ
from harness.models.savedmodel.tensors import array_of, element_count
from harness.portability import ops
from harness.portability.graph import NodeUse
from harness.portability.protos import NodeDef, dtype_name

_OTHER_SETTINGS = ("pattern", "rewrite", "separator", "num_buckets")
_NUMBERS = ("float16", "bfloat16", "float32", "float64", "int32", "int64")
_CHANGE_SOME_VALUES = {"Relu", "Abs", "LogicalAnd", "LogicalOr", "Floor", "Ceil", "Round"}


class _Setting(NamedTuple):
    """A small constant or an attribute, and its node."""

    name: str
    value: Array
    node: str

    @property
    def text(self) -> str:
        return f"{self.name} {self.value.tolist()}"


def small_edits(old: SignatureFields, new: SignatureFields, partly_reached: Set[str]) -> list[str]:
    """Return the edits in words. `partly_reached` are the ops of the decisions with a region that was missed."""
    old_uses, new_uses = (each.model.graph.by_signature[each.signature] for each in (old, new))
    old_ops, new_ops = _op_counts(old_uses), _op_counts(new_uses)
    gone, added = list((old_ops - new_ops).elements()), list((new_ops - old_ops).elements())
    if len(gone) > 1 or len(added) > 1:
        return []
    settings = _changed_settings(old_uses, new_uses)
    if not gone and not added:
        return settings
    if gone and added:
        are_rivals = any({*gone, *added} <= family for family in ops.RIVALS)
        return [f"one {gone[0]} is {added[0]} in NEW"] if are_rivals and not settings else []
    (op,) = gone or added
    is_unproven = op in partly_reached or op in _CHANGE_SOME_VALUES
    return [f"NEW has one {op} {'fewer' if gone else 'more'}"] if is_unproven else []


def _op_counts(uses: Sequence[NodeUse]) -> Counter[str]:
    names = (use.node.op for use in uses if use.node.op not in ops.COMPUTE_NOTHING)
    return Counter("AddV2" if name == "Add" else name for name in names)


def _changed_settings(old_uses: Sequence[NodeUse], new_uses: Sequence[NodeUse]) -> list[str]:
    """A constant counts only if one like it is gone, since two ops may share one constant or have one each."""
    old, new = ([setting for use in uses for setting in _settings(use.node)] for uses in (old_uses, new_uses))
    gone, changed = _surplus(old, new), []
    for setting in _surplus(new, old):
        rivals = [each.value for each in gone if each.name == setting.name]
        tolerance = tolerance_for(Profile.STORED, setting.value.dtype.name)
        if rivals and all(compare_arrays(setting.value, rival, tolerance) for rival in rivals):
            changed.append(
                f"the {setting.name} {np.array2string(setting.value, threshold=6)} of `{setting.node}` in NEW"
            )
    return changed


def _surplus(own: Sequence[_Setting], others: Sequence[_Setting]) -> list[_Setting]:
    """Return the settings of `own` that are left when each of `others` has taken away an equal one."""
    left = Counter(setting.text for setting in others)
    in_the_same_place = {(setting.text, setting.node) for setting in others}
    surplus = []
    for setting in sorted(own, key=lambda each: (each.text, each.node) not in in_the_same_place):
        left[setting.text] -= 1
        if left[setting.text] < 0:
            surplus.append(setting)
    return surplus


def _settings(node: NodeDef) -> Iterator[_Setting]:
    for name, value in sorted(node.attr.items()):
        if value.HasField("tensor") and node.op == "Const":
            if dtype_name(value.tensor.dtype) in _NUMBERS and element_count(value.tensor) <= MOST_ELEMENTS_READ:
                yield _Setting("constant", array_of(value.tensor), node.name)
        elif value.HasField("f") or value.list.f:
            yield _Setting(name, np.array(value.list.f or value.f, np.float32), node.name)
        elif name in _OTHER_SETTINGS:
            yield _Setting(name, np.array(value.s.decode(errors="replace") or value.i), node.name)
