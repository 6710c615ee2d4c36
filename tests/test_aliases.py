"""Upstream's module paths mean ours, in the program and in the processes that it starts."""

import subprocess

import pytest

from .docs import ROOT

PATHS = """
import importlib, importlib.util, sys
import tensorflow as tf, tensorflow.compat.v1 as v1, tensorflow.compat.v2 as v2
import adanet.core.estimator, tensorflow_estimator
from adanet.subnetwork.generator import Builder
from tensorflow.python.estimator.canned import dnn as old_dnn
from tensorflow.python.tpu import tpu_config
from tensorflow_estimator.python.estimator import estimator
from tensorflow_estimator.python.estimator.canned import dnn, parsing_utils
from tensorflow_estimator.python.estimator.mode_keys import *

faces = {"v1": sys.modules["harness.reference.estimator.v1"], "v2": sys.modules["harness.reference.estimator"]}
namespaces = {
    "v1": [v1, tf.compat.v1, tf.compat.v2.compat.v1, v2.compat.v1, v1.compat.v1, tensorflow_estimator],
    "v2": [tf, v2, tf.compat.v2, tf.compat.v1.compat.v2, v1.compat.v2],
}
assert all(namespace.estimator is faces[face] for face in faces for namespace in namespaces[face])
assert [each.keras.estimator.__name__.endswith("v1") for each in (v1, tf.compat.v1, tf, v2)] == [1, 1, 0, 0]
assert (estimator.Estimator, estimator.EstimatorV2) == (v1.estimator.Estimator, tf.estimator.Estimator)
assert dnn.DNNClassifier is old_dnn.DNNClassifier is v1.estimator.DNNClassifier
assert parsing_utils.regressor_parse_example_spec_v2 is tf.estimator.regressor_parse_example_spec
assert tpu_config.TPUConfig is v1.estimator.tpu.TPUConfig and ModeKeys is tf.estimator.ModeKeys
assert (adanet.core.estimator.Estimator, Builder) == (adanet.Estimator, adanet.subnetwork.Builder)
for name in ("tensorflow_estimator", "tensorflow_estimator.python.estimator.head", "adanet"):
    assert importlib.util.find_spec(name).name == name

assert not hasattr(dnn, "unknown")
for statement in (
    "dnn.unknown",
    "from tensorflow_estimator.python.estimator.canned.dnn import unknown",
    "import tensorflow_estimator.python.estimator.canned.timeseries",
    "from tensorflow.python.estimator import unknown",
    "import adanet.experimental",
):
    try:
        exec(statement)
    except (AttributeError, ImportError) as error:
        print("tf-export-harness" in str(error), end=" ")
"""
CHILDREN = """
import multiprocessing, subprocess, sys
import tensorflow as tf
import keras

def owners():
    return tf.estimator.Estimator.__module__.split(".")[0], keras.layers.Dense is tf.keras.layers.Dense

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(*pool.apply(owners))
    for code in (
        "from tensorflow_estimator.python.estimator import training; import harness; print(harness.OWNER)",
        "import sys; print('tensorflow' in sys.modules, sys.customized)",
    ):
        subprocess.run([sys.executable, "-c", code], check=True)
"""
# Each name of ours under an upstream path is one that upstream has there, so the table invents nothing.
INVENTED = """
import importlib, sys
sys.path.insert(0, sys.argv[1])
from harness.reference.aliases import table
root = table.ESTIMATOR_ROOTS[0]
upstream = {path: dir(importlib.import_module(f"{root}.{path}")) for path in table.ESTIMATOR if path != "keras"}
importlib.import_module("harness.reference").install()
for path, names in upstream.items():
    ours = vars(importlib.import_module(f"{root}.{path}"))
    print(*(f"{path}.{name}" for name in ours if name not in names and not name.startswith("__")), end=" ")
"""


@pytest.mark.parametrize("runtime", ["2.15", "newest"])
def test_private_paths_hold_the_faces_objects_and_an_unknown_name_names_us(real_project, runtime):
    real_project.write("paths.py", PATHS)
    assert real_project.run("run", "--tf", runtime, "paths.py").out.split() == ["True"] * 5


