"""The turns that two sides take on the wall clock."""

import itertools
import math
import os
import random
import statistics
from unittest import mock

import pytest

from harness.bench import clocks
from harness.bench.client import BenchWorker
from harness.bench.messages import SetUp, Timed
from harness.bench.rounds import Pair, in_turns


class PretendWorker:
    """Its calls take each of `seconds` in turn, over and over."""

    def __init__(self, *seconds):
        self.orders = []
        self.calls = itertools.cycle(seconds)

    def order(self, order):
        self.orders.append(order)

    def receive(self, kind, timeout):
        turn = self.orders[-1]
        timed = list(itertools.islice(self.calls, turn.warm_ups, turn.warm_ups + turn.calls))
        return Timed(statistics.fmean(timed), elapsed=sum(timed))


@pytest.fixture(autouse=True)
def seeded_and_on_a_clock_that_counts_rounds(monkeypatch):
    monkeypatch.setattr("harness.bench.rounds.random", random.Random(0))
    monkeypatch.setattr("harness.bench.rounds.time", mock.Mock(monotonic=itertools.count().__next__))


def rounds_of(baseline, candidate, allowed=math.inf):
    pair = Pair(BenchWorker("baseline", baseline, 1), BenchWorker("candidate", candidate, 1))
    for client in pair:
        client.set_up, client.rounds_left = SetUp(allowed, can_use_cpu_time=True), allowed
    return in_turns(pair, seconds=40)


@pytest.mark.parametrize(("usable", "drawn"), [([4, 5, 6], {4, 5}), ([3], {3}), ([], {None})])
def test_both_sides_start_on_one_core_that_changes_from_turn_to_turn(monkeypatch, usable, drawn):
    monkeypatch.setattr(clocks, "CAN_PIN", bool(usable))
    monkeypatch.setattr(clocks.os, "sched_getaffinity", lambda _: set(usable), raising=False)
    workers = PretendWorker(0.001), PretendWorker(0.001)
    rounds_of(*workers)
    baseline, candidate = ([order.first_core for order in worker.orders] for worker in workers)
    assert (baseline, set(baseline)) == (candidate, drawn)


def test_a_short_call_is_warmed_up_and_a_long_one_is_not():
    workers = PretendWorker(0.001), PretendWorker(1.0)
    rounds_of(*workers)
    assert [worker.orders[-1].warm_ups > 0 for worker in workers] == [True, False]


def test_a_pedantic_test_gets_only_the_calls_that_it_allows():
    worker = PretendWorker(0.001)
    rounds_of(worker, PretendWorker(0.001), allowed=5)
    assert [(order.warm_ups, order.calls) for order in worker.orders] == [(0, 1)] * 5


@pytest.mark.parametrize(("seconds", "period"), [(0.0005, 2), (0.0005, 4), (0.0001, 20), (0.00001, 200)])
def test_a_cost_that_only_some_calls_have_is_in_the_median_round(seconds, period):
    twice_as_slow = PretendWorker(*[seconds] * (period - 1), seconds * (period + 1))
    rounds = rounds_of(PretendWorker(seconds), twice_as_slow)
    assert statistics.median(new.seconds / old.seconds for old, new in rounds) == pytest.approx(2, rel=0.1)


@pytest.mark.skipif(not clocks.CAN_PIN, reason="Only Linux lets a thread choose its core.")
def test_a_thread_that_was_moved_keeps_all_its_cores():
    cores = os.sched_getaffinity(0)
    clocks.move_to(max(cores))
    assert os.sched_getaffinity(0) == cores
