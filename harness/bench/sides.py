"""A side of a comparison, such as `tf:2.15,impl:upstream`: its runtime, its implementation and its code."""

import contextlib
import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.conformance.layout import bundled_suites
from harness.matrix import runtimes, targets
from harness.results.errors import BadInputError

_KEYS = ("tf", "impl", "git", "python")
_FILES = ("bench_*.py", "test_*.py", "*_test.py")


@dataclass(frozen=True)
class Side:
    text: str
    target: targets.Target
    implementation: str = ""
    commit: str = ""
    variables: dict[str, str] = field(default_factory=dict)


def parse_sides(texts: Sequence[str], is_bundled: bool, on_gpu: bool) -> list[Side]:
    """A side that names no runtime takes the other's."""
    settings = [_settings(text, is_bundled) for text in texts]
    named: list[dict[str, str]] = [{key: each[key] for key in ("tf", "python") if key in each} for each in settings]
    has_upstream = any(each.get("impl") == "upstream" for each in settings)
    default = {"tf": "2.15" if has_upstream else "newest"} if is_bundled or on_gpu else {"python": sys.executable}
    sides = []
    for text, own, runtime in zip(texts, settings, named, strict=True):
        target = _target(runtime or next(filter(None, named), default), is_bundled, on_gpu)
        commit = _commit_of(own["git"]) if "git" in own else ""
        sides.append(Side(text, target, own.get("impl", "reference") if is_bundled else "", commit))
    return sides


def _settings(text: str, is_bundled: bool) -> dict[str, str]:
    pairs = [part.strip().partition(":")[::2] for part in text.split(",")]
    settings = dict(pairs)
    if (
        len(settings) < len(pairs)
        or not all(key in _KEYS and value for key, value in pairs)
        or {"tf", "python"} <= set(settings)
    ):
        raise BadInputError(f"{text!r} is not a side. Join tf:2.15 or python:PATH, impl:NAME and git:REF with commas.")
    if "impl" in settings and not is_bundled:
        raise BadInputError("impl: picks what the bundled benchmarks run. For your own, use git:, tf: or python:.")
    return settings


def _target(runtime: dict[str, str], is_bundled: bool, on_gpu: bool) -> targets.Target:
    if "python" in runtime:
        return targets.own(runtime["python"], needs_tensorflow=is_bundled or on_gpu)
    chosen, *others = runtimes.select(runtime["tf"])
    if others:
        raise BadInputError(f"tf:{runtime['tf']} is several runtimes. A side has one.")
    return targets.managed(runtimes.with_cuda(chosen) if on_gpu else chosen)


@contextlib.contextmanager
def laid_out(side: Side, paths: Sequence[Path]) -> Iterator[dict[str, Any]]:
    """Where a worker finds the benchmarks and the code. The benchmarks are today's, whatever the revision."""
    here = Path.cwd()
    layout: dict[str, Any] = {"implementation": side.implementation, "variables": side.variables, "reference": None}
    layout["files"] = _FILES[0] if side.implementation else " ".join(_FILES)
    if side.implementation:
        root = bundled_suites()
    else:
        root = here if all(path.is_relative_to(here) for path in paths) else paths[0].parent
    with tempfile.TemporaryDirectory(prefix="tfharness-") as scratch:
        if side.commit:
            top = Path(_git("rev-parse", "--show-toplevel").decode().strip())
            tree = _export(side.commit, top, Path(scratch, "tree"))
            if side.implementation:
                layout["reference"] = str(_reference_of(tree, Path(scratch, "reference")))
            else:
                paths = [_overlay(path, top, tree) for path in paths]
                root, here = (tree / each.relative_to(top) for each in (root, here))
                here.mkdir(parents=True, exist_ok=True)
        yield {
            **layout,
            "root": str(root),
            "paths": list(map(str, paths)),
            "cwd": str(here),
            "import_path": [str(here), str(here / "src")],
        }


def _commit_of(revision: str) -> str:
    return _git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()


def _export(commit: str, top: Path, folder: Path) -> Path:
    with tarfile.open(fileobj=io.BytesIO(_git("-C", str(top), "archive", commit))) as archive:
        archive.extractall(folder, filter="tar")
    return folder


def _reference_of(tree: Path, folder: Path) -> Path:
    if not (tree / "harness/reference").is_dir():
        raise BadInputError("That revision has no harness/reference. To time your own code, name your benchmark files.")
    folder.mkdir()
    for package in ("reference", "compat"):
        (folder / package).symlink_to(tree / "harness" / package)
    return folder


def _overlay(path: Path, top: Path, tree: Path) -> Path:
    if not path.is_relative_to(top):
        raise BadInputError(f"{path} is outside this repository, so git: cannot change what it runs. Move it in.")
    for file in [path] if path.is_file() else [file for pattern in _FILES for file in path.rglob(pattern)]:
        (tree / file.relative_to(top)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tree / file.relative_to(top))
    return tree / path.relative_to(top)


def _git(*arguments: str) -> bytes:
    try:
        return subprocess.run(["git", *arguments], capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        raise BadInputError(
            f"`git {' '.join(arguments)}` failed. Run from a repository that has that revision."
        ) from None
