"""A library's own CI: its settings, the one summary, and the example in examples/library."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap

import pytest

from harness.cli import settings
from harness.cli.main import COMMANDS, parser_for
from harness.cli.settings import Settings

from .docs import ROOT
from .projects import PROGRAM

EXAMPLE = ROOT / "examples/library"
STORED = ROOT / "tests/stored/1/project"
WORKFLOW = (ROOT / ".github/workflows/library.yml").read_text()


def parsed(*words):
    project = settings.find()
    arguments = parser_for(COMMANDS, project).parse_args(words)
    project.complete(arguments)
    return arguments


def test_stored_settings_open_whole():
    assert settings.read(STORED / "pyproject.toml") == Settings(
        tf=("2.15", "newest"),
        packages=(".[test]", "pandas<3"),
        packages_alone=("deepctr==0.9.3",),
        suites=STORED / "tests",
        benchmarks=(STORED / "benchmarks", STORED / "perf/bench_more.py"),
        jobs=2,
        timeout=30,
        least_effect=2.5,
        budget=60,
        file=STORED / "pyproject.toml",
    )


def test_settings_are_defaults_from_any_folder_of_the_repository(tmp_path, monkeypatch):
    shutil.copy(STORED / "pyproject.toml", tmp_path)
    (tmp_path / "docs").mkdir()
    monkeypatch.chdir(tmp_path / "docs")
    monkeypatch.delenv("HARNESS_TF", raising=False)
    assert parsed("conformance").extras == []  # Outside a repository, a file above may be a stranger's.

    (tmp_path / ".git").mkdir()
    cases = parsed("conformance", "--with", "rich", "--timeout", "9")
    assert (cases.tf, cases.suites, cases.jobs, cases.timeout) == ("2.15,newest", tmp_path / "tests", 2, 9)
    assert [extra.text for extra in cases.extras] == ["../.[test]", "pandas<3", "deepctr==0.9.3", "rich"]
    assert (cases.extras[0].folder, cases.extras[2].alone) == (tmp_path, True)
    timing = parsed("bench", "--baseline", "git:a", "--candidate", "git:b")
    assert (timing.tf, timing.least_effect, timing.budget) == ("newest", 2.5, 60)
    assert parsed("expectations", "update").file == tmp_path / "tests/expectations.toml"
    assert [parsed("check", "model", *words).tf for words in ([], ["--tf", "2.16"], ["--python", "python"])] == [
        "2.15,newest",
        "2.16",
        None,
    ]
    monkeypatch.setenv("HARNESS_TF", "2.12")
    assert parsed("conformance").tf is None


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("tf = [2.20]", "in quotes"),
        ("suite = 'cases'", "Use suites"),
        ("jobs = true", "`jobs`"),
        ("timeout = -1", "above 0"),
        ("with = ['./absent']", "./absent"),
        ("schema = 2", "Upgrade the harness"),
        ("tf = ", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_settings_is_named(project, line, named):
    project.write("pyproject.toml", f"[tool.tfharness]\n{line}\n")
    finished = project.run("conformance")
    assert (finished.code, "pyproject.toml" in finished.err, named in finished.err) == (2, True, True)


def test_one_summary_holds_cases_and_benchmarks_and_names_both_sides(project):
    project.write("cases/test_a.py", "def test_a(): assert True")
    project.conformance("--out", "parts/cases")
    timings = json.loads((ROOT / "tests/stored/1/results/bench.json").read_text())
    timings["results"][0]["status"] = "slower"
    timings["context"]["baseline"] |= {"side": "git:main", "commit": "a" * 40, "tensorflow": "2.15.1"}
    project.write("parts/benchmarks/results.json", json.dumps(timings))
    for words in (["parts"], ["reports/latest"], ["parts", "--against", "parts/cases"]):
        assert project.run("report", *words).code == 1
        summary = (project.folder / "reports/latest/summary.md").read_text()
        cases, _, benchmarks = summary.partition("### Benchmarks: 1 problem")
        assert "| ` 2.15 ` | 1 |" in cases
        assert f"The baseline is ` git:main, {'a' * 12}, TF 2.15.1 `. The candidate is" in benchmarks
        assert f"| ` {timings['results'][0]['id']} ` | slower |" in benchmarks


def test_benchmarks_that_were_refused_do_not_pass_in_the_summary(project):
    project.write("cases/test_a.py", "def test_a(): assert True")
    project.conformance("--out", "cases.out")
    project.write("bench.json", project.run("bench", "--baseline", "x", "--candidate", "y", "--json").out)
    assert project.run("report", "cases.out", "bench.json").code == 2
    assert "### Benchmarks: 1 problem" in (project.folder / "reports/latest/summary.md").read_text()


def test_the_workflow_reads_the_examples_settings(tmp_path):
    pytest.importorskip("tomllib")
    script = textwrap.dedent(re.search(r"run: \|\n(.*?)\n\n", WORKFLOW, re.DOTALL)[1])
    subprocess.run([sys.executable, "-c", script], cwd=EXAMPLE, env={"GITHUB_OUTPUT": tmp_path / "out"}, check=True)
    assert (tmp_path / "out").read_text() == 'runtimes=["2.15", "2.22"]\nhas-benchmarks=true\n'

    (tmp_path / "pyproject.toml").write_text("[tool.tfharness]\ntf = '2.22'")
    refused = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (refused.returncode, "`suites`" in refused.stderr) == (1, True)


@pytest.mark.parametrize("name", ["noxfile.py", ".github/workflows/ci.yml"])
def test_the_recipe_shows_the_examples_files(name):
    assert (EXAMPLE / name).read_text() in (ROOT / "docs/library.md").read_text()


def test_the_examples_noxfile_takes_its_tests_to_a_summary(real_project):
    shutil.copytree(EXAMPLE, real_project.folder, dirs_exist_ok=True)
    variables = {**real_project.variables, "PATH": f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"}
    variables["HARNESS_TF"] = "2.22"
    nox = [sys.executable, "-m", "nox", "-s", "tests", "summary"]
    subprocess.run(nox, cwd=real_project.folder, env=variables, check=True)
    summary = (real_project.folder / "reports/latest/summary.md").read_text()
    assert "| passed | expected_failure |\n| --- | ---: | ---: |\n| ` 2.22 ` | 2 | 1 |" in summary
