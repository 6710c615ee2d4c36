"""Which version folders TF Serving would serve, by their names and by a models.config. It needs no TensorFlow."""

from pathlib import Path

import pytest

from harness.models.fleet import read_fleet
from harness.models.savedmodel.read import read_model
from harness.models.tree import locate_models
from harness.results.errors import BadInputError

GRAPH = 'meta_graphs { meta_info_def { tags: "serve" } graph_def { node { name: "x" op: "NoOp" } } }'


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def store(names):
    """Make `store`. A name is a model, or with `->` a link, with a final `/` an empty folder, and with `!` a file."""
    for name in names.split():
        name, _, target = name.partition("->")
        path = Path("store", name.removesuffix("!"))
        path.parent.mkdir(parents=True, exist_ok=True)
        if target:
            path.symlink_to(target)
        elif name.endswith("!"):
            path.touch()
        else:
            path.mkdir()
            if not name.endswith("/"):
                (path / "saved_model.pbtxt").write_text(GRAPH)


def found(path="store"):
    """By label, the kinds of warning of each model that is read, and the cause for each that is not."""
    fleet = read_fleet([path])
    read = {label: [warning.kind for warning in fleet.locations[label].warnings] for label in fleet.models}
    return read | {result.id: result.detail for result in fleet.unreadable}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("m/9 m/0010", {"m/0010": []}),
        ("m/1 m/v2", {"m/1": [], "m/v2": ["not_a_version"]}),
        ("m/1 m/1.1", {"m/1": [], "m/1.1": ["not_a_version"]}),
        ("m/1 m/best", {"m/1": [], "m/best": ["not_a_version"]}),
        ("m/1 m/٢", {"m/1": [], "m/٢": ["not_a_version"]}),
        (f"m/1 m/{2**63}", {"m/1": [], f"m/{2**63}": ["not_a_version"]}),
        ("m/v1", {"m/v1": ["not_a_version"]}),
        ("m/7 m/007", {"m/7": [], "m/007": ["version_twice"]}),
        ("m/6 m/006 m/7", {"m/7": []}),
        ("m/en m/de", {"m/de": [], "m/en": []}),
        ("m/1 m/latest->1 m/temp-2 m/README! m/logs/", {"m/1": []}),
        ("m/v1 m/1->v1", {"m/1": []}),
        ("m/7 m/6->gone m/5/", {"m/7": []}),
    ],
)
def test_the_newest_number_is_served_and_a_model_that_is_passed_over_is_a_warning(names, expected):
    store(names)
    assert found() == expected


@pytest.mark.parametrize(
    ("names", "label", "cause"),
    [
        ("m/7 m/8/", "m/8", "has no saved_model.pb"),
        ("m/7 m/8!", "m/8", "has no saved_model.pb"),
        ("m/8/assets/", "m/8", "has no saved_model.pb"),
        ("m/7 m/8->gone", "m/8", "link to gone"),
        ("m/7->gone m/8->gone", "m/8", "link to gone"),
        ("m/8/saved_model.pb->gone", "m/8", "link to gone"),
        ("m->gone", "m", "link to gone"),
        ("team/m->m", "team/m", "leads nowhere"),
    ],
)
def test_a_version_that_cannot_be_loaded_is_not_passed_over_for_an_older_one(names, label, cause):
    store(f"other/1 {names}")
    results = found()
    assert (sorted(results), cause in results[label]) == (sorted([label, "other/1"]), True)


def config(*entries, path="store/models.config"):
    Path(path).parent.mkdir(exist_ok=True)
    listed = " ".join(f"config {{ {entry} }}" for entry in entries)
    Path(path).write_text(f"model_config_list {{ {listed} }}")


def entry(more="", name="m", base="/served/here/m"):
    return f'name: "{name}" base_path: "{base}" model_platform: "tensorflow" {more}'


PINNED = "model_version_policy { specific { versions: 2 } }"


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("", {"m/3": []}),
        (PINNED, {"m/002": []}),
        ("model_version_policy { specific { versions: [3, 1] } }", {"m/1": [], "m/3": []}),
        ("model_version_policy { latest { num_versions: 2 } }", {"m/002": [], "m/3": []}),
        ("model_version_policy { all {} }", {"m/1": [], "m/002": [], "m/3": []}),
        ('version_labels { key: "stable" value: 3 } logging_config { sampling_config {} }', {"m/3": []}),
        ('version_labels { key: "stable" value: 1 }', {"m/3": ["label_not_served"]}),
    ],
)
def test_a_config_chooses_the_versions_of_the_models_that_it_names(more, expected):
    store("m/1 m/002 m/3 unnamed/1 unnamed/2")
    config(entry(more))
    assert found() == {**expected, "unnamed/2": []}
    assert found("store/models.config") == expected


@pytest.mark.parametrize("path", ["store/models.config", "store/config/models.config", "store/m/models.config"])
@pytest.mark.parametrize("base", ["/served/here/m", "gs://bucket/m/", "{here}/store/m"])
def test_a_base_path_is_found_as_it_is_or_by_its_ending(path, base):
    store("m/2 m/3")
    config(entry(PINNED, base=base.format(here=Path.cwd())), path=path)
    assert [(each.label, each.path) for each in locate_models("store")] == [("m/2", "store/m/2")]


def test_a_config_of_any_name_leads_to_models_outside_its_folder():
    store("m/2 m/3")
    config(entry(PINNED, base=Path("store/m").absolute()), path="etc/server.txt")
    assert (found("etc/server.txt"), read_model("etc/server.txt").label) == ({"m/2": []}, "m/2")


def test_a_command_that_takes_one_model_follows_a_config_among_its_versions():
    store("m/2 m/3")
    config(entry(PINNED, base="/served/as/another"), path="store/m/models.config")
    assert read_model("store/m").label == "m/2"
    config(entry("model_version_policy { all {} }"), path="store/m/models.config")
    with pytest.raises(BadInputError, match="serves 2 versions"):
        read_model("store/m")


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([entry(PINNED)], "the version 2, which store/m lacks"),
        ([entry("model_version_policy { specific {} }")], "no version to serve"),
        ([entry(), entry(name="lost", base="/served/here/lost")], "not on this machine"),
        ([entry(base="m")], "relative base path"),
        (['name: "m" base_path: "/served/here/m"'], "no platform"),
        ([entry("model_type: TENSORFLOW")], "no platform"),
        ([entry("model_version_policy { all {} latest {} }")], "several version policies"),
        ([entry(), entry()], "lists `m` 2 times"),
        ([entry("version_policy {}")], "version_policy"),
        ([], "lists no model"),
    ],
)
def test_a_config_that_cannot_be_served_is_refused_by_name(entries, cause):
    store("m/3")
    config(*entries)
    (refused,) = read_fleet(["store"]).unreadable
    assert (refused.status, cause in refused.detail) == ("bad_input", True)
