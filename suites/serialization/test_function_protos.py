"""What each proto holds."""

import pytest
import tensorflow as tf

from .functions import EXAMPLES, NodeIds, number

decode = tf.__internal__.saved_model.decode_proto


def test_spec_keeps_parameters_and_defaults_but_no_annotations(serialization):
    def function(a: int, b: float = 2.5, *rest, c: str = "x", **named) -> None: ...

    proto = serialization.serialize_function_spec(tf.function(function).function_spec)
    assert tuple(decode(proto.fullargspec)) == (["a", "b"], "rest", "named", (2.5,), ["c"], {"c": "x"}, {})
    assert decode(proto.input_signature) is None


def test_spec_keeps_the_input_signature(serialization):
    signature = (tf.TensorSpec([None, 2], tf.int64, "ids"),)
    proto = serialization.serialize_function_spec(tf.function(lambda ids: ids, signature).function_spec)
    assert [(spec.shape, spec.dtype, spec.name) for spec in decode(proto.input_signature)] == [
        ([None, 2], tf.int64, "ids")
    ]


@pytest.mark.parametrize(("jit_compile", "stored"), [(None, "DEFAULT"), (True, "ON"), (False, "OFF")])
def test_spec_keeps_jit_compile(serialization, jit_compile, stored):
    proto = serialization.serialize_function_spec(tf.function(lambda x: x, jit_compile=jit_compile).function_spec)
    assert proto.JitCompile.Name(proto.jit_compile) == stored


def test_spec_of_a_method_is_not_marked_as_one(serialization, tmp_path):
    example = EXAMPLES["method"](tmp_path)
    proto = serialization.serialize_function_spec(example.function.function_spec)
    assert (proto.is_method, decode(proto.fullargspec).args) == (False, ["x", "shift"])


def test_spec_with_an_unbound_self_is_a_type_error(serialization):
    with pytest.raises(TypeError, match="self"):
        serialization.serialize_function_spec(tf.function(lambda self, x: x).function_spec)


def test_concrete_function_keeps_the_structure_of_inputs_and_outputs(serialization):
    trace = tf.function(lambda x, k: {"Top-K": [x * k]}).get_concrete_function(tf.TensorSpec([None]), 3)
    proto = serialization.serialize_concrete_function(trace, NodeIds([]))
    (x, k), keywords = decode(proto.canonicalized_input_signature)
    assert (x.name, x.shape.as_list(), k, keywords) == ("x", [None], 3, {})
    (output,) = decode(proto.output_signature)["Top-K"]
    assert (output.name, output.shape.as_list(), output.dtype) == ("top_k_0", [None], tf.float32)


def test_captures_are_listed_in_the_order_of_use(serialization, tmp_path):
    example = EXAMPLES["two_variables"](tmp_path)
    node_ids = NodeIds([example.root.first.handle, example.root.second.handle], first=7)
    assert list(serialization.serialize_concrete_function(example.trace(), node_ids).bound_inputs) == [8, 7]


@pytest.mark.parametrize("name", ["two_variables", "table"])
def test_an_unreachable_capture_is_a_key_error_that_names_the_function(serialization, name, tmp_path):
    example = EXAMPLES[name](tmp_path)  # Held, since a trace does not keep its variables alive.
    trace = example.trace()
    with pytest.raises(KeyError, match=rf"{trace.name.decode()}.* attribute"):
        serialization.serialize_concrete_function(trace, NodeIds([]))


def test_bare_function_keeps_its_name_and_flat_parameters(serialization):
    trace = tf.function(lambda x, *, y: x + y).get_concrete_function(number(1), y=number(2))
    proto = serialization.serialize_bare_concrete_function(trace)
    assert (proto.concrete_function_name, list(proto.argument_keywords)) == (trace.name.decode(), ["x", "y"])
    assert proto.allowed_positional_arguments == 2
    arguments = decode(proto.function_spec.fullargspec)
    assert (arguments.args, arguments.kwonlyargs) == (["x"], ["y"])


def test_bare_function_from_a_v1_graph_has_no_spec(serialization):
    wrapped = tf.compat.v1.wrap_function(lambda x: x + 1, [tf.TensorSpec([], name="x")])
    proto = serialization.serialize_bare_concrete_function(wrapped)
    assert (proto.HasField("function_spec"), proto.concrete_function_name) == (False, wrapped.name.decode())


def test_function_lists_its_traces_in_the_order_given(serialization):
    function = tf.function(lambda x, k=2: x * k)
    traces = [function.get_concrete_function(tf.TensorSpec([], dtype)) for dtype in (tf.int32, tf.float32, tf.int64)]
    proto = serialization.serialize_function(function, traces[::-1])
    assert list(proto.concrete_functions) == [trace.name.decode() for trace in traces[::-1]]
    assert decode(proto.function_spec.fullargspec).defaults == (2,)
