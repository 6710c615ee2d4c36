import compileall
import os
import runpy
from pathlib import Path

import hypothesis
import nox.registry
import pytest

import harness
from harness.matrix import runtimes
from harness.matrix.environments import build_runtime
from harness.workers.jobs import Job

from .projects import Project

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
hypothesis.settings.load_profile("seeded")


# Enough of TensorFlow for a worker to start, so that the harness is tested in a fraction of a second.
STAND_IN = """
import types
__version__ = "2.15.1"
config = types.SimpleNamespace(list_physical_devices=lambda kind: [])
"""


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


def pytest_configure():
    """The tests start hundreds of interpreters, each of which would compile the package anew."""
    compileall.compile_dir(Path(harness.__file__).parent, quiet=1)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each file in one process of xdist, and all that share the models and their workers in one too."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            folder = item.path.parent.name
            item.add_marker(pytest.mark.xdist_group(folder if folder == "models" else item.path.stem))
