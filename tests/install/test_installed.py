"""The commands as a stranger gets them: in an empty environment, outside the checkout, under a path with spaces."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import uv

from tests.projects import Project

ROOT = Path(__file__).parents[2]


def call(*command):
    subprocess.run(command, check=True)


def wheel(folder):
    call(uv.find_uv_bin(), "build", "--quiet", "--out-dir", folder, ROOT)  # By way of the source distribution.
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", f"--git-dir={folder}"]
    call("git", "init", "--quiet", "--bare", folder)
    call(*git, "-C", ROOT, "--work-tree=.", "add", ".")
    call(*git, "-C", ROOT, "--work-tree=.", "commit", "--quiet", "--message=Everything")
    return f"git+{folder.as_uri()}"


def files_in(folder):
    """Python's own byte code aside."""
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


SOURCES = [pytest.param(source, marks=pytest.mark.xdist_group(source.__name__)) for source in (wheel, git_url)]


@pytest.fixture(scope="module", params=SOURCES)
def user(request, tmp_path_factory):
    """The user has a `harness` package of their own. No command may change the installed one."""
    home = tmp_path_factory.mktemp("a home")
    environment = home / "my environment"
    call(uv.find_uv_bin(), "venv", "--quiet", "--python", sys.executable, environment)
    call(uv.find_uv_bin(), "pip", "install", "--quiet", "--python", environment, request.param(home / "source"))
    variables = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "HARNESS_TF")}
    project = Project(home / "my project", variables, environment / "bin" / "tfharness")
    project.write("harness/__init__.py", "raise SystemExit('This is the harness package of the user.')")
    (project.packages,) = environment.glob("lib/*/site-packages")
    before = files_in(project.packages)
    yield project
    assert files_in(project.packages) == before


def test_it_installs_one_package(user):
    (record,) = user.packages.glob("tf_export_harness-*/RECORD")
    tops = {line.partition("/")[0] for line in record.read_text().splitlines()}
    assert tops == {"harness", record.parent.name, ".."}  # The last leads to the command.
    assert (record.parent / "licenses" / "LICENSE").exists()


def test_conformance_finds_its_suites_recordings_and_expectations(user):
    cases = ["estimator/test_arguments.py::test_config_defaults", "finalizers/test_contexts.py::test_eagerly[reads]"]
    finished = user.run("conformance", "--tf", "newest", "--json", *(f"--case={case}" for case in cases))
    assert {name: result["status"] for name, result in finished.results.items()} == {
        f"{cases[0]}[reference]": "passed",
        f"{cases[0]}[upstream]": "unsupported",
        **{f"finalizers/test_contexts.py::test_eagerly[reference-keras{n}-reads]": "passed" for n in (2, 3)},
        **{f"finalizers/test_contexts.py::test_eagerly[upstream-keras{n}-reads]": "expected_failure" for n in (2, 3)},
    }
    assert (user.folder / "reports/latest/index.html").exists()


def test_bench(user):
    sides = ["--baseline", "tf:newest,impl:upstream", "--candidate", "impl:reference"]
    finished = user.run("bench", *sides, "-k", "serializing_a_function", "--budget", "1", "--json")
    (result,) = finished.results.values()
    assert result["id"] == "serialization/bench_serialization.py::test_serializing_a_function[20]"
    assert result["measures"]["pairs"] == 4


def test_run_writes_a_model_that_inspect_and_check_take(user):
    trained = user.run("run", "--tf", "newest", ROOT / "examples/estimator/train.py", "my model")
    model = trained.out.split("exported ")[1].strip()
    for words in (["inspect"], ["check", "--tf", "newest"]):
        finished = user.run(*words, model, "--json")
        assert (finished.code, set(finished.statuses.values())) == (0, {"ok"})


def test_grid_writes_a_model_that_repair_mends_for_diff_and_explain(user):
    assert user.run("grid", "--tf", "newest", "--model", "pinned_to_gpu", "--keep", "models").code == 0
    (model,) = user.folder.glob("models/*/pinned_to_gpu")
    assert set(user.run("repair", model, "repaired", "--tf", "newest", "--json").statuses.values()) == {"repaired"}
    for command in ("diff", "explain"):
        finished = user.run(command, "repaired", "repaired", "--json")
        assert (finished.code, set(finished.statuses.values())) == (0, {"same"})
    assert user.run("report", "reports/latest", "--out", "again").code == 0
    assert (user.folder / "again/index.html").exists()


def test_the_installed_recordings_are_never_written_over(user):
    finished = user.run("record")
    assert (finished.code, "--suites" in finished.err) == (2, True)
