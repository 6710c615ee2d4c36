"""The benchmarks of a calibration. On the slowed side, some do a known share more of the same work."""

import json
import os
from collections.abc import Callable

import numpy as np
import pytest

from harness.bench.fixture import Benchmark

_IS_SLOWED = bool(os.environ.get("HARNESS_SLOWED"))
_RECORD = {"name": "dense/kernel", "shape": [3, 4], "values": list(range(12))}


def _interpret(count: int) -> int:
    return sum(len(json.loads(json.dumps(_RECORD))) for _ in range(count))


def _multiply(count: int) -> int:
    matrix = np.eye(24)
    return int(sum((matrix @ matrix).trace() for _ in range(count))) // 8


def _allocate(count: int) -> int:
    return sum(len({str(index): [index] for index in range(30)}) for _ in range(count)) // 10


@pytest.mark.parametrize("work", [_interpret, _multiply, _allocate])
def test_identical(benchmark: Benchmark, work: Callable[[int], int]) -> None:
    assert benchmark(work, 200) == 600


@pytest.mark.parametrize("percent", [10, 5])
def test_slowed(benchmark: Benchmark, percent: int) -> None:
    count = 200 + 2 * percent * _IS_SLOWED
    assert benchmark(_interpret, count) == 3 * count
