"""The remedies that the expectations about layers and files give, each shown to bring back the answers of TF 2.15."""

import os
import subprocess
import sys

import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from . import layer_files
from .answers import recorded_answer
from .entry import array_weights
from .models import MODELS, cases_of
from .tables.remedies import REMEDIES


@pytest.fixture
def keras_3():
    return load_keras(3) or pytest.skip("this runtime has no Keras 3")


@pytest.fixture(scope="session")
def file_of_2_15(tmp_path_factory):
    """A function from a kind of file and an entry to the path of that file."""
    folder = tmp_path_factory.mktemp("files_of_2_15")
    layer_files.unpack(folder)
    return lambda kind, entry: layer_files.path_in(folder, kind, entry)


@pytest.fixture
def assert_old_outputs(assert_matches):
    return lambda entry, outputs: assert_matches(outputs, recorded_answer(entry)["outputs"], **entry.rules)


@pytest.mark.parametrize("name", REMEDIES)
def test_remedy(keras_3, name, assert_old_outputs):
    entry = REMEDIES[name]
    assert_old_outputs(entry, entry.call(entry.build(keras_3)))


@pytest.mark.parametrize(
    "entry",
    cases_of(
        [
            "Attention-default",
            "CategoryEncoding-count_weights",
            "Dense-mixed_float16",
            "DepthwiseConv2D-default",
            "LSTM-default",
            "LayerNormalization-axis=1x2",
            "Model-nested",
            "Model-operators",
            "MultiHeadAttention-default",
            "Sequential-compiled",
            "Sequential-on_a_base",
            "SpatialDropout1D-default",
            "TimeDistributed-BatchNormalization",
        ]
    ),
)
def test_source_takes_the_weights_of_an_h5_file(keras_3, entry, file_of_2_15, assert_old_outputs):
    model = layer_files.blank_model(keras_3, entry)
    model.load_weights(file_of_2_15("h5", entry))
    assert_old_outputs(entry, entry.call(model))


@pytest.mark.parametrize("kind", ["keras", "saved_model", "tf_weights", "checkpoint", "weights_h5"])
def test_keras_2_hands_over_the_weights(keras_3, kind, file_of_2_15, assert_old_outputs):
    entry = MODELS["Dense-default"]
    old = layer_files.KINDS[kind].load(load_keras(2), entry, file_of_2_15(kind, entry))
    model = layer_files.blank_model(keras_3, entry)
    model.set_weights(old.get_weights())
    assert_old_outputs(entry, entry.call(model))


def test_keras_3_hands_back_the_weights(keras_3, assert_old_outputs):
    entry = MODELS["Dense-default"]
    old = layer_files.blank_model(load_keras(2), entry)
    old.set_weights(entry.build(keras_3).get_weights())
    assert_old_outputs(entry, entry.call(old))


@pytest.mark.parametrize(
    "entry",
    cases_of(
        [
            "BatchNormalization-axis=1x2",
            "Conv2DTranspose-dilation_rate=2",
            "GroupNormalization-groups=1-masked",
            "LayerNormalization-float64",
            "LocallyConnected1D-default",
            "SimpleRNN-ragged",
        ]
    ),
)
def test_tf_keras_beside_keras_3_answers_as_before(keras_3, entry, assert_old_outputs):
    assert_old_outputs(entry, entry.call(entry.build(load_keras(2))))


def test_weights_go_over_as_trainable_and_then_the_rest(keras_3, assert_old_outputs):
    entry = MODELS["Layer-of_layers"]
    old, model = entry.build(load_keras(2)), layer_files.blank_model(keras_3, entry)
    sources = old.trainable_weights + old.non_trainable_weights
    for source, target in zip(sources, model.trainable_weights + model.non_trainable_weights, strict=True):
        target.assign(source.numpy())
    assert_old_outputs(entry, entry.call(model))


def test_weights_of_unsorted_axes_are_reshaped(keras_3, assert_old_outputs):
    entry = MODELS["LayerNormalization-axis=2x1"]
    model = layer_files.blank_model(keras_3, entry)
    for source, target in zip(entry.build(load_keras(2)).get_weights(), array_weights(model), strict=True):
        target.assign(source.reshape(target.shape))
    assert_old_outputs(entry, entry.call(model))


def test_sparse_tensor_keeps_its_places_when_its_values_are_looked_up(keras_3, assert_old_outputs):
    entry = MODELS["IntegerLookup-sparse"]
    (ids,) = entry.tensors()
    assert_old_outputs(entry, tf.sparse.map_values(keras_3.layers.IntegerLookup(vocabulary=[3, 1, 7]), ids))


