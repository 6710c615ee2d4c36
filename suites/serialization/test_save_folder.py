"""What a save leaves of a user's files, and who can read what it writes."""

import contextlib
import os
import stat
import uuid
from pathlib import Path
from unittest import mock

import pytest
import tensorflow as tf

from .modules import RENAME, files_in, holding, scaler, served


def with_asset(path):
    return holding(scaler=scaler(), note=tf.saved_model.Asset(str(path)))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_an_asset_that_its_user_keeps_in_the_folder_outlives_the_model(serialization, folder):
    vocabulary = write(Path(folder, "assets", "words"), "north")
    serialization.save(with_asset(vocabulary), folder)
    assert tf.io.read_file(tf.saved_model.load(folder).note) == b"north"
    serialization.save(scaler(), folder)
    assert vocabulary.read_text() == "north"


def test_files_that_only_look_like_a_models_are_kept(serialization, folder):
    serialization.save(scaler(2.0), folder)
    mine = [write(Path(folder, name), "mine") for name in ("variables/variables.data-0-of-1.bak", "saved_model.pbtxt")]
    serialization.save(scaler(3.0), folder)
    assert ([path.read_text() for path in mine], served(folder)) == (["mine", "mine"], 3)


def test_a_checkpoint_with_the_name_of_a_models_variables_is_kept(serialization, folder):
    prefix = tf.train.Checkpoint(mine=tf.Variable(7)).write(f"{folder}/variables/variables")
    with contextlib.suppress(ValueError):
        serialization.save(scaler(), folder)
    assert "mine/.ATTRIBUTES/VARIABLE_VALUE" in dict(tf.train.list_variables(prefix)), "the checkpoint is gone"


def test_a_private_model_stays_private(serialization, folder, tmp_path):
    serialization.save(scaler(), folder)
    for name in files_in(folder):
        Path(folder, name).chmod(0o600)
    Path(folder).chmod(0o750)
    serialization.save(with_asset(write(tmp_path / "note", "a")), folder)
    readable = [name for name in files_in(folder) if Path(folder, name).stat().st_mode & 0o077]
    assert (readable, stat.S_IMODE(Path(folder).stat().st_mode)) == ([], 0o750), "others can read the model"


def test_a_model_stays_with_its_group(serialization, folder):
    if os.geteuid():
        pytest.skip("only root can give a file to any group")
    serialization.save(scaler(), folder)
    graph = Path(folder, "saved_model.pb")
    os.chown(graph, -1, 4321)
    graph.chmod(0o640)
    serialization.save(scaler(), folder)
    assert graph.stat().st_gid == 4321, "another group can read the model"


def test_nothing_is_written_beside_a_private_folder(serialization, folder, tmp_path):
    def look_then_copy(*arguments, real=tf.io.gfile.copy, **options):
        beside.update(path.name for path in tmp_path.iterdir())
        real(*arguments, **options)

    Path(folder).mkdir(0o700)
    root, beside = with_asset(write(tmp_path / "note", "a")), set()
    with (
        mock.patch("tensorflow.io.gfile.copy", look_then_copy),
        mock.patch("tensorflow.python.lib.io.file_io.copy", look_then_copy),
    ):
        serialization.save(root, folder)
    assert beside == {"model", "note"}


@pytest.mark.usefixtures("only_the_reference")
@pytest.mark.parametrize("last_rename", [1, 4, 8])
def test_ctrl_c_right_after_a_rename_puts_the_old_model_back(serialization, folder, last_rename):
    def rename(*arguments, real=tf.io.gfile.rename, **options):
        real(*arguments, **options)
        if next(counts) == last_rename:
            raise KeyboardInterrupt

    serialization.save(scaler(2.0), folder)
    before, counts = files_in(folder), iter(range(1, 99))
    with mock.patch(RENAME, rename), pytest.raises(KeyboardInterrupt):
        serialization.save(scaler(3.0), folder)
    assert files_in(folder) == before


@pytest.mark.parametrize("scheme", ["ram", "file"])
def test_a_model_at_a_path_with_a_scheme_is_written_over(serialization, implementation, tmp_path, scheme):
    if (implementation, scheme) == ("upstream", "ram"):
        pytest.skip("whether TensorFlow can write over a file in memory depends on its release")
    folder = f"ram://{uuid.uuid4().hex}/1" if scheme == "ram" else f"file://{tmp_path}/1"
    serialization.save(scaler(2.0), folder)
    tf.io.write_file(f"{folder}/notes", "mine")
    serialization.save(scaler(3.0), folder)
    assert (tf.saved_model.load(folder).factor.numpy(), tf.io.read_file(f"{folder}/notes")) == (3, b"mine")
    assert not [name for name in tf.io.gfile.listdir(folder) if name.startswith(".")]
