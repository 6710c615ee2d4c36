"""A project's folder, built and installed as it is now or as it was at a commit.

It is built for every command, since only its build backend knows which files count. Its layer is named after what
the wheel holds, so code that has not changed is not installed again, and code that has is never mistaken for it.
"""

import contextlib
import email
import hashlib
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import parse_wheel_filename

from harness.matrix import git, installer
from harness.results.errors import EnvironmentFailedError
from harness.workers.jobs import Job

BUILD_FILES = ("pyproject.toml", "setup.py")
_REPORTS = "reports"

# Left to itself, setuptools builds in the project's `build` folder, and packs the deleted modules that it finds there.
_SETUPTOOLS_SETTINGS = """
[build]
build_base = {scratch}/build
[egg_info]
egg_base = {scratch}
"""


@dataclass(frozen=True)
class Wheel:
    """A project that has been built.

    Attributes:
        needs: What it requires of Python and of other packages.
        digest: A digest of its files, whatever their times.
    """

    path: Path
    name: str
    version: str
    needs: tuple[str, ...]
    digest: str


@contextlib.contextmanager
def built(folder: Path, commit: str, python: Path, job: Job) -> Iterator[Wheel]:
    """Give the wheel of a project for an interpreter. It is of the folder as it is now, unless `commit` names one.

    Raises:
        EnvironmentFailedError: The build failed.
    """
    label = folder.name
    if commit:
        label += f" at {commit[:12]}"
    job.announce(f"building {label}")
    with contextlib.ExitStack() as stack:
        if commit:
            folder = stack.enter_context(git.checked_out(commit)) / folder.relative_to(git.top_folder())
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tfharness-")))
        settings = scratch / "setuptools.cfg"
        settings.write_text(_SETUPTOOLS_SETTINGS.format(scratch=scratch), encoding="utf-8")
        variables = {"DIST_EXTRA_CONFIG": str(settings), "PYTHONDONTWRITEBYTECODE": "1"}
        try:
            installer.build_wheel(python, folder, scratch, f"Building {label}", job, variables)
        except EnvironmentFailedError as error:
            # Left to find a project's package, setuptools takes our folder of reports for a second one, and gives up.
            if "package discovery" not in str(error) or not (folder / _REPORTS).is_dir():
                raise
            copy = _copy_without_reports(folder, scratch / "copy" / folder.name)
            installer.build_wheel(python, copy, scratch, f"Building {label}", job, variables)
        yield _read(next(scratch.glob("*.whl")))


def _copy_without_reports(folder: Path, copy: Path) -> Path:
    """Return `copy`, filled with the project. Hidden folders and environments, which may be large, are only linked."""
    copy.mkdir(parents=True)
    for entry in folder.iterdir():
        if entry.name == _REPORTS and not (entry / "__init__.py").exists():
            continue
        if entry.is_file():
            shutil.copy(entry, copy)
        elif entry.is_dir() and not entry.name.startswith(".") and not (entry / "pyvenv.cfg").exists():
            shutil.copytree(entry, copy / entry.name, symlinks=True)
        else:
            (copy / entry.name).symlink_to(entry)
    return copy


def _read(path: Path) -> Wheel:
    name, version, *_ = parse_wheel_filename(path.name)
    digest = hashlib.sha256()
    with zipfile.ZipFile(path) as archive:
        members = sorted(archive.namelist())
        for member in members:
            digest.update(member.encode() + hashlib.sha256(archive.read(member)).digest())
        own_metadata = next(each for each in members if each.endswith(".dist-info/METADATA") and each.count("/") == 1)
        metadata = email.message_from_bytes(archive.read(own_metadata))
    needs = [*metadata.get_all("Requires-Python", []), *metadata.get_all("Requires-Dist", [])]
    return Wheel(path, name, str(version), tuple(needs), digest.hexdigest())
