"""Known work of about a millisecond, and work that only waits."""

import json
import time
from collections.abc import Callable

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from harness.bench.known_work import amount

_RECORD = {"name": "dense/kernel", "shape": [3, 4], "values": list(range(12))}


def _interpret(count: int) -> int:
    return sum(len(json.loads(json.dumps(_RECORD))) for _ in range(count))


def _multiply(count: int) -> int:
    matrix = np.eye(24)
    return int(sum((matrix @ matrix).trace() for _ in range(count))) // 8


def _allocate(count: int) -> int:
    return sum(len({str(index): [index] for index in range(30)}) for _ in range(count)) // 10


def _wait(count: int) -> int:
    time.sleep(count / 10_000)
    return 3 * count


@pytest.mark.parametrize("work", [_interpret, _multiply, _allocate, _wait])
def test_identical(benchmark: BenchmarkFixture, work: Callable[[int], int]) -> None:
    assert benchmark(work, 200) == 600


@pytest.mark.parametrize("percent", [10, 5])
def test_slowed(benchmark: BenchmarkFixture, percent: int) -> None:
    count = amount(200, percent)
    assert benchmark(_interpret, count) == 3 * count


def test_waiting_longer(benchmark: BenchmarkFixture) -> None:
    """Both sides use the same CPU time."""
    count = amount(200, 10)
    assert benchmark(lambda: _interpret(200) + _wait(count)) == 600 + 3 * count
