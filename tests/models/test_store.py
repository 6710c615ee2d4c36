"""What a store holds beside folders of SavedModels: archives, Hub modules, and forms that are not judged."""

import io
import shutil
import tarfile
import zipfile

import pytest

from harness.models import archives
from harness.models.fleet import read_fleet
from harness.models.read import read_any_model
from harness.results.errors import BadInputError


@pytest.fixture
def dense(user):
    return user.folder / "models/2.15/dense"


@pytest.mark.parametrize("form", ["gztar", "zip"])
@pytest.mark.parametrize("has_a_top_folder", [False, True])
def test_an_archive_of_one_model_is_that_model(dense, tmp_path, form, has_a_top_folder):
    root, base = (dense.parent, dense.name) if has_a_top_folder else (dense, ".")
    archive = shutil.make_archive(str(tmp_path / "packed"), form, root, base)
    model = read_any_model(archive)
    assert (model.path_as_given, model.proto) == (archive, read_any_model(str(dense)).proto)


def test_an_archive_is_checked_like_a_folder(user, dense, tmp_path):
    shutil.make_archive(str(tmp_path / "ranker"), "gztar", dense)
    finished = user.run("check", tmp_path, "--tf", "2.22", "--jobs", "1", "--out", "report")
    assert finished.out.startswith("fine  ranker.tar.gz")


def test_each_model_in_an_archive_has_a_path_that_reads_it(user, keras_files, tmp_path):
    for name in ("dense", "counter"):
        shutil.copytree(user.folder / "models/2.15" / name, tmp_path / "all" / name)
    shutil.copy(keras_files.folder / "gate.h5", tmp_path / "all")
    archive = shutil.make_archive(str(tmp_path / "all"), "zip", tmp_path / "all")
    fleet = read_fleet([archive])
    assert sorted(fleet.all_models) == ["all.zip/counter", "all.zip/dense", "all.zip/gate.h5"]
    assert read_any_model(fleet.keras_files["all.zip/gate.h5"].path_as_given).major == 2
    with pytest.raises(BadInputError, match=r"holds 3 models\. Name one, such as .*all\.zip/"):
        read_any_model(archive)


def tar_of(path, **fields):
    member = tarfile.TarInfo("saved_model.pb")
    for name, value in fields.items():
        setattr(member, name, value)
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(member, io.BytesIO(bytes(member.size)))
    return str(path)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "../beside"}, "leads out of it"),
        ({"type": tarfile.SYMTYPE, "linkname": "../beside"}, "is not unpacked"),
        ({"type": tarfile.FIFOTYPE}, "is not unpacked"),
        ({"size": 2000}, "over the limit"),
        ({"name": "notes.txt"}, "holds no SavedModel"),
        ({"size": 10}, r"model\.tar\.gz/saved_model\.pb is truncated"),
    ],
)
def test_a_bad_archive_gets_its_cause(tmp_path, monkeypatch, fields, cause):
    monkeypatch.setattr(archives, "MOST_BYTES", 1000)
    with pytest.raises(BadInputError, match=cause):
        read_any_model(tar_of(tmp_path / "model.tar.gz", **fields))


@pytest.mark.parametrize("form", ["gztar", "zip"])
def test_an_archive_that_was_cut_short_says_so(dense, tmp_path, form):
    archive = tmp_path / shutil.make_archive(str(tmp_path / "packed"), form, dense)
    archive.write_bytes(archive.read_bytes()[:900])
    with pytest.raises(BadInputError, match="truncated"):
        read_any_model(str(archive))


def test_what_is_not_judged_is_listed_and_all_is_not_well(user, dense, tmp_path):
    shutil.copytree(dense, tmp_path / "ranker" / "1")
    others = ["frozen.pb", "ranker/1/model.tflite", "triton/1/model.onnx", "run/ckpt-2.index", "logs.zip"]
    for name in (*others, "run/ckpt-1.index", "notes.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("content")
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        archive.writestr("log.txt", "")
    finished = user.run("inspect", tmp_path, "--json")
    listed = [result["id"] for result in finished.results.values() if result["status"] == "inconclusive"]
    assert (finished.code, sorted(listed)) == (0, sorted(others))
    assert user.run("inspect", tmp_path, "--strict").code == 1
    assert user.run("inspect", tmp_path / "frozen.pb").code == 2
    assert user.run("inspect", tmp_path / "run").code == 2


def test_a_hub_module_of_tf_1_is_judged_through_python(keras_files):
    assert keras_files.run("inspect", "hub_module", "--tf", "2.22").code == 0
    finished = keras_files.run("check", "hub_module", "--tf", "2.22", "--jobs", "1", "--json")
    statuses = {result["subject"]["loader"]: result["status"] for result in finished.results.values()}
    assert (finished.code, statuses) == (0, {"python": "ok", "session": "ok", "cpp": "unsupported"})
