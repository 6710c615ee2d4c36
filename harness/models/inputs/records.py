"""TFRecord's framing: each record is its length, a checksum of that, its bytes, and a checksum of those."""

import struct
from collections.abc import Iterator

import google_crc32c

_HEADER, _FOOTER = struct.Struct("<QI"), struct.Struct("<I")
_LENGTH_BYTES = 8
_MASK = 0xA282EAD8


def starts_with_record(content: bytes) -> bool:
    """Return whether `content` opens with a length and its right checksum, which no other format does."""
    return len(content) >= _HEADER.size and _HEADER.unpack_from(content)[1] == checksum(content[:_LENGTH_BYTES])


def read_records(content: bytes) -> Iterator[bytes]:
    """Yield each record, or raise ValueError at the first that is cut short or fails a checksum."""
    position, number = 0, 1
    while position < len(content):
        header = content[position : position + _HEADER.size]
        if len(header) < _HEADER.size:
            raise ValueError(f"record {number} is cut short")
        if not starts_with_record(header):
            raise ValueError(f"the length of record {number} fails its checksum")
        start = position + _HEADER.size
        end = start + _HEADER.unpack(header)[0]
        if end + _FOOTER.size > len(content):
            raise ValueError(f"record {number} is cut short")
        record = content[start:end]
        if _FOOTER.unpack_from(content, end)[0] != checksum(record):
            raise ValueError(f"record {number} fails its checksum")
        yield record
        position, number = end + _FOOTER.size, number + 1


def checksum(content: bytes) -> int:
    """Return the CRC-32C of `content`, rotated and offset as TFRecord stores it."""
    crc = google_crc32c.value(content)
    return ((crc >> 15 | crc << 17) + _MASK) & 0xFFFFFFFF
