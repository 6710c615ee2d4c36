"""What a runtime knows, as `nox -s snapshots` stored it."""

import functools
import gzip
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

from harness.portability.attributes import PlainValue, Scalar

FOLDER = Path(__file__).with_name("snapshots")
_parse_op = functools.cache(json.loads)  # Most ops are the same in every runtime.

KernelConstraints: TypeAlias = dict[str, list[Scalar]]
"""The values that a kernel takes for each attribute that it constrains."""


class AttributeDefinition(TypedDict, total=False):
    """One attribute of an op. Only `type` is always there."""

    type: str
    default: PlainValue
    allowed: list[Scalar]
    minimum: int


class OpDefinition(TypedDict):
    """An op's attributes, and its CPU kernels."""

    attributes: dict[str, AttributeDefinition]
    kernels: list[KernelConstraints]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What one runtime knows.

    Attributes:
        tensorflow: Its exact version.
        graph_version: The version of GraphDef that it reads.
        ops: Its op registry.
        type_specs: The names of its registered type specs.
        protos: The field numbers of each message, and the values of each enum.
        needs_static_length: The ops of one input that take a vector of four floats, and reject one of unknown length.
    """

    tensorflow: str
    graph_version: int
    ops: Mapping[str, OpDefinition]
    type_specs: list[str]
    protos: dict[str, list[int]]
    needs_static_length: list[str]

    def defaults(self, op: str) -> dict[str, PlainValue]:
        """Return the default of each attribute of `op` that has one."""
        if op not in self.ops:
            return {}
        definitions = self.ops[op]["attributes"]
        return {name: definition["default"] for name, definition in definitions.items() if "default" in definition}


def path_of(release: str) -> Path:
    """Return the file that holds a release's snapshot."""
    return FOLDER / f"{release}.json.gz"


def releases() -> list[str]:
    """Return the releases that have a snapshot, oldest first."""
    names = [path.name.removesuffix(".json.gz") for path in FOLDER.glob("*.json.gz")]
    return sorted(names, key=lambda name: [int(part) for part in name.split(".")])


@functools.cache
def load(release: str) -> Snapshot:
    """Return a release's snapshot."""
    stored = json.loads(gzip.decompress(path_of(release).read_bytes()))
    return Snapshot(**{**stored, "ops": _LazyOps(stored["ops"])})


def dumps(fields: Mapping[str, Any]) -> bytes:
    """Return the stored form of a snapshot's fields. The same runtime gives the same bytes.

    Each op is JSON within the JSON, so that it is parsed only if a model has it.
    """
    compact = functools.partial(json.dumps, sort_keys=True, separators=(",", ":"))
    ops = {name: compact(op) for name, op in fields["ops"].items()}
    return gzip.compress(compact({**fields, "ops": ops}).encode(), mtime=0)


class _LazyOps(Mapping[str, OpDefinition]):
    def __init__(self, json_by_op: dict[str, str]) -> None:
        self._json_by_op = json_by_op

    def __getitem__(self, name: str) -> OpDefinition:
        return _parse_op(self._json_by_op[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._json_by_op)

    def __len__(self) -> int:
        return len(self._json_by_op)
