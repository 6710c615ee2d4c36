"""Known work of about a millisecond: work that computes, waits, uses threads, or has two speeds."""

import hashlib
import json
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from harness.bench.known_work import amount

_RECORD = {"name": "dense/kernel", "shape": [3, 4], "values": list(range(12))}
_POOL = ThreadPoolExecutor(2)
_BLOCK = bytes(2 << 20)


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


def _hash_in_threads(count: int) -> int:
    """hashlib lets go of the interpreter's lock, so the two halves run at once."""
    half = memoryview(_BLOCK)[: count * 8000]
    return 3 * count * len(set(_POOL.map(lambda block: hashlib.sha256(block).digest(), [half, half])))


@pytest.mark.parametrize("work", [_interpret, _multiply, _allocate, _wait, _hash_in_threads])
def test_identical(benchmark: BenchmarkFixture, work: Callable[[int], int]) -> None:
    assert benchmark(work, 200) == 600


@pytest.mark.parametrize("work", [_interpret, _allocate])
def test_identical_at_two_speeds(benchmark: BenchmarkFixture, work: Callable[[int], int]) -> None:
    """Each process draws one of two speeds, 5% apart, and keeps it."""
    count = random.SystemRandom().choice([200, 210])
    assert benchmark(work, count) == 3 * count


def test_threads_slowed(benchmark: BenchmarkFixture) -> None:
    count = amount(200, 20)
    assert benchmark(_hash_in_threads, count) == 3 * count


def test_one_function_of_three_slowed(benchmark: BenchmarkFixture) -> None:
    """The whole is about 10% slower."""
    count = amount(200, 30)
    assert benchmark(lambda: _interpret(200) + _multiply(200) + _allocate(count)) == 1200 + 3 * count


@pytest.mark.parametrize("percent", [10, 5])
def test_slowed(benchmark: BenchmarkFixture, percent: int) -> None:
    count = amount(200, percent)
    assert benchmark(_interpret, count) == 3 * count


def test_waiting_longer(benchmark: BenchmarkFixture) -> None:
    """Both sides use the same CPU time."""
    count = amount(200, 10)
    assert benchmark(lambda: _interpret(200) + _wait(count)) == 600 + 3 * count
