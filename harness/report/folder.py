"""A report on disk: the results, and each form made from them."""

import contextlib
import json
import uuid
from collections.abc import Sequence
from pathlib import Path

from harness.report import junit, markdown, page
from harness.report.upgrade import Upgrade, Upgrades
from harness.results import store
from harness.results.changes import Changes
from harness.results.errors import BadInputError
from harness.results.files import write_text
from harness.results.model import Run

LATEST = Path("reports/latest")
RUNS = Path("reports/runs")
PAGE = "index.html"
SUMMARY = "summary.md"
UPGRADE_PAGE = "upgrade.html"
UPGRADE_SUMMARY = "upgrade.md"


def as_json(run: Run, changes: Changes | None = None) -> str:
    """Return the text of results.json, which `--json` also prints."""
    if changes is None:
        return store.dumps(run)
    return store.dumps(run, changes=changes.by_kind())


def write(run: Run, folder: Path, changes: Changes | None = None, history: Sequence[Run] = ()) -> None:
    """Write every form of the report to `folder`. The results come first, since the rest can be made from them."""
    write_text(folder / store.FILE_NAME, as_json(run, changes) + "\n")
    write_text(folder / PAGE, page.render(run, changes, history))
    write_text(folder / "junit.xml", junit.render(run))
    write_text(folder / SUMMARY, markdown.render(run, changes))
    _write_for_pytest_benchmark(run, folder)


def _write_for_pytest_benchmark(run: Run, folder: Path) -> None:
    documents = run.context.get("pytest_benchmark")
    for role in ("baseline", "candidate"):
        file = folder / f"benchmarks-{role}.json"
        if isinstance(documents, dict) and role in documents:
            write_text(file, json.dumps(documents[role], indent=1) + "\n")
        else:
            file.unlink(missing_ok=True)  # It is an earlier report's.


def write_upgrade(upgrades: Upgrades, upgrade: Upgrade, folder: Path) -> None:
    """Write one move as Markdown, and a page of all that opens on it. A report that is there stays as it is."""
    write_text(folder / UPGRADE_SUMMARY, markdown.render_upgrade(upgrade))
    write_text(folder / UPGRADE_PAGE, page.render_upgrade(upgrades, upgrade.start, upgrade.end))


def archive(run: Run) -> None:
    """Keep the results, as the next run replaces the latest."""
    stamp = run.created[:19].replace(":", "")
    write_text(RUNS / f"{stamp}-{run.command}-{uuid.uuid4().hex[:4]}.json", store.dumps(run) + "\n")


def archived(command: str) -> list[Run]:
    """Return the kept runs of a command. One that cannot be read is no reason to lose a new report."""
    runs = []
    for path in sorted(RUNS.glob(f"*-{command}-*.json")):
        with contextlib.suppress(BadInputError):
            runs.append(store.load(path))
    return runs
