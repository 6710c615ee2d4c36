"""A SavedModel that carries the implementation's protos loads in TensorFlow, and gives the right values."""

import contextlib
from unittest import mock

import pytest
import tensorflow as tf

from harness.compat.upstreams import tensorflows_serializer

from .functions import number

REPLACED = ["serialize_concrete_function", "serialize_bare_concrete_function", "serialize_function"]


@pytest.fixture
def round_trip(serialization, tmp_path):
    def save_and_load(root, **options):
        with contextlib.ExitStack() as stack:
            spies = [
                stack.enter_context(
                    mock.patch.object(tensorflows_serializer(), name, wraps=getattr(serialization, name))
                )
                for name in [*REPLACED, "wrap_cached_variables"]
            ]
            tf.saved_model.save(root, str(tmp_path / "model"), **options)
        assert spies[0].called, "TensorFlow's writer no longer goes through the functions that this case replaces."
        return tf.saved_model.load(str(tmp_path / "model"))

    return save_and_load


def test_function(round_trip, example, assert_matches):
    example.trace()
    loaded = round_trip(example.root)
    assert_matches(loaded.function(*example.args, **example.kwargs), example.answer)


def test_several_traces(round_trip, assert_matches):
    root = tf.Module()
    root.function = tf.function(lambda x, double=False: x + x if double else x)
    calls = [(number(2), True), (number(2), False), (tf.constant("ab"), True)]
    for call in calls:
        root.function(*call)
    loaded = round_trip(root)
    assert_matches([loaded.function(*call) for call in calls], [4.0, 2.0, b"abab"])


def test_bare_function_by_position_and_by_keyword(round_trip, assert_matches):
    root = tf.Module()
    root.subtract = tf.function(lambda x, y: x - y).get_concrete_function(number(0), number(0))
    loaded = round_trip(root)
    assert_matches([loaded.subtract(number(5), number(2)), loaded.subtract(y=number(5), x=number(2))], [3.0, -3.0])


def test_cached_variable_is_saved_as_a_variable(round_trip, assert_matches):
    root = tf.Module()
    root.weight = tf.Variable(2.0, caching_device="/cpu:0")
    root.function = tf.function(lambda x: {"y": root.weight * x}, [tf.TensorSpec([])])
    loaded = round_trip(root, signatures=root.function)
    loaded.weight.assign(5.0)
    assert_matches([loaded.function(number(3)), loaded.signatures["serving_default"](x=number(3))], [{"y": 15.0}] * 2)
