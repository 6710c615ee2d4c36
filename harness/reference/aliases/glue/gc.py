"""Upstream's `gc` module: filters with which an exporter chooses the exports to delete."""

import os
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import tensorflow as tf

from harness.compat.types import PathLike

__all__ = ["Path", "_get_paths", "_largest_export_versions", "_negation", "_union"]


class Path(NamedTuple):
    """A folder, and its version once a parser has read that from its name."""

    path: str
    export_version: int | None


_Filter: TypeAlias = Callable[[list[Path]], list[Path]]


def _get_paths(base_dir: PathLike, parser: Callable[[Path], Path | None]) -> list[Path]:
    """Return what `parser` makes of each entry of a folder, without those for which it gives None."""
    base = os.fsdecode(base_dir)
    entries = [Path(tf.io.gfile.join(base, name.rstrip("/")), None) for name in tf.io.gfile.listdir(base)]
    return sorted(filter(None, map(parser, entries)))


def _largest_export_versions(n: int) -> _Filter:
    def newest(paths: list[Path]) -> list[Path]:
        versioned = [(path.export_version, path) for path in paths if path.export_version is not None]
        return sorted(path for _, path in sorted(versioned, reverse=True)[:n])

    return newest


def _negation(f: _Filter) -> _Filter:
    return lambda paths: sorted(set(paths).difference(f(paths)))


def _union(lf: _Filter, rf: _Filter) -> _Filter:
    return lambda paths: sorted({*lf(paths), *rf(paths)})
