"""A file that a model reads by a path of the machine that exported it."""

import os
from collections.abc import Iterator, Sequence

from harness.findings import FindingKind
from harness.models.savedmodel.file_reads import FileRead
from harness.portability.inspection import Obstacle, Outlook

_READS = "Op {op} ({where}) reads {file}, which is outside the model's folder"
_REMEDY = "Export it with that file as an asset."
OUTSIDE_FILE = FindingKind("outside_file", _READS + ", so each server must have it too.", _REMEDY)
MISSING_OUTSIDE_FILE = FindingKind("missing_outside_file", _READS + ", and is not on this machine.", _REMEDY)


def find(reads: Sequence[FileRead]) -> Iterator[Obstacle]:
    for read in reads:
        if read.is_asset:
            continue
        if "://" in read.path or os.path.exists(read.path):  # noqa: PTH110  (It takes any text, and never raises.)
            yield Obstacle(Outlook.UNSURE, read.reader.finding(OUTSIDE_FILE, file=read.path))
        else:
            yield Obstacle(Outlook.BREAKS, read.reader.finding(MISSING_OUTSIDE_FILE, file=read.path))
