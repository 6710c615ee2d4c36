"""What the cache holds, for a user who wants to know or to free the space."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from harness.matrix import cache, environments, extras, runtimes
from harness.matrix.hosts import Host
from harness.results.errors import BadInputError, EnvironmentFailedError
from harness.results.model import base_of, runtime_order
from harness.workers.jobs import Job


class State(Enum):
    """What an entry of the cache is."""

    RUNTIME = "runtime"
    VARIANT = "variant"
    LAYER = "packages"
    OUTDATED = "outdated"  # Built from an earlier lock, as the nightly of an earlier day, or not to the end.


@dataclass(frozen=True)
class Cached:
    """An entry of the cache. `name` is its runtime, its variant or `tools`; `pins` are those of a layer of `--with`."""

    name: str
    state: State
    folder: Path
    pins: Sequence[str] = ()

    def size(self) -> int:
        """Return the bytes of its files."""
        return _size_of(str(self.folder))


def cached() -> list[Cached]:
    """Return the entries of the cache, oldest runtime first."""
    return sorted(map(_describe, cache.entries()), key=lambda entry: runtime_order(entry.name))


def delete(names: Sequence[str]) -> list[Cached]:
    """Delete and return the entries of the runtimes named, with their variants and layers.

    `outdated` and `all` are names too.

    Raises:
        BadInputError: A runtime that was named is not in the cache. Nothing is deleted then.
    """
    entries = cached()
    for name in names:
        if name not in ("all", State.OUTDATED.value) and not any(_is_named(entry, [name]) for entry in entries):
            raise BadInputError(f"The cache holds no {name}. Give a name that `tfharness runtimes` lists.")
    doomed = [entry for entry in entries if _is_named(entry, names)]
    for entry in doomed:
        cache.delete(entry.folder, Job())
    return doomed


def _size_of(folder: str) -> int:
    """A runtime has tens of thousands of files, which `Path.rglob` takes seconds to list."""
    size = 0
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                size += _size_of(entry.path)
            else:
                size += entry.stat(follow_symlinks=False).st_size
    return size


def _is_named(entry: Cached, names: Sequence[str]) -> bool:
    if entry.state is State.OUTDATED and State.OUTDATED.value in names:
        return True
    return entry.name in names or base_of(entry.name) in names or "all" in names


def _describe(folder: Path) -> Cached:
    name = folder.name.partition("-")[0]
    if not cache.is_ready(folder):
        return Cached(name, State.OUTDATED, folder)
    if name == "tools":
        return Cached(name, State.LAYER, folder)
    if "-with-" in folder.name:
        return Cached(name, State.LAYER, folder, extras.pins_in(folder))
    state = State.RUNTIME
    if "-variant-" in folder.name:
        name, state = environments.variant_in(folder), State.VARIANT
    if folder in _current_folders(name):
        return Cached(name, state, folder)
    return Cached(name, State.OUTDATED, folder)


def _current_folders(name: str) -> list[Path]:
    """Return where today's builds of a runtime go: the one for a CPU, and the one with CUDA."""
    host = Host.current()
    folders = []
    try:
        (runtime,) = runtimes.select(name)
        if host.can_build(runtime):
            folders.append(environments.folder_of(runtime, host))
            folders.append(environments.folder_of(runtimes.with_cuda(runtime), host))
    except (BadInputError, EnvironmentFailedError):
        pass  # A release that has left the matrix, or one that has no CUDA build.
    return folders
