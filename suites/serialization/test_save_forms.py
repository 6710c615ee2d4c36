"""`save` on objects, functions and gradients of the less usual kinds, and what it refuses among them."""

import copy
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from ..loaders import session_loader, signatures_of
from ..warned import warned
from .modules import endpoint, holding, meta_graph_of, scaler, static_table

v1 = tf.compat.v1
LARGE = np.arange(200, dtype=np.float32)  # A function captures a tensor of this size, and inlines a smaller one.


def slope_of(function, x=1.0):
    x = tf.constant([x])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)["y"]
    return tape.gradient(y, x)


def test_a_trace_may_be_an_attribute_beside_its_function(round_trip, assert_matches):
    root = scaler(3.0)
    root.trace = root.serve.get_concrete_function()
    loaded = round_trip(root)
    assert_matches([each(tf.ones([1])) for each in (loaded.serve, loaded.trace)], [{"y": [3.0]}] * 2)


@pytest.mark.usefixtures("only_the_reference")
def test_a_function_may_be_the_root(serialization, folder, assert_serves):
    serialization.save(endpoint(lambda x: x + 1), folder)
    assert_serves({"x": [2.0]}, [3.0])


def test_each_branch_of_a_switch_is_saved(serialization, folder, assert_serves):
    def switch(x):
        return tf.switch_case(x[0], [lambda: x + 10, lambda: x + 20, lambda: x + 30])

    serialization.save(tf.Module(), folder, endpoint(switch, dtype=tf.int32))
    assert_serves({"x": [1]}, [21])


def test_a_variable_may_be_named_as_the_savers_ops_are(serialization, folder, assert_serves):
    serialization.save(scaler(3.0, name="saver/filename"), folder)
    assert_serves({"x": [2.0]}, [6.0])


def test_a_signature_may_have_no_output(serialization, folder):
    serialization.save(tf.Module(), folder, tf.function(lambda x: {}, [tf.TensorSpec([1], name="x")]))
    signature = signatures_of(folder)["serving_default"]
    assert (signature["inputs"], signature["outputs"]) == ({"x": "float32 (1,)"}, {})


def test_a_part_of_a_v1_graph_may_be_the_signature(serialization, folder, assert_matches):
    whole = v1.wrap_function(lambda: tf.multiply(v1.placeholder(tf.float32, [1], "x"), 2.0, name="twice"), [])
    serialization.save(tf.Module(), folder, whole.prune("x:0", {"y": "twice:0"}))
    with session_loader(folder) as call:
        assert_matches(call(x=[2.0]), {"y": [4.0]})


def test_a_function_of_a_variable_is_not_the_default_signature(serialization, folder):
    read = tf.function(lambda variable: {"y": variable + 1}).get_concrete_function(tf.Variable(1.0))
    serialization.save(holding(read=read), folder)
    assert signatures_of(folder) == {}


def test_a_copy_of_an_asset_shares_its_file(round_trip, folder, tmp_path):
    (tmp_path / "words.txt").write_text("ant")
    asset = tf.saved_model.Asset(str(tmp_path / "words.txt"))
    loaded = round_trip(holding(first=asset, second=copy.copy(asset)))
    assert [tf.io.read_file(each.asset_path) for each in (loaded.first, loaded.second)] == [b"ant", b"ant"]
    assert [path.name for path in Path(folder, "assets").iterdir()] == ["words.txt"]


def test_what_an_object_needs_for_loading_is_recorded(serialization, folder):
    class Dependent(tf.Module):
        def _deserialization_dependencies(self, children):
            return {"needed": children["inner"]}

    root = Dependent()
    root.inner = tf.Module()
    serialization.save(root, folder)
    saved = meta_graph_of(folder).object_graph_def.nodes[0]
    (inner,) = (child.node_id for child in saved.children if child.local_name == "inner")
    assert [(edge.local_name, edge.node_id) for edge in saved.dependencies] == [("needed", inner)]


def with_momentum(optimizer):
    root = holding(weight=tf.Variable(1.0), optimizer=optimizer)
    optimizer.apply_gradients([(tf.constant(2.0), root.weight)])
    return root


def test_a_legacy_optimizer_is_loaded_with_its_slots(round_trip):
    loaded = round_trip(with_momentum(load_keras(2).optimizers.legacy.SGD(0.25, momentum=0.5)))
    assert loaded.optimizer.get_slot(loaded.weight, "momentum") == -0.25 * 2


@pytest.mark.parametrize("as_list", [False, True], ids=["alone", "listed"])
@pytest.mark.usefixtures("only_the_reference")
def test_an_alias_may_be_of_a_trace(serialization, folder, as_list):
    root = scaler()
    trace = root.trace = root.serve.get_concrete_function()
    options = tf.saved_model.SaveOptions(function_aliases={"scaling": [trace] if as_list else trace})
    serialization.save(root, folder, options=options)
    saved = meta_graph_of(folder)
    ((name, alias),) = saved.meta_info_def.function_aliases.items()
    assert (name in saved.object_graph_def.concrete_functions, alias) == (True, "scaling")


@pytest.mark.usefixtures("only_the_reference")
def test_a_model_that_keras_cannot_trace_is_served_by_its_signature_alone(serialization, keras, folder, assert_serves):
    class EagerOnly(keras.Model):
        def call(self, x):
            if self.has_run and not tf.executing_eagerly():
                raise ValueError("It runs only eagerly.")
            return x

    model = EagerOnly()
    model.has_run = False
    model(tf.ones([1, 1]))
    model.has_run = True
    with pytest.raises(ValueError, match=r"Pass a tf\.function"):
        serialization.save(model, folder)
    with warned(1, "Keras cannot trace"):
        serialization.save(model, folder, endpoint(lambda x: x + 1))
    assert_serves({"x": [2.0]}, [3.0])


