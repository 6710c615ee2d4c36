"""The statistics of `bench`, and its choice of a clock, on figures that are made up."""

import dataclasses
import math
import random
from unittest import mock

import pytest

from harness.bench import noise, verdicts
from harness.bench.clocks import Clock
from harness.bench.figures import Standards, is_final, judge_samples
from harness.bench.messages import Timed
from harness.bench.plan import BenchPlan
from harness.bench.rounds import Round
from harness.bench.sample_store import BenchmarkSamples, SampleStore
from harness.bench.samples import Figures, Sample
from harness.bench.trial import Trial, clock_for, run_trial
from harness.report import timings
from harness.results.model import Run


def sequential_status(generator, true_ratio, noise):
    ratios = [generator.gauss(math.log(true_ratio), noise) for _ in range(verdicts.LOOKS[-1])]
    statuses = (verdicts.judge(ratios[:count], 10, 0.03).status for count in verdicts.LOOKS)
    return next((status for status in statuses if status != "inconclusive"), "inconclusive")


def test_verdicts_keep_their_error_rates_on_simulated_noise():
    generator = random.Random(0)
    runs = [{sequential_status(generator, 1.0, 0.15) for _ in range(10)} for _ in range(200)]
    assert sum(bool(run & {"slower", "faster"}) for run in runs) <= 10
    assert sum(sequential_status(generator, 1.1, 0.03) == "slower" for _ in range(200)) >= 195
    assert sum(sequential_status(generator, 1.03, 0.015) == "same" for _ in range(200)) <= 10


def first_look(generator, draws):
    """The verdicts of a run with no change, at four pairs. Each of `draws` gives one benchmark's noise."""
    samples = [[draw(generator) for _ in range(4)] for draw in draws]
    typical = noise.typical_variance(samples)
    return [verdicts.judge(each, len(samples), 0.03, typical) for each in samples]


def two_speeds(generator):
    return generator.choice([0, 0.05]) - generator.choice([0, 0.05]) + generator.gauss(0, 0.002)


def normal(spread):
    return lambda generator: generator.gauss(0, spread)


@pytest.mark.parametrize(
    "draws",
    [[two_speeds] * 28, [normal(0.017)] * 28, [normal(0.01)] * 20 + [normal(0.03)] * 5 + [normal(0.15)] * 3],
    ids=["two speeds", "alike", "a few far noisier"],
)
def test_sharing_the_variance_keeps_false_alarms_under_one_run_in_twenty(draws):
    generator = random.Random(0)
    runs = [{verdict.status for verdict in first_look(generator, draws)} for _ in range(300)]
    assert sum(bool(run & {"slower", "faster"}) for run in runs) <= 15


def test_sharing_the_variance_narrows_an_interval_and_needs_several_benchmarks():
    pairs = [0.08, 0.10, 0.12, 0.10]
    alone, among_others = (verdicts.judge(pairs, 28, 0.03, noise.typical_variance([pairs] * n)) for n in (3, 28))
    assert (alone.status, among_others.status) == ("inconclusive", "slower")
    assert among_others.smallest_visible < alone.smallest_visible / 3


@pytest.mark.parametrize(("ratio", "status"), [(1.0, "same"), (1.028, "small"), (0.972, "small"), (1.08, "slower")])
def test_a_change_near_the_least_effect_is_shown_to_be_small(ratio, status):
    pairs = [math.log(ratio) + error for error in (0.01, -0.01, 0.0) * 4]
    assert verdicts.judge(pairs, 28, 0.03).status == status


def test_a_real_change_below_the_least_effect_is_the_same_and_noise_is_inconclusive():
    assert verdicts.judge([0.0100, 0.0101, 0.0099, 0.0100], 1, 0.03).status == "same"
    noisy = verdicts.judge([0.2, -0.2, 0.1, -0.1], 1, 0.03)
    assert (noisy.status, noisy.smallest_visible > 0.5) == ("inconclusive", True)


def test_the_interval_beside_same_is_within_the_least_effect():
    verdict = verdicts.judge([0.004, -0.004, 0.003, -0.003], 30, 0.03)
    assert (verdict.status, 0.97 < verdict.low < verdict.high < 1.03) == ("same", True)


def test_memory_counts_only_if_every_pair_shows_a_large_rise():
    large = (0, 100 << 20)
    assert [verdicts.needs_more_memory([large, pair]) for pair in (large, (0, 1 << 20))] == [True, False]


@pytest.mark.parametrize(
    ("demands", "clock"),
    [
        pytest.param((1.0, 0.995), Clock.CPU, id="both compute"),
        pytest.param((1.03, 1.09), Clock.CPU, id="both hand a little to a pool"),
        pytest.param((1.2, 1.0), Clock.WALL, id="one lost a little of its threads"),
        pytest.param((0.1, 0.1), Clock.WALL, id="both wait"),
        pytest.param((1.0, 0.95), Clock.WALL, id="one waits a little"),
        pytest.param((1.9, 1.9), Clock.WALL, id="both use threads"),
        pytest.param((1.9, 1.0), Clock.WALL, id="one lost its threads"),
    ],
)
def test_cpu_time_judges_only_where_it_stands_for_wall_time(demands, clock):
    assert clock_for(demands, least_effect=0.03) is clock


