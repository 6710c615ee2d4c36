"""Remake the summaries in reports/published: the full matrix, the grid and the CPU benchmarks.

example: nox -s publish -- bench
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.cli.main import main as tfharness
from harness.report import folder
from harness.results.errors import BadInputError, EnvironmentFailedError
from harness.results.files import write_bytes
from harness.results.status import ExitCode
from maintenance import task

PUBLISHED = task.ROOT / "reports" / "published"
_WHOLE_REPORTS = task.ROOT / folder.RUNS / "published"
_RUNS = {
    "conformance": "conformance --tf all",
    "grid": "grid --tf 2.12,2.13,2.15,2.16,2.17,2.19,newest",
    "bench": "bench --baseline impl:upstream --candidate impl:reference",
    "bench-versions": "bench --baseline tf:2.15 --candidate tf:newest",
}
_ABOUT_AN_UPGRADE = ("conformance", "grid", "bench-versions")
_MAY_FIND_SOMETHING = ("bench-versions",)  # That a release is slower is a finding, and no fault of the run.


def main(parser: argparse.ArgumentParser) -> int:
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"only these of: {', '.join(_RUNS)}")
    names = parser.parse_args().names or list(_RUNS)
    if unknown := [name for name in names if name not in _RUNS]:
        raise BadInputError(f"{unknown[0]} is not published. Give any of {', '.join(_RUNS)}.")
    for name in names:
        exit_code = tfharness([*_RUNS[name].split(), "--out", str(_WHOLE_REPORTS / name)])
        is_a_finding = exit_code == ExitCode.FAILURE and name in _MAY_FIND_SOMETHING
        if exit_code and not is_a_finding:
            return exit_code
        _copy_summary(_WHOLE_REPORTS / name, PUBLISHED / name)
    if "conformance" in names:
        photograph(_WHOLE_REPORTS / "conformance" / folder.PAGE, task.ROOT / "docs" / "report.png")
    if all((_WHOLE_REPORTS / name).is_dir() for name in _ABOUT_AN_UPGRADE):
        return _publish_upgrade()
    return 0


def _publish_upgrade() -> int:
    reports = [str(_WHOLE_REPORTS / name) for name in _ABOUT_AN_UPGRADE]
    exit_code = tfharness(["report", *reports, "--from", "2.15", "--out", str(_WHOLE_REPORTS / "upgrade")])
    if not exit_code:
        _copy_summary(_WHOLE_REPORTS / "upgrade", PUBLISHED, folder.UPGRADE_SUMMARY)
    return exit_code


def _copy_summary(report: Path, destination: Path, name: str = folder.SUMMARY) -> None:
    summary = (report / name).read_bytes()
    for local in (task.ROOT, Path.home(), Path(tempfile.gettempdir())):
        if b"%s/" % bytes(local) in summary:
            raise BadInputError(f"{report} names {local}. Keep that path out of the results, and run it again.")
    write_bytes(destination / name, summary)


def photograph(page: Path, picture: Path) -> None:
    """Take the README's picture of the report."""
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if browser is None:
        raise EnvironmentFailedError(f"There is no Chromium on the PATH, so {picture.name} is as it was. Install it.")
    options = ["--headless", "--disable-background-networking", "--hide-scrollbars", "--window-size=1300,900"]
    if os.geteuid() == 0:
        options.append("--no-sandbox")
    address = f"{page.as_uri()}#changing"
    subprocess.run([browser, *options, f"--screenshot={picture}", address], check=True, capture_output=True)


if __name__ == "__main__":
    task.run(main, __doc__)
