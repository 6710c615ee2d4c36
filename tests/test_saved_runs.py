"""`tfharness report` on the files that plain pytest-benchmark saves."""

import json
import os
import subprocess
import sys

import pytest

BENCHMARKS = """
import os, pytest
clock = [0.0]

@pytest.mark.benchmark(timer=lambda: clock[0])
@pytest.mark.parametrize("name, costs", [("much", (1, 3)), ("little", (1, 1.3)), ("quicker", (3, 1))], ids=str)
def test_work(benchmark, name, costs):
    def call():
        clock[0] += costs["NEW" in os.environ]
    benchmark.pedantic(call, rounds=5)
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A `.benchmarks` folder with an older and a newer run."""
    folder = tmp_path_factory.mktemp("saved")
    (folder / "test_work.py").write_text(BENCHMARKS)
    inherited = {name: value for name, value in os.environ.items() if "XDIST" not in name}  # Under it none is timed.
    for name, variables in [("old", {}), ("new", {"NEW": "1"})]:
        command = [sys.executable, "-m", "pytest", f"--benchmark-save={name}"]
        subprocess.run(command, cwd=folder, env=inherited | variables, capture_output=True, check=True)
    return folder / ".benchmarks"


def file_of(saved, name):
    return next(saved.rglob(f"*_{name}.json"))


@pytest.mark.parametrize("as_a_folder", [True, False])
def test_only_a_change_that_drift_cannot_explain_has_a_verdict(project, saved, as_a_folder):
    words = [saved] if as_a_folder else [file_of(saved, "new"), "--against", file_of(saved, "old")]
    finished = project.run("report", *map(str, words), "--json")
    assert (finished.code, list(finished.statuses.values())) == (1, ["slower", "inconclusive", "faster"])
    assert "Time against the baseline" in (project.folder / "reports/latest/index.html").read_text()


def test_one_run_is_listed_and_not_called_well(project, saved):
    finished = project.run("report", str(file_of(saved, "new")))
    assert (finished.code, "1.3 s" in finished.out, "with 3 inconclusive" in finished.out) == (0, True, True)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda document: document["machine_info"]["cpu"].update(count=999), "different machines"),
        (lambda document: document["benchmarks"][0].pop("stats"), "lacks a `stats`"),
        (lambda document: document["benchmarks"][0]["stats"].update(median=0), "not a positive number"),
        (lambda document: document["benchmarks"].clear(), "holds no timing"),
        (lambda document: document.pop("benchmarks"), "holds no run of pytest-benchmark"),
    ],
)
def test_a_baseline_that_cannot_serve_is_refused(project, saved, damage, cause):
    document = json.loads(file_of(saved, "old").read_text())
    damage(document)
    project.write("old.json", json.dumps(document))
    finished = project.run("report", str(file_of(saved, "new")), "--against", "old.json")
    assert (finished.code, cause in finished.err) == (2, True), finished.err
