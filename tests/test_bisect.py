"""`tfharness bisect` in a repository, with a stand-in for TensorFlow."""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

CASES = """
import os, pathlib, time, library
def test_answer():
    with open(os.environ["TRIALS"], "a") as log:
        print(library.NUMBER, file=log)
    while pathlib.Path(os.environ["TRIALS"] + f".hold{library.NUMBER}").exists():
        time.sleep(0.05)
    assert library.ANSWER == 1
def test_other(): assert library.NUMBER >= 0
"""


def git(project, *words):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@t", *words]
    return subprocess.run(command, cwd=project.folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(project, number, answer=1, file="library.py"):
    project.write(file, f"NUMBER, ANSWER = {number}, {answer}\n")
    git(project, "add", file)
    git(project, "commit", "-qm", f"Change {number}")
    return git(project, "rev-parse", "HEAD")


@pytest.fixture
def library(project, tmp_path):
    git(project, "init", "-qb", "main")
    project.write("cases/test_a.py", CASES)
    project.variables["TRIALS"] = str(tmp_path / "trials")
    return project


def words(project, good, bad="HEAD"):
    sides = ["--good", f"git:{good}", "--bad", f"git:{bad}", "--python", sys.executable]
    return ["bisect", *sides, "--suites", "cases", "--jobs", "1", "--json", "--out", project.folder.parent / "report"]


def trials(project):
    log = Path(project.variables["TRIALS"])
    return log.read_text().split() if log.exists() else []


def files_of(project):
    return {path: path.read_bytes() for path in project.folder.rglob("*") if path.is_file()}


def test_a_changed_answer_among_32_commits_takes_7_trials_though_it_is_killed_and_changes_no_file(library):
    commits = [commit(library, number, 1 if number < 21 else 2) for number in range(32)]
    library.write("library.py", "raise SystemExit('Work in progress.')")
    before = files_of(library)

    hold = Path(library.variables["TRIALS"] + ".hold23")
    hold.touch()
    with library.start(*words(library, commits[0])) as process:
        while "23" not in trials(library) and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    hold.unlink()
    finished = library.run(*words(library, commits[0]))

    (result,) = finished.results.values()
    assert (finished.code, result["id"], result["first_bad"]) == (1, "test_a.py::test_answer", f"git:{commits[21]}")
    assert "(Change 21)" in result["detail"]
    assert len(json.loads(finished.out)["context"]["trials"]) == len(set(trials(library))) == 7
    assert [number for number in set(trials(library)) if trials(library).count(number) > 1] == ["23"]
    assert files_of(library) == before
    assert not list(Path(library.variables["HARNESS_CACHE"]).glob("bisects/*"))


def test_the_commit_of_a_merged_branch_is_named_and_not_the_merge(library):
    start = commit(library, 0)
    git(library, "checkout", "-qb", "feature")
    culprit = commit(library, 1, answer=2)
    git(library, "checkout", "-q", "main")
    commit(library, 2, file="other.py")
    git(library, "merge", "-q", "--no-edit", "feature")
    assert [each["first_bad"] for each in library.run(*words(library, start)).results.values()] == [f"git:{culprit}"]


def test_a_fault_that_the_good_branch_fixed_is_not_blamed_on_the_bad_one(library):
    fork = commit(library, 0, answer=2)
    git(library, "checkout", "-qb", "feature")
    commit(library, 1, answer=2)
    git(library, "checkout", "-q", "main")
    commit(library, 2)
    (result,) = library.run(*words(library, "main", "feature")).results.values()
    assert (result["first_bad"], "two sides parted" in result["warnings"][0]) == (f"git:{fork}", True)


def test_the_command_that_a_report_prints_finds_the_commit(library):
    commit(library, 0)
    library.conformance("--out", "before")
    culprit = commit(library, 1, answer=2)
    commit(library, 2, answer=2)
    library.conformance("--out", "after")
    command = library.run("report", "after", "--against", "before", "--json").results["test_a.py::test_answer"][
        "bisect"
    ]
    (result,) = library.run(*shlex.split(command)[1:], "--json").results.values()
    assert result["first_bad"] == f"git:{culprit}"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--good git:HEAD --bad git:HEAD~1", "is an ancestor"),
        ("--good git:HEAD~1 --bad tf:2.22", "Only one side"),
        ("--good git:HEAD~1,tf:2.15 --bad git:HEAD,tf:2.22", "both the commit and the runtime"),
        ("--good tf:2.15 --bad tf:2.22 --tf 2.22", "names its runtime already"),
        ("--good git:HEAD~1 --bad git:HEAD --suites cases --benchmarks cases", "--benchmarks"),
    ],
)
def test_what_cannot_be_searched_is_refused(library, options, complaint):
    commit(library, 0)
    commit(library, 1)
    finished = library.run("bisect", *options.split())
    assert (finished.code, complaint in finished.err) == (2, True)
