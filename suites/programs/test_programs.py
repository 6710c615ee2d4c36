"""Each driver, run whole in a process of its own, gives on the reference what it gives on upstream."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import harness

DRIVERS = sorted(path for path in Path(__file__).with_name("drivers").glob("*.py") if path.stem != "common")
LAUNCHER = Path(harness.__file__).parent / "workers" / "launcher.py"  # What `tfharness run` starts.


def command_for(implementation):
    if implementation == "reference":
        return [sys.executable, "-B", LAUNCHER, "2", ""]
    if implementation != "upstream" or not importlib.util.find_spec("tensorflow_estimator"):
        pytest.skip(f"this runtime cannot run a whole program on {implementation}")
    return [sys.executable, "-B"]


@pytest.mark.parametrize("driver", DRIVERS, ids=lambda path: path.stem)
def test_a_published_program_gives_upstreams_results(implementation, driver, tmp_path, assert_as_recorded):
    variables = {name: value for name, value in os.environ.items() if name != "KERAS_BACKEND"}
    command = [*command_for(implementation), driver]
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    if done.returncode:
        pytest.fail(done.stderr[-3000:])
    assert_as_recorded(json.loads((tmp_path / "report.json").read_bytes()), rtol=1e-3, atol=1e-5, same_dtype=False)
