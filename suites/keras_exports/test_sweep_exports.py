"""The models of the sweep through each way to export them, compared with the live model under the same Keras.

Signatures, and SavedModels that are loaded as layers, are compared with what TF 2.15 gave.
`tfharness record -k sweep_exports` records that.
"""

import functools

import pytest
import tensorflow as tf

from harness.compat.keras import keras_major
from harness.models.loaders import LoaderName

from ..loaders import signatures_of
from . import reloading
from .export_groups import COMPOSITE, CONVERTIBLE, FAMILIES, OTHER_CLASSES, RECURRENT, SIGNATURES
from .models import MODELS
from .shared_exports import SharedExports, export


def about(name, *values):
    return pytest.param(name, *values, id=name, marks=pytest.mark.about(MODELS[name].about))


def each_member(groups):
    return pytest.mark.parametrize(("name", "group"), [about(name, group) for group in groups for name in group])


def each_of(names):
    return pytest.mark.parametrize("name", [about(name) for name in names])


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    return SharedExports(functools.partial(tmp_path_factory.mktemp, "export"))


@pytest.fixture
def live(keras, exports, name):
    return exports.live(keras, name) or pytest.skip("this Keras cannot run the model, exported or not")


@pytest.fixture
def assert_served_as_live(keras, exports, name, group, live, assert_matches):
    def check(path, *loaders):
        answers = {loader: exports.answer(keras, path, LoaderName(loader), name, group) for loader in loaders}
        assert_matches(answers, dict.fromkeys(loaders, live.outputs), same_dtype=True)

    return check


@pytest.mark.full
@each_member(OTHER_CLASSES + RECURRENT)
def test_model_export(keras, group, assert_served_as_live):
    if group in RECURRENT and keras_major(keras.Model) == 2:
        pytest.skip("Keras 2 takes seconds to export each recurrent layer, so only serialization/ exports one")
    assert_served_as_live("export", "python", "cpp")


@each_member(CONVERTIBLE)
def test_export_archive(assert_served_as_live):
    assert_served_as_live("archive", "python", "cpp")


@pytest.mark.full
@each_member(FAMILIES)
def test_tf_saved_model_save(assert_served_as_live):
    assert_served_as_live("saved_model", "python")


@each_member([("Dense-default",)])
def test_tf_saved_model_save_in_the_cpp_loader(assert_served_as_live):
    assert_served_as_live("saved_model", "cpp")


@pytest.mark.full
@each_member(FAMILIES)
def test_the_references_save(assert_served_as_live):
    assert_served_as_live("reference", "python", "cpp")


@pytest.mark.full
@each_member(FAMILIES)
def test_model_to_estimator(assert_served_as_live):
    assert_served_as_live("conversion", "python", "cpp")


@pytest.mark.full
@pytest.mark.layer("litert")
@each_member(CONVERTIBLE)
def test_litert(assert_served_as_live):
    assert_served_as_live("archive", "litert")


@pytest.mark.full
@pytest.mark.layer("onnx")
@each_member(CONVERTIBLE)
def test_onnx(assert_served_as_live):
    assert_served_as_live("archive", "onnx")


@each_of(COMPOSITE)
def test_model_export_of_sparse_or_ragged(keras, live, tmp_path, assert_matches):
    loaded = tf.saved_model.load(export(keras, "export", live.model, None, tmp_path))
    assert_matches(tf.nest.flatten(loaded.serve(*live.inputs)), live.outputs, same_dtype=True)


@pytest.mark.full
@each_of(SIGNATURES)
@pytest.mark.parametrize("path", ["export", "saved_model"])
def test_signatures(keras, path, name, tmp_path, assert_as_recorded):
    keras.backend.clear_session()  # Layers are numbered from the start again, and inputs and outputs take their names.
    model = MODELS[name].build(keras)
    assert_as_recorded(signatures_of(export(keras, path, model, None, tmp_path)))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return reloading.SavedByKeras2(functools.partial(tmp_path_factory.mktemp, "saved")).folder


@pytest.mark.about("TFSMLayer")
@pytest.mark.parametrize("use", reloading.USES, ids=lambda use: f"TFSMLayer-{use.__name__}")
def test_saved_model_as_a_layer(keras, use, saved, assert_as_recorded):
    assert_as_recorded(use(keras, saved))
