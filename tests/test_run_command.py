"""`tfharness run`, on real runtimes."""

import os
import re
import shlex
import signal
import subprocess
import time

import pytest

from .docs import ROOT, commands


@pytest.fixture
def run(project, python_of):
    del project.variables["PYTHONPATH"]
    return lambda *words, runtime="newest": project.run("run", "--python", python_of(runtime), *words)


def number_after(label, text):
    return float(re.search(rf"{label} ([\d.]+)", text)[1])


@pytest.fixture
def run_example(project):
    """By the command that the docs give for it."""
    project.variables = dict(os.environ)
    (project.folder / "examples").symlink_to(ROOT / "examples")

    def run(name):
        (line,) = {line for line in commands() if f"examples/{name}/" in line}
        return project.run(*shlex.split(line)[1:])

    return run


@pytest.mark.parametrize("example", ["estimator", "keras_conversion"])
def test_example_trains_evaluates_and_exports(run_example, project, example):
    finished = run_example(example)
    assert (finished.code, number_after("accuracy", finished.out) > 0.9) == (0, True)
    assert (project.folder / finished.out.split("exported ")[1].strip() / "saved_model.pb").exists()


def test_ensemble_example_beats_its_best_member_and_serves(run_example):
    out = run_example("ensemble").out
    assert number_after("ensemble: held-out loss", out) < number_after("member: held-out loss", out) / 5
    assert number_after("served", out) == pytest.approx(number_after("true", out), abs=0.4)


@pytest.mark.parametrize("runtime", ["2.15", "newest"])
def test_every_old_name_means_ours_and_the_script_keeps_its_own(run, project, runtime):
    project.write("harness/__init__.py", "OWNER = 'the user'")
    project.write(
        "script.py",
        """
        import sys
        import adanet.subnetwork, harness, keras, tensorflow as tf, tensorflow.compat.v1 as v1
        from adanet.ensemble import MeanEnsembler
        from tensorflow.estimator.export import PredictOutput
        from tensorflow_estimator import estimator
        named = [tf.estimator.Estimator, v1.estimator.Estimator, tf.compat.v1.estimator.Estimator, estimator.Estimator,
                 tf.keras.estimator.model_to_estimator, adanet.Estimator, MeanEnsembler, PredictOutput]
        assert {each.__module__.split(".")[0] for each in named} == {"harness"}
        assert keras.layers.Dense is tf.keras.layers.Dense and hasattr(keras.layers.Dense, "updates")
        assert v1.layers.dense
        print(harness.OWNER, __name__, sys.argv)
        sys.exit(7)
        """,
    )
    finished = run("script.py", "--json", "a b", runtime=runtime)
    assert (finished.code, finished.out) == (7, "the user __main__ ['script.py', '--json', 'a b']\n")


def test_a_killed_run_leaves_only_whole_exports_and_resumes(run, project, python_of):
    project.write(
        "train.py",
        """
        import os, sys, tensorflow as tf
        v1 = tf.compat.v1
        def model_fn(features, mode):
            step = v1.train.get_global_step()
            return tf.estimator.EstimatorSpec(mode, {"step": step + 0}, tf.constant(0.0), step.assign_add(1))
        model = tf.estimator.Estimator(model_fn, "model", tf.estimator.RunConfig(save_checkpoints_steps=1))
        if sys.argv[1:]:
            before = model.get_variable_value("global_step")
            served = [tf.saved_model.load(f"export/{name}") for name in os.listdir("export") if name.isdigit()]
            after = model.train(lambda: 0, steps=2).get_variable_value("global_step")
            print(before > 0, after - before, len(served) > 1)
        while not sys.argv[1:]:
            model.train(lambda: 0, steps=1)
            receiver = tf.estimator.export.build_raw_serving_input_receiver_fn({"x": tf.ones(1)})
            model.export_saved_model("export", receiver)
        """,
    )
    with project.start("run", "--python", python_of("newest"), "train.py") as process:
        export = project.folder / "export"
        while process.poll() is None and not (
            len(list(export.glob("[0-9]*"))) > 1 and list(export.glob(".unfinished*"))
        ):
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    assert run("train.py", "resume").out == "True 2 True\n"


def test_what_is_missing_is_named(project):
    del project.variables["PYTHONPATH"]
    project.write("script.py", "")
    absent, bare = project.run("run", "absent.py"), project.run("run", "script.py")
    assert (absent.code, "absent.py" in absent.err, bare.code, "no TensorFlow" in bare.err) == (2, True, 3, True)


SUPPORT = """
import functools, inspect, sys
import tensorflow as tf
sys.path.insert(0, sys.argv[1])
from harness.reference import estimator as ours

def names(module, prefix=""):
    for name in dir(module):
        if not name.startswith("_"):
            value = getattr(module, name)
            yield from names(value, f"{prefix}{name}.") if inspect.ismodule(value) else [(prefix + name, value)]

def parameters(value):
    found = [p for p in inspect.signature(value).parameters.values() if p.name not in ("args", "kwargs")]
    return [(p.name, p.default if isinstance(p.default, (int, float, str, type(None))) else ...) for p in found]

for name, theirs in dict([*names(tf.compat.v1.estimator), *names(tf.estimator)]).items():
    own = functools.reduce(getattr, name.split("."), ours)
    if (own.__doc__ or "").startswith("Not supported"):
        try:
            own()
        except NotImplementedError as error:
            print(name, "no" if name in str(error) else "refused without its name")
    else:
        print(name, "yes" if parameters(own) == parameters(theirs) else "has other parameters")
"""


def test_the_docs_say_of_each_upstream_name_whether_it_is_supported(python_of):
    done = subprocess.run([python_of("2.15"), "-c", SUPPORT, ROOT], capture_output=True, text=True)
    rows = re.findall(r"^\| (yes|no) \|(.*)\|$", (ROOT / "docs/estimator.md").read_text(), re.MULTILINE)
    documented = {name: answer for answer, names in rows for name in re.findall(r"`(\S+)`", names)}
    assert dict(line.split(" ", 1) for line in done.stdout.splitlines()) == documented, done.stderr


def test_a_module_runs_with_its_own_flags_and_a_missing_one_is_named(run, project):
    project.write("jobs/__init__.py", "")
    project.write("jobs/train.py", "import sys, tensorflow as tf; print(tf.estimator.__name__, __name__, sys.argv[1:])")
    finished = run("-m", "jobs.train", "--tf", "x", "--", "-m")
    assert finished.out.endswith("__main__ ['--tf', 'x', '--', '-m']\n")
    missing = run("-m", "jobs.trian")
    assert (missing.code, "no module jobs.trian" in missing.err) == (2, True)


@pytest.mark.parametrize(
    "words", [["--tf", "2.15,2.22", "a.py"], ["--tf", "2.22", "--python", "python3", "a.py"], ["-m"]]
)
def test_bad_usage_is_refused_before_anything_is_built(project, words):
    project.write("a.py", "")
    assert project.run("run", *words).code == 2
