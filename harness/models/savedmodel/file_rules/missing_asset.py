"""An asset that the model lists, and its folder lacks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.findings import FindingKind
from harness.models.savedmodel.file_reads import FileRead, assets_of
from harness.portability.graph import Graph
from harness.portability.inspection import Obstacle, Outlook

MISSING_ASSET = FindingKind("missing_asset", "{file} is missing.", "Copy the whole folder again.")
UNFETCHED_ASSET = FindingKind("unfetched_asset", "{file} is a Git LFS pointer.", "Run `git lfs pull`.")

LFS_POINTER = b"version https://git-lfs"


def find(graph: Graph, folder: Path, reads: Sequence[FileRead]) -> Iterator[Obstacle]:
    """Yield a break for an asset that an op reads. One that is only listed is worth a warning."""
    read_assets = {read.path for read in reads if read.is_asset}
    for name in sorted(set(assets_of(graph.meta_graph).values())):
        file = folder / "assets" / name
        if not file.exists():
            outlook = Outlook.BREAKS if name in read_assets else Outlook.OK
            yield Obstacle(outlook, MISSING_ASSET.at(file=f"assets/{name}"))
        elif _is_pointer(file):  # It may well load, as a vocabulary of three words.
            yield Obstacle(Outlook.UNSURE, UNFETCHED_ASSET.at(file=f"assets/{name}"))


def _is_pointer(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(len(LFS_POINTER)) == LFS_POINTER
