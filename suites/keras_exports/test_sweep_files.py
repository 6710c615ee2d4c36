"""Files of models and of weights, across versions of Keras. Each is loaded with the defaults."""

import shutil

import pytest

from harness.compat.keras import load_keras

from . import layer_files
from .answers import answer_of, recorded_answer
from .layer_files import KINDS
from .models import MODELS
from .tables.files import READ_BACK, READ_BY_KERAS_2, WRITTEN_BY_2_15


@pytest.fixture(scope="session")
def files_of_2_15(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files_of_2_15")
    layer_files.unpack(folder)
    return folder


def files_of(table):
    """Return a table's files as the parameters `entry` and `kind`."""
    return [
        pytest.param(MODELS[name], kind, id=f"{kind}-{name}", marks=pytest.mark.about(MODELS[name].about))
        for kind, names in table.items()
        for name in names
    ]


@pytest.mark.parametrize(("entry", "kind"), files_of(WRITTEN_BY_2_15))
def test_file_of_2_15(keras, entry, kind, files_of_2_15, assert_matches):
    loaded = KINDS[kind].load(keras, entry, layer_files.path_in(files_of_2_15, kind, entry))
    assert_matches(entry.call(loaded), recorded_answer(entry)["outputs"], **entry.rules)


@pytest.mark.about("Model")
def test_h5_file_whose_name_ends_in_keras(keras, files_of_2_15, tmp_path, assert_matches):
    """Up to 2.12, `model.save("model.keras")` wrote such a file."""
    entry = MODELS["Dense-default"]
    path = shutil.copy(layer_files.path_in(files_of_2_15, "h5", entry), tmp_path / "model.keras")
    assert_matches(entry.call(keras.models.load_model(str(path))), recorded_answer(entry)["outputs"], **entry.rules)


@pytest.mark.about("SGD")
def test_h5_file_whose_optimizer_has_an_lr(keras, files_of_2_15, tmp_path, assert_matches):
    path = layer_files.with_the_optimizer_of_keras_2_2(files_of_2_15, tmp_path / "model.h5")
    assert_matches(float(keras.models.load_model(path).optimizer.learning_rate.numpy()), 0.5)


@pytest.mark.full
@pytest.mark.parametrize(("entry", "kind"), files_of(READ_BACK))
def test_own_file(keras, entry, kind, tmp_path, assert_matches):
    if entry.is_too_new_for(keras):
        pytest.skip("it came with a later Keras")
    model = entry.build(keras)
    loaded = KINDS[kind].load(keras, entry, layer_files.save(tmp_path, kind, entry, model))
    assert_matches(answer_of(entry, loaded), answer_of(entry, model), **entry.rules)


@pytest.mark.full
@pytest.mark.parametrize(("entry", "kind"), files_of(READ_BY_KERAS_2))
def test_file_read_by_keras_2(keras, entry, kind, tmp_path, assert_matches):
    model = entry.build(keras)
    loaded = KINDS[kind].load(load_keras(2), entry, layer_files.save(tmp_path, kind, entry, model))
    assert_matches(entry.call(loaded), entry.call(model), **entry.rules)
