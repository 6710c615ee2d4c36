"""The ops that TensorFlow's own profiler sees, inside a worker."""

import contextlib
import importlib
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from harness.bench.causes.profile import Op, OpProfile

if TYPE_CHECKING:  # It needs NumPy, which a side with benchmarks of its own may lack.
    from harness.compat.types import Proto

_EVERY_OP = 3  # A lower level leaves out the ops that TensorFlow takes to be cheap.
_PICOSECOND = 1e-12
# oneDNN renames its kernels: MatMul to _MklMatMul, and _FusedConv2D to _MklNativeFusedConv2D.
_OP_EVENT = re.compile(r"(?P<node>[\w./>-]*):(?:_Mkl(?:Native)?|_(?=Fused))?(?P<type>_?[A-Z]\w*)")
# An eager op has no event for its kernel. A function that it calls has events for its own ops, on other threads.
_EAGER_EVENT = re.compile(r"EagerLocalExecute: (?!\w*PartitionedCall)(?P<type>_?[A-Z]\w*)")
_XLA_EVENT = re.compile(r"(?P<node>__inference_\S+?)(_\d+)?:__inference_\S+")


@dataclass
class OpTrace:
    """What ran during some work.

    Attributes:
        seconds: The time of each op on the host. For an op on a GPU, that is only the time to launch it.
        runs: How often each type of op ran, on any device.
        gpu_kernels: How many kernels each type of op ran on a GPU.
    """

    seconds: OpProfile = field(default_factory=lambda: defaultdict(float))
    runs: Counter[str] = field(default_factory=Counter)
    gpu_kernels: Counter[str] = field(default_factory=Counter)


@contextlib.contextmanager
def traced(on_gpu: bool = False) -> Iterator[OpTrace]:
    """Give a trace, which is filled on leaving. It stays empty in a process that has not imported TensorFlow."""
    trace = OpTrace()
    if not hasattr(sys.modules.get("tensorflow"), "profiler"):
        yield trace
        return
    profiler = sys.modules["tensorflow"].profiler.experimental
    options = profiler.ProfilerOptions(_EVERY_OP, python_tracer_level=0, device_tracer_level=int(on_gpu))
    with tempfile.TemporaryDirectory() as folder:
        with profiler.Profile(folder, options):
            yield trace
        for file in Path(folder).rglob("*.xplane.pb"):
            space = importlib.import_module("harness.compat.protos").profiler_space().FromString(file.read_bytes())
            add_planes(trace, space)


def add_planes(trace: OpTrace, space: "Proto") -> None:
    """Add what an XSpace proto holds. It has a plane for each device, and in that a line for each thread or stream."""
    for plane in space.planes:
        if plane.name.startswith("/device:GPU"):
            trace.gpu_kernels.update(op.type for op in _ops_of_kernels(plane))
        else:
            ops = {key: op for key, metadata in plane.event_metadata.items() if (op := _op_named(metadata.name))}
            for line in plane.lines:
                _add_thread(trace, line, ops)


def _add_thread(trace: OpTrace, line: "Proto", ops: dict[int, Op]) -> None:
    """An op that runs within another, as in a loop or a function, takes its time from that one."""
    running: list[tuple[Op, int]] = []
    events = [event for event in line.events if event.metadata_id in ops]
    for event in sorted(events, key=lambda event: (event.offset_ps, -event.duration_ps)):
        while running and running[-1][1] <= event.offset_ps:
            running.pop()
        op, seconds = ops[event.metadata_id], event.duration_ps * _PICOSECOND
        if running:
            trace.seconds[running[-1][0]] -= seconds
        trace.seconds[op] += seconds
        trace.runs[op.type] += 1
        running.append((op, event.offset_ps + event.duration_ps))


def _ops_of_kernels(plane: "Proto") -> Iterator[Op]:
    names = {key: metadata.name for key, metadata in plane.stat_metadata.items()}
    for line in plane.lines:
        for stat in (stat for event in line.events for stat in event.stats if names[stat.metadata_id] == "tf_op"):
            name = stat.str_value or names.get(stat.ref_value, "")
            yield _op_named(name) or Op(name, "")  # That of an eager op is just its type.


def _op_named(event: str) -> Op | None:
    if match := _OP_EVENT.fullmatch(event):
        return Op(match["type"], match["node"])
    if match := _EAGER_EVENT.fullmatch(event):
        return Op(match["type"], "")
    if match := _XLA_EVENT.fullmatch(event):
        return Op("XlaLaunch", match["node"].removeprefix("__inference_"))
    return None
