"""Where a side's worker finds the benchmarks and the code. The benchmarks are today's, whatever the revision."""

import contextlib
import dataclasses
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.bench import git
from harness.bench.messages import Layout
from harness.bench.sides import Side
from harness.conformance.layout import bundled_suites
from harness.results.errors import BadInputError

_BUNDLED_FILES = ("bench_*.py",)
_USERS_FILES = ("bench_*.py", "test_*.py", "*_test.py")
_PACKAGES_OF_THE_REFERENCE = ("reference", "compat", "portability")


@contextlib.contextmanager
def laid_out(side: Side, paths: Sequence[Path]) -> Iterator[Layout]:
    """Give the layout of a side. The files of its revision, if it names one, are deleted on leaving."""
    layout = _working_tree(side, paths)
    if not side.commit:
        yield layout
        return
    with tempfile.TemporaryDirectory(prefix="tfharness-") as scratch:
        tree = Path(scratch, "tree")
        git.export(side.commit, tree)
        if side.implementation:
            yield dataclasses.replace(layout, reference=_link_reference(tree, Path(scratch, "reference")))
        else:
            yield _moved_into(tree, layout)


def _working_tree(side: Side, paths: Sequence[Path]) -> Layout:
    cwd = Path.cwd()
    if side.implementation:
        return Layout(bundled_suites(), list(paths), cwd, _BUNDLED_FILES)
    if all(path.is_relative_to(cwd) for path in paths):
        return Layout(cwd, list(paths), cwd, _USERS_FILES)
    return Layout(paths[0].parent, list(paths), cwd, _USERS_FILES)


def _link_reference(tree: Path, folder: Path) -> Path:
    """Return `folder`, filled with links to the packages of `tree` that make up the reference."""
    if not (tree / "harness/reference").is_dir():
        raise BadInputError("That revision has no harness/reference. To time your own code, name your benchmark files.")
    folder.mkdir()
    for package in _PACKAGES_OF_THE_REFERENCE:
        (folder / package).symlink_to(tree / "harness" / package)
    return folder


def _moved_into(tree: Path, layout: Layout) -> Layout:
    """Copy today's benchmark files over the revision in `tree`, and return their layout there."""
    top = git.top_folder()

    def moved(path: Path) -> Path:
        if not path.is_relative_to(top):
            raise BadInputError(f"{path} is outside this repository, so git: cannot change what it runs. Move it in.")
        return tree / path.relative_to(top)

    paths = [moved(path) for path in layout.paths]
    for file in _benchmark_files(layout):
        moved(file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, moved(file))
    moved(layout.cwd).mkdir(parents=True, exist_ok=True)
    return Layout(moved(layout.root), paths, moved(layout.cwd), layout.file_patterns)


def _benchmark_files(layout: Layout) -> Iterator[Path]:
    for path in layout.paths:
        if path.is_file():
            yield path
        for pattern in layout.file_patterns:
            yield from path.rglob(pattern)
