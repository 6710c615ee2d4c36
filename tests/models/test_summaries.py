"""The index that spares `explain` from comparing every tensor with every other."""

import numpy as np
import pytest

from harness.models.explain.distance import distance
from harness.models.explain.summaries import SampleIndex, Summary
from harness.models.worker.messages import Role, Step


def summary_of(value):
    return Summary.of(value, Step(Role.OP, "op", "Op", value.dtype.name))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_it_never_misses_a_value_at_the_edge_of_the_tolerance(dtype, size):
    random = np.random.default_rng(0)
    for _ in range(30):
        old = (random.normal(size=size) * 10.0 ** random.integers(-2, 3, size)).astype(dtype)
        if dtype == "complex64":
            old *= 1j
        old[1:3] = [np.nan, -np.inf][: size - 1]
        summary = summary_of(old)
        allowed = np.nan_to_num(np.abs(old) + summary.typical, posinf=0) * summary.rounding
        new = old + (0.9 * allowed * random.choice([-1, 1], size)).astype(dtype)
        assert distance(old, new, summary.typical).error <= summary.rounding
        assert SampleIndex({0: summary}).may_agree_with(summary_of(new)) == [0]
        assert SampleIndex({0: summary_of(new)}).may_agree_with(summary) == [0]


def test_it_offers_few_of_many_values_whose_sums_are_alike():
    shares = np.random.default_rng(0).dirichlet(np.ones(10), 500).astype("float32")
    index = SampleIndex(dict(enumerate(map(summary_of, shares))))
    offered = index.may_agree_with(summary_of(shares[123]))
    assert 123 in offered
    assert len(offered) < 5
    assert index.most_like(summary_of(shares[123] * np.float32(1.01)))[0] == 123


def test_an_integer_meets_its_float_and_a_string_its_own_text():
    numbers = SampleIndex({4: summary_of(np.array([1, 2])), 5: summary_of(np.array([2, 1]))})
    assert numbers.may_agree_with(summary_of(np.array([2.0, 1.0], "float32"))) == [5]
    texts = SampleIndex({4: summary_of(np.array([b"a", b"bc"])), 5: summary_of(np.array([b"a", b"b"]))})
    assert texts.may_agree_with(summary_of(np.array([b"a", b"b"], object))) == [5]
