"""What `save` makes of a function: its signature, its place in the graph and its gradient."""

import subprocess
import sys

import pytest
import tensorflow as tf

from harness.compat.upstreams import tensorflows_save_context

from ..loaders import session_loader, signatures_of
from .functions import number
from .modules import endpoint, holding, meta_graph_of, scaler

v1 = tf.compat.v1


def test_a_tensor_default_is_in_the_signature(serialization, folder, assert_matches):
    quarter = number(0.25)

    @tf.function(input_signature=[tf.TensorSpec([], name="price"), tf.TensorSpec([], name="rate")])
    def tax(price, rate=quarter):
        return price * rate

    serialization.save(tf.Module(), folder, tax)
    signature = meta_graph_of(folder).signature_def["serving_default"]
    if not hasattr(signature, "defaults"):
        pytest.skip("this runtime's signatures have no defaults")
    assert_matches({name: tf.make_ndarray(tensor) for name, tensor in signature.defaults.items()}, {"rate": 0.25})


def test_set_shape_does_not_narrow_an_input(serialization, folder):
    def row_sums(x):
        x.set_shape([None, 3])
        return tf.reduce_sum(x, 1)

    serialization.save(tf.Module(), folder, endpoint(row_sums, [None, None]))
    assert signatures_of(folder)["serving_default"]["inputs"] == {"x": "float32 (None, None)"}


@pytest.mark.parametrize("name", ["clip/frames", "zip-code", "cart.size", "3d"])
def test_a_server_is_fed_by_a_name_that_python_would_not_take(serialization, folder, name, assert_matches):
    serialization.save(tf.Module(), folder, tf.function(lambda x: {"y": -x}, [tf.TensorSpec([], name=name)]))
    with session_loader(folder) as call:
        assert_matches(call(**{name: 7.0}), {"y": -7.0})


def test_what_a_mutable_table_gives_has_its_shape_in_the_signature(serialization, folder):
    table = tf.lookup.experimental.MutableHashTable(tf.int32, tf.int32, -1)
    serialization.save(holding(table=table), folder, endpoint(table.lookup, [None], tf.int32))
    assert signatures_of(folder)["serving_default"]["outputs"] == {"y": "int32 (None,)"}


def test_an_object_may_name_its_own_default_signature(serialization, folder, assert_serves):
    root = scaler()
    root._default_save_signature = endpoint(lambda x: x * 9.0)
    serialization.save(root, folder)
    assert_serves({"x": [1.0]}, [9.0])


class Lazy(tf.Module):
    """It has a function of each kind of attribute, and a property that does not work yet."""

    @tf.function(input_signature=[tf.TensorSpec([])])
    def method(self, x):
        return x + 1.0

    @property
    def made_on_request(self):
        return tf.function(lambda x: x + 2.0, [tf.TensorSpec([])])

    @property
    def broken(self):
        raise RuntimeError("It is not built.")


def test_the_functions_of_a_modules_class_are_saved(round_trip, assert_matches):
    loaded = round_trip(Lazy())
    assert_matches([loaded.method(1.0), loaded.made_on_request(1.0)], [2.0, 3.0])


def test_a_second_save_has_the_traces_made_since_the_first(round_trip, assert_matches):
    root = holding(double=tf.function(lambda x: x + x))
    root.double(tf.constant(1.0))
    round_trip(root)
    root.double(tf.constant("a"))
    loaded = round_trip(root)
    assert_matches([loaded.double(tf.constant(2.0)), loaded.double(tf.constant("b"))], [4.0, b"bb"])


def test_placeholders_are_named_after_their_signature(serialization, folder):
    root = scaler()
    serialization.save(root, folder, {"shop/rank": root.serve})
    assert meta_graph_of(folder).signature_def["shop/rank"].inputs["x"].name == "shop_rank_x:0"


