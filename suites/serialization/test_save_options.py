"""`save` with each of `tf.saved_model.SaveOptions`."""

import pytest
import tensorflow as tf

from .modules import endpoint, files_in, meta_graph_of, scaler, served

SaveOptions = tf.saved_model.SaveOptions

HARMLESS = {
    "none": lambda: None,
    "defaults": SaveOptions,
    "namespace_whitelist": lambda: SaveOptions(namespace_whitelist=["Text"]),
    "io_device": lambda: SaveOptions(experimental_io_device="/job:localhost"),
}


@pytest.mark.parametrize("options", HARMLESS)
def test_options_come_after_the_signatures(serialization, folder, options):
    root = scaler(6.0)
    serialization.save(root, folder, root.serve, HARMLESS[options]())
    assert served(folder) == 6


def test_an_alias_leads_to_its_function_in_the_library(serialization, folder):
    root = scaler()
    serialization.save(root, folder, options=SaveOptions(function_aliases={"scale": root.serve}))
    meta_graph = meta_graph_of(folder)
    library = {function.signature.name: function for function in meta_graph.graph_def.library.function}
    ((name, alias),) = meta_graph.meta_info_def.function_aliases.items()
    assert (alias, "Mul" in [node.op for node in library[name].node_def]) == ("scale", True)


@pytest.mark.parametrize(("policy", "device"), [(None, ""), ("save_variable_devices", "/device:CPU:0")])
def test_a_variables_device_is_saved_only_on_request(serialization, folder, policy, device):
    with tf.device("/device:CPU:0"):
        root = scaler()
    serialization.save(root, folder, options=SaveOptions(experimental_variable_policy=policy))
    (variable,) = (node.variable for node in meta_graph_of(folder).object_graph_def.nodes if node.HasField("variable"))
    assert variable.device.removeprefix("/job:localhost/replica:0/task:0") == device


@pytest.mark.parametrize("is_wanted", [True, False])
def test_debug_info_is_saved_only_on_request(round_trip, folder, is_wanted, assert_matches):
    loaded = round_trip(scaler(), options=SaveOptions(save_debug_info=is_wanted))
    assert bool(files_in(folder).get("debug/saved_model_debug_info.pb")) == is_wanted
    assert_matches(loaded.serve([4.0]), {"y": [8.0]})


def recent_option(name, value):
    if not hasattr(SaveOptions(), name):
        pytest.skip(f"this runtime has no {name}")
    return SaveOptions(**{name: value})


def test_python_loads_a_model_that_has_no_saver(round_trip, folder, assert_matches):
    loaded = round_trip(scaler(), options=recent_option("experimental_skip_saver", True))
    assert_matches([loaded.serve([4.0]), meta_graph_of(folder).HasField("saver_def")], [{"y": [8.0]}, False])


def test_the_debug_stripper_takes_assertions_out(serialization, folder, assert_serves):
    def checked(x):
        tf.debugging.Assert(x[0] > 0, [x])
        return -x

    serialization.save(tf.Module(), folder, endpoint(checked), recent_option("experimental_debug_stripper", True))
    assert_serves({"x": [-1.0]}, [1.0])


@pytest.mark.usefixtures("only_the_reference")
def test_an_option_that_would_have_no_effect_is_refused_by_name(serialization, folder):
    options = recent_option("experimental_sharding_callback", None)
    options.experimental_sharding_callback = tf.train.experimental.MaxShardSizePolicy(1000)
    with pytest.raises(NotImplementedError, match="experimental_sharding_callback"):
        serialization.save(scaler(), folder, options=options)


def test_extra_tags_join_the_serving_tag(serialization, folder):
    serialization.save(scaler(), folder, options=recent_option("extra_tags", ["tpu"]))
    assert sorted(meta_graph_of(folder).meta_info_def.tags) == ["serve", "tpu"]
