"""The one walk, and the table of op families."""

import pytest

from harness.portability import ops, snapshot
from harness.walk import post_order, walk

DIAMOND_WITH_A_CYCLE = {"a": "bc", "b": "d", "c": "de", "d": "a", "e": "", "unreached": "a"}
FAMILIES = {name: family for name, family in vars(ops).items() if isinstance(family, frozenset)}


@pytest.fixture(scope="module")
def known_ops():
    return {op for release in snapshot.releases() for op in snapshot.load(release).ops}


def test_each_order_gives_each_reachable_item_once():
    neighbours = DIAMOND_WITH_A_CYCLE.get
    assert "".join(walk("a", neighbours)) == "abcde"
    assert "".join(walk("a", neighbours, depth_first=True)) == "acedb"
    assert "".join(post_order("a", neighbours)) == "dbeca"


def test_a_deep_graph_with_very_many_paths_is_expanded_once_for_each_item():
    expanded = []

    def two_before(number):
        expanded.append(number)
        return range(max(number - 2, 0), number)

    assert list(post_order([20_000], two_before)) == list(range(20_001))
    assert len(expanded) == 20_001


def test_every_op_of_every_family_is_in_some_runtime(known_ops):
    assert "COPIES" in FAMILIES
    assert {name: family - known_ops for name, family in FAMILIES.items() if family - known_ops} == {}


@pytest.mark.parametrize(
    ("is_member", "members", "others"),
    [
        (ops.is_random, "RandomUniform StatelessRandomNormalV2 Multinomial Timestamp", "Range UniformQuantize"),
        (
            ops.writes_variable,
            "AssignVariableOp ScatterMul ResourceScatterNdAdd ApplyAdam ResourceSparseApplyFtrl CountUpTo RngSkip",
            "ScatterNd ScatterNdNonAliasingAdd TensorScatterAdd ReadVariableOp",
        ),
    ],
)
def test_a_family_that_goes_by_names_takes_its_members_and_no_lookalikes(known_ops, is_member, members, others):
    assert {*members.split(), *others.split()} <= known_ops
    assert all(map(is_member, members.split()))
    assert not any(map(is_member, others.split()))
