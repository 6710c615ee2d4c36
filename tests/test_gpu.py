"""What a run on a GPU does, as far as a made-up driver and a second logical CPU can show."""

import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from harness.bench.client import BenchWorker, order_all
from harness.bench.comparison import compare
from harness.bench.devices import TensorFlowDevice
from harness.bench.messages import BenchRequest, Collection, GoOn, Layout, MakeFirstCall, RunBenchmark, WarmUp
from harness.bench.plan import BenchPlan
from harness.bench.sides import Side
from harness.matrix import cuda, gpus, installer, packages, runtimes, targets
from harness.results.errors import EnvironmentFailedError
from harness.workers.jobs import Job
from harness.workers.worker_process import Launch, start_worker
from maintenance import locks

ROOT = Path(__file__).parents[1]
CARDS = """\
0, GPU-aaaa-1111, Tesla T4, 570.86.15, 7.5
1, GPU-bbbb-2222, NVIDIA GeForce RTX 5090, 570.86.15, 12.0
"""
WITH_CUDA = [runtime for runtime in runtimes.listed() if runtime.meets(runtimes.WITH_CUDA)]


@pytest.fixture
def two_cards(tmp_path, monkeypatch):
    program = tmp_path / "bin/nvidia-smi"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\nprintf '%s' '{CARDS}'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.mark.parametrize(("visible", "index"), [(None, "0"), ("1", "1"), ("1,0", "1"), (" 0, 1", "0"), ("GPU-bb", "1")])
def test_the_card_is_the_first_that_is_visible(two_cards, visible, index):
    assert gpus.first_visible({} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}).index == index


@pytest.mark.parametrize("visible", ["", "-1", "2", "GPU-cccc", "MIG-dddd"])
def test_a_card_that_is_hidden_or_cannot_be_told_is_refused(two_cards, visible):
    with pytest.raises(EnvironmentFailedError):
        gpus.first_visible({"CUDA_VISIBLE_DEVICES": visible})


@pytest.mark.parametrize("release", ["2.15", "2.16", "2.20"])
def test_a_release_that_cannot_run_on_the_card_is_refused_before_it_is_built(two_cards, monkeypatch, release):
    monkeypatch.setattr(targets, "build_runtime", pytest.fail)
    (target,) = targets.select_targets(f"{release}+CUDA_VISIBLE_DEVICES=1", [], on_gpu=True)
    with pytest.raises(EnvironmentFailedError, match=f"TF {release}.* cannot run on the NVIDIA GeForce RTX 5090"):
        target.prepare(Job())


def test_a_tensorflow_that_would_fall_back_to_the_cpu_is_refused(two_cards, python_of):
    (target,) = targets.select_targets(None, [str(python_of("newest"))], on_gpu=True)
    with pytest.raises(EnvironmentFailedError, match="on the Tesla T4 failed"):
        target.prepare(Job())


def test_workers_share_the_card_and_results_name_it(two_cards, monkeypatch, python_of):
    monkeypatch.setattr(gpus, "require_working", mock.Mock())
    (target,) = targets.select_targets(None, [str(python_of("newest"))], on_gpu=True)
    environment = target.prepare(Job())
    assert (environment.versions["card"], environment.variables()["TF_FORCE_GPU_ALLOW_GROWTH"]) == ("Tesla T4", "true")


def test_the_default_runtimes_are_those_that_have_cuda(two_cards, monkeypatch):
    monkeypatch.delenv("HARNESS_TF", raising=False)
    assert [target.name for target in targets.select_targets(None, [], on_gpu=True)] == ["2.15", WITH_CUDA[-1].name]


@pytest.mark.parametrize(
    "command",
    ["bench --baseline impl:upstream --candidate impl:reference", "conformance", "check model", "diff old new"],
)
def test_no_gpu_fails_before_anything_is_built(project, command):
    project.variables["CUDA_VISIBLE_DEVICES"] = ""
    finished = project.run(*command.split(), "--device", "gpu")
    assert (finished.code, "no GPU" in finished.err) == (3, True)
    assert not Path(project.variables["HARNESS_CACHE"]).exists()


