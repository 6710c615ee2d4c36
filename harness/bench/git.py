"""The revisions of the repository that holds the current folder."""

import os
import subprocess
import tempfile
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
    folder.mkdir()
    with tempfile.TemporaryDirectory(prefix="tfharness-") as scratch:
        variables = {**os.environ, "GIT_INDEX_FILE": str(Path(scratch, "index"))}  # The user's own is left alone.
        top = str(top_folder())
        _git("-C", top, "read-tree", commit, variables=variables)
        _git("-C", top, "checkout-index", "--all", f"--prefix={folder}/", variables=variables)


def _git(*arguments: str, variables: dict[str, str] | None = None) -> bytes:
    try:
        return subprocess.run(["git", *arguments], capture_output=True, check=True, env=variables).stdout
    except (OSError, subprocess.CalledProcessError):
        command = " ".join(["git", *arguments])
        raise BadInputError(f"`{command}` failed. Run from a repository that has that revision.") from None
