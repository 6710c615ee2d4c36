"""pytest-benchmark's fixture, made to time one round at a time on the supervisor's orders."""

import contextlib
import cProfile
import functools
import gc
import math
import resource
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeAlias, TypeVar

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from harness.bench import clocks, memory
from harness.bench.causes import op_profiler, python_profiler
from harness.bench.devices import Device
from harness.bench.messages import (
    FirstCall,
    GoOn,
    MakeFirstCall,
    Order,
    Profiled,
    ProfileRound,
    SetUp,
    ShareCore,
    TakeTurn,
    Timed,
    WarmedUp,
    WarmUp,
)
from harness.workers.channel import Channel, expect

CHANNEL = pytest.StashKey[Channel]()
DEVICE = pytest.StashKey[Device]()

_Answer = TypeVar("_Answer")
_Arguments: TypeAlias = tuple[Sequence[object], Mapping[str, object]]


@dataclass(frozen=True)
class _Work(Generic[_Answer]):
    """What a test wants timed. Only `pedantic` limits the rounds, and fixes the calls in each."""

    target: Callable[..., _Answer]
    args: Sequence[object] = ()
    kwargs: Mapping[str, object] = field(default_factory=dict)
    setup: Callable[[], _Arguments | None] | None = None
    teardown: Callable[..., object] | None = None
    rounds: float = math.inf
    warmup_rounds: int = 0
    iterations: int = 1

    def check(self) -> None:
        """Raise ValueError for the options that pytest-benchmark's `pedantic` refuses."""
        for name, least in (("rounds", 1), ("iterations", 1), ("warmup_rounds", 0)):
            count = getattr(self, name)
            if not isinstance(count, int) or count < least:
                raise ValueError(f"benchmark.pedantic got {name}={count!r}. Give a whole number of {least} or more.")
        if self.setup and self.iterations > 1:
            raise ValueError("A `setup` runs once for each round, so give more rounds in place of iterations.")

    def arguments(self) -> _Arguments:
        """Run the set-up, and return the arguments for a round."""
        from_setup = self.setup() if self.setup else None
        if from_setup and (self.args or self.kwargs):
            raise TypeError("benchmark.pedantic got arguments both directly and from `setup`. Keep one of the two.")
        return from_setup or (self.args, self.kwargs)

    def tear_down(self, arguments: _Arguments) -> None:
        """Run the teardown of a round that had those arguments."""
        if self.teardown:
            self.teardown(*arguments[0], **arguments[1])


