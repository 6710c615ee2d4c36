"""Unpacking a `.tar.gz` or a `.zip` of models into a scratch folder, and nowhere else."""

import functools
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from harness.models.savedmodel.read import refuse_empty_or_pointer
from harness.models.scratch import scratch_folder
from harness.results.errors import BadInputError

MOST_BYTES = 8 << 30
MOST_MEMBERS = 20_000

_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, KeyError)


def is_archive(path: Path) -> bool:
    """Return whether a path is a file that is named as an archive is."""
    return path.name.lower().endswith(_SUFFIXES) and path.is_file()


def archive_around(path: Path) -> Path | None:
    """Return the archive that a path is, or leads into, as `models.zip/ranker` does."""
    return next(filter(is_archive, [path, *path.parents]), None)


def unpacked(archive: Path) -> Path:
    """Return a folder that has the archive's name and its content. An archive is unpacked once.

    Raises:
        BadInputError: It is damaged, is past a limit, or has a member that leads out of it.
    """
    try:
        refuse_empty_or_pointer(archive)
        return _unpacked(archive, archive.stat().st_ino, archive.stat().st_mtime_ns)
    except tarfile.FilterError as error:
        raise BadInputError(f"{archive} is not unpacked, since {error}. Pack the files themselves.") from None
    except _DAMAGE as error:
        reason = str(error).partition("\n")[0].rstrip(":")
        raise BadInputError(
            f"{archive} is truncated, damaged or encrypted ({reason}). Copy or pack it again."
        ) from None
    except OSError as error:
        raise BadInputError(
            f"Cannot unpack {archive}: {error}. Check the file, and the free space in TMPDIR."
        ) from None


@functools.cache
def _unpacked(archive: Path, *_identity: int) -> Path:
    folder = scratch_folder() / archive.name
    folder.mkdir()
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            _check_members(archive, ((member.filename, member.file_size) for member in zipped.infolist()))
            zipped.extractall(folder)  # It makes no links, and reads no more of a member than its stated size.
    else:
        with tarfile.open(archive) as tarred:
            _check_members(archive, ((member.name, member.size) for member in tarred))
            tarred.extractall(folder, filter="data")
    return folder


def _check_members(archive: Path, members: Iterable[tuple[str, int]]) -> None:
    """Go by the headers alone, and stop at the first that is past a limit."""
    byte_count = 0
    for count, (name, size) in enumerate(members, 1):
        byte_count += size
        if byte_count > MOST_BYTES or count > MOST_MEMBERS:
            raise BadInputError(
                f"{archive} is over the limit of {MOST_BYTES >> 30} GiB in {MOST_MEMBERS:,} files. "
                "Unpack it yourself, and give the folder."
            )
        if ".." in Path(name).parts:
            raise BadInputError(f"{archive} is not unpacked, since {name!r} leads out of it. Pack it again.")
