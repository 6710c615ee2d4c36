"""`--with` and `--import`, and the command that lists what they and the runtimes leave in the cache."""

import shlex
import zipfile
from pathlib import Path

import pytest

from harness.matrix.interpreters import probe

USES_TEXT_OPS = """
import tensorflow as tf, tensorflow_text
model = tf.Module()
specs = [tf.TensorSpec([None], tf.string)]
model.fold = tf.function(lambda x: {"y": tensorflow_text.case_fold_utf8(x)}, input_signature=specs)
tf.saved_model.save(model, "folding", model.fold)
"""


def write_wheel(project, name, source="", requires=()):
    path = project.folder / f"{name}-1.0-py3-none-any.whl"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", "Version: 1.0", *(f"Requires-Dist: {r}" for r in requires)]
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.py", source)
        wheel.writestr(f"{name}-1.0.dist-info/METADATA", "\n".join(metadata))
        wheel.writestr(f"{name}-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any")
        wheel.writestr(f"{name}-1.0.dist-info/RECORD", "")
    return path.name


def test_a_package_reaches_the_cases_their_children_and_the_rerun_command(project):
    project.write(
        "cases/test_port.py",
        """
        import subprocess, sys
        def test_child(): assert subprocess.run([sys.executable, "-c", "import port"]).returncode == 0
        def test_port(finalizers): assert finalizers.ANSWER == 2
        """,
    )
    finished = project.conformance("--impl", "port", "--with", write_wheel(project, "port", "ANSWER = 1"))
    assert finished.statuses == {"test_child": "passed", "test_port[port]": "failed"}
    assert finished.parts[0]["extras"] == ["port"]

    write_wheel(project, "port", "ANSWER = 2")
    rerun = shlex.split(finished.results["test_port.py::test_port[port]"]["rerun"])[1:]
    assert project.run(*rerun, "--json").statuses == {"test_port[port]": "passed"}


def test_a_layer_is_built_once_and_can_be_listed_and_deleted(project):
    project.write("cases/test_a.py", "def test_a(): import port")
    wheel, cache = write_wheel(project, "port"), Path(project.variables["HARNESS_CACHE"])
    assert ["installing port" in project.conformance("--with", wheel).err for _ in range(2)] == [True, False]
    for name in ("2.15-0123456789", "somebody-0123456789"):
        (cache / name).mkdir()

    listed = project.run("runtimes").out
    assert ("packages" in listed, "port" in listed, "outdated" in listed, "somebody" in listed) == (True,) * 3 + (
        False,
    )
    assert project.run("runtimes", "delete", "2.15", "2.51").code == 2
    project.run("runtimes", "delete", "outdated")
    assert sorted(path.name[:-11] for path in cache.iterdir() if path.is_dir()) == ["2.15-with", "somebody"]
    project.run("runtimes", "delete", "all")
    assert [path.name for path in cache.iterdir() if path.is_dir()] == ["somebody-0123456789"]


def test_a_package_that_requires_tensorflow_brings_no_second_one(real_project, python_of):
    before = probe(str(python_of("newest"))).packages
    real_project.write("show.py", "import os, port; print(*sorted(os.listdir(os.path.dirname(port.__file__))))")
    wheel = write_wheel(real_project, "port", requires=["tensorflow>=2.12", "tf-keras", "numpy"])
    layer = real_project.run("run", "--tf", "newest", "--with", wheel, "show.py").out.split()
    assert [name for name in layer if name.endswith(".dist-info")] == ["port-1.0.dist-info"]
    assert probe(str(python_of("newest"))).packages == before


@pytest.mark.parametrize(("required", "held"), [("numpy<1.20", "numpy=="), ("tensorflow<2.16", "tensorflow==")])
def test_a_conflict_fails_that_runtime_and_names_both_requirements(real_project, required, held):
    real_project.write("cases/test_a.py", "def test_a(): assert True")
    wheel = write_wheel(real_project, "port", requires=[required])
    finished = real_project.run("conformance", "--tf", "newest", "--suites", "cases", "--with", wheel, "--json")
    assert (finished.code, finished.statuses) == (3, {"run": "environment_failed"})
    assert (required in finished.err, held in finished.err) == (True, True)


@pytest.mark.parametrize(
    ("name", "said"),
    [("ops", "tfharness: 2.15: ops has no build for TF 2.15 on Python"), ("opps", "opps was not found")],
)
def test_a_package_with_no_build_for_the_runtime_gets_one_line_and_a_misspelt_one_does_not(project, name, said):
    write_wheel(project, "ops", requires=["tensorflow==1.0"])
    write_wheel(project, "tensorflow")
    project.variables = {name: value for name, value in project.variables.items() if not name.startswith("UV_")}
    project.variables |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": project.folder.as_uri()}
    finished = project.conformance("--with", name)
    assert (finished.code, said in finished.err, "has no build" in finished.err) == (3, True, name == "ops")
    assert ("\n" in finished.results["run"]["detail"]) == (name != "ops")


def test_a_package_whose_pins_exclude_the_runtime_can_be_tried_alone(real_project):
    real_project.write("cases/test_a.py", "def test_a(): import port")
    wheel = write_wheel(real_project, "port", requires=["tensorflow<2.16"])
    assert real_project.run("conformance", "--tf", "newest", "--suites", "cases", "--with-no-deps", wheel).code == 0


def test_a_model_with_custom_ops_is_checked_by_the_flags_that_its_failure_suggests(real_project):
    real_project.write("export.py", USES_TEXT_OPS)
    assert real_project.run("run", "--tf", "2.15", "--with", "tensorflow-text", "export.py").code == 0
    bare = real_project.run("check", "folding", "--tf", "2.15")
    flags = "--with tensorflow-text --import tensorflow_text"
    assert (bare.code, "CaseFoldUTF8" in bare.out, flags in bare.out) == (1, True, True)

    finished = real_project.run("check", "folding", "--tf", "2.15", "--json", *flags.split())
    assert (finished.code, set(finished.statuses.values())) == (0, {"ok"})
    assert "tensorflow-text==2.15.0" in finished.parts[0]["extras"]
    not_installed = real_project.run("check", "folding", "--tf", "2.15", "--import", "tensorflow_text")
    assert (not_installed.code, "--with" in not_installed.err) == (2, True)


@pytest.mark.parametrize("extra", ["requirements.txt", "./my_package", "two words", "--index-url=x", "", "no.whl"])
def test_what_is_no_requirement_is_bad_input_before_anything_is_built(project, extra):
    finished = project.run("conformance", f"--with={extra}")
    assert (finished.code, "--with" in finished.err) == (2, True)
    assert not Path(project.variables["HARNESS_CACHE"]).exists()
