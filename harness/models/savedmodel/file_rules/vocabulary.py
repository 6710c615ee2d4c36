"""A vocabulary among the assets that is cut short, or that a table refuses for what it holds."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.findings import Finding, FindingKind
from harness.models.savedmodel.file_reads import FileRead
from harness.portability import ops
from harness.portability.inspection import Obstacle, Outlook
from harness.portability.protos import NodeDef, attribute

_RESTORE = "Put back the file that the model was exported with."
SHORT_VOCABULARY = FindingKind(
    "short_vocabulary", "{file} has {lines:,} lines, and its table needs {needed:,}.", _RESTORE
)
INVALID_VOCABULARY = FindingKind("invalid_vocabulary", "Line {line:,} of {file} {fault}.", _RESTORE)

_MOST_BYTES_READ = 32 << 20
_WHOLE_LINE, _LINE_NUMBER = -2, -1


def find(folder: Path, reads: Sequence[FileRead]) -> Iterator[Obstacle]:
    for read in reads:
        file = folder / "assets" / read.path
        is_vocabulary = read.is_asset and read.reader.node.op in ops.TABLE_FILLS_FROM_FILE
        if is_vocabulary and file.is_file() and file.stat().st_size <= _MOST_BYTES_READ:
            faults = _faults(read.reader.node, file.read_bytes(), f"assets/{read.path}")
            yield from (Obstacle(Outlook.BREAKS, fault) for fault in itertools.islice(faults, 1))


def _faults(filler: NodeDef, content: bytes, file: str) -> Iterator[Finding]:
    """Yield what the op that fills the table would stop at. It drops carriage returns, wherever they are."""
    lines = content.replace(b"\r", b"").split(b"\n")
    if not lines[-1]:
        lines.pop()
    stated_size = attribute(filler, "vocab_size").i
    if len(lines) < max(stated_size, 1):
        yield SHORT_VOCABULARY.at(file=file, lines=len(lines), needed=max(stated_size, 1))
    if stated_size > 0:
        lines = lines[:stated_size]
    key_index, value_index = attribute(filler, "key_index").i, attribute(filler, "value_index").i
    delimiter = attribute(filler, "delimiter").s[:1] or b"\t"
    values: dict[bytes | int, bytes | int] = {}
    for number, line in enumerate(lines, start=1):
        if not line:
            yield INVALID_VOCABULARY.at(file=file, line=number, fault="is empty")
        fields: dict[int, bytes | int] = {_WHOLE_LINE: line, _LINE_NUMBER: number}
        if max(key_index, value_index) >= 0:
            fields.update(enumerate(line.split(delimiter)))
        if key_index not in fields or value_index not in fields:
            yield INVALID_VOCABULARY.at(file=file, line=number, fault="has too few columns")
        elif values.setdefault(fields[key_index], fields[value_index]) != fields[value_index]:
            yield INVALID_VOCABULARY.at(file=file, line=number, fault="repeats a key, with another value")
