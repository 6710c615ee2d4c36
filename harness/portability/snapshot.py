"""What a runtime knows, as `nox -s snapshots` stored it."""

import functools
import gzip
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

from harness.portability.attributes import PlainValue, Scalar, items_of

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
    """An op's attributes, its CPU kernels, and those with which XLA compiles it for a CPU."""

    attributes: dict[str, AttributeDefinition]
    kernels: list[KernelConstraints]
    xla_kernels: list[KernelConstraints]


@dataclass(frozen=True)
class Xla:
    """What a runtime's XLA takes.

    Attributes:
        drops_unused_ops: Whether a function compiles though it has an op that XLA lacks, if nothing uses that op.
        module_versions: The lowest and the highest version of `XlaCallModule`. The highest is None if any is taken.
        stablehlo_release: Its release of StableHLO, if it can tell.
        bytecode: The newest version of MLIR's file format that it reads, if it can tell.
        stablehlo_ops: The versioned ops that it reads, such as `tanh_v2`.
    """

    drops_unused_ops: bool
    module_versions: tuple[int, int | None]
    stablehlo_release: list[int] | None
    bytecode: int | None
    stablehlo_ops: list[str]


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
        refused_without_onednn, refused_with_onednn: The trials of `harness.portability.settings` that failed.
        xla: What its XLA takes.
    """

    tensorflow: str
    graph_version: int
    ops: Mapping[str, OpDefinition]
    type_specs: list[str]
    protos: dict[str, list[int]]
    needs_static_length: list[str]
    refused_without_onednn: list[str]
    refused_with_onednn: list[str]
    xla: Xla

    @property
    def comes_with_keras_2(self) -> bool:
        """Whether `pip install tensorflow` gives Keras 2 there."""
        return tuple(map(int, self.tensorflow.split(".")[:2])) <= (2, 15)

    def defaults(self, op: str) -> dict[str, PlainValue]:
        """Return the default of each attribute of `op` that has one."""
        if op not in self.ops:
            return {}
        definitions = self.ops[op]["attributes"]
        return {name: definition["default"] for name, definition in definitions.items() if "default" in definition}

    def has_kernel(self, op: str, attributes: Mapping[str, PlainValue], is_compiled: bool = False) -> bool:
        """Return whether a CPU can run a known op with these attributes, or else whether XLA can compile it."""
        values = self.defaults(op) | dict(attributes)
        return any(
            all(item in allowed for name, allowed in kernel.items() for item in items_of(values.get(name, [])))
            for kernel in self.ops[op]["xla_kernels" if is_compiled else "kernels"]
        )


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
    return Snapshot(**{**stored, "ops": _LazyOps(stored["ops"]), "xla": Xla(**stored["xla"])})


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
