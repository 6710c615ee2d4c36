"""`repair` of Keras 2 files. `nox -s keras-files` tries it on every model of the sweep."""

import json
import stat
import subprocess

import pytest

MOVED = {
    "adam.keras": {"slashes_replaced", "compile_carried", "state_carried"},
    "legacy.h5": {"state_carried"},
    "gru.h5": {"weights_scaled"},
    "masked.keras": {"model_inlined", "form_changed", "output_mask_lost"},
    "merged.keras": {"form_changed"},
    "ops.h5": {"ops_translated"},
    "node.h5": {"ops_translated"},
    "lambda.h5": {"ops_translated"},
    "words.keras": set(),
    "bins.keras": set(),
    "custom_loss.h5": {"compile_lost"},
}

IN_PLAIN_KERAS_3 = """
import json, sys
sys.modules["tf_keras"] = None
import keras, numpy as np

X, Y = np.arange(12, dtype="float32").reshape(4, 3) / 9, np.float32([[0], [1], [1], [0]])
load = lambda name: keras.models.load_model(f"moved/{name}.keras")
facts = {}
for name in ("adam.keras", "legacy.h5"):
    model = load(name)
    logs = model.train_on_batch(X, Y, return_dict=True)
    gap = float(np.abs(model.get_weights()[0] - np.load(f"{name}.npy")).max())
    facts[name] = [type(model).__name__, sorted(logs), gap]
facts["bins"] = np.array(load("bins.keras")(X)).tolist() == np.load("bins.npy").tolist()
facts["squares"] = np.array(load("lambda.h5")(np.float32([[1, 2, 3]]))).tolist()
facts["keys"] = sorted(load("masked.keras")(np.int32([[1, 2, 0, 0, 0]])))
facts["names"] = [load("lambda.h5").inputs[0].name, *load("lambda.h5").output_names]
print(json.dumps(facts))
"""


def repair(project, name, *more, destination=None):
    return project.run("repair", name, destination or f"moved/{name}.keras", "--tf", "2.22", "--json", *more).result


@pytest.fixture(scope="module")
def moved(keras_files):
    return {name: repair(keras_files, name, "--allow-code") for name in MOVED}


@pytest.fixture(scope="module")
def in_keras_3(keras_files, moved, python_of):
    command = [python_of("2.22"), "-I", "-c", IN_PLAIN_KERAS_3]
    return json.loads(subprocess.run(command, cwd=keras_files.folder, check=True, capture_output=True).stdout)


@pytest.mark.parametrize("name", MOVED)
def test_a_copy_is_proved_and_says_what_changed(moved, name):
    assert moved[name]["status"] == "repaired", moved[name]["detail"]
    assert moved[name]["measures"]["elements_compared"] > 0
    assert MOVED[name] <= {finding["kind"] for finding in moved[name]["findings"]}


@pytest.mark.parametrize("name", ["adam.keras", "legacy.h5"])
def test_a_copy_takes_the_training_step_that_keras_2_would(in_keras_3, name):
    assert in_keras_3[name] == ["Sequential", ["accuracy", "loss"], pytest.approx(0, abs=1e-6)]


def test_a_copy_has_the_bins_that_keras_2_itself_loses(in_keras_3):
    assert in_keras_3["bins"]


def test_a_copy_of_a_lambda_loads_in_safe_mode_under_the_old_names(in_keras_3):
    assert (in_keras_3["squares"], in_keras_3["names"]) == ([[2, 5, 10]], ["x", "squared"])


def test_a_copy_keeps_the_keys_of_its_outputs(in_keras_3):
    assert in_keras_3["keys"] == ["mean", "steps"]


@pytest.mark.parametrize(
    ("name", "kind", "layer"),
    [
        ("local.h5", "no_equal_form", "local"),
        ("grouped.h5", "first_layer", "groups"),
        ("lambda.h5", "stored_code", "squared"),
        ("random.h5", "no_values", ""),
    ],
)
def test_what_cannot_be_proved_is_not_written(keras_files, tmp_path, name, kind, layer):
    result = repair(keras_files, name, destination=tmp_path / "new" / "copy.keras")
    assert result["status"] == "unrepairable"
    assert (result["findings"][1]["kind"], result["findings"][1].get("node", "")) == (kind, layer)
    assert list(tmp_path.iterdir()) == []


def test_a_layer_of_the_users_comes_from_their_module(keras_files):
    layer = """
        import tensorflow as tf

        class Scale(tf.keras.layers.Layer):
            def build(self, input_shape):
                self.scale = self.add_weight(name="scale", shape=(3,))

            def call(self, x):
                return x * self.scale
    """
    keras_files.write("my_layers.py", layer)
    result = repair(keras_files, "custom.h5", "--import", "my_layers")
    assert result["status"] == "repaired"
    assert "`Scale`" in result["warnings"][0]


def test_a_copy_has_only_the_readers_of_its_source(keras_files, tmp_path):
    source = tmp_path / "private.h5"
    source.write_bytes((keras_files.folder / "dense.h5").read_bytes())
    source.chmod(0o600)
    repair(keras_files, source, destination=tmp_path / "copy.keras")
    assert stat.S_IMODE((tmp_path / "copy.keras").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("source", "destination", "release", "cause"),
    [
        ("dense.h5", "adam.keras", "2.22", "exists already"),
        ("dense.h5", "new.h5", "2.22", "End it in .keras"),
        ("dense.h5", "new.keras", "2.15", "2.16 or later"),
        ("moved/gru.h5.keras", "new.keras", "2.22", "only Keras 2's files"),
    ],
)
@pytest.mark.usefixtures("moved")
def test_a_wrong_command_is_refused_at_once(keras_files, source, destination, release, cause):
    finished = keras_files.run("repair", source, destination, "--tf", release)
    assert (finished.code, cause in finished.err) == (2, True)