def test_a_gradient_that_overrides_two_ops_is_kept_for_both(round_trip, assert_matches):
    def rounded_twice(x):
        with v1.get_default_graph().gradient_override_map({"Round": "Identity"}):
            return tf.round(3 * tf.round(x))

    assert_matches(slope_of(round_trip(holding(serve=endpoint(rounded_twice))).serve), [3.0])


@pytest.mark.parametrize("is_in_function", [False, True], ids=["gradient_alone", "function_too"])
def test_a_gradient_may_use_a_large_constant(round_trip, is_in_function, assert_matches):
    root, table = scaler(), tf.constant(LARGE)

    def serve(x):
        scaled = x * root.factor
        values = tf.convert_to_tensor(table) if is_in_function else table
        return tf.custom_gradient(lambda x: (x + 0, lambda slope: slope * tf.reduce_max(values)))(scaled)

    root.serve = endpoint(serve)
    loaded = round_trip(root)
    assert_matches(slope_of(loaded.serve), [2 * LARGE.max()])


def test_a_traced_gradient_names_its_partner_as_it_is_saved(serialization, folder):
    square = tf.function(lambda x: x * x)

    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = square(x)
        return tape.gradient(y, x)

    serialization.save(holding(serve=endpoint(slope)), str(folder))
    functions = meta_graph_of(folder).graph_def.library.function
    partners = {
        value.s.decode() for function in functions for key, value in function.attr.items() if "ward_function" in key
    }
    assert partners
    assert partners <= {function.signature.name for function in functions}


def test_a_model_that_lost_its_gradient_can_be_saved_again(serialization, round_trip, tmp_path, assert_matches):
    same = tf.custom_gradient(lambda x: (x + 1, lambda slope: 5 * slope))
    without = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    loaded = round_trip(holding(serve=endpoint(same)), options=without)
    serialization.save(loaded, str(tmp_path / "again"))
    assert_matches(tf.saved_model.load(str(tmp_path / "again")).serve(tf.ones([1])), {"y": [2.0]})


def second_variable_astray(save, folder):
    root, stray = scaler(), tf.Variable(1.0, name="stray")
    save(root, folder, endpoint(lambda x: x * root.factor * stray))


def table_astray(save, folder):
    table = static_table({"ant": 1})
    save(tf.Module(), folder, endpoint(table.lookup, dtype=tf.string))


def missing_asset(save, folder):
    save(holding(note=tf.saved_model.Asset(f"{folder}.txt")), folder)


def slot_as_attribute(save, folder):
    root = with_momentum(v1.train.MomentumOptimizer(0.25, 0.5))
    root.velocity = root.optimizer.get_slot(root.weight, "momentum")
    save(root, folder)


def child_that_is_a_number(save, folder):
    class Parent(tf.Module):
        def _trackable_children(self, *_, **__):
            return {"count": 3}

    save(Parent(), folder)


def options_as_a_dict(save, folder):
    save(scaler(), folder, options={"save_debug_info": True})


def alias_of_a_number(save, folder):
    save(scaler(), folder, options=tf.saved_model.SaveOptions(function_aliases={"scaling": 3}))


REFUSALS = {
    second_variable_astray: (ValueError, "uses the variable stray"),
    table_astray: (ValueError, "uses a resource"),
    missing_asset: (ValueError, r"root\.note is .*, which is not a file"),
    slot_as_attribute: (NotImplementedError, r"'momentum' slot of root\.weight is also an attribute"),
    child_that_is_a_number: (ValueError, r"root\.count is a int"),
    options_as_a_dict: (TypeError, "options is a dict"),
    alias_of_a_number: (TypeError, r"function_aliases\['scaling'\] is a int"),
}


@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize("mistake", REFUSALS, ids=lambda mistake: mistake.__name__)
def test_a_mistake_is_named_and_nothing_is_written(serialization, mistake, folder):
    error, message = REFUSALS[mistake]
    with pytest.raises(error, match=message):
        mistake(serialization.save, folder)
    assert not Path(folder).exists()


@pytest.mark.usefixtures("only_the_reference")
def test_of_two_variables_the_one_with_no_node_is_named(serialization):
    known, stray = tf.Variable(1.0, name="known"), tf.Variable(2.0, name="stray")

    class NodeIds:
        def __getitem__(self, capture):
            return {id(known.handle): 1}[id(capture)]

    with pytest.raises(KeyError, match="the variable stray"):
        serialization.serialize_concrete_function(tf.function(lambda: known + stray).get_concrete_function(), NodeIds())


def test_an_output_under_an_empty_key_is_named_as_tensorflow_names_it(serialization, upstream, assert_matches):
    trace = tf.function(lambda x: {"": x + 1}).get_concrete_function(tf.TensorSpec([1]))
    theirs = upstream("serialization").serialize_concrete_function(trace, {})
    assert_matches(serialization.serialize_concrete_function(trace, {}), theirs)


def test_an_input_that_is_returned_is_named_as_tensorflow_names_it(serialization, upstream, assert_matches):
    whole = v1.wrap_function(lambda x: x + 1, [tf.TensorSpec([1], name="x")])
    trace = whole.prune(whole.inputs[0], {"same": whole.inputs[0]})
    theirs = upstream("serialization").serialize_concrete_function(trace, {})
    assert_matches(serialization.serialize_concrete_function(trace, {}), theirs)
