import json
import platform
import py_compile
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from harness.report import plots, timings
from harness.results.model import Result, Run
from harness.results.subject import Benchmark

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
    options = ["suites/finalizers", "-o", "python_files=bench_*.py", "--impl=reference", "--benchmark-disable"]
    done = subprocess.run([*pytest_in_a_runtime, *options], cwd=ROOT, env={}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_side_needs_no_numpy_and_extra_info_may_hold_anything(project, tmp_path):
    venv.create(tmp_path / "bare")
    project.write(
        "bench_info.py",
        """
        import pytest
        LOOP = []
        LOOP.append(LOOP)

        @pytest.mark.parametrize("counts", [7, ["a"], {"a": "many", "b": None, "c": float("nan"), "items": 2.5}])
        def test_info(benchmark, counts):
            benchmark.pedantic(int, rounds=2)
            benchmark.extra_info.update({"counts": counts, (1, 2): {(3, 4): 5}, "loop": LOOP, "thing": object()})
        """,
    )
    side = f"python:{tmp_path / 'bare/bin/python'}"
    finished = project.run("bench", "bench_info.py", "--baseline", side, "--candidate", side, "--budget=1", "--json")
    counts = [result["measures"]["candidate"]["counts"] for result in finished.results.values()]
    assert counts == [{}, {}, {"items": 2.5}]
    document = json.loads((project.folder / "reports/latest/benchmarks-candidate.json").read_text())
    assert document["benchmarks"][0]["extra_info"]["(1, 2)"] == "{(3, 4): 5}"


def test_stored_byte_code_is_not_read_so_that_a_fresh_checkout_is_at_no_loss(project):
    project.write("work.py", "SOURCE = 'stored'")
    py_compile.compile(project.folder / "work.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    project.write("work.py", "SOURCE = 'compiled now'")
    project.write("bench_a.py", "import pytest, work\ndef test_a(benchmark): pytest.skip(work.SOURCE)")
    side = f"python:{sys.executable}"
    finished = project.run("bench", "bench_a.py", "--baseline", side, "--candidate", side, "--json")
    assert "compiled now" in finished.results["bench_a.py::test_a"]["detail"]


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
    assert len(list(plots.render(run, [timed("3", version="2.15")]))) == 3


def test_a_file_with_no_benchmark_is_bad_input_beside_one_that_has_some(repository):
    repository.write("bench_typo.py", "def tset_work(benchmark): ...")
    sides = ["--baseline", "git:HEAD", "--candidate", f"python:{sys.executable}"]
    finished = repository.run("bench", "bench_work.py", "bench_typo.py", *sides)
    assert (finished.code, "bench_typo.py holds no benchmark" in finished.err) == (2, True)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc has these thresholds.")
def test_a_benchmark_that_changes_the_allocator_costs_the_next_one_no_page_faults(project):
    project.write(
        "bench_memory.py",
        """
        import ctypes
        def test_changes_it(benchmark):
            ctypes.CDLL(None).mallopt(-3, 1 << 17)
            benchmark.pedantic(bytearray, [8 << 20], rounds=9)
        def test_next(benchmark): benchmark.pedantic(bytearray, [8 << 20], rounds=9, warmup_rounds=4)
        """,
    )
    side = f"python:{sys.executable}"
    finished = project.run("bench", "bench_memory.py", "--baseline", side, "--candidate", side, "--budget=1", "--json")
    first, second = (result["measures"]["baseline"]["page_faults"] for result in finished.results.values())
    assert second < first / 2
