from unittest import mock

import pytest
import tensorflow as tf

from .functions import NodeIds, number


@pytest.fixture
def cached():
    return tf.Variable(2.0, caching_device="/cpu:0")


def trace(function, *args, **kwargs):
    return tf.function(function).get_concrete_function(*args, **kwargs)


def test_wrapped_function_sees_a_later_assignment(serialization, cached, assert_matches):
    wrapped = serialization.wrap_cached_variables(trace(lambda x: cached * x, number(0)))
    cached.assign(5.0)
    assert_matches([wrapped(number(3)), wrapped(x=number(1))], [15.0, 5.0])
    assert list(serialization.serialize_concrete_function(wrapped, NodeIds([cached.handle])).bound_inputs) == [1]


def test_original_is_left_as_it_was(serialization, cached, assert_matches):
    original = trace(lambda x: cached * x, number(0))
    captures = [id(outside) for outside, _ in original.graph.captures]
    serialization.wrap_cached_variables(original)
    cached.assign(5.0)
    assert [id(outside) for outside, _ in original.graph.captures] == captures
    assert_matches(original(number(3)), 6.0)


def test_original_is_left_as_it_was_after_an_error(serialization, cached):
    broken = tf.Variable(1.0, caching_device="/cpu:0")
    original = trace(lambda x: cached * x + broken, number(0))
    captures = [id(outside) for outside, _ in original.graph.captures]
    with mock.patch.object(broken, "_handle", None), pytest.raises((AttributeError, TypeError, ValueError)):
        serialization.wrap_cached_variables(original)
    assert [id(outside) for outside, _ in original.graph.captures] == captures


def test_with_no_cached_read_the_same_object_comes_back(serialization):
    plain = tf.Variable(2.0)
    original = trace(lambda x: plain * x, number(0))
    assert serialization.wrap_cached_variables(original) is original


def test_with_a_python_argument(serialization, cached, assert_matches):
    wrapped = serialization.wrap_cached_variables(trace(lambda x, k=3: cached * x * k, number(0)))
    cached.assign(5.0)
    assert_matches(wrapped(number(2)), 30.0)


def test_with_nested_arguments_in_several_tensors(serialization, cached, assert_matches):
    plain, offsets = tf.Variable(100.0), tf.range(200.0)
    batch = {"a": number(1), "b": [number(2)]}
    wrapped = serialization.wrap_cached_variables(
        trace(lambda x: {"y": plain + cached * x["a"] - x["b"][0], "z": [offsets[7]]}, batch)
    )
    cached.assign(5.0)
    plain.assign(200.0)
    assert_matches(wrapped(batch), {"y": 203.0, "z": [7.0]})


def test_with_ragged_arguments_in_several_tensors(serialization, cached, assert_matches):
    rows = tf.ragged.constant([[1.0, 2.0], [3.0]])
    wrapped = serialization.wrap_cached_variables(trace(lambda rows: rows * cached, rows))
    cached.assign(5.0)
    assert_matches(wrapped(rows), tf.ragged.constant([[5.0, 10.0], [15.0]]))


def test_side_effects_are_kept(serialization, cached, assert_matches):
    total = tf.Variable(0.0)

    def add():
        total.assign_add(cached * 1)

    wrapped = serialization.wrap_cached_variables(trace(add))
    cached.assign(5.0)
    wrapped()
    assert_matches(total, 5.0)


def test_wrapped_function_is_stored_with_the_same_parameters(serialization, cached):
    original = trace(lambda x, y: cached * x + y, number(0), number(0))
    wrapped = serialization.wrap_cached_variables(original)
    before, after = map(serialization.serialize_bare_concrete_function, (original, wrapped))
    after.concrete_function_name = before.concrete_function_name
    assert after == before