@pytest.mark.parametrize("runtime", WITH_CUDA, ids=lambda runtime: runtime.name)
def test_a_cuda_lock_is_whole_and_differs_from_the_cpus_only_in_tensorflow(runtime):
    host, with_cuda = locks.CUDA_HOST, runtimes.with_cuda(runtime)
    pins = packages.locked(with_cuda, host)
    options = [*locks.uv_options(host, "2.28"), *cuda.INSTALL_OPTIONS]
    resolved = installer.resolve(packages.wanted(with_cuda, host), options, Job(), constraints=pins)
    assert sorted([*resolved, *packages.wanted_alone(runtime, host)]) == sorted(pins), "Run `nox -s locks`."
    assert set(packages.locked(runtime, host)) - set(pins) <= {f"tensorflow-cpu=={runtime.tensorflow}"}
    assert ("nvidia-cudnn" in " ".join(pins), "tensorrt" in " ".join(pins)) == (True, False)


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
        "def test_stray_allocation(benchmark): benchmark(lambda: [sorted(range(9)), tf.zeros(8)])\n"
    )
    run = on_a_second_cpu(tmp_path)
    assert [(result.status, "did not run on CPU:1" in result.detail) for result in run.results] == [
        ("inconclusive", False),
        ("failed", True),
        ("failed", True),
    ]
    assert (run.context["candidate"]["card"], run.context["candidate"]["tf32"]) == ("CPU:1", "true")
    # Two pairs ran, and the first was a rehearsal.
    assert ((tmp_path / "log").read_text(), run.results[0].measures["pairs"]) == ("....", 1)


def test_every_bundled_benchmark_takes_the_device_path(python_of, tmp_path):
    """One worker makes just the first calls, since a whole comparison of them all takes minutes."""
    side = Side("tf:newest", targets.managed(runtimes.select("newest")[0]), "reference")
    layout = Layout(ROOT / "suites", [ROOT / "suites"], tmp_path, ("bench_*.py",))
    request = BenchRequest(layout, "reference", {}, "", False, "CPU:1")
    launch = Launch(side.target.prepare(Job()), "harness.bench.worker", request)
    with start_worker(launch, Job()) as worker:
        endings = {}
        for name in worker.receive(Collection, 300).fingerprints:
            client = BenchWorker("candidate", worker, 300)
            for order in (RunBenchmark(name), MakeFirstCall(proves_device=True), WarmUp(), GoOn()):
                order_all([client], order)
            endings[name] = client.ending
    assert {name: ending.detail for name, ending in endings.items() if ending.status != "passed"} == {}
    assert len(endings) >= 49


def test_kernels_on_a_gpu_are_told_by_their_ops(python_of):
    program = """
from harness.bench.causes.op_profiler import OpTrace, add_planes
from harness.compat.protos import profiler_space
space, trace = profiler_space()(), OpTrace()
plane = space.planes.add(name="/device:GPU:0")
for key, name in enumerate(["", "tf_op", "dense/MatMul:MatMul", "zeros:Fill"]):
    plane.stat_metadata[key].name = name
plane.lines.add(events=[{"stats": [{"metadata_id": 1, "ref_value": op}]} for op in (2, 2, 3)])
add_planes(trace, space)
print(dict(trace.gpu_kernels))
"""
    done = subprocess.run([python_of("newest"), "-B", "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.strip() == "{'MatMul': 2, 'Fill': 1}", done.stderr


def test_each_keras_is_a_benchmark_of_its_own(tmp_path, on_a_second_cpu):
    (tmp_path / "bench_keras.py").write_text("import pytest\ndef test_it(benchmark, keras): pytest.skip('enough')\n")
    names = [result.id.partition("::")[2] for result in on_a_second_cpu(tmp_path, "reference").results]
    assert names == ["test_it with Keras 2", "test_it with Keras 3"]
