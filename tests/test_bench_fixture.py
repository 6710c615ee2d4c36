"""Files written for pytest-benchmark, under `tfharness bench`."""

import json
import subprocess
import sys

import pytest

from harness.bench import clocks
from harness.bench.comparison import compare
from harness.bench.plan import BenchPlan
from harness.bench.sides import Side
from harness.matrix import targets
from harness.report import folder as report_folder
from harness.workers.jobs import Job

CONFTEST = "def pytest_benchmark_update_machine_info(config, machine_info):\n    machine_info['rack'] = 7\n"
BENCHMARKS = """
import os, textwrap, time
import pytest

IS_NEW = "NEW" in os.environ
clock = [0.0]

@pytest.mark.benchmark(group="sums", min_rounds=2, disable_gc=True)
@pytest.mark.parametrize("size", [999])
def test_reads_itself(benchmark, size):
    assert benchmark(sum, range(size)) == 498501
    assert (benchmark.name, benchmark.group, benchmark.params) == ("test_reads_itself[999]", "sums", {"size": 999})
    assert 0 < benchmark.stats.stats.min <= benchmark.stats["mean"]

def test_woven(benchmark_weave):
    benchmark_weave(textwrap.dedent)
    assert textwrap.dedent(" a") == "a"

def test_pedantic(benchmark):
    calls = []
    benchmark.pedantic(calls.append, ["call"], setup=lambda: calls.append("setup"), rounds=7, warmup_rounds=2)
    assert calls == ["setup", "call"] * 9

def test_last_answer(benchmark):
    assert benchmark.pedantic(iter(range(5)).__next__, rounds=5) == 4

def test_iterations(benchmark):
    calls = []
    benchmark.pedantic(calls.append, [0], rounds=4, iterations=5)
    assert len(calls) == 21

def test_two_sources_of_arguments(benchmark):
    benchmark.pedantic(int, ["1"], setup=lambda: (["2"], {}))

def test_setup_with_iterations(benchmark):
    benchmark.pedantic(int, setup=list, iterations=2)

@pytest.mark.benchmark(cprofile=True)
def test_profiled(benchmark):
    benchmark(textwrap.dedent, " a")
    assert "dedent" in str(benchmark.stats.as_dict()["cprofile"])

def test_only_once(benchmark):
    assert benchmark.pedantic(iter([1]).__next__) == 1

@pytest.mark.benchmark(timer=lambda: clock[0])
def test_slow_to_start(benchmark):
    costs = iter([2.1])
    def call():
        clock[0] += next(costs, 0.02 if IS_NEW else 0.001)
    benchmark(call)

def test_waits(benchmark):
    benchmark(time.sleep, 0.005)

def test_twice(benchmark):
    benchmark(int)
    benchmark(int)
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The first pairs' comparison."""
    folder = tmp_path_factory.mktemp("benchmarks")
    (folder / "conftest.py").write_text(CONFTEST)
    (folder / "bench_all.py").write_text(BENCHMARKS)
    target = targets.users_interpreter(sys.executable, needs_tensorflow=False)
    sides = [Side("old", target), Side("new", target, variables={"NEW": "1"})]
    return compare(sides, BenchPlan([folder], budget=0), {}, Job())


@pytest.fixture(scope="module")
def results(run):
    return {result.id.rpartition("::test_")[2]: result for result in run.results}


@pytest.mark.parametrize(
    "name", ["reads_itself[999]", "woven", "pedantic", "last_answer", "iterations", "profiled", "only_once"]
)
def test_a_test_that_passes_under_pytest_benchmark_is_timed(results, name):
    assert results[name].measures.get("pairs") == 4, results[name].detail


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("twice", "only be used once"),
        ("two_sources_of_arguments", "Keep one"),
        ("setup_with_iterations", "more rounds"),
    ],
)
def test_a_test_that_fails_under_pytest_benchmark_fails(results, name, cause):
    assert (results[name].status, cause in results[name].detail) == ("failed", True)
    assert f"at {results[name].id.partition('::')[0]}:" in results[name].detail


def test_a_single_call_is_not_passed_off_as_a_steady_state(results):
    assert "only_a_first_call" in [finding.kind for finding in results["only_once"].findings]


def test_a_slow_first_call_does_not_hide_the_steady_state(results):
    result = results["slow_to_start"]
    assert (result.status, result.measures["first_call"]["status"]) == ("slower", "same")
    assert result.measures["ratio"] == pytest.approx(20)


@pytest.mark.skipif(not clocks.CAN_PIN, reason="Only Linux has a clock to choose.")
def test_work_that_waits_and_work_with_its_own_timer_are_judged_by_wall_time(results):
    assert [results[name].measures["clock"] for name in ("waits", "slow_to_start")] == ["wall", "wall"]


def test_the_report_holds_each_side_as_pytest_benchmark_writes_it(run, results, tmp_path):
    report_folder.write(run, tmp_path)
    document = json.loads((tmp_path / "benchmarks-candidate.json").read_text())
    entries = {entry["name"]: entry for entry in document["benchmarks"]}
    entry = entries["test_reads_itself[999]"]
    assert (document["machine_info"]["rack"], entry["group"], entry["params"]) == (7, "sums", {"size": 999})
    assert entry["stats"]["median"] == results["reads_itself[999]"].measures["candidate"]["seconds"]
    assert (entry["stats"]["rounds"], "test_twice" in entries) == (4, False)

    files = ["benchmarks-baseline.json", "benchmarks-candidate.json"]
    command = [sys.executable, "-m", "pytest_benchmark", "compare", *files]
    table = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert table.count("test_slow_to_start") == 2
