"""What a runtime knows, as `nox -s snapshots` stored it."""

import functools
import gzip
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

FOLDER = Path(__file__).with_name("snapshots")
DESCRIPTORS = FOLDER / "descriptors.pb.gz"
_parse_op = functools.cache(json.loads)  # Most ops are the same in every runtime.


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`ops` has each op's `attributes` (type, default, allowed, minimum) and the constraints of its CPU `kernels`.

    `protos` has the field numbers of each message, and the values of each enum. `needs_static_length` has the ops of
    one input that take a vector of four floats, and reject one of unknown length.
    """

    tensorflow: str
    graph_version: int
    ops: Mapping[str, Any]
    type_specs: list[str]
    protos: dict[str, list[int]]
    needs_static_length: list[str]


def path_of(release: str) -> Path:
    return FOLDER / f"{release}.json.gz"


def releases() -> list[str]:
    """Those that have a snapshot, oldest first."""
    names = [path.name.removesuffix(".json.gz") for path in FOLDER.glob("*.json.gz")]
    return sorted(names, key=lambda name: [int(part) for part in name.split(".")])


@functools.cache
def load(release: str) -> Snapshot:
    stored = json.loads(gzip.decompress(path_of(release).read_bytes()))
    return Snapshot(**{**stored, "ops": _Ops(stored["ops"])})


def dumps(fields: dict[str, Any]) -> bytes:
    """Each op is JSON within the JSON, and is parsed only if a model has it. The same runtime gives the same bytes."""
    compact = functools.partial(json.dumps, sort_keys=True, separators=(",", ":"))
    ops = {name: compact(op) for name, op in fields["ops"].items()}
    return gzip.compress(compact({**fields, "ops": ops}).encode(), mtime=0)


class _Ops(Mapping[str, Any]):
    def __init__(self, texts: dict[str, str]) -> None:
        self._texts = texts

    def __getitem__(self, name: str) -> Any:
        return _parse_op(self._texts[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)


@functools.cache
def _pool() -> Any:
    """Private, so that it cannot clash with a TensorFlow in the same process."""
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(gzip.decompress(DESCRIPTORS.read_bytes())).file:
        pool.Add(file)
    return pool


def message(name: str) -> Any:
    """The class of one of TensorFlow's protos, as the newest runtime has it."""
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"tensorflow.{name}"))


@functools.cache
def dtype_name(number: int) -> str:
    """As NumPy and TensorFlow's Python spell it."""
    value = _pool().FindEnumTypeByName("tensorflow.DataType").values_by_number.get(number)
    name = value.name.removeprefix("DT_").removesuffix("_REF").lower() if value else f"dtype {number}"
    return {"float": "float32", "double": "float64", "half": "float16"}.get(name, name)
