"""Where the time moved, in profiles that are made up and in real ones of large changes."""

import sys
from types import SimpleNamespace

import pytest

from harness.bench.causes.attribution import RUNTIME, ProfiledSide, moves_between
from harness.bench.causes.findings import with_causes
from harness.bench.causes.op_profiler import OpTrace, add_planes
from harness.bench.causes.profile import ROOT, Calls, Function, Op
from harness.bench.comparison import compare
from harness.bench.messages import Profiled, Timed
from harness.bench.plan import BenchPlan
from harness.bench.samples import Figures, Sample
from harness.bench.sides import Side
from harness.matrix import runtimes, targets
from harness.report import markdown, page
from harness.results.model import Result
from harness.results.subject import Benchmark
from harness.workers.jobs import Job

EXECUTE = "quick_execute (tensorflow/python/eager/execute.py)"


def side(*calls, ops=None, speed=1.0):
    """Each call is a caller, a callee, a count and the callee's own seconds. Callees come after their callers."""
    functions = {ROOT: Function(Calls(1))}
    for caller, callee, count, own in reversed(calls):
        function = functions.setdefault(callee, Function())
        whole = own * speed + sum(each.seconds for each in function.callees.values())
        functions.setdefault(caller, Function()).callees[callee] = Calls(count, whole, own * speed)
        function.calls.count += count
        function.calls.seconds += whole
        function.calls.own_seconds += own * speed
    seconds = sum(own for *_, own in calls)
    op_rounds = [Profiled(1, Timed(seconds, seconds), ops=ops)] if ops else []
    return ProfiledSide(seconds, [Profiled(1, Timed(seconds), functions)], op_rounds)


def program(parse=1.0, loads=10, spin=1.0, speed=1.0):
    return side(
        *[(ROOT, "parse", 1, parse), (ROOT, "rank", 1, 5.0), ("parse", "loads", loads, loads / 10)],
        *[("parse", "spin", 1, 1.0), ("rank", "spin", 1, spin)],
        speed=speed,
    )


@pytest.mark.parametrize(
    ("change", "where"), [({"parse": 1.5}, "parse"), ({"loads": 15}, "parse → loads"), ({"spin": 1.5}, "rank → spin")]
)
def test_a_function_answers_for_its_own_lines_and_its_calls_whatever_the_machines_speed(change, where):
    first, *others = moves_between(program(**change, speed=1.3), program())
    assert (first.where, first.seconds) == (where, pytest.approx(0.5))
    assert sum(move.seconds for move in others) == pytest.approx(0)


def test_an_op_takes_its_time_from_the_function_that_waits_for_it():
    def model(matmul, in_runtime):
        ops = {Op("MatMul", "a"): 1.0, Op("MatMul", "b"): matmul, Op("Relu", "c"): 1.0}
        return side((ROOT, EXECUTE, 1, sum(ops.values()) + in_runtime), ops=ops)

    moves = moves_between(model(4.0, 2.0), model(1.0, 1.0))
    assert [(move.where, move.node, move.seconds) for move in moves] == [("op MatMul", "b", 3), (RUNTIME, "", 1)]


@pytest.mark.parametrize(
    ("plain", "of_onednn"),
    [
        ("MatMul", "_MklMatMul"),
        ("_FusedConv2D", "_MklNativeFusedConv2D"),
        ("FusedBatchNormV3", "_MklNativeFusedBatchNormV3"),
    ],
)
def test_an_op_is_the_same_with_and_without_onednn(plain, of_onednn):
    names = {key: SimpleNamespace(name=f"block/out:{op_type}") for key, op_type in enumerate([plain, of_onednn])}
    events = [SimpleNamespace(metadata_id=key, offset_ps=key, duration_ps=1) for key in names]
    plane = SimpleNamespace(name="/host:CPU", event_metadata=names, lines=[SimpleNamespace(events=events)])
    trace = OpTrace()
    add_planes(trace, SimpleNamespace(planes=[plane]))
    assert trace.runs == {plain.removeprefix("_"): 2}


