"""Finding and reading a SavedModel."""

import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.models.inputs.generate import generate_requests
from harness.models.inputs.request import UnsupportedInputError
from harness.models.savedmodel.describe import describe_model
from harness.models.savedmodel.read import read_model
from harness.results.errors import BadInputError

DAMAGE = {
    "empty": lambda folder: (folder / "saved_model.pb").write_bytes(b""),
    "truncated": lambda folder: os.truncate(folder / "saved_model.pb", 500),
    "Git LFS": lambda folder: (folder / "variables/variables.index").write_text(
        "version https://git-lfs.github.com/spec/v1"
    ),
    "lacks their files": lambda folder: shutil.rmtree(folder / "variables"),
    "has no saved_model.pb": lambda folder: (folder / "saved_model.pb").unlink(),
    "checkpoint": lambda folder: (folder / "saved_model.pb").rename(folder / "checkpoint"),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_model_is_refused_with_the_cause(user, tmp_path, cause):
    DAMAGE[cause](shutil.copytree(user.folder / "models/2.15/dense", tmp_path / "m"))
    with pytest.raises(BadInputError) as raised:
        read_model(str(tmp_path / "m"))
    assert cause in str(raised.value).replace(str(tmp_path), "")


def test_a_parent_of_versions_gives_the_newest_and_a_keras_file_is_named(user, tmp_path):
    for version in ("9", "10"):
        shutil.copytree(user.folder / "models/2.15/dense", tmp_path / "ranker" / version)
    assert (
        read_model(str(tmp_path / "ranker")).label
        == read_model(str(tmp_path / "ranker/10/saved_model.pb")).label
        == "ranker/10"
    )
    (tmp_path / "model.keras").touch()
    with pytest.raises(BadInputError, match="Keras file"):
        read_model(str(tmp_path / "model.keras"))


@given(st.data())
def test_a_model_with_changed_bytes_is_refused_or_understood(user, data):
    folder = shutil.copytree(user.folder / "models/2.15/parsed_example", user.folder / "damaged", dirs_exist_ok=True)
    content = bytearray((folder / "saved_model.pb").read_bytes())
    for place, value in data.draw(
        st.lists(st.tuples(st.integers(0, len(content) - 1), st.integers(0, 127)), min_size=1, max_size=3)
    ):
        content[place] = value
    (folder / "saved_model.pb").write_bytes(content)
    try:
        model = read_model(str(folder))
        assert describe_model(model)["bytes"]
        assert all(generate_requests(model, name) for name in model.graph.signatures)
    except (BadInputError, UnsupportedInputError):
        return
