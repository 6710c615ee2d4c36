"""Known TensorFlow work. Each copy of a benchmark counts as part of another run."""

import itertools
import os

import pytest
import tensorflow as tf
from pytest_benchmark.fixture import BenchmarkFixture

from harness.bench.known_work import COPIES_VARIABLE, amount

_GRAPHS = 100
_each_copy = pytest.mark.parametrize("copy", range(int(os.environ.get(COPIES_VARIABLE, 1))))


def _build_graphs(count: int) -> int:
    """Build a small layer in each of `count` graphs, so that the time is in proportion. Return how many were built."""
    outputs = []
    for _ in range(count):
        with tf.Graph().as_default():
            kernel = tf.compat.v1.get_variable("kernel", [4, 4])
            outputs.append(tf.nn.relu(tf.ones([2, 4]) @ kernel).shape)
    return outputs.count([2, 4])


def _time_graphs(benchmark: BenchmarkFixture, count: int) -> None:
    """The first call is short and alike on both sides, so that only the steady state can be caught."""
    counts = itertools.chain([1], itertools.repeat(count))
    assert benchmark(lambda: _build_graphs(next(counts))) == 1


@_each_copy
def test_identical_graphs(benchmark: BenchmarkFixture, copy: int) -> None:
    _time_graphs(benchmark, _GRAPHS)


@_each_copy
@pytest.mark.parametrize("percent", [5, 3])
def test_slowed_graphs(benchmark: BenchmarkFixture, percent: int, copy: int) -> None:
    _time_graphs(benchmark, amount(_GRAPHS, percent))


@_each_copy
def test_one_op_of_three_slowed(benchmark: BenchmarkFixture, copy: int) -> None:
    """TensorFlow gives none of these ops more than one thread."""
    texts = tf.as_string(tf.range(10_000))
    more_numbers = tf.range(amount(10_000, 30))

    @tf.function(autograph=False)
    def three_ops(texts: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
        distinct = tf.unique(tf.strings.to_number(texts, tf.int32)).y
        return tf.as_string(numbers + tf.reduce_min(distinct))[-1]

    three_ops(texts, more_numbers)
    assert benchmark(three_ops, texts, more_numbers) == str(len(more_numbers) - 1)
