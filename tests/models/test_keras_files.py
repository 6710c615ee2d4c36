"""Keras files: what `inspect` foresees, what `check` and `explain` find, and what is refused."""

import json
import shutil
import zipfile

import h5py
import pytest

from harness.models.keras_files import outlook, read
from harness.models.keras_files.read import read_keras_file
from harness.models.keras_files.signs import SIGNS
from harness.models.keras_files.stored_code import foreign_objects, stored_code
from harness.models.keras_runs.writer import writer_of
from harness.models.runs.runner import RunSettings
from harness.results.errors import BadInputError
from harness.workers.jobs import Scheduler

from ..projects import by_runtime


def kinds(result):
    return [finding["kind"] for finding in result.get("findings", [])]


@pytest.fixture
def edited(keras_files, tmp_path):
    """A function that copies `dense.h5`, changes the copy's open file or its last layer, and returns its path."""

    def edit(change_file=lambda file: None, **layer):
        path = shutil.copy(keras_files.folder / "dense.h5", tmp_path / "edited.h5")
        with h5py.File(path, "a") as file:
            config = json.loads(file.attrs["model_config"])
            last = config["config"]["layers"][-1]
            last.update({**layer, "config": {**last["config"], **layer.get("config", {})}})
            file.attrs["model_config"] = json.dumps(config)
            change_file(file)
        return str(path)

    return edit


@pytest.mark.parametrize(
    ("name", "status", "layer"),
    [
        ("dense.h5", "ok", None),
        ("gate.h5", "differs", "gate"),
        ("merged.h5", "differs", "total"),
        ("gru.h5", "breaks", "memory"),
        ("local.h5", "breaks", "local"),
        ("custom.h5", "unsure", None),
    ],
)
def test_inspect_foresees_what_keras_3_does(keras_files, name, status, layer):
    finished = keras_files.run("inspect", name, "--tf", "2.22", "--json")
    results = {runtime: result for (_, runtime), result in by_runtime(finished).items()}
    assert (results["2.22"]["status"], finished.code) == (status, int(bool(layer)))
    assert results["2.15"]["status"] == ("unsure" if status == "unsure" else "ok")
    if layer:
        assert results["2.22"]["findings"][0]["node"] == layer
        assert f"tfharness repair {name}" in results["2.22"]["detail"]


def test_each_sign_belongs_to_an_expectation_and_the_reverse():
    assert {entry.sign for entry in outlook._entries()} == set(SIGNS)


@pytest.mark.parametrize(
    ("variant", "status"),
    [("2.22+keras==3.13.2", "differs"), ("2.22+keras==3.8.0", "unsure"), ("2.22+TF_USE_LEGACY_KERAS=1", "unsure")],
)
def test_a_variant_has_the_outlook_of_its_keras(keras_files, variant, status):
    assert outlook.outlook_of(read_keras_file(str(keras_files.folder / "gate.h5")), variant).status == status


@pytest.mark.parametrize(
    ("version", "writer"),
    [
        ("2.2.4-tf", "2.12"),
        ("2.14.0", "2.14"),
        ("2.19.0", "2.19+TF_USE_LEGACY_KERAS=1"),
        ("3.6.0", "2.18"),
        ("3.8.0", "2.19+keras==3.8.0"),
    ],
)
def test_the_writer_is_the_nearest_keras(edited, version, writer):
    file = read_keras_file(edited(lambda file: file.attrs.modify("keras_version", version)))
    assert writer_of(file, RunSettings([], Scheduler(), 1)).name == writer


def test_check_gives_each_file_of_a_folder_its_verdict(keras_files, tmp_path):
    expected = {
        "dense.h5": "fine",
        "custom_loss.h5": "fine",
        "gate.h5": "changes its answers",
        "counts.h5": "changes its answers",
        "cosine.h5": "changes its answers",
        "adam.keras": "breaks",
        "resized.h5": "not judged",  # Keras 3 rounds it only in an eager call.
        "custom.h5": "not judged",
        "lambda.h5": "not judged",
        "weights.h5": "not judged",
    }
    for name in expected:
        shutil.copy(keras_files.folder / name, tmp_path)
    finished = keras_files.run("check", tmp_path, "--tf", "2.15,2.22", "--jobs", "1", "--out", "report")
    lines = {name: next(line for line in finished.out.splitlines() if f"  {name}" in line) for name in expected}
    assert {name: line.partition("  ")[0] for name, line in lines.items()} == expected
    assert "`gate`, in silence" in lines["gate.h5"]
    assert "compile=False" in lines["custom_loss.h5"]
    assert "`squared` (Lambda)" in lines["lambda.h5"]
    assert "--import" in lines["custom.h5"]


def test_allowing_code_does_not_hide_that_keras_3_now_refuses_it(keras_files):
    result = keras_files.run("check", "lambda.h5", "--tf", "2.22", "--allow-code", "--json").result
    assert result["status"] == "load_failed"
    assert "safe_mode=False" in result["detail"]


