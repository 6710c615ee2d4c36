"""A revision's code under today's tests, in a folder of its own."""

import contextlib
import dataclasses
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.conformance.origins import Origins
from harness.matrix import cache, git
from harness.results.errors import BadInputError
from harness.workers.environment import Environment

TEST_FILES = ("bench_*.py", "test_*.py", "*_test.py")
"""The files that hold a user's cases and benchmarks."""

# All that these folders hold serves the tests. In any other, what lies beside a test may be the code under test.
_TEST_FOLDERS = ("test", "tests", "cases", "suites", "bench", "benches", "benchmark", "benchmarks", "perf")
_BESIDE_THE_TESTS = ("conftest.py", "recordings/*.json")
_PACKAGES_OF_THE_REFERENCE = ("reference", "compat", "portability")
_ABOVE_THE_TESTS = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)


@dataclass(frozen=True)
class Revision:
    """The files of `commit` in `tree`, which stands for the user's `working_tree`."""

    commit: str
    working_tree: Path
    tree: Path

    def moved(self, path: Path) -> Path:
        """Return the place in `tree` of a path in the working tree."""
        if not path.is_relative_to(self.working_tree):
            raise BadInputError(f"{path} is outside this repository, so git: cannot change what it runs. Move it in.")
        return self.tree / path.relative_to(self.working_tree)

    def importing_from_it(self, environment: Environment) -> Environment:
        """Return `environment` with a PYTHONPATH that leads into `tree` where the user's leads into theirs."""
        python_path = []
        for folder in (Path(entry).resolve() for entry in environment.python_path()):
            is_versioned = folder.is_relative_to(self.working_tree) and self.moved(folder).exists()
            python_path.append(str(self.moved(folder) if is_versioned else folder))
        overrides = {**environment.overrides, "PYTHONPATH": os.pathsep.join(python_path)}
        return dataclasses.replace(environment, overrides=overrides)

    def origins(self, environment: Environment) -> Origins:
        """Return where a worker in `environment` may get this revision's code from."""
        own = [folder.resolve() for folder in (self.tree, environment.project) if folder]
        # A project that is built comes before any copy, and may well hold the source of a package that it imports.
        packages = {} if environment.project else _packages_in(self.tree)
        return Origins(self.commit, self.working_tree, own, cache.root(), packages)


@contextlib.contextmanager
def under_todays_tests(commit: str, paths: Sequence[Path]) -> Iterator[Revision]:
    """Give `commit` with today's tests in `paths`, their `conftest.py` files and pytest's settings laid over it."""
    with git.checked_out(commit) as tree:
        revision = Revision(commit, git.top_folder(), tree)
        revision.moved(Path.cwd()).mkdir(parents=True, exist_ok=True)
        for path in paths:
            for todays in _test_files(path, revision):
                _replace(revision.moved(todays), todays)
        yield revision


@contextlib.contextmanager
def reference_at(commit: str) -> Iterator[Path]:
    """Give a folder of links to the packages that made up our own reference at `commit`."""
    with git.checked_out(commit) as tree:
        if not (tree / "harness/reference").is_dir():
            raise BadInputError(
                "That revision has no harness/reference. Name the cases or benchmarks of your own code."
            )
        folder = tree.with_name(f"{tree.name}-reference")
        folder.mkdir()
        for package in _PACKAGES_OF_THE_REFERENCE:
            (folder / package).symlink_to(tree / "harness" / package)
        yield folder


def _test_files(path: Path, revision: Revision) -> list[Path]:
    """Return the files and folders of the working tree that make up the tests in `path`, with those that are gone."""
    old_path = revision.moved(path)
    folders_above = [folder for folder in (path, *path.parents) if folder.is_relative_to(revision.working_tree)]
    found = {folder / name for folder in folders_above for name in _ABOVE_THE_TESTS}
    if path.is_file():
        found.add(path)
    for pattern in (*TEST_FILES, *_BESIDE_THE_TESTS):
        for root in (path, old_path):
            found |= {path / file.relative_to(root) for file in root.rglob(pattern) if not _is_installed(file, root)}
    return sorted({_whole_folder(file, revision.working_tree) for file in found})


def _is_installed(file: Path, root: Path) -> bool:
    return "site-packages" in file.relative_to(root).parts


def _whole_folder(file: Path, working_tree: Path) -> Path:
    """Return the innermost folder of tests that holds `file`, or else `file`. One that holds the project is none."""
    for folder in file.parents:
        if folder in Path.cwd().parents or folder == working_tree:
            break
        if folder.name in _TEST_FOLDERS:
            return folder
    return file


def _replace(old: Path, todays: Path) -> None:
    if old.is_dir() and not old.is_symlink():
        shutil.rmtree(old)
    elif os.path.lexists(old):
        old.unlink()
    if todays.is_dir():
        shutil.copytree(todays, old, ignore=shutil.ignore_patterns("__pycache__"), ignore_dangling_symlinks=True)
    elif todays.is_file():
        old.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(todays, old)


def _packages_in(tree: Path) -> dict[str, list[set[Path]]]:
    """Return the Python files of each package and each module outside one, from the folder that would import it."""
    files_by_top: dict[Path, set[Path]] = defaultdict(set)
    for file in tree.rglob("*.py"):
        top = file
        while top.parent != tree and (top.parent / "__init__.py").exists():
            top = top.parent
        files_by_top[top].add(file.relative_to(top.parent))
    packages = defaultdict(list)
    for top, files in files_by_top.items():
        packages[top.stem].append(files)
    return dict(packages)