def test_vocabulary_given_to_the_constructor_is_saved_whole(keras_3, tmp_path, assert_old_outputs):
    entry = MODELS["StringLookup-adapted"]
    vocabulary = [str(word) for word in entry.build(keras_3).layers[-1].get_vocabulary(include_special_tokens=False)]
    words = keras_3.Input((4,), dtype="string")
    keras_3.Model(words, keras_3.layers.StringLookup(vocabulary=vocabulary)(words)).save(tmp_path / "model.keras")
    assert_old_outputs(entry, entry.call(keras_3.models.load_model(tmp_path / "model.keras")))


def test_names_that_are_given_stay(keras_3):
    x = keras_3.Input((4,), name="input_1")
    model = keras_3.Model(x, keras_3.layers.Dense(2, name="score")(x), name="model")
    assert (model.name, model.inputs[0].name, model.output_names) == ("model", "input_1", ["score"])
    assert [weight.path for weight in model.weights] == ["score/kernel", "score/bias"]


def test_cast_declares_the_dtype(keras_3):
    ids = keras_3.Input((4,), dtype="int64")
    model = keras_3.Model(ids, keras_3.ops.cast(keras_3.layers.Concatenate()([ids, ids]), "int64"))
    assert model.outputs[0].dtype == model(tf.ones((1, 4), "int64")).dtype.name == "int64"


def test_weights_file_with_the_new_suffix_loads(keras_3, tmp_path, assert_old_outputs):
    entry = MODELS["Dense-default"]
    path = layer_files.save(tmp_path, "weights_h5", entry, entry.build(keras_3))
    assert_old_outputs(entry, entry.call(layer_files.KINDS["weights_h5"].load(keras_3, entry, path)))


def test_export_writes_a_saved_model(keras_3, tmp_path, assert_old_outputs):
    entry = MODELS["Dense-default"]
    entry.build(keras_3).export(str(tmp_path))
    loaded = tf.saved_model.load(str(tmp_path))
    assert_old_outputs(entry, loaded.serve(*entry.tensors()))


def test_lambda_of_a_trusted_file_loads_without_safe_mode(keras_3, tmp_path, assert_old_outputs):
    entry = MODELS["Lambda-arguments"]
    path = layer_files.save(tmp_path, "keras", entry, entry.build(keras_3))
    assert_old_outputs(entry, entry.call(keras_3.models.load_model(path, safe_mode=False)))


def test_h5_file_loads_once_its_name_ends_in_h5(keras_3, file_of_2_15, assert_old_outputs):
    entry = MODELS["Dense-default"]
    assert_old_outputs(entry, entry.call(keras_3.models.load_model(file_of_2_15("h5", entry))))


def test_file_with_an_lr_loads_uncompiled(keras_3, tmp_path, assert_old_outputs):
    layer_files.unpack(tmp_path)
    path = layer_files.with_the_optimizer_of_keras_2_2(tmp_path, tmp_path / "model.h5")
    entry = MODELS["Dense-default"]
    assert_old_outputs(entry, entry.call(keras_3.models.load_model(path, compile=False)))


def test_normalization_is_finalized_after_loading(keras_3, file_of_2_15, assert_old_outputs):
    entry = MODELS["Normalization-adapted"]
    model = keras_3.models.load_model(file_of_2_15("h5", entry))
    model.layers[-1].finalize_state()
    assert_old_outputs(entry, entry.call(model))


def test_boundaries_that_are_given_survive_a_keras_file(tmp_path, assert_matches):
    keras, values = load_keras(2), tf.constant([[1.0], [2.0], [3.0], [4.0]])
    adapted = keras.layers.Discretization(num_bins=2)
    adapted.adapt(values)
    given = keras.layers.Discretization(bin_boundaries=[float(each) for each in adapted.bin_boundaries])
    keras.Sequential([keras.Input((1,)), given]).save(tmp_path / "model.keras")
    assert_matches(keras.models.load_model(tmp_path / "model.keras")(values), adapted(values))


@pytest.mark.full
@pytest.mark.usefixtures("keras_3")
def test_spectral_normalization_runs_where_tf_keras_means_keras_2():
    layer = "tf.keras.layers.SpectralNormalization(tf.keras.layers.Dense(1, kernel_initializer='ones'))"
    command = [sys.executable, "-c", f"import tensorflow as tf; print({layer}(tf.ones([1, 2])).numpy().item())"]
    assert subprocess.check_output(command, env=os.environ | {"TF_USE_LEGACY_KERAS": "1"}).split() == [b"2.0"]