def test_a_file_whose_writer_refuses_its_code_is_loaded_without_safe_mode(keras_files):
    assert keras_files.run("check", "lambda.keras", "--tf", "2.15", "--allow-code", "--json").result["status"] == "ok"


@pytest.mark.parametrize(("name", "layer", "how"), [("gate.h5", "gate", "moves"), ("merged.h5", "total", "mask")])
def test_explain_names_the_first_layer_that_differs(keras_files, name, layer, how):
    result = keras_files.run("explain", name, "--tf", "2.22", "--json").result
    assert (result["status"], result["node"]) == ("diverges", layer)
    assert kinds(result)[:2] == ["first_layer", "known_change"]
    assert how in result["findings"][0]["message"]


def test_diff_and_explain_find_a_changed_weight_in_a_second_file(keras_files, edited):
    def shift(file):
        file["model_weights/score/score/bias:0"][0] += 0.01

    new = edited(shift)
    assert keras_files.run("diff", "dense.h5", new, "--json").statuses["values of serving_default[python]"] == "changed"
    assert keras_files.run("explain", "dense.h5", new, "--json").result["node"] == "score"


def test_a_real_request_is_put_to_a_keras_file(keras_files):
    keras_files.write("one.json", '{"instances": [[1, 2, 3]]}')
    result = keras_files.run("check", "dense.h5", "--tf", "2.22", "--inputs", "one.json", "--json").result
    assert (result["status"], result["measures"]["elements_compared"]) == ("ok", 2)


@pytest.mark.parametrize(
    "layer",
    [
        {"class_name": "Lambda"},
        {"class_name": "TFSMLayer"},
        {"class_name": "TFOpLambda", "config": {"function": "io.gfile.remove"}},
        {"config": {"activation": {"class_name": "__lambda__", "config": {}}}},
        {"class_name": "TimeDistributed", "config": {"layer": {"class_name": "Lambda", "config": {"name": "score"}}}},
    ],
)
def test_stored_code_is_refused_by_the_name_of_its_layer(keras_files, edited, layer):
    path = edited(**layer)
    assert [finding.node for finding in stored_code(read_keras_file(path))] == ["score"]
    assert keras_files.run("check", path, "--json").result["status"] == "refused"


@pytest.mark.parametrize("module", ["keras.layers", "keras._legacy.layers", "keras.src.legacy.layers"])
def test_a_module_of_keras_is_not_foreign(edited, module):
    path = edited(config={"activation": {"class_name": "AlphaDropout", "config": {}, "module": module}})
    assert list(foreign_objects(read_keras_file(path))) == []


def test_a_module_that_a_file_names_is_not_imported(keras_files, edited):
    path = edited(config={"activation": {"class_name": "function", "config": "gate", "module": "mine.gates"}})
    assert list(foreign_objects(read_keras_file(path))) == [("gate", "mine.gates")]
    result = keras_files.run("check", path, "--tf", "2.22", "--json").result
    assert (result["status"], kinds(result)) == ("refused", ["not_imported"])


def link_elsewhere(file):
    file["model_weights/other"] = h5py.ExternalLink("other.h5", "/")


def nest_deeply(file):
    file.attrs["model_config"] = '{"a":' * 200 + "1" + "}" * 200


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (link_elsewhere, "from another file"),
        (nest_deeply, "over 100 levels"),
        (lambda file: file.pop("model_weights"), "lacks its weights"),
        (lambda file: file.attrs.pop("model_config"), "only weights"),
        (lambda file: file.attrs.modify("keras_version", "1.2.2"), "from Keras 1.2"),
        (lambda file: file.attrs.modify("model_config", '{"config": 3}'), "damaged"),
        (lambda file: file.create_dataset("model_weights/huge", (2**31,), "f4", chunks=True), "over 4 GiB"),
    ],
)
def test_a_bad_file_gets_its_cause(edited, change, cause):
    with pytest.raises(BadInputError, match=cause):
        read_keras_file(edited(change))


@pytest.mark.parametrize("name", ["dense.h5", "adam.keras"])
@pytest.mark.parametrize(("kept", "cause"), [(0, "is empty"), (1, "neither"), (3000, "truncated")])
def test_a_file_that_was_cut_short_says_so(keras_files, tmp_path, name, kept, cause):
    (tmp_path / name).write_bytes((keras_files.folder / name).read_bytes()[:kept])
    with pytest.raises(BadInputError, match=cause):
        read_keras_file(str(tmp_path / name))


def test_pickled_weights_count_as_code(keras_files, tmp_path):
    with zipfile.ZipFile(keras_files.folder / "adam.keras") as old, zipfile.ZipFile(tmp_path / "m.keras", "w") as new:
        for name in old.namelist():
            new.writestr(name.replace(".h5", ".npz"), old.read(name))
    assert "Unpickling" in next(stored_code(read_keras_file(str(tmp_path / "m.keras")))).message


def test_a_config_past_the_limit_is_not_parsed(keras_files, monkeypatch):
    monkeypatch.setattr(read, "MOST_BYTES_OF_CONFIG", 10)
    with pytest.raises(BadInputError, match="over the limit"):
        read_keras_file(str(keras_files.folder / "adam.keras"))
