"""The rules about devices, layouts, XLA, files and TF Serving, held to what the grid's hazards really do."""

import shutil

import pytest

from harness.models.savedmodel.read import read_model
from harness.models.savedmodel.variables_index import read_index
from harness.models.serving.in_files import graph_warnings
from harness.portability.rules.pinned_device import is_elsewhere

from ..projects import by_runtime

BREAKS = {
    "pinned_device": "pinned_to_gpu pinned_to_second_cpu pinned_and_unused pinned_in_branch pinned_in_tiny_graph "
    "pinned_to_parameter_server",
    "needs_onednn": "channels_first_convolution channels_first_pool dilated_transposed_convolution",
    "missing_kernel": "channels_first_blocks cudnn_only",
    "refused_setting": "pool_across_batch",
    "uncompilable_op": "compiled_text_op",
    "uncompilable_argument": "compiled_text_argument list_into_compiled",
    "module_version": "module_of_version_3",
    "other_platform": "module_for_gpu",
    "jaxlib_call": "module_with_lapack",
    "missing_asset": "asset_missing",
    "short_vocabulary": "asset_empty asset_cut_short",
    "invalid_vocabulary": "asset_with_blank_line asset_with_repeated_word",
    "missing_outside_file": "outside_vocabulary_missing",
    "short_variables": "variables_cut_short",
    "unstored_variable": "variables_of_another_model",
    "uninitialized_variable": "local_variable",
    "unstarted_iterator": "input_pipeline",
    "unknown_tensor": "renamed_output",
    "fed_and_fetched": "input_as_output",
    "output_inside_loop": "output_inside_loop",
    "unfed_placeholder": "dropout_placeholder",
    "legacy_optimizer": "legacy_optimizer",
}


def kinds(model, runtime="2.22"):
    verdict = model.portability[runtime]
    return verdict.status.value, list(dict.fromkeys(finding.kind for finding in verdict.findings))


def test_each_hazard_breaks_as_foretold_and_each_near_miss_runs(hazards):
    cells = {name.split()[0]: cell for (name, runtime), cell in by_runtime(hazards.grid).items() if runtime}
    expected = {name: kind for kind, names in BREAKS.items() for name in names.split()}
    foretold = {name: cell["measures"]["predicted_kind"] for name, cell in cells.items()}
    assert {name: kind for name, kind in foretold.items() if kind} == expected
    assert {name for name, cell in cells.items() if cell["status"] != "ok"} == {*expected, "compiled_random_length"}


def test_a_model_that_needs_tf_keras_loads_only_if_the_user_names_it(hazards):
    words = ["check", hazards.model("legacy_optimizer"), "--tf", "2.22", "--loader", "python,session", "--json"]
    assert hazards.run(*words).statuses == {
        "serving_default[python]": "load_failed",
        "serving_default[session]": "inconclusive",
    }
    assert set(hazards.run(*words, "--with", "tf-keras").statuses.values()) == {"ok"}


def test_the_grid_writes_over_no_folder(hazards):
    finished = hazards.run("grid", "--tf", "2.22", "--keep", "models")
    assert (finished.code, "exists already" in finished.err) == (2, True)


def test_the_grid_counts_each_kind_once(hazards):
    score = by_runtime(hazards.grid)["kinds of break that inspect missed", ""]
    assert score["detail"] == f"1 of {len(BREAKS) + 1} kinds."
    assert score["findings"][0]["facts"]["missed"] == ["compiled_random_length"]


@pytest.mark.parametrize(("ops", "found"), [(["Dequeue"], True), (["Enqueue", "Dequeue"], False)])
def test_a_queue_that_nothing_fills(hazards, ops, found):
    """It is not in the grid, where it would cost a timeout for each loader."""
    model = read_model(hazards.model("pinned_to_first_cpu"))
    for op in ops:
        model.graph.meta_graph.graph_def.node.add(name=op, op=f"Queue{op}V2")
        model.graph.nodes["Sin"].input.append(f"^{op}")
    assert ("empty_queue" in kinds(model)[1]) == found


