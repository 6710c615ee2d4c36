"""The files that failed cases left in their `tmp_path`, copied beside the report before their worker ends."""

import os
import re
import shutil
from pathlib import Path

from harness.results.errors import BadInputError
from harness.results.files import write_text

FOLDER = "failed-cases"

_MARK = ".gitignore"
_MARK_TEXT = "# tfharness keeps the files of failed cases here, and deletes them when it next runs cases.\n*\n"


def clear(kept: Path) -> None:
    """Delete what an earlier run kept, or raise BadInputError if the folder is not of our making."""
    if not os.path.lexists(kept):
        return
    mark = kept / _MARK
    if kept.is_symlink() or not mark.is_file() or mark.read_bytes() != _MARK_TEXT.encode():
        raise BadInputError(f"The report would replace {kept}, which tfharness did not write. Move it, or use --out.")
    shutil.rmtree(kept)


def keep(folder: Path, kept: Path, runtime: str) -> str:
    """Copy a case's folder, and return a sentence that says where to. An empty one gets neither."""
    if not folder.is_dir() or not any(folder.iterdir()):
        return ""
    runtimes_folder = kept / re.sub(r"[^\w.+=-]", "_", runtime)
    copy = runtimes_folder / folder.name
    while copy.exists():  # pytest numbers its folders anew in each worker.
        copy = copy.with_name(f"{copy.name}_")
    write_text(kept / _MARK, _MARK_TEXT)
    try:
        shutil.copytree(folder, copy, symlinks=True)
    except OSError:
        return f"Some of its files could not be copied to {os.path.relpath(copy)}."
    return f"Its files are in {os.path.relpath(copy)}."
