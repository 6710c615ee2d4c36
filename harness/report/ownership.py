"""Distinguishing the files of an earlier report from a user's own files of the same names."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from harness.results.errors import BadInputError

_BYTES_READ = 1024

# How each file of a report begins, in every release.
_OPENINGS = {
    "results.json": rb'\{\s*"schema": \d+,\s*"command": "',
    "index.html": rb"(?s)<!doctype html>.*<title>tfharness ",
    "junit.xml": rb'.*\s<testsuites name="[a-z]+" tests="\d+" failures="\d+" errors="\d+"'
    rb'( />|>\s+<testsuite name="(TF |run"))',
    "summary.md": rb"## ` tfharness ",
    "upgrade.html": rb"(?s)<!doctype html>.*<title>tfharness: from ",
    "upgrade.md": rb"# From TensorFlow .*\s+Made by `tfharness report`",
}


def require_ours(folder: Path, names: Iterable[str]) -> None:
    """Raise BadInputError if writing those files of a report to `folder` would replace one that we did not write."""
    for name in names:
        if os.path.lexists(folder / name) and not is_ours(folder / name):
            raise not_ours(folder / name)


def not_ours(file: Path) -> BadInputError:
    """Return the refusal to replace `file`."""
    return BadInputError(
        f"The report would replace {file}, which tfharness did not write. Move it, or name another folder with --out."
    )


def is_ours(file: Path) -> bool:
    """Return whether a file with the name of a report's is one that we wrote."""
    if not os.access(file, os.R_OK) or not file.is_file():
        return False
    with file.open("rb") as content:
        return re.match(_OPENINGS[file.name], content.read(_BYTES_READ)) is not None
