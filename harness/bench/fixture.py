"""The `benchmark` fixture of pytest-benchmark, timed one round at a time on the supervisor's orders."""

import contextlib
import gc
import re
import resource
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness.bench.devices import Device

Event = dict[str, Any]


class Benchmark:
    enabled, disabled = True, False

    def __init__(
        self, send: Callable[[Event], None], receive: Callable[[], Event], device: Device, options: dict[str, Any]
    ) -> None:
        """`options` are those of the `benchmark` mark, and `on_host` if the work needs no device."""
        self._send, self._receive, self._device, self._options = send, receive, device, options
        self._timer = options.get("timer", time.perf_counter)
        self.group = options.get("group")
        self.extra_info: dict[str, Any] = {}
        self.was_used = False

    def __call__(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return self.pedantic(function, args, kwargs)

    def pedantic(
        self,
        target: Callable[..., Any],
        args: Any = (),
        kwargs: Any = None,
        setup: Callable[[], Any] | None = None,
        teardown: Callable[..., Any] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """The supervisor sets the rounds and iterations, so that both sides get the same."""
        if self.was_used:
            raise RuntimeError("A test may use `benchmark` once. Split it in two.")
        self.was_used = True

        def timed(calls: int) -> tuple[float, Any]:
            positional, named = (setup and setup()) or (args, kwargs or {})
            self._device.wait()
            with self._collector():
                start = self._timer()
                for _ in range(calls):
                    result = target(*positional, **named)
                self._device.wait()
                seconds = self._timer() - start
            if teardown:
                teardown(*positional, **named)
            return seconds / calls, result

        self._send({"event": "set up"})
        self._receive()  # The first call is timed, so it waits until the other side is idle.
        self._device.reset_peak()
        before = _reset_peak_memory()
        seconds, result = timed(1)
        peaks = {"peak_bytes": max(0, _peak_memory() - before), "device_peak_bytes": self._device.peak()}
        if not self._options.get("on_host"):
            self._device.check_used(result)
        for _ in range(warmup_rounds):
            timed(1)
        self._send({"event": "ready", "first_seconds": seconds, "can_repeat": not (setup or teardown), **peaks})
        while calls := self._receive()["calls"]:
            self._send({"event": "timed", "seconds": timed(calls)[0]})
        return result

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"tfharness bench has no benchmark.{name}. Use benchmark(...) or benchmark.pedantic(...).")

    @contextlib.contextmanager
    def _collector(self) -> Iterator[None]:
        if self._options.get("disable_gc"):
            gc.disable()
        try:
            yield
        finally:
            gc.enable()


def _reset_peak_memory() -> int:
    """Where Linux allows it, the peak falls to what is resident now."""
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
    return _peak_memory()


def _peak_memory() -> int:
    with contextlib.suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text()):
            return int(found[1]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
