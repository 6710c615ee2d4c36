"""The revisions of the repository that holds the current folder."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.results.errors import BadInputError


def commit_of(revision: str) -> str:
    """Return the hash of the commit that `revision` names."""
    return run("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def top_folder() -> Path:
    """Return the root of the working tree."""
    return Path(run("rev-parse", "--show-toplevel"))


def text_at(commit: str, file: Path) -> str | None:
    """Return what a file of the working tree held at `commit`, or None if it was not there."""
    try:
        return run("cat-file", "blob", f"{commit}:./{os.path.relpath(file)}")
    except BadInputError:
        return None


@contextlib.contextmanager
def checked_out(commit: str) -> Iterator[Path]:
    """Give a temporary folder with the files of `commit`.

    Git works in it, for the builds that take their version from a tag. It is laid out as `git worktree` would do it,
    but the user's repository is not told, so a command that is killed leaves nothing there.
    """
    repository = Path(run("rev-parse", "--git-common-dir")).resolve()
    with tempfile.TemporaryDirectory(prefix="tfharness-") as scratch:
        tree = Path(scratch, top_folder().name).resolve()
        own = tree / ".git"
        own.mkdir(parents=True)
        (own / "HEAD").write_text(f"{commit}\n", encoding="utf-8")
        (own / "commondir").write_bytes(bytes(repository) + b"\n")
        # In a git hook, these name the user's own.
        places = {"GIT_DIR": str(own), "GIT_WORK_TREE": str(tree), "GIT_INDEX_FILE": str(own / "index")}
        run("-C", str(tree), "read-tree", "--reset", "-u", "--no-recurse-submodules", commit, variables=places)
        yield tree


def run(*arguments: str, variables: dict[str, str] | None = None) -> str:
    """Return what git prints, or raise BadInputError."""
    try:
        ended = subprocess.run(["git", *arguments], capture_output=True, check=True, env=os.environ | (variables or {}))
    except (OSError, subprocess.CalledProcessError):
        command = " ".join(["git", *arguments])
        raise BadInputError(f"`{command}` failed. Run from a repository that has that revision.") from None
    return os.fsdecode(ended.stdout).strip()
