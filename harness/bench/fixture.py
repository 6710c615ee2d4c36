"""The `benchmark` fixture of pytest-benchmark, timed one round at a time on the supervisor's orders."""

import contextlib
import gc
import re
import resource
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeAlias, TypeVar

import pytest

from harness.bench.devices import Device
from harness.bench.messages import Ready, SetUp, TimeCalls, Timed
from harness.matrix.channel import Channel

_Answer = TypeVar("_Answer")
_Arguments: TypeAlias = tuple[Sequence[object], Mapping[str, object]]


@dataclass(frozen=True)
class BenchmarkOptions:
    """What a test's marks ask for. `on_host` says that its work needs no device."""

    timer: Callable[[], float]
    group: str | None
    disable_gc: bool
    on_host: bool

    @classmethod
    def of(cls, test: pytest.Item) -> "BenchmarkOptions":
        """Return the options in the `benchmark` and `host` marks of a test."""
        options = test.get_closest_marker("benchmark", pytest.mark.benchmark.mark).kwargs
        return cls(
            timer=options.get("timer", time.perf_counter),
            group=options.get("group"),
            disable_gc=options.get("disable_gc", False),
            on_host=test.get_closest_marker("host") is not None,
        )


class Benchmark:
    """What a test gets as `benchmark`."""

    enabled = True
    disabled = False

    def __init__(self, channel: Channel, device: Device, options: BenchmarkOptions) -> None:
        self._channel = channel
        self._device = device
        self._options = options
        self._was_used = False
        self.group = options.group
        self.extra_info: dict[str, Any] = {}

    def __call__(self, function: Callable[..., _Answer], /, *args: object, **kwargs: object) -> _Answer:
        """Time `function(*args, **kwargs)`, and return what its first call gave."""
        return self.pedantic(function, args, kwargs)

    def pedantic(
        self,
        target: Callable[..., _Answer],
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
        setup: Callable[[], _Arguments | None] | None = None,
        teardown: Callable[..., object] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> _Answer:
        """Time `target` between an untimed `setup` and `teardown`, and return what its first call gave.

        The supervisor sets the rounds and iterations, so that both sides get the same.
        """
        if self._was_used:
            raise RuntimeError("A test may use `benchmark` once. Split it in two.")
        self._was_used = True

        def time_round(calls: int) -> tuple[float, _Answer]:
            positional, named = args, kwargs or {}
            if setup and (arguments := setup()):
                positional, named = arguments
            self._device.wait()
            with self._collector():
                start = self._options.timer()
                for _ in range(calls):
                    answer = target(*positional, **named)
                self._device.wait()
                seconds = self._options.timer() - start
            if teardown:
                teardown(*positional, **named)
            return float(seconds / calls), answer

        self._channel.send(SetUp())
        self._channel.receive(TimeCalls)
        self._device.reset_peak()
        resident_bytes = _reset_peak_memory()
        first_seconds, answer = time_round(1)
        peak_bytes = max(0, _peak_memory() - resident_bytes)
        ready = Ready(first_seconds, not (setup or teardown), peak_bytes, self._device.peak())
        if not self._options.on_host:
            self._device.check_used(answer)
        for _ in range(warmup_rounds):
            time_round(1)
        self._channel.send(ready)
        while calls := self._channel.receive(TimeCalls).count:
            self._channel.send(Timed(time_round(calls)[0]))
        return answer

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"tfharness bench has no benchmark.{name}. Use benchmark(...) or benchmark.pedantic(...).")

    @contextlib.contextmanager
    def _collector(self) -> Iterator[None]:
        if self._options.disable_gc:
            gc.disable()
        try:
            yield
        finally:
            gc.enable()


def _reset_peak_memory() -> int:
    """Return the peak in bytes, after lowering it to what is resident now where Linux allows that."""
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
    return _peak_memory()


def _peak_memory() -> int:
    with contextlib.suppress(OSError):
        if high_water_mark := re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text()):
            return int(high_water_mark[1]) * 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if sys.platform == "darwin":
        return peak
    return peak * 1024