def test_an_only_function_may_return_none(round_trip, assert_matches):
    root = holding(level=tf.Variable(9.0))

    @tf.function(input_signature=[])
    def reset():
        root.level.assign(0.0)

    root.reset = reset
    loaded = round_trip(root)
    assert_matches([loaded.level.numpy(), loaded.reset(), loaded.level.numpy()], [9.0, None, 0.0])


def test_an_only_function_may_return_a_nest(round_trip, assert_matches):
    root = holding(around=tf.function(lambda x: {"ends": [x - 1, x + 1], "mid": {"at": x}}, [tf.TensorSpec([])]))
    assert_matches(round_trip(root).around(5.0), {"ends": [4.0, 6.0], "mid": {"at": 5.0}})


def test_a_function_that_was_never_traced_is_no_rival_for_the_default(serialization, folder, assert_serves):
    root = scaler()
    root.negate = tf.function(tf.negative)
    serialization.save(root, folder)
    assert_serves({"x": [4.0]}, [8.0])


def test_a_function_is_traced_in_the_save_context(round_trip, assert_matches):
    is_saving = tensorflows_save_context().in_save_context
    root = holding(was_saving=tf.function(lambda: tf.constant(is_saving()), []))
    assert_matches([round_trip(root).was_saving(), is_saving()], [True, False])


def test_a_concrete_function_may_be_the_root(round_trip, assert_matches):
    square = tf.function(lambda x: x * x).get_concrete_function(tf.TensorSpec([]))
    assert_matches(round_trip(square)(number(4)), 16.0)


def rounder():
    """It rounds, and has the gradient of the identity."""

    @tf.custom_gradient
    def straight_through(x):
        return tf.round(x), lambda gradient: gradient

    return holding(round=tf.function(straight_through, [tf.TensorSpec([])]))


def test_a_custom_gradient_is_kept(round_trip, assert_matches):
    loaded, x = round_trip(rounder()), tf.Variable(2.25)
    with tf.GradientTape() as tape:
        y = 3 * loaded.round(x)
    assert_matches([y, tape.gradient(y, x)], [6.0, 3.0])


def test_a_custom_gradient_in_an_inner_function_outlasts_a_second_save(round_trip, assert_matches):
    inner = rounder()
    loaded = round_trip(round_trip(holding(outer=endpoint(lambda x: inner.round(x) * x, []))))
    x = tf.Variable(2.25)
    with tf.GradientTape() as tape:
        y = loaded.outer(x)["y"]
    assert_matches(tape.gradient(y, x), 2.25 + 2)


GRADIENT_OF_CLIPPED = """
import sys, tensorflow as tf
loaded, x = tf.saved_model.load(sys.argv[1]), tf.Variable(2.0)
with tf.GradientTape() as tape:
    y = loaded.clipped(x)
print(float(tape.gradient(y, x)))
"""


@pytest.mark.full
def test_another_process_gets_a_custom_gradient_and_what_it_captures(serialization, folder):
    """This process knows the gradient by its name, whether or not it was saved."""
    factor = tf.Variable(10.0)

    @tf.custom_gradient
    def clipped(x):
        square = x * x
        return tf.minimum(x, 1.0), lambda gradient: gradient * factor * (square + x)

    serialization.save(holding(factor=factor, clipped=tf.function(clipped, [tf.TensorSpec([])])), folder)
    printed = subprocess.run([sys.executable, "-c", GRADIENT_OF_CLIPPED, folder], capture_output=True, check=True)
    assert float(printed.stdout) == 10 * (4 + 2)


def test_custom_gradients_are_left_out_on_request(round_trip, folder, assert_matches):
    loaded = round_trip(rounder(), options=tf.saved_model.SaveOptions(experimental_custom_gradients=False))
    assert_matches([loaded.round(2.25), len(meta_graph_of(folder).graph_def.library.registered_gradients)], [2.0, 0])


