"""The models that these tests share. Real runtimes write them."""

import subprocess
from pathlib import Path

import pytest

from maintenance.warm_workers import reusing_workers

from .warm import WarmProject

MORE = """
import sys, tensorflow as tf
def save(name, function, spec=tf.TensorSpec([None, 2], name="x")):
    root = tf.Module()
    root.serve = tf.function(function, [spec])
    tf.saved_model.save(root, f"{sys.argv[1]}/{name}", root.serve)
def write(x):
    tf.io.write_file("written.txt", "!")
    return x
def only_42(x):
    with tf.control_dependencies([tf.debugging.assert_equal(x, 42.0)]):
        return tf.identity(x)
shift = float(sys.argv[2])
save("random", lambda x: x + tf.random.uniform([]))
save("constant", lambda x: tf.zeros_like(x))
save("writes", write)
save("picky", only_42)
save("huge", lambda x: x, tf.TensorSpec([10**6, 10**6], name="x"))
save("noise", lambda x: x * (1 + shift / 55000))
save("moved", lambda x: tf.cast(x + [shift, 0], tf.float16))
"""
WRITTEN = ["dense", "counter", "parsed_example", "dynamic_tensor_array", "keras_2", "keras_3", "keras_3_by_saved_model"]


@pytest.fixture(scope="session", autouse=True)
def _warm_workers():
    with reusing_workers():
        yield


@pytest.fixture(scope="session")
def user(tmp_path_factory, python_of):
    """A folder with `models/2.15`, `models/2.22` and `more`, and the grid's run over the first two."""
    project = WarmProject(tmp_path_factory.mktemp("models"))
    project.grid = project.run(
        "grid",
        "--tf",
        "2.15,2.22",
        "--keep",
        "models",
        "--out",
        "grid",
        "--json",
        *(f"--model={name}" for name in WRITTEN),
    )
    for folder, shift in (("more", "0"), ("shifted", "0.055")):
        subprocess.run([python_of("2.15"), "-c", MORE, project.folder / folder, shift], check=True, capture_output=True)
    return project


@pytest.fixture(scope="session")
def hazards(tmp_path_factory):
    """A folder with the grid's hazards as 2.22 writes them, and the grid's run over them."""
    project = WarmProject(tmp_path_factory.mktemp("hazards"))
    project.grid = project.run("grid", "--tf", "2.22", "--model", "grid_hazards", "--keep", "models", "--json")
    project.model = lambda name: str(project.folder / "models/2.22" / name)
    return project


@pytest.fixture(scope="session")
def keras_files(tmp_path_factory, python_of):
    """A folder with the files of keras_models.py."""
    project = WarmProject(tmp_path_factory.mktemp("keras_files"))
    command = [python_of("2.15"), "-I", Path(__file__).with_name("keras_models.py")]
    subprocess.run(command, cwd=project.folder, check=True, capture_output=True)
    return project
