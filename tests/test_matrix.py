import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.conformance.plan import Plan
from harness.conformance.run import run_suites
from harness.matrix import runtimes
from harness.matrix.environments import build_runtime
from harness.matrix.targets import Target
from harness.results.errors import EnvironmentFailedError
from harness.workers.jobs import Job, Scheduler
from harness.workers.processes import Ended
from maintenance import workflow

ROOT = Path(__file__).parents[1]


def names(text):
    return [runtime.name for runtime in runtimes.select(text)]


def test_selecting_runtimes():
    assert names(None) == ["2.12", "2.15", names("all")[-1]]
    assert names("all")[:11] == [f"2.{minor}" for minor in range(12, 23)]
    assert names("2.20, 2.15.1,2.15") == ["2.20", "2.15"]


def test_an_unlisted_version_takes_the_keras_of_its_release():
    (runtime,) = runtimes.select("2.16.1")
    assert (runtime.name, runtime.tensorflow, runtime.keras, runtime.is_locked) == ("2.16.1", "2.16.1", "3.3.3", False)


@pytest.fixture
def steps(tmp_path, monkeypatch):
    """The build's commands, noted and not run. One that is named in `failing` fails."""
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path))
    noted, failing = [], []

    def run(command, cancelled, cwd, variables):
        noted.append(command)
        if "venv" in command:
            (Path(command[-1]) / "bin").mkdir(parents=True)
            (Path(command[-1]) / "bin" / "python").touch()
        return Ended(int(any(word in command for word in failing)), "no route")

    monkeypatch.setattr("harness.matrix.installer.run_to_end", run)
    return noted, failing


def build(_=None):
    return build_runtime(runtimes.select("2.15")[0], Job())


def test_concurrent_builds_make_one_environment(steps):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(build, range(4)))) == 1
    assert sum("venv" in command for command in steps[0]) == 1


def test_builds_of_different_runtimes_look_for_uv_one_at_a_time(steps, monkeypatch):
    alone = threading.Lock()

    def find():
        assert alone.acquire(blocking=False)
        time.sleep(0.05)
        alone.release()
        return "uv"

    monkeypatch.setattr("uv.find_uv_bin", find)
    with ThreadPoolExecutor(2) as pool:
        built = pool.map(lambda runtime: build_runtime(runtime, Job()), runtimes.select("2.12,2.13"))
        assert len(set(built)) == 2


def test_a_fault_of_the_harness_is_a_result_and_so_loses_no_others(tmp_path):
    (result,) = run_suites(Plan(tmp_path), [Target("2.15", (), lambda job: 1 / 0)], Scheduler()).results
    assert (result.runtime, result.exit_code) == ("2.15", 3)
    assert result.detail.endswith("ZeroDivisionError: division by zero")


def test_a_build_that_stopped_halfway_starts_again(steps):
    noted, failing = steps
    failing.append("install")
    with pytest.raises(EnvironmentFailedError, match=r"(?s)no route.*network"):
        build()
    failing.clear()
    build()
    assert sum("venv" in command for command in noted) == 2


def test_the_committed_workflow_is_the_generated_one():
    assert workflow.PATH.read_text() == workflow.render(), "Run `nox -s workflow`."


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH")
def test_actionlint_accepts_the_workflows():
    done = subprocess.run(["actionlint", *(ROOT / ".github/workflows").iterdir()], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