def test_only_attributes_that_differ_from_their_default_are_written(serialization, folder, assert_serves):
    serialization.save(tf.Module(), folder, endpoint(lambda x: tf.cumsum(x, reverse=True), [3]))
    meta_graph = meta_graph_of(folder)
    nodes = [node for function in meta_graph.graph_def.library.function for node in function.node_def]
    attributes = {name for node in nodes if node.op == "Cumsum" for name in node.attr if not name.startswith("_")}
    assert (attributes, meta_graph.meta_info_def.stripped_default_attrs) == ({"T", "reverse"}, True)
    assert_serves({"x": [1.0, 2.0, 3.0]}, [6.0, 5.0, 3.0])


def test_the_op_list_has_the_ops_of_the_graph_and_of_its_functions(serialization, folder):
    serialization.save(scaler(), folder)
    listed = {op.name for op in meta_graph_of(folder).meta_info_def.stripped_op_list.op}
    assert {"Placeholder", "VarHandleOp", "ReadVariableOp", "Mul", "RestoreV2"} - listed == set()


def test_a_session_reads_a_variable_by_its_name(serialization, folder):
    serialization.save(scaler(5.0, name="tower/gain"), folder)
    with tf.Graph().as_default(), v1.Session() as session:
        v1.saved_model.load(session, ["serve"], folder)
        assert session.run("tower/gain/Read/ReadVariableOp:0") == 5


@pytest.mark.parametrize("name", ["other", "serving_default"])
def test_a_function_in_the_roots_signatures_is_never_replaced_in_silence(serialization, folder, name):
    root = scaler()
    root.signatures = {name: endpoint(tf.negative)}
    with pytest.raises(ValueError, match="signatures"):
        serialization.save(root, folder, root.serve)


def test_a_loaded_model_takes_new_signatures(round_trip):
    loaded = round_trip(scaler())
    assert list(round_trip(loaded, {"scale": loaded.serve}).signatures) == ["scale"]


def test_a_signature_says_what_its_function_implements(round_trip):
    flip = tf.function(lambda x: -x, [tf.TensorSpec([])], experimental_implements="signs.flip")
    signature = round_trip(tf.Module(), flip).signatures["serving_default"]
    assert signature.function_def.attr["_implements"].s == b"signs.flip"


def test_an_only_function_may_name_its_outputs_in_bytes(serialization, folder, assert_serves):
    serialization.save(holding(flip=tf.function(lambda x: {b"y": -x}, [tf.TensorSpec([1], name="x")])), folder)
    assert_serves({"x": [4.0]}, [-4.0])


def test_a_session_knows_the_shape_of_an_output(serialization, folder):
    serialization.save(scaler(), folder)
    with tf.Graph().as_default() as graph, v1.Session() as session:
        output = v1.saved_model.load(session, ["serve"], folder).signature_def["serving_default"].outputs["y"]
    assert graph.get_tensor_by_name(output.name).shape.as_list() == [1]


def test_models_that_differ_only_in_an_inner_function_share_a_graph(serialization, tmp_path):
    def shifter(offset):
        shift = tf.function(lambda x: x + offset)
        return holding(serve=endpoint(lambda x: tf.cond(x[0] > 0, lambda: shift(x), lambda: x)))

    offsets = {"a": 10.0, "b": 20.0, "a_again": 10.0}
    for name, offset in offsets.items():
        serialization.save(shifter(offset), str(tmp_path / name))
    with tf.Graph().as_default(), v1.Session() as session:
        outputs, feeds = [], {}
        for name in offsets:
            loaded = v1.saved_model.load(session, ["serve"], str(tmp_path / name), import_scope=name)
            signature = loaded.signature_def["serving_default"]
            outputs.append(f"{name}/{signature.outputs['y'].name}")
            feeds[f"{name}/{signature.inputs['x'].name}"] = [1.0]
        assert [answer[0] for answer in session.run(outputs, feeds)] == [11, 21, 11]
