import json
import os
import runpy
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import hypothesis
import nox.registry
import pytest

from harness.matrix import runtimes
from harness.matrix.environments import build_runtime
from harness.workers.jobs import Job

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
hypothesis.settings.load_profile("seeded")

PROGRAM = Path(sys.executable).with_name("tfharness")

# Enough of TensorFlow for a worker to start, so that the harness is tested in a fraction of a second.
STAND_IN = """
import types
__version__ = "2.15.1"
config = types.SimpleNamespace(list_physical_devices=lambda kind: [])
"""


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def results(self):
        return {result["id"]: result for result in json.loads(self.out)["results"]}

    @property
    def parts(self):
        return json.loads(self.out)["parts"]

    @property
    def statuses(self):
        return {name.rpartition("::")[2]: result["status"] for name, result in self.results.items()}


@dataclass
class Project:
    """A user's folder, and the real command run in it."""

    folder: Path
    variables: dict
    program: Path = PROGRAM

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def start(self, *words):
        return subprocess.Popen(
            [self.program, *map(str, words)],
            cwd=self.folder,
            env=self.variables,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def run(self, *words):
        with self.start(*words) as process:
            out, err = process.communicate(timeout=600)
        assert "Traceback" not in err
        return Finished(process.returncode, out, err)

    def commit(self):
        for words in (
            ["init", "-qb", "main"],
            ["add", "."],
            ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-qm", "All"],
        ):
            subprocess.run(["git", *words], cwd=self.folder, check=True)

    def conformance(self, *words):
        return self.run("conformance", "--python", sys.executable, "--suites", "cases", "--json", *words)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "tensorflow.py").write_text(STAND_IN)
    (tmp_path / "my project" / "cases").mkdir(parents=True)
    variables = {name: value for name, value in os.environ.items() if name != "HARNESS_TF"}
    variables |= {"PYTHONPATH": str(tmp_path / "site"), "HARNESS_CACHE": str(tmp_path / "cache")}
    return Project(tmp_path / "my project", variables)


@pytest.fixture
def real_project(tmp_path):
    """A user's folder, with the real runtimes and their cache."""
    return Project(tmp_path, {name: value for name, value in os.environ.items() if name != "HARNESS_TF"})


@pytest.fixture(scope="session")
def python_of():
    """The interpreter of a real runtime, built if need be."""
    return lambda name: build_runtime(runtimes.select(name)[0], Job())


@pytest.fixture(scope="session")
def sessions():
    """The function of each nox session, by its name."""
    runpy.run_path(Path(__file__).parents[1] / "noxfile.py")
    return nox.registry.get()
