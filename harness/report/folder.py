"""A report on disk: the results, and each form made from them."""

import contextlib
import json
import os
import uuid
from collections.abc import Callable
from pathlib import Path

from harness.report import junit, markdown, page
from harness.report.consequences import Upgrade
from harness.report.ownership import is_ours, not_ours, require_ours
from harness.report.upgrade import Upgrades
from harness.results import store
from harness.results.changes import Changes
from harness.results.errors import BadInputError
from harness.results.files import read_text, write_text
from harness.results.history import History
from harness.results.joined import taken_apart
from harness.results.model import Run

LATEST = Path("reports/latest")
RUNS = Path("reports/runs")
PAGE = "index.html"
JUNIT = "junit.xml"
SUMMARY = "summary.md"
UPGRADE_PAGE = "upgrade.html"
UPGRADE_SUMMARY = "upgrade.md"
_BENCHMARK_FILES = {"baseline": "benchmarks-baseline.json", "candidate": "benchmarks-candidate.json"}


def as_json(run: Run, changes: Changes | None = None) -> str:
    """Return the text of results.json, which `--json` also prints."""
    if changes is None:
        return store.dumps(run)
    return store.dumps(run, changes=changes.by_kind())


def check(folder: Path, command: str) -> None:
    """Raise BadInputError if the report of a command would replace a file in `folder` that we did not write."""
    require_ours(folder, [store.FILE_NAME, PAGE, JUNIT, SUMMARY])
    if command == "bench":
        earlier = _earlier_benchmark_files(folder)
        for name in _BENCHMARK_FILES.values():
            if os.path.lexists(folder / name) and name not in earlier:
                raise not_ours(folder / name)


def write(
    run: Run, folder: Path, changes: Changes | None = None, history: History | None = None, strict: bool = False
) -> None:
    """Write every form of the report to `folder`. The results come first, since the rest can be made from them."""
    check(folder, taken_apart(run)[-1].command)
    for name in _earlier_benchmark_files(folder):
        (folder / name).unlink()
    write_text(folder / store.FILE_NAME, as_json(run, changes) + "\n")
    for name, text in _benchmark_files(run).items():
        write_text(folder / name, text)
    write_text(folder / PAGE, page.render(run, changes, history))
    write_text(folder / JUNIT, junit.render(run, changes, strict))
    write_text(folder / SUMMARY, markdown.render(run, changes, history))


class EarlierReport:
    """The files of ours that a folder held when a command began. If it writes no report, they must not speak for it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._identities = {name: self._identity(name) for name in (store.FILE_NAME, PAGE, JUNIT, SUMMARY)}

    def replace_with(self, refusal: Run) -> None:
        """Write `refusal` over each that has not been replaced since. No file or folder is added."""
        forms: dict[str, Callable[[Run], str]] = {
            store.FILE_NAME: as_json,
            PAGE: page.render,
            JUNIT: junit.render,
            SUMMARY: markdown.render,
        }
        stale = [name for name, identity in self._identities.items() if identity and identity == self._identity(name)]
        if store.FILE_NAME in stale:
            for name in _earlier_benchmark_files(self._folder):
                (self._folder / name).unlink()
        for name in stale:
            write_text(self._folder / name, forms[name](refusal))

    def _identity(self, name: str) -> tuple[int, int] | None:
        if not is_ours(self._folder / name):
            return None
        status = (self._folder / name).stat()
        return status.st_ino, status.st_mtime_ns


def _benchmark_files(run: Run) -> dict[str, str]:
    """Return the text of each side's file in pytest-benchmark's format, by its name."""
    documents = run.context.get("pytest_benchmark")
    if not isinstance(documents, dict):
        return {}
    return {
        name: json.dumps(documents[role], indent=1) + "\n"
        for role, name in _BENCHMARK_FILES.items()
        if role in documents
    }


def _earlier_benchmark_files(folder: Path) -> list[str]:
    """Return those that the report in `folder` wrote. Their format is not ours, so only its results can tell."""
    present = [name for name in _BENCHMARK_FILES.values() if (folder / name).is_file()]
    if not present:
        return []
    try:
        written = _benchmark_files(store.load(folder / store.FILE_NAME))
        return [name for name in present if read_text(folder / name) == written.get(name)]
    except BadInputError:
        return []


def write_upgrade(upgrades: Upgrades, upgrade: Upgrade, folder: Path) -> None:
    """Write one move as Markdown, and a page of all that opens on it. A report that is there stays as it is."""
    require_ours(folder, [UPGRADE_SUMMARY, UPGRADE_PAGE])
    write_text(folder / UPGRADE_SUMMARY, markdown.render_upgrade(upgrade))
    write_text(folder / UPGRADE_PAGE, page.render_upgrade(upgrades, upgrade.start, upgrade.end))


def archive(run: Run) -> None:
    """Keep the results, as the next run replaces the latest."""
    stamp = run.created[:19].replace(":", "")
    write_text(RUNS / f"{stamp}-{run.command}-{uuid.uuid4().hex[:4]}.json", store.dumps(run) + "\n")


def kept_files(folder: Path) -> list[Path]:
    """Return the runs that `archive` has kept in a folder, oldest first."""
    return sorted(folder.glob("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]T*.json"))


def archived(command: str) -> list[Run]:
    """Return the kept runs of a command. One that cannot be read is no reason to lose a new report."""
    runs = []
    for path in sorted(RUNS.glob(f"*-{command}-*.json")):
        with contextlib.suppress(BadInputError):
            runs.append(store.load(path))
    return runs
