"""Measure how the time and the memory of the commands about models grow with the work.

example: nox -s scale -- outputs weights
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.matrix import runtimes
from harness.matrix.environments import build_runtime
from harness.results.errors import BadInputError, EnvironmentFailedError
from harness.results.status import ExitCode
from harness.workers.jobs import Job
from maintenance import task

_WRITER = "2.15"  # Later runtimes load what it writes.
_DEPTHS = (20, 200)
_WRITING_SCRIPT = Path(__file__).with_name("scale_models.py")


@dataclass(frozen=True)
class Cost:
    """What one command took. `peak_megabytes` is that of its largest process."""

    work: str
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def outputs(folder: Path) -> Iterator[Cost]:
    """Check models whose answer to one request of 64 rows doubles in size."""
    counts = (1, 100_000, 200_000, 400_000)
    _write(folder, *(f"logits_{count}" for count in counts))
    np.save(folder / "rows.npy", np.random.default_rng(0).random((64, 16)))
    for count in counts:
        words = ["check", f"logits_{count}", "--tf", "newest", "--inputs", "rows.npy"]
        yield _measure(f"check, an answer of {64 * count * 4 / 2**20:.0f} MiB", folder, words)


def weights(folder: Path) -> Iterator[Cost]:
    """Check models whose weights double in size."""
    sizes = (1, 512, 1024)
    _write(folder, *(f"weights_{size}" for size in sizes))
    for size in sizes:
        yield _measure(f"check, {size:,} MiB of weights", folder, ["check", f"weights_{size}", "--tf", "newest"])


def fleet(folder: Path) -> Iterator[Cost]:
    """Check 50 and then 200 small models on two runtimes."""
    _write(folder, "small_200")
    for count in (50, 200):
        models = [f"small_200/model_{number}" for number in range(count)]
        words = ["check", *models, "--tf", f"{_WRITER},newest"]
        yield _measure(f"check, {count} small models on two runtimes", folder, words)


def explain(folder: Path) -> Iterator[Cost]:
    """Diff and explain two ResNet-50s that differ in one activation."""
    _write(folder, "resnet_0", "resnet_1")
    for command in ("diff", "explain"):
        yield _measure(f"{command}, ResNet-50", folder, [command, "resnet_0", "resnet_1"], ExitCode.FAILURE)


def depth(folder: Path) -> Iterator[Cost]:
    """Explain a change near the inputs of a residual network, and of one that is ten times as deep."""
    _write(folder, *(f"residual_{layers}" for layers in _DEPTHS))
    for layers in _DEPTHS:
        words = ["explain", f"residual_{layers}/old", f"residual_{layers}/new", "--tf", _WRITER]
        yield _measure(f"explain, {layers} residual layers", folder, words, ExitCode.FAILURE)


def repair(folder: Path) -> Iterator[Cost]:
    """Move the channels last in a convolutional network, and in one that is ten times as deep."""
    _write(folder, *(f"nchw_{layers}" for layers in _DEPTHS))
    for layers in _DEPTHS:
        words = ["repair", f"nchw_{layers}", f"nhwc_{layers}", "--tf", _WRITER]
        yield _measure(f"repair, {layers} channels-first layers", folder, words)


MEASUREMENTS: dict[str, Callable[[Path], Iterator[Cost]]] = {
    measurement.__name__: measurement for measurement in (outputs, weights, fleet, explain, depth, repair)
}


def main(parser: argparse.ArgumentParser) -> int:
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(MEASUREMENTS)} (default: all)")
    names = parser.parse_args().names or list(MEASUREMENTS)
    if unknown := set(names) - set(MEASUREMENTS):
        raise BadInputError(f"There is no measurement {min(unknown)}. Choose from {', '.join(MEASUREMENTS)}.")
    for runtime in runtimes.select(f"{_WRITER},newest"):  # So that no measurement includes a download.
        build_runtime(runtime, Job())
    print("| Work | Wall s | CPU s | Largest process, MiB |\n| --- | --- | --- | --- |")
    for name in names:
        with tempfile.TemporaryDirectory(prefix="tfharness-") as folder:
            for cost in MEASUREMENTS[name](Path(folder)):
                figures = f"{cost.wall_seconds:.1f} | {cost.cpu_seconds:.1f} | {cost.peak_megabytes:,.0f}"
                print(f"| {cost.work} | {figures} |", flush=True)
    return ExitCode.SUCCESS


def _write(folder: Path, *names: str) -> None:
    python = build_runtime(runtimes.select(_WRITER)[0], Job())
    done = subprocess.run([python, "-B", _WRITING_SCRIPT, folder, *names], capture_output=True, text=True)
    if done.returncode:
        raise EnvironmentFailedError(f"The models could not be written:\n{done.stderr[-2000:]}")


def _measure(work: str, folder: Path, words: list[str], expected: ExitCode = ExitCode.SUCCESS) -> Cost:
    """Run the command. What the system counts for it includes the workers that it waited for."""
    with (folder / "log").open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "harness", *words], cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != expected:
        raise EnvironmentFailedError(f"{work} exited {process.returncode}:\n{(folder / 'log').read_text()[-2000:]}")
    units_in_a_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return Cost(
        work, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / units_in_a_megabyte
    )


if __name__ == "__main__":
    task.run(main, __doc__)
