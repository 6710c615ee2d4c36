import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from harness.bench.comparison import compare
from harness.bench.devices import TensorFlowDevice
from harness.bench.plan import BenchPlan
from harness.bench.sides import Side
from harness.matrix import cuda, installer, packages, runtimes, targets
from harness.matrix.hosts import Host
from harness.report import plots, timings
from harness.results.model import Result, Run
from harness.results.subject import Benchmark
from harness.workers.jobs import Job
from maintenance import locks

ROOT = Path(__file__).parents[1]
# The clock is the code's own, so that no verdict here depends on how busy the machine is.
BENCHMARKS = """
import os, pytest, work

@pytest.mark.benchmark(timer=lambda: work.clock)
@pytest.mark.parametrize("name", ["same", "slower", "faster", "more_ops", "wrong", "crashes", "absent", "fails_later"])
def test_work(benchmark, name):
    if name not in work.COSTS:
        pytest.skip("not here")
    assert benchmark(work.do, name) == "right"
    benchmark.extra_info["counts"] = {"ops": 10 + (name == "more_ops" and work.IS_NEW)}

def test_ordinary():
    assert False
"""
WORK = """
import os
IS_NEW, clock, calls = {is_new}, 0.0, []
COSTS = dict.fromkeys(["same", "slower", "faster", "more_ops", "wrong", "crashes", "fails_later"], 3.0)
COSTS |= {{"slower": 3.3, "faster": 2.5, "fails_later": 0.4}} if IS_NEW else {{"absent": 3.0, "fails_later": 0.4}}

def do(name):
    global clock
    clock += COSTS[name]
    calls.append(name)
    if IS_NEW and name == "crashes":
        os._exit(1)
    assert not (IS_NEW and calls.count("fails_later") > 1 and name == "fails_later")
    return "wrong" if IS_NEW and name == "wrong" else "right"
"""


@pytest.fixture
def repository(project):
    """The last commit has the old code and no benchmark, and the working tree has the new."""
    project.write("work.py", WORK.format(is_new=False))
    project.commit()
    project.write("work.py", WORK.format(is_new=True))
    project.write("bench_work.py", BENCHMARKS)
    return project


def test_a_users_file_across_revisions(repository):
    finished = repository.run(
        "bench", "bench_work.py", "--baseline", "git:HEAD", "--candidate", f"python:{sys.executable}", "--json"
    )
    assert {name[10:-1]: status for name, status in finished.statuses.items()} == {
        "same": "same",
        "slower": "slower",
        "faster": "faster",
        "more_ops": "slower",
        "wrong": "failed",
        "crashes": "failed",
        "absent": "missing",
        "fails_later": "failed",
    }
    assert finished.code == 1
    assert finished.results["bench_work.py::test_work[slower]"]["measures"]["ratio"] == pytest.approx(1.1)
    assert "Time against the baseline" in (repository.folder / "reports/latest/index.html").read_text()

    stored = json.loads(finished.out)
    stored["context"]["machine"]["cores"] = "999"
    repository.write("other.json", json.dumps(stored))
    refused = repository.run("report", "--against", "other.json")
    assert (refused.code, "different machines" in refused.err) == (2, True)


@pytest.mark.parametrize(
    "side", ["2.15", "tf:", "tf:2.15,tf:2.16", "tf:all", "git:nowhere", "impl:no.such", "tf:2.15,python:python3"]
)
def test_a_bad_side_is_bad_input(repository, side):
    assert repository.run("bench", "--baseline", side, "--candidate", "tf:2.15").code == 2


def test_no_gpu_fails_before_anything_is_built(project):
    project.variables["CUDA_VISIBLE_DEVICES"] = ""
    finished = project.run("bench", "--baseline", "impl:upstream", "--candidate", "impl:reference", "--device", "gpu")
    assert (finished.code, "no GPU" in finished.err, Path(project.variables["HARNESS_CACHE"]).exists()) == (
        3,
        True,
        False,
    )


@pytest.mark.parametrize("name", ["2.14", "2.15", "2.21", "newest"])
def test_the_gpu_environment_resolves(name):
    host = Host("linux", "x86_64", "2.28")
    wanted = packages.wanted(runtimes.with_cuda(runtimes.select(name)[0]), host)
    pins = " ".join(installer.resolve(wanted, [*locks.uv_options(host, host.glibc), *cuda.INSTALL_OPTIONS], Job()))
    assert ("nvidia-cudnn" in pins, "nvidia-cuda-runtime" in pins, "tensorrt" in pins) == (True, True, False)


