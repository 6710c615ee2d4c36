"""The revisions of the repository that holds the current folder."""

import io
import subprocess
import tarfile
from pathlib import Path

from harness.results.errors import BadInputError


def commit_of(revision: str) -> str:
    """Return the hash of the commit that `revision` names."""
    return _git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()


def top_folder() -> Path:
    """Return the root of the working tree."""
    return Path(_git("rev-parse", "--show-toplevel").decode().strip())


def export(commit: str, folder: Path) -> None:
    """Write the files of `commit` to `folder`."""
    with tarfile.open(fileobj=io.BytesIO(_git("-C", str(top_folder()), "archive", commit))) as archive:
        archive.extractall(folder, filter="tar")


def _git(*arguments: str) -> bytes:
    try:
        return subprocess.run(["git", *arguments], capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        command = " ".join(["git", *arguments])
        raise BadInputError(f"`{command}` failed. Run from a repository that has that revision.") from None