def test_child_processes_get_the_same_names_and_keep_their_own_modules(real_project):
    real_project.write("train.py", CHILDREN)
    real_project.write("harness/__init__.py", "OWNER = 'user'")
    real_project.write("site/sitecustomize.py", "import sys; sys.customized = 'customized'")
    real_project.variables["PYTHONPATH"] = str(real_project.folder / "site")
    finished = real_project.run("run", "--tf", "newest", "train.py")
    assert sorted(finished.out.splitlines()) == ["False customized", "harness True", "user"]


def test_the_table_holds_only_names_that_upstream_has(python_of):
    done = subprocess.run([python_of("2.15"), "-c", INVENTED, ROOT], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, []), done.stderr


PUBLIC_NAMES = """
import sys, types, tensorflow as tf
def walk(module, path):
    for name in dir(module):
        if name.startswith("_") or name in ("compat", "keras", "estimator"):
            continue
        print(f"{path}.{name}")
        member = getattr(module, name)
        if isinstance(member, types.ModuleType) and "._api." in member.__name__:
            walk(member, f"{path}.{name}")
for path in ("tf", "tf.compat.v1", "tf.compat.v2"):
    walk(eval(path), path)
"""
IMPORT_FORMS = """
import tensorflow as tf, tensorflow.compat.v1 as v1, tensorflow.compat.v2.data.experimental as experimental
from tensorflow.compat.v1.data.experimental import CheckpointInputPipelineHook as from_v1
from tensorflow.compat.v1.tpu.experimental import AdamParameters
from tensorflow.data.experimental import CheckpointInputPipelineHook as from_v2
from tensorflow.keras.estimator import model_to_estimator
from tensorflow.python.data.experimental.ops.iterator_ops import CheckpointInputPipelineHook as private
from tensorflow.python.tpu.util import check_positive_integer

modules = experimental, tf.data.experimental, v1.data.experimental, v1.compat.v2.data.experimental
print(len({from_v1, from_v2, private, *(module.CheckpointInputPipelineHook for module in modules)}))
try:
    AdamParameters(0.1)
except NotImplementedError as error:
    print(str(error).split()[0])
"""
# Each step adds its example to `seen` as one more digit.
INPUT_POSITION = """
import sys, tensorflow as tf
v1 = tf.compat.v1

def model_fn(features, mode):
    seen = v1.get_variable("seen", initializer=tf.constant(0, tf.int64), trainable=False)
    step = tf.group(seen.assign(10 * seen + features), v1.train.get_global_step().assign_add(1))
    return tf.estimator.EstimatorSpec(mode, loss=tf.constant(0.0), train_op=step)

model = tf.estimator.Estimator(model_fn, "model")
for command in sys.argv[1:]:
    if command == "back":  # As after a kill between the input's checkpoint and the model's.
        v1.train.update_checkpoint_state("model", "model/model.ckpt-4")
    else:
        hook = tf.data.experimental.CheckpointInputPipelineHook(model)
        model.train(lambda: tf.data.Dataset.range(1, 10), [hook], steps=int(command))
        print(model.get_variable_value("seen"))
"""


def test_every_public_name_of_2_15_is_there_on_the_newest_runtime(real_project, python_of):
    real_project.write("names.py", PUBLIC_NAMES)
    old = subprocess.run([python_of("2.15"), "-c", PUBLIC_NAMES], capture_output=True, text=True, check=True).stdout
    new = real_project.run("run", "--tf", "newest", "names.py").out
    assert "tf.data.experimental.CheckpointInputPipelineHook" in old.split()
    assert set(old.split()) - set(new.split()) == {"tf.tsl"}  # A package of protos, which was never an API.


def test_names_from_outside_tf_estimator_can_be_imported(real_project):
    real_project.write("forms.py", IMPORT_FORMS)
    printed = real_project.run("run", "--tf", "newest", "forms.py").out
    assert printed.split() == ["1", "tf.compat.v1.tpu.experimental.AdamParameters"]


def test_training_goes_on_from_the_input_position_that_upstream_saved_and_skips_nothing(real_project, python_of):
    real_project.write("train.py", INPUT_POSITION)
    subprocess.run([python_of("2.15"), "train.py", "2"], cwd=real_project.folder, capture_output=True, check=True)
    printed = real_project.run("run", "--tf", "newest", "train.py", "2", "3", "back", "1").out
    assert printed.split() == ["1234", "1234567", "12345"]
