"""Reading `variables.index`, which says where in the data files each variable is. It is a LevelDB table."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from google.protobuf.message import DecodeError

from harness.portability.protos import Proto, message

_FOOTER_BYTES = 48
_UNCOMPRESSED = 0


class CompressedIndexError(Exception):
    """The index is compressed, as only the earliest writers left it."""


@dataclass(frozen=True)
class VariablesIndex:
    """The `BundleEntryProto` of each stored tensor by its key, and the names of the data files by their numbers."""

    entries: dict[bytes, Proto]
    files: dict[int, str]

    @property
    def keys(self) -> set[bytes]:
        """The keys of the stored tensors."""
        return set(self.entries)

    @property
    def bytes_by_file(self) -> dict[str, int]:
        """The least size of each data file, by its name."""
        sizes: dict[str, int] = {}
        for entry in self.entries.values():
            name = self.files[entry.shard_id]
            sizes[name] = max(sizes.get(name, 0), entry.offset + entry.size)
        return sizes


def read_index(file: Path) -> VariablesIndex:
    """Return what an index lists.

    Raises:
        ValueError: It is damaged.
        CompressedIndexError: It cannot be read without TensorFlow.
    """
    try:
        values = dict(_table(file.read_bytes()))
        shards = message("BundleHeaderProto").FromString(values.pop(b"")).num_shards
        entries = {key: message("BundleEntryProto").FromString(value) for key, value in values.items()}
    except (LookupError, DecodeError):
        raise ValueError(f"{file} is damaged") from None
    numbers = {entry.shard_id for entry in entries.values()}
    return VariablesIndex(entries, {number: f"{file.stem}.data-{number:05}-of-{shards:05}" for number in numbers})


def _table(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield each key and value. The footer points at a block of metadata, and at a block that points at the rest."""
    (_, _, offset, size), _ = _varints(content[-_FOOTER_BYTES:], 0, count=4)
    for _, pointer in _block(content, offset, size):
        (offset, size), _ = _varints(pointer, 0, count=2)
        yield from _block(content, offset, size)


def _block(content: bytes, offset: int, size: int) -> Iterator[tuple[bytes, bytes]]:
    """Yield the entries of a block. Each key leaves out the start that it shares with the one before."""
    if content[offset + size] != _UNCOMPRESSED:
        raise CompressedIndexError
    block = content[offset : offset + size]
    restart_points = int.from_bytes(block[-4:], "little")
    end = size - 4 * (restart_points + 1)
    key, position = b"", 0
    while position < end:
        (shared, unshared, value_size), position = _varints(block, position, count=3)
        key = key[:shared] + block[position : position + unshared]
        position += unshared
        yield key, block[position : position + value_size]
        position += value_size


def _varints(content: bytes, position: int, count: int) -> tuple[list[int], int]:
    """Return the numbers that start at a position, and the position after them."""
    numbers = []
    for _ in range(count):
        number = 0
        for shift in range(0, 64, 7):
            byte = content[position]
            position += 1
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        numbers.append(number)
    return numbers, position
