"""A runtime with another package, Python or variable."""

import json
from pathlib import Path

import pytest

from harness.matrix import environments, runtimes, targets, variant_packages
from harness.matrix.hosts import Host
from harness.matrix.interpreters import Interpreter, left_out
from harness.matrix.versions import Condition
from harness.report.upgrade import Upgrades
from harness.report.upgrade_view import upgrade_view
from harness.results.errors import BadInputError, EnvironmentFailedError
from harness.results.merge import merge
from harness.results.model import Part, Result, Run, runtime_order
from harness.results.secrets import without_credentials
from harness.results.subject import Case
from harness.workers.jobs import Job

OLDER_KERAS = "2.22+keras==3.11.3"  # TensorFlow 2.22 asks for 3.12 or later.


def runtime(text):
    (only,) = runtimes.select(text)
    return only


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("2.22+A=0+python==3.12+Keras==3.13.2", ["2.22+keras==3.13.2+python==3.12+A=0"]),
        ("2.15.1+ml_dtypes==0.3.2+cpu, nightly", ["2.15+ml-dtypes==0.3.2+cpu", "nightly"]),
        ("2.22+A=1+B=2,2.22+B=2+A=1,2.22", ["2.22+A=1+B=2", "2.22"]),
        ("2.22+XLA_FLAGS=--a=1 --b=2 2.15", ["2.22+XLA_FLAGS=--a=1 --b=2", "2.15"]),
        ("nightly+tf-nightly==2.23.0.dev1", ["nightly+tf-nightly==2.23.0.dev1"]),
    ],
)
def test_a_variant_has_one_name_which_selects_it_again(text, names):
    selected = runtimes.select(text)
    assert [each.name for each in selected] == names
    assert runtimes.select(",".join(names)) == selected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("2.22+keras=3.13.2", "is not a change"),
        ("2.22+keras>=3", "is not a change"),
        ("2.22+", "is not a change"),
        ("2.22+keras==latest", "names no version"),
        ("2.22+keras==3.1+keras==3.2", "twice"),
        ("2.22+python==3.9", "3.10 or later"),
        ("2.22+tensorflow==2.21.0", "cannot change tensorflow"),
        ("2.22+PYTHONPATH=a", "cannot set PYTHONPATH"),
        ("2.2+A=1", "is not a runtime"),
        ("2.22+A_TOKEN=a,2.22+A_TOKEN=b", "differ only in a value"),
    ],
)
def test_a_wrong_variant_is_refused(text, words):
    with pytest.raises(BadInputError, match=words):
        runtimes.select(text)


@pytest.mark.parametrize("change", ["HF_TOKEN=sesame", "TF_API_KEY=sesame", "STORE=x://a:sesame@b", "ID=8f3sesame1c9"])
def test_a_secret_is_in_no_name_flag_or_message(change):
    target = targets.managed(runtime(f"2.22+{change}+B=1"))
    assert "sesame" not in repr([target.name, target.flags])
    hidden = change.partition("=")[0]
    side = f"'tf:2.22+{change}+B=1,git:main' is wrong"
    assert without_credentials(side) == f"'tf:2.22+{hidden}=****+B=1,git:main' is wrong"
    for mistake in (f"2.22+{change},sesame", f"2.22+{change}+sesame==", f"2.2+{change}"):
        with pytest.raises(BadInputError) as refusal:
            runtimes.select(mistake)
        assert "sesame" not in str(refusal.value)


def test_variants_follow_their_runtime_and_the_nightly_comes_last():
    names = ["2.9", "2.22", "2.22+keras==3.9.0", "2.22+keras==3.13.2", "2.22.1", "nightly", "nightly+A=1"]
    assert sorted(set(names), key=runtime_order) == names
    assert [Condition.parse(text).holds("nightly") for text in (">=2.16", "<=2.22", "2.22")] == [True, False, False]


def test_only_packages_and_the_python_need_a_folder_of_their_own():
    def folder(text):
        return environments.folder_of(runtime(text), Host.current())

    assert folder("2.15+A=1") == folder("2.15")
    assert folder("2.15+six==1.16.0+A=1") == folder("2.15+six==1.16.0")
    assert len({folder(text) for text in ("2.15", "2.15+six==1.16.0", "2.15+six==1.15.0", "2.15+python==3.10")}) == 4