def sample(**changes):
    usual = {"seconds": 1.0, "first_seconds": 1.0, "peak_bytes": 0, "device_peak_bytes": 0, "counts": {"ops": 133}}
    return Sample(Figures(**usual), Figures(**usual | {"seconds": 0.94} | changes), math.log(0.94))


@pytest.mark.parametrize(
    ("changes", "subject", "figures"),
    [
        ({"counts": {"ops": 138}}, "ops", ("133", "138")),
        ({"peak_bytes": 100 << 20}, "memory", ("0 MiB", "100 MiB")),
        ({"first_seconds": 2.0}, "first call", ("1 s", "2 s")),
    ],
)
def test_a_slower_that_is_not_about_the_steady_state_has_a_row_of_its_own(changes, subject, figures):
    result = judge_samples("b", "2.22", [sample(**changes)] * 4, Trial(Clock.CPU), Standards(1, 0.03))
    result.measures["fingerprint"] = "f"
    assert (result.status, "0.94" in result.detail) == ("slower", False)
    assert [(row.name, row.status, row.figures[:2]) for row in timings.rows(Run("bench", [result]))] == [
        ("b", "faster", ("1 s", "940 ms")),
        (f"b ({subject})", "slower", figures),
    ]


def samples_of(*ratios):
    return [dataclasses.replace(sample(), log_ratio=math.log(ratio)) for ratio in ratios]


@pytest.mark.parametrize(
    ("ratios", "ends"),
    [
        ([1.04, 1.045, 1.05, 1.055], False),
        ([0.945, 0.95, 0.955, 0.96], False),
        ([1.03, 1.06] * 3, False),
        ([1.03, 1.06] * 4, True),
        ([1.04, 1.045, 1.05, 1.055, 1.04, 1.055], True),
        ([1.14, 1.145, 1.15, 1.155], True),
    ],
)
def test_a_change_that_few_pairs_barely_show_gets_more(ratios, ends):
    result = judge_samples("b", "2.22", samples_of(*ratios), Trial(Clock.CPU), Standards(1, 0.03))
    assert (result.status in ("slower", "faster"), is_final(result, 0.03)) == (True, ends)


def test_work_that_waits_borrows_no_noise_from_threads_on_a_busy_machine():
    threaded = BenchmarkSamples("f", samples_of(0.7, 1.4, 0.9, 1.2), Trial(Clock.WALL, (1.9, 1.9)))
    waiting = BenchmarkSamples("f", samples_of(1.099, 1.1, 1.1, 1.101), Trial(Clock.WALL, (0.1, 0.1)))
    entries = {"waiting": waiting, **dict.fromkeys("abcd", threaded)}
    statuses = [result.status for result in SampleStore(BenchPlan([]), "2.22", entries=entries).results()]
    assert statuses == ["slower", *["inconclusive"] * 4]


def test_a_verdict_stands_until_its_own_benchmark_has_more_pairs():
    entries = {name: BenchmarkSamples("f", samples_of(0.99, 1.0, 1.0, 1.01), Trial(Clock.CPU)) for name in "abcd"}
    entries["bare"] = BenchmarkSamples("f", samples_of(1.035, 1.04, 1.04, 1.045), Trial(Clock.CPU))
    sample_store = SampleStore(BenchPlan([]), "2.22", entries=entries)
    sample_store.look()
    for name in "abcd":
        entries[name].samples += samples_of(0.8, 1.2)
    assert sample_store.results()[-1].status == "slower"
    entries["bare"].samples += samples_of(1.04, 1.04)
    assert sample_store.results()[-1].status == "inconclusive"


def test_a_slow_benchmark_waits_while_time_is_short_but_always_gets_its_first_pairs():
    entries = {
        name: BenchmarkSamples("f", [sample()] * 4, cost=cost) for name, cost in {"slow": 40, "a": 1, "b": 2}.items()
    }
    sample_store = SampleStore(BenchPlan([]), "2.22", entries=entries)
    assert [sample_store.worth_sampling(seconds) for seconds in (120, 50, 0)] == [["slow", "a", "b"], ["a", "b"], []]
    entries["slow"].samples.pop()
    assert sample_store.worth_sampling(0) == ["slow"]


def test_a_benchmark_with_no_answer_goes_before_a_quicker_one_that_has_one():
    entries = {
        name: BenchmarkSamples("f", [sample()] * 4, cost=cost) for name, cost in {"open": 10, "small": 1}.items()
    }
    entries["small"].latest = mock.Mock(status="small")
    sample_store = SampleStore(BenchPlan([]), "2.22", entries=entries)
    assert [sample_store.worth_sampling(seconds) for seconds in (19, 90, 102)] == [["small"], ["open"], list(entries)]


@pytest.mark.parametrize(("cpu_seconds", "expected"), [((1.0, 1.6), (1.0, 1.0)), ((1.0, 5.0), (1.0, 5.0))])
def test_only_a_large_gap_in_cpu_time_gives_one_side_more_calls(monkeypatch, cpu_seconds, expected):
    a_round = Round(*(Timed(seconds=9.0, elapsed=9.0, demand=1.0, cpu_seconds=cpu) for cpu in cpu_seconds))
    monkeypatch.setattr("harness.bench.trial.measure_demand", lambda pair: a_round)
    trial, _ = run_trial(mock.Mock(rounds_left=1), least_effect=0.03)
    assert (trial.clock, trial.seconds_for_a_call) == (Clock.CPU, expected)
