"""The Pythons that a program starts have Estimator's module paths too. Each case needs a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import harness

# The half of `install()` that is for children. The other half would import TensorFlow, which the child does anyway.
PARENT = """
import subprocess, sys
if sys.argv[1] == "reference":
    from harness.reference.aliases import children
    children.pass_on()
    children.pass_on()
sys.exit(subprocess.call([sys.executable, "-B", "-c", sys.argv[2]]))
"""
PATHS = """
import importlib, json
import harness
import tensorflow as tf, tensorflow.compat.v1 as v1
from tensorflow.python.tpu import tpu_config as tensorflows_tpu_config
from tensorflow_estimator.python.estimator import estimator
from tensorflow_estimator.python.estimator.canned import dnn, parsing_utils
from tensorflow_estimator.python.estimator.tpu import tpu_config

def can_import(name):
    try:
        return bool(importlib.import_module(name))
    except ImportError:
        return False

facts = {
    "a class of v1": estimator.Estimator is v1.estimator.Estimator,
    "a class of v2": dnn.DNNClassifierV2 is tf.estimator.DNNClassifier is not dnn.DNNClassifier,
    "a function of v2": parsing_utils.regressor_parse_example_spec_v2 is tf.estimator.regressor_parse_example_spec,
    "a path in TensorFlow": tensorflows_tpu_config.TPUConfig is tpu_config.TPUConfig,
    "the conversion": callable(tf.keras.estimator.model_to_estimator),
    "the input hook": issubclass(tf.data.experimental.CheckpointInputPipelineHook, tf.estimator.SessionRunHook),
    "a TPU optimizer": callable(v1.tpu.experimental.AdamParameters),
    "no unknown name": not hasattr(dnn, "unknown"),
    "no unknown module": not can_import("tensorflow_estimator.python.estimator.unknown"),
    "its own harness": importlib.import_module("harness").OWNER == "the program",
}
"""
# Upstream's adanet cannot be imported as it is.
ADANET_PATHS = """
import adanet.core.estimator
from adanet.subnetwork.generator import Builder
facts["adanet's version"] = adanet.__version__ == "0.9.0"
facts["adanet's classes"] = (adanet.core.estimator.Estimator, Builder) == (adanet.Estimator, adanet.subnetwork.Builder)
"""


@pytest.fixture
def printed_by_child(estimator, implementation, tmp_path):
    """A function that runs code in the child of a program, in a folder that has a package named `harness`."""
    if implementation not in ("reference", "upstream"):
        pytest.skip("a Python cannot be started on this implementation")
    (tmp_path / "program" / "harness").mkdir(parents=True)
    (tmp_path / "program" / "harness" / "__init__.py").write_text("OWNER = 'the program'")
    folders = [str(Path(harness.__file__).parents[1]), os.environ.get("PYTHONPATH")]
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, folders))}

    def run(code):
        in_its_folder = f"import os; os.chdir({str(tmp_path / 'program')!r})\n{code}"
        command = [sys.executable, "-B", "-c", PARENT, implementation, in_its_folder]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return run


@pytest.mark.full
def test_a_child_finds_estimator_by_its_public_and_private_paths(printed_by_child, implementation):
    code = PATHS + (ADANET_PATHS if implementation == "reference" else "")
    facts = printed_by_child(f"{code}\nprint(json.dumps(facts))")
    assert facts == dict.fromkeys(facts, True)


def test_a_child_that_needs_no_tensorflow_imports_none(printed_by_child):
    assert printed_by_child("import csv, json, sys; print(json.dumps('tensorflow' in sys.modules))") is False
