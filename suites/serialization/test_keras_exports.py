"""Each way to export a Keras model, held against the model itself. The expectations say where Keras is wrong."""

import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from harness.compat.keras import load_keras
from harness.reference import estimator, keras_conversion

from ..loaders import LOADERS, signatures_of
from ..slow import with_slow
from .keras_models import KINDS, PATHS, as_input, numbers, stack


@pytest.fixture(params=PATHS)
def export(request, keras, tmp_path):
    def export(model, batch):
        return PATHS[request.param](keras, model, batch, str(tmp_path / "export"), (estimator, keras_conversion))

    return export


@pytest.fixture(scope="module")
def exported():
    """Exports take seconds, so the two loaders of one share it."""
    return {}


def served(call, folder, batch):
    """The outputs, with inputs and outputs paired in the order of their names. Other cases hold the names."""
    inputs = sorted(signatures_of(folder)["serving_default"]["inputs"])
    outputs = call(**dict(zip(inputs, tf.nest.flatten(batch), strict=True)))
    return [outputs[name] for name in sorted(outputs)]


@pytest.mark.parametrize("loader", LOADERS)
@pytest.mark.parametrize("kind", with_slow(KINDS, "lstm", "attention"))
def test_gives_the_models_predictions_each_time(keras, export, kind, loader, exported, request, assert_matches):
    key = request.node.name.replace(f"-{loader}", "")
    if key not in exported:
        model, batch = KINDS[kind](keras)
        folder = export(model, batch)
        expected = model.predict(tf.nest.map_structure(tf.constant, as_input(model, batch)), verbose=0)
        exported[key] = folder, batch, tf.nest.flatten(expected)
    folder, batch, expected = exported[key]
    with LOADERS[loader](folder) as call:
        assert_matches([served(call, folder, batch) for _ in range(2)], [expected] * 2, atol=1e-5)


def test_a_model_that_has_predicted_can_be_exported(keras, export):
    model, batch = stack(keras, numbers(1, 1), keras.layers.Dense(1))
    model.predict(batch["x"], verbose=0)
    assert "serving_default" in signatures_of(export(model, batch))


def test_augmentation_is_off(keras, export, assert_matches):
    model, batch = stack(keras, np.full((1, 2, 2, 3), 100, "float32"), keras.layers.RandomBrightness(0.3))
    folder = export(model, batch)
    with LOADERS["python"](folder) as call:
        assert_matches([served(call, folder, batch) for _ in range(2)], [[batch["x"]]] * 2)


def test_dict_inputs_keep_their_names(keras, export, assert_matches):
    inputs = {name: keras.Input((1,), name=name) for name in "za"}
    batch = {"z": np.float32([[10]]), "a": np.float32([[1]])}
    folder = export(keras.Model(inputs, keras.layers.Subtract()([inputs["z"], inputs["a"]])), batch)
    assert sorted(signatures_of(folder)["serving_default"]["inputs"]) == ["a", "z"]
    with LOADERS["python"](folder) as call:
        assert_matches(list(call(**batch).values()), [[[9.0]]])


def test_one_dense_layer_runs_in_the_session_loader(keras, export, assert_matches):
    model, batch = stack(keras, np.float32([[1, 2]]), keras.layers.Dense(1, kernel_initializer="ones"))
    folder = export(model, batch)
    with LOADERS["session"](folder) as call:
        assert_matches(served(call, folder, batch), [[[3.0]]])


def test_output_layers_keep_their_names(keras, export):
    x = keras.Input((1,), name="x")
    folder = export(
        keras.Model(x, [keras.layers.Dense(1, name=name)(x) for name in ("price", "age")]), {"x": numbers(1, 1)}
    )
    assert sorted(signatures_of(folder)["serving_default"]["outputs"]) == ["age", "price"]


def test_an_int64_id_keeps_its_dtype_and_its_bucket(keras, export, assert_matches):
    model, batch = stack(keras, np.int64([[2**24 + 1]]), keras.layers.Hashing(1000))
    folder = export(model, batch)
    assert [each.split()[0] for each in signatures_of(folder)["serving_default"]["inputs"].values()] == ["int64"]
    with LOADERS["python"](folder) as call:
        assert_matches(served(call, folder, batch), [[[tf.strings.to_hash_bucket_fast(str(2**24 + 1), 1000)]]])


def test_each_weight_is_stored_once(keras, export):
    folder = export(*stack(keras, numbers(1, 100), keras.layers.Dense(100, use_bias=False)))
    assert (
        sum(np.prod(shape) for _, shape in tf.train.list_variables(f"{folder}/variables/variables") if shape) == 10_000
    )


def test_hard_sigmoid_is_the_one_that_keras_2_trained_with(keras, assert_matches):
    x = np.float32([-2.5, 1.0, 2.5])
    assert_matches(keras.activations.hard_sigmoid(tf.constant(x)), np.clip(0.2 * x + 0.5, 0, 1))


WITHOUT_TF_KERAS = """
import sys
sys.modules["tf_keras"] = None
import tensorflow as tf
print(tf.saved_model.load(sys.argv[1]).signatures["serving_default"](x=tf.zeros([1, 1]))["y"].shape)
"""


@pytest.mark.full
def test_a_keras_2_model_fitted_with_legacy_adam_loads_without_tf_keras(tmp_path):
    keras = load_keras(2)
    model, batch = stack(keras, numbers(2, 1), keras.layers.Dense(1, name="y"))
    model.compile(keras.optimizers.legacy.Adam(), "mse")
    model.fit(batch["x"], batch["x"], verbose=0)
    model.save(str(tmp_path))
    done = subprocess.run([sys.executable, "-c", WITHOUT_TF_KERAS, str(tmp_path)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip().splitlines()[-1])
    assert done.stdout.strip() == "(1, 1)"
