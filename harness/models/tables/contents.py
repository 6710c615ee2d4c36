"""A table's entries, and how those of two tables differ."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.compare.arrays import differing_elements
from harness.compare.tolerance import Profile, tolerance_for
from harness.compat.types import Array
from harness.findings import Finding, FindingKind

TABLE_DIFFERS = FindingKind(
    "table_differs",
    "The table `{node}` had {entries:,} entries ({changed:,} changed, {gone:,} gone, {added:,} new): {example}.",
    "Export it with the same entries, if clients cannot tolerate the new ones.",
)

_BLOCK = 1 << 20  # Elements that are compared at a time.


@dataclass(frozen=True, eq=False)
class Table:
    """A hash table or an embedding. Row `i` of `values` belongs to key `i`, and the keys are sorted and distinct."""

    label: str
    keys: Array
    values: Array
    is_embedding: bool = False

    @classmethod
    def of(cls, label: str, arrays: Sequence[Array]) -> "Table":
        """Return the table that has those keys and values, or the embedding that has those rows."""
        if len(arrays) == 1:
            rows = np.atleast_1d(arrays[0])
            return cls(label, np.arange(len(rows)), rows, is_embedding=True)
        keys, values = arrays
        if keys.shape[1:] == (1,):  # A dense hash table gives its buckets.
            keys = keys[:, 0]
        elif keys.ndim > 1:
            keys = np.array([repr(key).encode() for key in keys.tolist()], object)
        distinct, places = np.unique(keys, return_index=True)
        return cls(label, distinct, values[places])

    def is_like(self, other: "Table") -> bool:
        """Return whether the two could be versions of one table."""
        return self._form == other._form

    @property
    def _form(self) -> tuple[object, ...]:
        return self.is_embedding, self.keys.dtype.kind == "O", self.values.dtype.kind == "O", self.values.shape[1:]


@dataclass(frozen=True)
class TableChange:
    """The places of the keys that are in both tables with other values, in `old` alone, and in `new` alone."""

    old: Table
    new: Table
    changed: Array
    changed_in_new: Array
    gone: Array
    added: Array

    @classmethod
    def between(cls, old: Table, new: Table) -> "TableChange":
        """Return how two tables that are alike differ. Their order does not count, nor a float's rounding."""
        _, in_old, in_new = np.intersect1d(old.keys, new.keys, assume_unique=True, return_indices=True)
        differs = _rows_that_differ(old.values, in_old, new.values, in_new)
        gone, added = np.delete(np.arange(len(old.keys)), in_old), np.delete(np.arange(len(new.keys)), in_new)
        return cls(old, new, in_old[differs], in_new[differs], gone, added)

    @property
    def size(self) -> int:
        """How many entries differ."""
        return len(self.changed) + len(self.gone) + len(self.added)

    def finding(self) -> Finding:
        """Return the finding for a change of at least one entry."""
        return TABLE_DIFFERS.at(
            node=self.old.label,
            entries=len(self.old.keys),
            changed=len(self.changed),
            gone=len(self.gone),
            added=len(self.added),
            example=self._example(),
        )

    def _example(self) -> str:
        old, new = self.old, self.new
        noun = "row" if old.is_embedding else "the key"
        if len(self.changed):
            before, after = _shown(old.values, self.changed[0]), _shown(new.values, self.changed_in_new[0])
            return f"{noun} {_shown(old.keys, self.changed[0])} gave {before}, and gives {after}"
        if len(self.gone):
            return f"{noun} {_shown(old.keys, self.gone[0])} is gone"
        return f"{noun} {_shown(new.keys, self.added[0])} is new"


def pair_tables(old: Sequence[Table], new: Sequence[Table]) -> list[TableChange]:
    """Return the pairs of tables that are most alike, each table in at most one. Names only settle a tie."""
    unpaired_old, unpaired_new = list(old), list(new)
    pairs = []

    def take_closest(changes: list[TableChange]) -> None:
        for change in sorted(changes, key=lambda change: (change.size, change.old.label != change.new.label)):
            if change.old in unpaired_old and change.new in unpaired_new:
                pairs.append(change)
                unpaired_old.remove(change.old)
                unpaired_new.remove(change.new)

    namesakes = [(one, other) for one in old for other in new if one.label == other.label and one.is_like(other)]
    take_closest([change for pair in namesakes if not (change := TableChange.between(*pair)).size])
    take_closest(
        [TableChange.between(one, other) for one in unpaired_old for other in unpaired_new if one.is_like(other)]
    )
    return pairs


def _rows_that_differ(old: Array, in_old: Array, new: Array, in_new: Array) -> Array:
    differs = np.zeros(len(in_old), bool)
    rows_at_a_time = max(1, _BLOCK // max(1, old[:1].size))
    for start in range(0, len(in_old), rows_at_a_time):
        block = slice(start, start + rows_at_a_time)
        wrong = differing_elements(
            new[in_new[block]], old[in_old[block]], tolerance_for(Profile.STORED, old.dtype.name)
        )
        differs[block] = wrong.any(axis=tuple(range(1, wrong.ndim)))
    return differs


def _shown(array: Array, place: int) -> str:
    item = array[place]
    if isinstance(item, bytes):
        return reprlib.repr(item.decode(errors="backslashreplace"))
    return np.array2string(np.asarray(item), threshold=4, edgeitems=2, separator=", ").replace("\n", "")
