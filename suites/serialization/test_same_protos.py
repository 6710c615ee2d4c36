"""The protos are TensorFlow's own: those of this runtime, and those recorded on another."""

import inspect

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from .functions import EXAMPLES, Masked, NodeIds, Point, number


def protos(serialization, function, trace):
    return {
        "spec": serialization.serialize_function_spec(function.function_spec),
        "concrete": serialization.serialize_concrete_function(trace, NodeIds(trace.captured_inputs)),
        "bare": serialization.serialize_bare_concrete_function(trace),
        "function": serialization.serialize_function(function, [trace]),
    }


@pytest.fixture
def assert_same_protos(serialization, upstream, assert_matches):
    def check(function, trace):
        actual, expected = (protos(each, function, trace) for each in (serialization, upstream("serialization")))
        assert_matches(actual, expected)
        assert actual == expected

    return check


def test_equal_to_this_runtimes(example, assert_same_protos):
    assert_same_protos(example.function, example.trace())


def test_outputs_of_every_kind_equal_this_runtimes(assert_same_protos):
    function = tf.function(lambda x: [Masked(x, x > 0), tf.RaggedTensor.from_tensor([x]), {"": x, "é!": x}, 3, "text"])
    assert_same_protos(function, function.get_concrete_function(number([1])))


def test_variables_and_named_arguments_as_outputs_equal_this_runtimes(assert_same_protos):
    function = tf.function(lambda x, variable: {"out": x, "same": [variable, variable]})
    assert_same_protos(function, function.get_concrete_function(tf.TensorSpec([], name="Given"), tf.Variable(1.0)))


def test_a_loaded_functions_protos_equal_this_runtimes(assert_same_protos, tmp_path):
    example = EXAMPLES["defaults"](tmp_path)
    example.trace()
    tf.saved_model.save(example.root, str(tmp_path))
    loaded = tf.saved_model.load(str(tmp_path))
    assert_same_protos(loaded.function, loaded.function.get_concrete_function(*example.args))


def test_a_pruned_graphs_protos_equal_this_runtimes(serialization, upstream):
    wrapped = tf.compat.v1.wrap_function(lambda x, y: (x + 1, y * 2), [tf.TensorSpec([])] * 2)
    pruned = wrapped.prune(wrapped.inputs[0], {"out": wrapped.outputs[0]})
    ours, theirs = serialization, upstream("serialization")
    assert ours.serialize_bare_concrete_function(pruned) == theirs.serialize_bare_concrete_function(pruned)
    assert ours.serialize_concrete_function(pruned, {}) == theirs.serialize_concrete_function(pruned, {})


@pytest.mark.parametrize("name", ["defaults", "keyword_only", "input_signature", "nested", "ragged", "two_variables"])
def test_equal_to_the_recorded(serialization, name, tmp_path, assert_as_recorded):
    example = EXAMPLES[name](tmp_path)
    found = protos(serialization, example.function, example.trace())
    assert_as_recorded(found["spec"])
    assert_as_recorded(found["concrete"])


SHAPES = st.lists(st.none() | st.integers(0, 3), max_size=3)
SPECS = st.builds(tf.TensorSpec, st.none() | SHAPES, st.sampled_from([tf.float32, tf.int64, tf.string, tf.bool]))
CONSTANTS = st.none() | st.booleans() | st.integers(-9, 9) | st.sampled_from([0.5, "text"])
VALUES = st.recursive(
    SPECS | CONSTANTS | st.just(tf.RaggedTensorSpec([None, None], tf.int32)),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner)
        | st.builds(Point, inner, inner)
        | st.dictionaries(st.sampled_from(["a", "B", "c_d", "e/f", "1"]), inner, max_size=3)
    ),
    max_leaves=4,
)


@st.composite
def calls(draw):
    """A function with a drawn signature that returns its arguments, and arguments for it."""
    parameter = inspect.Parameter
    required, optional, keywords = (draw(st.integers(0, 2)) for _ in range(3))
    has_rest = draw(st.booleans())
    parameters = [parameter(f"p{i}", parameter.POSITIONAL_OR_KEYWORD) for i in range(required)]
    parameters += [
        parameter(f"o{i}", parameter.POSITIONAL_OR_KEYWORD, default=draw(CONSTANTS)) for i in range(optional)
    ]
    parameters += [parameter("rest", parameter.VAR_POSITIONAL)] * has_rest
    parameters += [parameter(f"k{i}", parameter.KEYWORD_ONLY, default=draw(CONSTANTS)) for i in range(keywords)]

    def echo(*args, **kwargs):
        return args, kwargs

    echo.__signature__ = inspect.Signature(parameters)
    args = draw(st.lists(VALUES, min_size=required, max_size=required + optional + 2 * has_rest))
    kwargs = {f"k{i}": draw(VALUES) for i in range(keywords) if draw(st.booleans())}
    return tf.function(echo, autograph=False, jit_compile=draw(st.none() | st.booleans())), args, kwargs


def test_generated_signatures_equal_this_runtimes(assert_same_protos):
    @given(calls())
    def check(call):
        function, args, kwargs = call
        assert_same_protos(function, function.get_concrete_function(*args, **kwargs))

    check()