class SupervisedFixture(BenchmarkFixture):
    """What a test gets as `benchmark`. Only the loops that call its function are ours."""

    def __init__(self, node: pytest.Item, **options: Any) -> None:
        super().__init__(node, **options)
        self._channel = node.config.stash[CHANNEL]
        self._device = node.config.stash[DEVICE]
        self._is_on_host = node.get_closest_marker("host") is not None

    def _raw(self, function: Callable[..., _Answer], /, *args: object, **kwargs: object) -> _Answer:
        return self._serve(_Work(function, args, kwargs))

    def _raw_pedantic(
        self, target: Callable[..., _Answer], kwargs: Mapping[str, object] | None, **options: Any
    ) -> _Answer:
        work = _Work(target, kwargs=kwargs or {}, **options)
        work.check()
        answer = self._serve(work)
        if work.iterations > 1:  # As pytest-benchmark does, for a test that counts its calls.
            _, answer = self._time_round(work, calls=1)
        return answer

    def _serve(self, work: _Work[_Answer]) -> _Answer:
        """Follow the supervisor's orders, and return what the first call gave, or for `pedantic` the last."""
        rounds_left = work.rounds
        if not work.warmup_rounds:
            rounds_left -= 1  # The first call.
        can_use_cpu_time = self._timer is time.perf_counter or isinstance(self._timer, clocks.DerivedTimer)
        self._channel.send(SetUp(rounds_left, can_use_cpu_time))

        first_call, answer = self._first_call(work, self._channel.receive(MakeFirstCall))
        self._channel.send(first_call)

        self._channel.receive(WarmUp)
        for _ in range(work.warmup_rounds - 1):
            self._time_round(work, work.iterations)
        gc.collect()  # So that both sides start equally far from their next collection.
        self._channel.send(WarmedUp())

        seconds, last_answer = [], answer
        while not isinstance(order := self._channel.receive(Order), GoOn):
            if isinstance(order, ProfileRound):
                timed, last_answer = self._profile_round(work, order)
            elif isinstance(order, ShareCore):
                timed, last_answer = self._share_core(work, order)
            else:
                timed, last_answer = self._take_turn(work, expect(order, TakeTurn))
            seconds.append(timed.seconds)
        while len(seconds) < rounds_left < math.inf:  # A pedantic test may count its calls.
            timed, last_answer = self._time_round(work, work.iterations)
            seconds.append(timed.seconds)

        statistics = self._make_stats(work.iterations).stats
        for one_call in seconds or [first_call.seconds]:
            statistics.update(one_call)
        if self.cprofile:
            self._profile(work)
        if work.rounds < math.inf:  # Its set-up may have removed what the earlier calls gave.
            return last_answer
        return answer

    def _profile(self, work: _Work[_Answer]) -> None:
        """Make one more call, whose profile goes into pytest-benchmark's JSON."""
        profile = cProfile.Profile()
        self._time_round(replace(work, target=functools.partial(profile.runcall, work.target)), calls=1)
        self._save_cprofile(profile)

    def _first_call(self, work: _Work[_Answer], order: MakeFirstCall) -> tuple[FirstCall, _Answer]:
        self._device.reset_peak()
        resident_bytes = memory.reset_peak()
        device = self._device if order.proves_device and not self._is_on_host else Device()
        with device.watched() as trace:
            timed, answer = self._time_round(work, work.iterations)
        first_call = FirstCall(timed.seconds, max(0, memory.peak() - resident_bytes), self._device.peak())
        device.check_used(answer, trace)
        return first_call, answer

    def _profile_round(self, work: _Work[_Answer], order: ProfileRound) -> tuple[Timed, _Answer]:
        """Profile a round, and report it. A collection of garbage would be blamed on whatever it interrupted."""
        calls = order.calls * work.iterations
        arguments = work.arguments()
        with _no_collections():
            if not order.of_ops:
                profiler = python_profiler.new_profiler()
                profiled_work = replace(work, target=python_profiler.under(profiler, work.target))
                with clocks.following(self._timer, profiler):
                    timed, answer = self._time_calls(profiled_work, arguments, calls)
                profiled = Profiled(calls, timed, functions=python_profiler.read(profiler))
            else:
                with op_profiler.traced() as trace:
                    timed, answer = self._time_calls(work, arguments, calls)
                is_all_timed = self._timer is time.perf_counter  # TensorFlow's profiler cannot pause with a timer.
                profiled = Profiled(calls, timed, ops=dict(trace.seconds) if is_all_timed else {})
        work.tear_down(arguments)
        self._channel.send(profiled)
        return timed, answer

    def _take_turn(self, work: _Work[_Answer], order: TakeTurn) -> tuple[Timed, _Answer]:
        """Time a round in wall time, and report it."""
        if order.first_core is not None:
            clocks.move_to(order.first_core)
        for _ in range(order.warm_ups):
            work.target(*work.args, **work.kwargs)
        timed, answer = self._time_round(work, order.calls * work.iterations, measures_demand=order.measures_demand)
        self._channel.send(timed)
        return timed, answer

    def _share_core(self, work: _Work[_Answer], order: ShareCore) -> tuple[Timed, _Answer]:
        """Time a round in CPU time, and report it."""
        with clocks.pinned_to(order.core):
            timed, answer = self._time_round(work, order.calls * work.iterations, time.process_time)
            self._channel.send(timed)
            clocks.keep_the_core_busy(until=self._channel.has_order)
        return timed, answer

    def _time_round(
        self,
        work: _Work[_Answer],
        calls: int,
        clock: Callable[[], float] = time.perf_counter,
        measures_demand: bool = False,
    ) -> tuple[Timed, _Answer]:
        arguments = work.arguments()
        timed, answer = self._time_calls(work, arguments, calls, clock, measures_demand)
        work.tear_down(arguments)
        return timed, answer

    def _time_calls(
        self,
        work: _Work[_Answer],
        arguments: _Arguments,
        calls: int,
        clock: Callable[[], float] = time.perf_counter,
        measures_demand: bool = False,
    ) -> tuple[Timed, _Answer]:
        args, kwargs = arguments
        target, timer = work.target, self._timer_on(clock)
        demand = clocks.Demand()
        collector = _no_collections() if self._disable_gc else contextlib.nullcontext()
        self._device.wait()
        usage_before = resource.getrusage(resource.RUSAGE_SELF)
        with collector, demand.measured() if measures_demand else contextlib.nullcontext():
            clock_at_start, timer_at_start = clock(), timer()
            for _ in range(calls):
                answer = target(*args, **kwargs)
            self._device.wait()
            seconds, elapsed = timer() - timer_at_start, clock() - clock_at_start
        timed = Timed(float(seconds / calls), elapsed, demand.cores, demand.cpu_seconds / calls)
        if timer is not clock:
            return timed, answer
        usage = resource.getrusage(resource.RUSAGE_SELF)
        system_seconds, page_faults = usage.ru_stime - usage_before.ru_stime, usage.ru_minflt - usage_before.ru_minflt
        return replace(timed, system_seconds=system_seconds / calls, page_faults=page_faults / calls), answer

    def _timer_on(self, clock: Callable[[], float]) -> Callable[[], float]:
        """Return the test's timer, running on `clock` if it can."""
        if self._timer is time.perf_counter:
            return clock
        if isinstance(self._timer, clocks.DerivedTimer):
            self._timer.now = clock
        return self._timer


@contextlib.contextmanager
def _no_collections() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
