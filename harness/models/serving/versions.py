"""Which entries of a base path are versions, and which of them are served.

Read from sources/storage_path/file_system_storage_path_source.cc. The server goes by names alone. It never looks inside
an entry before it chooses, and it does not fall back on an older version when the chosen one fails to load.
"""

import os
import re
from pathlib import Path

from harness.findings import Finding, FindingKind
from harness.models.savedmodel.folder import is_model, leads_nowhere

NOT_A_VERSION = FindingKind(
    "not_a_version",
    "TF Serving passes over the folder `{file}`, whose name is no whole number, and serves {served}.",
    "If it is to be served, rename it to a number above the others.",
    is_warning=True,
)
VERSION_TWICE = FindingKind(
    "version_twice",
    "The folders `{file}` and `{served}` are both version {version}, and TF Serving serves `{served}`.",
    "Delete one, or give it another number.",
    is_warning=True,
)

IS_HIDDEN = re.compile(r"\..*|temp-\d+|__MACOSX")
"""Names that nobody means as a model's. An Estimator writes an export to temp-N, and then renames it."""

_WHOLE_NUMBER = re.compile(r"\s*[+-]?[0-9]+\s*", re.ASCII)
_MEANT_AS_A_VERSION = re.compile(r"(v|ver|version)?[-_]?\d+([-_.]\d+)*", re.IGNORECASE)
_FOLDERS_OF_A_MODEL = {"variables", "assets", "assets.extra"}


def version_number(name: str) -> int | None:
    """Return the version that a name stands for, if it is a 64-bit integer. Leading zeros do not count."""
    if _WHOLE_NUMBER.fullmatch(name) and -(2**63) <= int(name) < 2**63:
        return int(name)
    return None


def versions_in(base: Path) -> dict[int, Path]:
    """Return the entries that are versions, oldest first. A file counts, and so does a link that leads nowhere.

    Of two names for one number, the one that sorts last is taken.
    """
    versions = {}
    for entry in sorted(base.iterdir()):
        number = version_number(entry.name)
        if number is not None:
            versions[number] = entry
    return dict(sorted(versions.items()))


def newest_version(base: Path) -> Path | None:
    """Return the entry that is served when no config says otherwise."""
    return next(reversed(versions_in(base).values()), None)


def is_base_path(folder: Path) -> bool:
    """Return whether a folder's numbered entries are versions of a model, whole or not, and not logs or years."""
    return any(map(_is_meant_as_a_model, versions_in(folder).values()))


def passed_over(base: Path) -> dict[Path, Finding]:
    """Return a warning for each model in a folder that seems meant as a version, and is passed over."""
    versions = versions_in(base) if is_base_path(base) else {}
    newest = next(reversed(versions.values()), None)
    known = {os.path.realpath(version) for version in versions.values()}  # A link such as `latest` is no other model.
    warnings = {}
    for entry in sorted(base.iterdir()):
        if IS_HIDDEN.fullmatch(entry.name) or os.path.realpath(entry) in known or not is_model(entry):
            continue
        number = version_number(entry.name)
        if number is not None:
            if newest and versions[number] == newest:
                warnings[entry] = VERSION_TWICE.at(file=entry.name, served=newest.name, version=number)
        elif newest:
            warnings[entry] = NOT_A_VERSION.at(file=entry.name, served=f"`{newest.name}`")
        elif _MEANT_AS_A_VERSION.fullmatch(entry.name):
            warnings[entry] = NOT_A_VERSION.at(file=entry.name, served="nothing there")
    return warnings


def _is_meant_as_a_model(entry: Path) -> bool:
    """A copy that has just begun, or that failed, leaves an empty folder or one with no graph yet."""
    if is_model(entry) or leads_nowhere(entry):
        return True
    try:
        return {child.name for child in entry.iterdir()} <= _FOLDERS_OF_A_MODEL
    except OSError:
        return False