def test_a_variant_merges_as_a_column_of_its_own():
    def piece(name, shard=1, shards=1, **versions):
        part = Part(name, shard, shards, versions=versions)
        return Run("conformance", [Result(Case("test_a.py", f"test_{shard}"), name, "passed")], [part])

    pieces = [piece(OLDER_KERAS, 1, 2, onednn="on"), piece(OLDER_KERAS, 2, 2, onednn="off"), piece("2.22")]
    merged = merge([*pieces, piece("2.21")], ["nightly"])
    assert merged.runtimes == ["2.21", "2.22", OLDER_KERAS, "nightly"]
    assert [result.runtime for result in merged.problems] == ["nightly"]
    assert upgrade_view(Upgrades([merged])).end == "2.22"
    assert upgrade_view(Upgrades([merge(pieces)])).end == OLDER_KERAS
    with pytest.raises(BadInputError, match="disagree on optree"):
        merge([piece(OLDER_KERAS, 1, 2, optree="1"), piece(OLDER_KERAS, 2, 2, optree="2")])


def test_a_command_that_sets_a_variable_refuses_a_variant_that_sets_it_otherwise():
    target = targets.managed(runtime("2.22+A=1"))
    assert target.with_variables({"A": "1"}).name == "2.22+A=1"
    with pytest.raises(BadInputError, match="runs with A=0"):
        target.with_variables({"A": "0"})


def test_added_packages_take_tensorflow_and_keras_as_they_are():
    def overrides(packages, *requires):
        return Interpreter(Path(), "3.11.7", "", "2.22.0", packages, list(requires)).overrides()

    held = {"keras": "3.7.0", "numpy": "2.2.6", "h5py": "3.1"}
    assert overrides(held, "keras>=3.12", "numpy>=1.26", "h5py>4; python_version > '3.12'") == ["keras==3.7.0"]
    assert {left_out("keras"), left_out("tensorflow")} <= set(overrides({"tf-nightly": "2", "keras-nightly": "3"}))


def test_a_package_leaves_the_lock_only_if_it_must(monkeypatch):
    def resolve(requirements, options, job, constraints, **_):
        if "h5py==3.14.0" in constraints:
            raise EnvironmentFailedError("No solution found")
        return ["h5py==9", "numpy==2.4.6" if "numpy==2.4.6" in constraints else "numpy==9"]

    monkeypatch.setattr("harness.matrix.installer.resolve", resolve)
    pins = variant_packages.resolve(runtime("2.22+python==3.12+tf-keras==2.21"), Host.current(), Path(), Job())
    assert [pin for pin in pins if "federated" not in pin] == ["h5py==9", "numpy==2.4.6", "tf-keras==2.21"]


def test_a_real_variant_reaches_the_cases_and_their_children_and_is_recorded(real_project):
    real_project.write(
        "cases/test_a.py",
        """
        import os, subprocess, sys
        import keras
        from tensorflow.python.util._pywrap_util_port import IsMklEnabled
        def test_keras(): assert keras.__version__ == "3.11.3"
        def test_onednn(): assert not IsMklEnabled()
        def test_secret(): assert os.environ["A_TOKEN"] == "ses" + "ame"
        def test_child():
            program = "import importlib.metadata as m; print(m.version('keras'))"
            assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"3.11.3"
        """,
    )
    variant = f"{OLDER_KERAS}+TF_ENABLE_ONEDNN_OPTS=0+A_TOKEN=sesame"
    finished = real_project.run("conformance", "--tf", variant, "--suites", "cases", "--jobs", "1", "--json")
    assert (finished.code, len(finished.results)) == (0, 4)
    (part,) = finished.parts
    assert part["runtime"] == f"{OLDER_KERAS}+A_TOKEN=****+TF_ENABLE_ONEDNN_OPTS=0"
    assert (part["versions"]["keras3"], part["versions"]["onednn"]) == ("3.11.3", "off")
    assert {"lock", "optree", "h5py"} <= part["versions"].keys()
    written = [path.read_text() for path in real_project.folder.glob("reports/*/*")]
    assert "sesame" not in json.dumps([finished.out, finished.err, written])

    layer = environments.folder_of(runtime(OLDER_KERAS), Host.current())
    (packages,) = layer.glob("lib/*/site-packages")
    assert [path.name for path in packages.glob("*.dist-info")] == ["keras-3.11.3.dist-info"]


def test_the_cache_lists_a_variant_and_deletes_it_with_its_runtime(project, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", project.variables["HARNESS_CACHE"])
    monkeypatch.setattr("harness.matrix.installer.run_step", lambda *_: None)
    monkeypatch.setattr("harness.matrix.installer.create_environment", lambda folder, *_: folder.mkdir())
    for text in ("2.15+python==3.10", "nightly"):
        environments.build_runtime(runtime(text), Job())
    listed = [line.split()[:2] for line in project.run("runtimes").out.splitlines()]
    assert listed == [["2.15+python==3.10", "variant"], ["nightly", "runtime"]]
    project.run("runtimes", "delete", "2.15")
    assert [line.split()[0] for line in project.run("runtimes").out.splitlines()] == ["nightly"]
