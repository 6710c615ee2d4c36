"""`--with .`, and where the code of a `git:` side comes from."""

import shutil
import sys
from pathlib import Path

import pytest

from harness.conformance.plan import Plan
from harness.conformance.run import run_suites
from harness.matrix import git, targets
from harness.matrix.extras import Extra
from harness.workers.jobs import Scheduler

from .test_extras import write_wheel

HATCH = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "gauge"
version = "1"
"""
# The clock is the code's own, so that no verdict here depends on how busy the machine is.
GAUGE = """
clock = 0.0
def work(times=1):
    global clock
    clock += {cost} * times
"""
BENCHMARK = """
import gauge, pytest
pytestmark = pytest.mark.benchmark(timer=lambda: gauge.clock)
def test_work(benchmark): benchmark.pedantic(gauge.work, rounds=3)
"""


def bench(project, *words):
    sides = ["--baseline", "git:HEAD~1", "--candidate", "git:HEAD"]
    return project.run("bench", "benchmarks", *sides, "--budget", "0.1", "--json", *words)


def two_commits(project, folder):
    """The second is twice as slow, and the working tree is neither."""
    project.write("benchmarks/bench_gauge.py", BENCHMARK)
    for cost in (1, 2):
        project.write(f"{folder}/gauge/__init__.py", GAUGE.format(cost=cost))
        project.commit()
    project.write(f"{folder}/gauge/__init__.py", GAUGE.format(cost=7))


def ratio_of(finished):
    (result,) = finished.results.values()
    return result["measures"]["ratio"]


def test_a_project_is_tested_as_it_is_now_and_a_failure_names_its_own_file(project):
    needed = (project.folder / write_wheel(project, "needed")).as_uri()
    tail = f"optional-dependencies.test = ['needed @ {needed}']\n[tool.hatch.metadata]\nallow-direct-references = true"
    project.write("pyproject.toml", HATCH + tail)
    project.write("cases/test_a.py", "import gauge, needed\ndef test_a(): gauge.read()")
    project.write("src/gauge/__init__.py", "def read(): return 1")
    finished = project.conformance("--with", ".[test]")
    assert (finished.code, finished.parts[0]["extras"]) == (0, ["gauge==1", "needed"])

    project.write("src/gauge/__init__.py", "def read(): return 1 / 0")
    finished = project.conformance("--with", f"gauge[test] @ {project.folder.as_uri()}")
    assert "at src/gauge/__init__.py:1 in read" in finished.results["test_a.py::test_a"]["detail"]
    assert "installing" not in finished.err  # What it needs has not changed.


def test_a_project_wins_over_the_interpreters_own_copy_in_record_too(project):
    site = Path(project.variables["PYTHONPATH"])
    project.write(site / "gauge.py", "VALUE = 'old'")
    project.write(site / "gauge-0.9.dist-info/METADATA", "Name: gauge\nVersion: 0.9")
    project.write("pyproject.toml", HATCH)
    project.write("src/gauge/__init__.py", "VALUE = 'new'")
    project.write("cases/test_a.py", "import gauge\ndef test_a(assert_as_recorded): assert_as_recorded(gauge.VALUE)")
    assert project.run("record", "--python", sys.executable, "--suites", "cases", "--with", ".").code == 0
    assert '"new"' in (project.folder / "cases/recordings/a.json").read_text()


def test_pythonpath_leads_into_the_revision(project):
    two_commits(project, "python")
    project.variables["PYTHONPATH"] = str(project.folder / "python")
    assert ratio_of(bench(project)) == pytest.approx(2)


@pytest.mark.parametrize("source", ["in the working tree", "a copy that is installed"])
def test_a_side_that_imports_other_code_than_its_revisions_is_refused(project, source):
    two_commits(project, "python")
    site = Path(project.variables["PYTHONPATH"])
    if "copy" in source:
        shutil.copytree(project.folder / "python/gauge", site / "gauge")
    else:  # As an editable install does.
        project.write(site / "sitecustomize.py", f"import sys\nsys.path.append({str(project.folder / 'python')!r})")
    finished = bench(project)
    assert (finished.code, source in finished.err, "--with ." in finished.err) == (2, True, True)


def test_both_sides_have_todays_conftest_and_helpers(project):
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef factor(): return 100")
    project.write("benchmarks/sizes.py", "TIMES = 100")
    project.write("benchmarks/bench_deleted.py", "def test_deleted(benchmark): benchmark(int)")
    two_commits(project, ".")
    (project.folder / "benchmarks/bench_deleted.py").unlink()
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef factor(): return 3")
    project.write("benchmarks/sizes.py", "TIMES = 5")
    todays = BENCHMARK.replace("(benchmark)", "(benchmark, factor)").replace("work,", "work, [factor * sizes.TIMES],")
    project.write("benchmarks/bench_gauge.py", f"import sizes{todays}")
    (result,) = bench(project).results.values()
    assert [result["measures"][role]["seconds"] for role in ("baseline", "candidate")] == [15, 30]


def test_a_benchmark_that_is_new_fails_nothing_unless_it_fails_on_the_candidate(project):
    project.write("gauge.py", "")
    project.write("benchmarks/bench_old.py", "def test_old(benchmark): benchmark(int)")
    project.write("benchmarks/bench_same.py", "import gauge\ndef test_same(benchmark): benchmark(gauge.new)")
    project.commit()
    project.write("gauge.py", "new = int")
    project.write("benchmarks/bench_old.py", "from gauge import new\ndef test_old(benchmark): benchmark(new)")
    project.write(
        "benchmarks/bench_new.py",
        """
        import gauge
        def test_new(benchmark): benchmark(gauge.new)
        def test_wrong(benchmark): assert benchmark(gauge.new) == 1
        """,
    )
    project.commit()
    expected = {"test_new": "added", "test_wrong": "failed", "test_old": "inconclusive", "test_same": "failed"}
    assert bench(project).statuses == expected

    project.write("benchmarks/conftest.py", "from gauge import new")
    finished = bench(project, "-k", "test_new")
    assert (finished.code, finished.statuses) == (0, {"test_new": "added"})


def test_todays_cases_run_on_a_revision_and_leave_the_working_tree_alone(project, monkeypatch):
    project.write("pyproject.toml", HATCH)
    two_commits(project, "src")
    project.write("cases/test_a.py", "import gauge\ndef test_a(): gauge.work(); assert gauge.clock == 1")
    monkeypatch.chdir(project.folder)
    for name in ("PYTHONPATH", "HARNESS_CACHE"):
        monkeypatch.setenv(name, project.variables[name])
    before = set(project.folder.rglob("*"))
    outcomes = []
    for commit in map(git.commit_of, ["HEAD~1", "HEAD"]):
        target = targets.users_interpreter(sys.executable, [Extra.parse(".").at(commit)])
        (result,) = run_suites(Plan(project.folder / "cases", commit=commit), [target], Scheduler()).results
        outcomes.append((result.id, result.status))
    assert outcomes == [("test_a.py::test_a", "passed"), ("test_a.py::test_a", "failed")]
    assert set(project.folder.rglob("*")) == before
