"""The folder in which environments and layers of packages are built once, and kept."""

import contextlib
import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from harness.results.errors import EnvironmentFailedError
from harness.workers.jobs import Job

_READY = "harness-ready"
_DIGEST_LENGTH = 10
_NAME_OF_AN_ENTRY = re.compile(rf"(\d+\.\d[\w.]*|nightly|tools)(-with|-variant)?-[0-9a-f]{{{_DIGEST_LENGTH}}}")


def root() -> Path:
    """Return HARNESS_CACHE, or else our folder in the user's cache."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(os.environ.get("HARNESS_CACHE") or shared / "tf-export-harness").expanduser().absolute()


def entry(name: str, *contents: str) -> Path:
    """Return a folder that is named after what it holds, so that a changed pin gets a new one."""
    return root() / f"{name}-{hashlib.sha256(repr(contents).encode()).hexdigest()[:_DIGEST_LENGTH]}"


def entries() -> list[Path]:
    """Return the folders that were built here, whole or not. Nothing else in the cache is ours."""
    return sorted(path for path in root().glob("*") if path.is_dir() and _NAME_OF_AN_ENTRY.fullmatch(path.name))


def is_ready(folder: Path) -> bool:
    """Return whether the build of an entry ran to its end."""
    return (folder / _READY).exists()


def build_once(folder: Path, build: Callable[[], None], job: Job, proof: Path | None = None) -> None:
    """Call `build` to fill `folder`, unless that was done to the end before and `proof` is still there."""
    with _holding(folder, job):
        if is_ready(folder) and (proof is None or proof.exists()):
            return
        shutil.rmtree(folder, ignore_errors=True)
        try:
            build()
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        folder.mkdir(exist_ok=True)
        (folder / _READY).touch()


def delete(folder: Path, job: Job) -> None:
    """Delete an entry. If that stops halfway, the rest is never taken for a whole one."""
    with _holding(folder, job):
        (folder / _READY).unlink(missing_ok=True)
        shutil.rmtree(folder)


@contextlib.contextmanager
def _holding(folder: Path, job: Job) -> Iterator[None]:
    """Keep other commands and threads away from an entry."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _acquire(filelock.FileLock(f"{folder}.lock"), job):
            yield
    except OSError as error:
        message = f"Cannot change {folder.parent}: {error.strerror}. Set HARNESS_CACHE to a writable folder with room."
        raise EnvironmentFailedError(message) from None


def _acquire(lock: filelock.BaseFileLock, job: Job) -> contextlib.AbstractContextManager[object]:
    while True:
        job.check_cancelled()
        try:
            return lock.acquire(timeout=0.2)
        except filelock.Timeout:
            job.announce("waiting for another build")