def test_a_move_that_the_rounds_do_not_agree_on_is_noise():
    rounds = [program(parse=1.5), program(loads=15), program(spin=1.5)]
    slower = ProfiledSide(rounds[0].seconds, [each.function_rounds[0] for each in rounds], [])
    quicker = program()._replace(function_rounds=program().function_rounds * 3)
    assert [move for move in moves_between(slower, quicker) if move.seconds > 1e-9] == []


@pytest.mark.parametrize("is_slower", [True, False])
def test_time_in_the_system_counts_in_either_direction(is_slower):
    sides = [program(), program(parse=2.0)]
    figures = [Figures(1, 1, 0, 0, {}, *usage) for usage in ((0.1, 0), (0.7, 1e6))]
    if not is_slower:
        sides, figures = sides[::-1], figures[::-1]
    timed, samples = Result(Benchmark("a"), "2.22", "slower"), [Sample(*figures, 0.0)] * 4
    with_one_dissent = with_causes(timed, [*samples, Sample(figures[0], figures[0], 0.0)], *sides)
    assert [finding.facts["where"] for finding in with_one_dissent.findings] == ["parse"]
    result = with_causes(timed, samples, *sides)
    shares = [(finding.kind, finding.facts["where"], finding.facts["share"]) for finding in result.findings]
    assert shares == [("time_moved", "parse", 1), ("time_moved", "the system, on page faults", 0.6)]
    rises = {frame["where"]: frame["rise"] for frame in result.measures["flame"]}
    assert (rises["parse"], rises["rank"]) == (0.1, 0)


PYTHON = """
import os, sys, time, pytest
from harness.bench.clocks import PausableTimer
TIMES, TIMER = 30 if "NEW" in os.environ else 1, PausableTimer()

def innocent(): time.sleep(0.002)
def guilty(): time.sleep(0.001 * TIMES)
def left_out(): time.sleep(0.002 * TIMES)

def test_plain(benchmark): benchmark.pedantic(lambda: (innocent(), guilty()), rounds=12)

@pytest.mark.benchmark(timer=TIMER)
def test_paused(benchmark):
    def work():
        with TIMER.paused(): left_out()
        innocent(), guilty()
    benchmark.pedantic(work, rounds=12)

def test_crashes_when_profiled(benchmark):
    def work():
        if "_timed_call" in str(sys._getframe(1)): os._exit(1)
        time.sleep(0.001 * TIMES)
    benchmark.pedantic(work, rounds=12)
"""
TENSORFLOW = """
import os, tensorflow as tf

def test_graph(benchmark):
    size = 60_000 if "NEW" in os.environ else 1000
    function = tf.function(lambda x: tf.as_string(x + 1, name="spell")[0], autograph=False)
    benchmark.pedantic(function, [tf.range(size)], rounds=12)
"""


def compared(folder, source, target):
    (folder / "bench_it.py").write_text(source)
    sides = [Side("old", target), Side("new", target, variables={"NEW": "1"})]
    return compare(sides, BenchPlan([folder], budget=0), {}, Job())


@pytest.fixture
def any_ratio_is_a_change(monkeypatch):
    """Two pairs then give a verdict, however busy the machine is."""
    monkeypatch.setattr("harness.bench.sample_store.LOOKS", (2,))
    monkeypatch.setattr("harness.bench.verdicts._margin", lambda *arguments: 0.0)


def test_a_slower_function_is_named_in_every_form_of_the_report(tmp_path, any_ratio_is_a_change):
    run = compared(tmp_path, PYTHON, targets.users_interpreter(sys.executable, needs_tensorflow=False))
    plain, paused, crashes = run.results
    assert [result.findings[1].facts["where"] for result in (plain, paused)] == ["guilty (bench_it.py)"] * 2
    assert "left_out" not in str(paused.measures["flame"])
    assert (crashes.status, crashes.findings[-1].kind) == ("slower", "time_not_located")
    assert "% ` | ` guilty (bench_it.py) ` |" in markdown.render(run)
    assert 'title="guilty (bench_it.py): ' in page.render(run)


def test_a_slower_op_is_named_with_its_node(tmp_path, any_ratio_is_a_change):
    (result,) = compared(tmp_path, TENSORFLOW, targets.managed(runtimes.select("newest")[0])).results
    first = next(finding for finding in result.findings if finding.kind == "time_moved")
    assert (first.facts["where"], first.op, first.node) == ("op AsString", "AsString", "spell")
