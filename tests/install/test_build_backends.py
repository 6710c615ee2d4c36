"""`--with` on what is slow to build: setuptools, versions from tags, and git addresses."""

import subprocess

import pytest

from tests.test_extras import write_wheel
from tests.test_project_builds import HATCH, bench, ratio_of, two_commits

SETUPTOOLS = """
[build-system]
requires = ["setuptools", "setuptools-scm"]
build-backend = "setuptools.build_meta"
[project]
name = "gauge"
dynamic = ["version"]
scripts = { gauge = "gauge:main" }
[tool.setuptools_scm]
"""


def test_a_file_or_a_branch_at_the_same_address_is_taken_as_it_is_now(project):
    project.write("lib/pyproject.toml", HATCH)
    project.write("cases/test_a.py", "import gauge, port\ndef test_a(): assert False, (gauge.VALUE, port.VALUE)")
    for value in (1, 2):
        project.write("lib/gauge.py", f"VALUE = {value}")
        wheel = project.folder / write_wheel(project, "port", f"VALUE = {value}")
        project.commit()
        branch = f"gauge @ git+{project.folder.as_uri()}@main#subdirectory=lib"
        (result,) = project.conformance("--with", branch, "--with", f"port @ {wheel.as_uri()}").results.values()
        assert result["detail"].startswith(f"AssertionError: ({value}, {value})")


def test_each_revision_is_built_with_the_version_of_its_tag(project):
    project.write("pyproject.toml", SETUPTOOLS)
    two_commits(project, "src")
    subprocess.run(["git", "tag", "v3.1", "HEAD~1"], cwd=project.folder, check=True)
    finished = bench(project, "--with", ".")
    assert (ratio_of(finished), finished.context["baseline"]["extras"]) == (pytest.approx(2), ["gauge==3.1"])
    assert not (project.folder / ".git/worktrees").exists()


def test_a_project_that_does_not_build_fails_its_runtime_with_the_backends_words(project):
    project.write("pyproject.toml", HATCH + "readme = 'absent.md'")
    finished = project.conformance("--with", ".")
    assert (finished.code, "absent.md" in finished.err) == (3, True)


def test_setuptools_leaves_nothing_in_the_project_and_packs_nothing_stale(project):
    project.write("pyproject.toml", SETUPTOOLS)
    project.write("src/gauge/__init__.py", "def main(): print('read')")
    project.write("src/gauge/scale.txt", "")
    project.commit()
    project.write("build/lib/gauge/deleted.py", "")
    project.write(
        "cases/test_a.py",
        """
        import os, subprocess, gauge
        def test_files(): assert set(os.listdir(gauge.__path__[0])) == {"__init__.py", "__pycache__", "scale.txt"}
        def test_command(): assert subprocess.check_output(["gauge"]) == b"read\\n"
        """,
    )
    before = set(project.folder.glob("[bs]*/**/*"))
    assert project.conformance("--with", ".").statuses == {"test_files": "passed", "test_command": "passed"}
    assert set(project.folder.glob("[bs]*/**/*")) == before


def test_the_reports_of_one_run_do_not_break_the_build_of_the_next(project):
    project.write("pyproject.toml", "[project]\nname = 'gauge'\nversion = '1'")
    project.write("gauge/__init__.py", "")
    (project.folder / "cases").rmdir()
    project.write("tests/test_a.py", "def test_a(): import gauge")
    runs = [project.conformance("--suites", "tests", "--with", ".") for _ in range(2)]
    assert [(run.code, run.parts[0]["extras"]) for run in runs] == [(0, ["gauge==1"])] * 2