@pytest.mark.parametrize(
    ("name", "runtime", "status", "kind"),
    [
        ("module_of_own_stablehlo", "2.15", "breaks", "unreadable_module"),
        ("module_of_own_stablehlo", "2.18", "breaks", "unreadable_module"),
        ("module_of_own_stablehlo", "2.21", "unsure", "newer_module"),
        ("module_of_version_10", "2.19", "breaks", "module_version"),
        ("compiled_determinant", "2.15", "breaks", "uncompilable_op"),
        ("compiled_unused_text_op", "2.15", "breaks", "uncompilable_op"),
        ("channels_first_pool", "2.22", "unsure", "needs_onednn"),
        ("outside_vocabulary", "2.22", "unsure", "outside_file"),
        ("outside_file", "2.22", "unsure", "outside_file"),
        ("pinned_in_function", "2.22", "ok", "pinned_in_function"),
        ("asset_missing_and_unused", "2.22", "ok", "missing_asset"),
    ],
)
def test_what_depends_on_the_runtime_or_the_machine(hazards, name, runtime, status, kind):
    assert kinds(read_model(hazards.model(name)), runtime) == (status, [kind])


def test_a_variant_has_the_prediction_of_its_release_and_without_onednn_it_is_certain(hazards):
    without, with_keras = "2.22+TF_ENABLE_ONEDNN_OPTS=0", "2.22+keras==3.13.2"
    finished = hazards.run("inspect", hazards.model("channels_first_pool"), "--tf", f"{without},{with_keras}", "--json")
    statuses = {runtime: result["status"] for (_, runtime), result in by_runtime(finished).items()}
    assert (finished.code, statuses[without], statuses[with_keras]) == (1, "breaks", "unsure")


def test_a_portable_module_needs_version_4_even_where_older_versions_are_taken(hazards):
    verdict = read_model(hazards.model("module_of_version_3")).portability["2.13"]
    assert [(cause.kind, cause.facts["oldest"]) for cause in verdict.causes] == [("module_version", 4)]


@pytest.mark.parametrize("device", ["", "/cpu:0", "/device:CPU:*", "/job:localhost/replica:0/task:0", "/device:*"])
def test_a_device_that_every_server_has(device):
    assert not is_elsewhere(device)


@pytest.mark.parametrize("device", ["/gpu:0", "/device:TPU:0", "/CPU:10", "/job:worker/device:CPU:0", "/replica:1"])
def test_a_device_that_a_server_may_lack(device):
    assert is_elsewhere(device)


def test_what_tf_serving_cannot_be_asked_for_is_a_warning(hazards):
    model = read_model(hazards.model("pinned_to_first_cpu"))
    meta_graph = model.graph.meta_graph
    meta_graph.meta_info_def.tags.append("gpu")
    signature = meta_graph.signature_def["serving_default"]
    signature.inputs["x"].composite_tensor.components.add(name="x:0")
    sparse = signature.outputs["y"].coo_sparse
    sparse.indices_tensor_name = sparse.values_tensor_name = sparse.dense_shape_tensor_name = "Sin:0"
    warnings = [warning.kind for warning in graph_warnings(model)]
    assert (kinds(model), warnings) == (("ok", []), ["not_tagged_serve", "unfeedable_input", "unfetchable_output"])


def test_an_asset_that_git_lfs_never_fetched(hazards, tmp_path):
    folder = shutil.copytree(hazards.model("asset_empty"), tmp_path / "model")
    (folder / "assets/asset_empty.txt").write_text("version https://git-lfs.github.com/spec/v1\noid 1\nsize 9\n")
    assert kinds(read_model(str(folder))) == ("unsure", ["unfetched_asset"])


def test_an_index_with_any_byte_changed_is_read_or_called_damaged(hazards, tmp_path):
    folder = shutil.copytree(hazards.model("variables_cut_short"), tmp_path / "model")
    file = folder / "variables/variables.index"
    whole = file.read_bytes()
    assert b"_CHECKPOINTABLE_OBJECT_GRAPH" in read_index(file).keys
    seen = set()
    for place in range(len(whole) - 8):
        file.write_bytes(whole[:place] + b"\xff" + whole[place + 1 :])
        seen.update(kinds(read_model(str(folder)))[1])
    assert seen == {"short_variables", "damaged_index", "unstored_variable"}
