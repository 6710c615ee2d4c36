"""Where a side's worker finds the benchmarks and the code. The benchmarks are today's, whatever the revision."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.bench.messages import Layout
from harness.bench.sides import Side
from harness.bundled import bundled_suites
from harness.conformance import revisions
from harness.conformance.revisions import Revision

_BUNDLED_FILES = ("bench_*.py",)


@contextlib.contextmanager
def laid_out(side: Side, paths: Sequence[Path]) -> Iterator[tuple[Layout, Revision | None]]:
    """Give the layout of a side, and its revision of the user's code if it names one. That is deleted on leaving."""
    layout = _working_tree(side, paths)
    if not side.commit:
        yield layout, None
    elif side.implementation:
        with revisions.reference_at(side.commit) as reference:
            yield dataclasses.replace(layout, reference=reference), None
    else:
        with revisions.under_todays_tests(side.commit, paths) as revision:
            root, cwd, *moved_paths = map(revision.moved, (layout.root, layout.cwd, *paths))
            yield Layout(root, moved_paths, cwd, layout.file_patterns), revision


def root_of(side: Side, paths: Sequence[Path]) -> Path:
    """Return the folder of the working tree that the benchmarks' ids start from."""
    if side.implementation:
        return bundled_suites()
    if all(path.is_relative_to(Path.cwd()) for path in paths):
        return Path.cwd()
    return paths[0].parent


def _working_tree(side: Side, paths: Sequence[Path]) -> Layout:
    patterns = _BUNDLED_FILES if side.implementation else revisions.TEST_FILES
    return Layout(root_of(side, paths), list(paths), Path.cwd(), patterns)