def test_every_cuda_library_is_on_the_search_path(tmp_path, monkeypatch):
    nvidia = tmp_path / "lib/python3.11/site-packages/nvidia"
    for folder in ("cudnn/lib", "cusolver/lib", "cuda_nvcc/bin"):
        (nvidia / folder).mkdir(parents=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", "/driver")
    variables = cuda.variables(tmp_path)
    assert variables["LD_LIBRARY_PATH"] == f"{nvidia}/cudnn/lib:{nvidia}/cusolver/lib:/driver"
    assert variables["PATH"].startswith(f"{nvidia}/cuda_nvcc/bin:")


def test_memory_growth_is_set_on_every_card_and_tf32_is_off(monkeypatch):
    tf = mock.MagicMock()
    tf.config.list_physical_devices.return_value = ["first card", "second card"]
    monkeypatch.setitem(sys.modules, "tensorflow", tf)
    TensorFlowDevice("GPU:0", allows_tf32=False)
    settings = tf.config.experimental
    assert settings.set_memory_growth.mock_calls == [mock.call("first card", True), mock.call("second card", True)]
    assert settings.enable_tensor_float_32_execution.mock_calls == [mock.call(False)]


@pytest.fixture
def on_a_second_cpu(monkeypatch):
    """A function that makes one pair's comparison of the newest runtime with itself, on the path that a GPU takes."""
    monkeypatch.setattr("harness.bench.sample_store.LOOKS", (1,))

    def run(path, implementation="", keyword=""):
        side = Side("tf:newest", targets.managed(runtimes.select("newest")[0]), implementation)
        return compare([side, side], BenchPlan([path], keyword, device="CPU:1", most_pairs=1), {}, Job())

    return run


def test_the_device_path_proves_where_the_work_ran(tmp_path, on_a_second_cpu):
    (tmp_path / "bench_device.py").write_text(
        "import pathlib, tensorflow as tf\n"
        "def test_there(benchmark):\n"
        "    with pathlib.Path(__file__).with_name('log').open('a') as log: log.write('.')\n"
        "    assert benchmark(lambda: tf.ones(2) + 1)[0] == 2\n"
        "def elsewhere():\n"
        "    with tf.device('CPU:0'): return tf.ones(2) + 1\n"
        "def test_elsewhere(benchmark): assert benchmark(elsewhere)[0] == 2\n"
    )
    run = on_a_second_cpu(tmp_path)
    assert [(result.status, "did not run on CPU:1" in result.detail) for result in run.results] == [
        ("inconclusive", False),
        ("failed", True),
    ]
    assert (run.context["candidate"]["card"], run.context["candidate"]["tf32"]) == ("CPU:1", "true")
    # Two pairs ran, and the first was a rehearsal.
    assert ((tmp_path / "log").read_text(), run.results[0].measures["pairs"]) == ("....", 1)


def test_a_graph_an_export_and_a_finalizer_each_have_a_benchmark_on_the_device(on_a_second_cpu):
    run = on_a_second_cpu(ROOT / "suites", "reference", "bench_device or (test_many_states and AUC and not xla)")
    assert [result.measures.get("pairs") for result in run.results] == [1, 1, 1], run.results
    assert run.context["candidate"]["tf32"] == "false"


def test_each_keras_is_a_benchmark_of_its_own(tmp_path, on_a_second_cpu):
    (tmp_path / "bench_keras.py").write_text("import pytest\ndef test_it(benchmark, keras): pytest.skip('enough')\n")
    names = [result.id.partition("::")[2] for result in on_a_second_cpu(tmp_path, "reference").results]
    assert names == ["test_it with Keras 2", "test_it with Keras 3"]


def test_a_revisions_reference_gets_that_revisions_compat(real_project):
    project = real_project
    project.write("harness/compat/__init__.py", "")
    project.write("harness/compat/keras.py", "REVISION = 'the old one'")
    project.write("harness/reference/__init__.py", "")
    project.write("harness/reference/finalizers.py", "from harness.compat import keras\nraise OSError(keras.REVISION)")
    project.commit()
    sides = ["--baseline", "git:HEAD,tf:newest", "--candidate", "impl:reference"]
    (result,) = project.run("bench", *sides, "-k", "test_one_call", "--json").results.values()
    assert result["detail"].startswith("On the baseline: OSError: the old one")


def test_the_bundled_benchmarks_run_under_plain_pytest(python_of):
    pytest_in_a_runtime = [python_of("newest"), "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    options = ["suites", "-o", "python_files=bench_*.py", "--impl=reference", "--benchmark-disable"]
    done = subprocess.run([*pytest_in_a_runtime, *options], cwd=ROOT, env={}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def timed(created, machine="a", fingerprint="f", version="2.22"):
    side = {"seconds": 1.0, "first_seconds": 2.0, "peak_bytes": 0, "counts": {}}
    measures = {"ratio": 1.0, "low": 0.9, "high": 1.1, "baseline": side, "candidate": side, "fingerprint": fingerprint}
    results = [Result(Benchmark(f"$x[{size}]", "b"), "2.22", "same", measures=measures) for size in (1, 10)]
    context = {
        "machine": {"name": machine},
        "baseline": {"side": "git:x"},
        "candidate": {"side": "tf:newest", "tensorflow": version},
    }
    return Run("bench", results, created=created, context=context)


def test_only_like_runs_are_plotted_together():
    run, unlike = timed("4"), [timed("1", machine="b", version="2.15"), timed("2", fingerprint="g", version="2.15")]
    assert [each.created for each, _ in timings.alike(run, [*unlike, timed("3")])[run.results[0].subject]] == ["3", "4"]
    assert [title for title, _ in plots.render(run, unlike)] == ["Time against the baseline", "Across sizes"]
    assert len(list(plots.render(run, [timed("3", version="2.15")]))) == 4


def test_a_file_with_no_benchmark_is_bad_input_beside_one_that_has_some(repository):
    repository.write("bench_typo.py", "def tset_work(benchmark): ...")
    sides = ["--baseline", "git:HEAD", "--candidate", f"python:{sys.executable}"]
    finished = repository.run("bench", "bench_work.py", "bench_typo.py", *sides)
    assert (finished.code, "bench_typo.py holds no benchmark" in finished.err) == (2, True)
