"""A folder of models, its shards, and its config."""

import json
import shutil
from pathlib import Path

import pytest

from harness.compare.tolerance import Override
from harness.models.config import read_config
from harness.models.fleet import read_fleet
from harness.models.tree import locate_models
from harness.results.errors import BadInputError


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    models = "ranker/9 ranker/10 ranker/temp-11 search/en search/en/assets/inner 2024/old/1 .trash/gone"
    for file in [*(f"{name}/saved_model.pb" for name in models.split()), "half/fingerprint.pb", "logs/0/events"]:
        Path("base", file).parent.mkdir(parents=True, exist_ok=True)
        Path("base", file).touch()
    Path("base/search/loop").symlink_to("..")
    return "base"


def test_a_tree_gives_the_newest_version_of_each_model_at_any_depth(tree):
    assert {location.label: location.path for location in locate_models(tree)} == {
        "2024/old/1": "base/2024/old",
        "half": "base/half",
        "ranker/10": "base/ranker",
        "search/en": "base/search/en",
    }


@pytest.mark.parametrize("path", ["base/ranker", "base/ranker/10", "base/ranker/10/saved_model.pb"])
def test_one_model_keeps_its_name(tree, path):
    assert [(location.label, location.path) for location in locate_models(path)] == [("ranker/10", path)]


def test_a_folder_with_no_model_is_bad_input(tree):
    (result,) = read_fleet(["base/logs"]).unreadable
    assert (result.status, "no saved_model.pb" in result.detail) == ("bad_input", True)


def test_shards_hold_each_model_once_and_none_may_be_empty(tree):
    shares = [[result.id for result in read_fleet([tree], (number, 3)).unreadable] for number in (1, 2, 3)]
    assert shares == [["2024/old/1", "search/en"], ["half"], ["ranker/10"]]
    with pytest.raises(BadInputError, match="at most 4 shards"):
        read_fleet([tree], (5, 5))


def config_of(text):
    Path("fleet.toml").write_text(f"schema = 1\n[[model]]\n{text}")
    return read_config(Path("fleet.toml"))


@pytest.mark.parametrize(
    ("pattern", "labels"),
    [
        ("ranker", ["ranker/10"]),
        ("ranker/10", ["ranker/10"]),
        ("search/*", ["search/en"]),
        ("2024", ["2024/old/1"]),
        ("*", ["2024/old/1", "half", "ranker/10", "search/en"]),
        ("test_*", []),  # The folders above the one that was given do not count.
    ],
)
def test_a_pattern_matches_a_model_or_a_folder_of_them(tree, pattern, labels):
    (entry,) = config_of(f'match = "{pattern}"').entries
    assert [location.label for location in locate_models(tree) if entry.matches(location)] == labels


def test_tables_that_match_one_model_add_up(tree):
    config = config_of(
        'match = "*"\nimports = ["a"]\ntolerances = {x = {atol = 1}, y = {atol = 1}}\n'
        '[[model]]\nmatch = "ranker"\nimports = ["b"]\ntolerances.y.rtol = 0.5'
    )
    settings = config.settings_of(locate_models("base/ranker/10")[0])
    assert (settings.imports, settings.tolerances) == (("a", "b"), {"x": Override(atol=1), "y": Override(rtol=0.5)})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("imports = []", "no `match`"),
        ('match = "a"\npackage = ["b"]', "use packages"),
        ('match = "a"\npackages = "b"', "must be a list"),
        ('match = "a"\npackages = ["requirements.txt"]', "not a requirement"),
        ('match = "a"\nimports = ["tensorflow-text"]', "not the name of a module"),
        ('match = "a"\ninputs = "absent.json"', "absent.json are not a file"),
        ('match = "a"\ntolerances.y = 0.1', "keys from rtol, atol"),
        ('match = "a"\ntolerances.y.atol = nan', "0 or more"),
        ('match = "a"\ntolerances.y.atol = true', "must be a number"),
        ('match = "a"\naccept = [{output = "y"}]', "no `reason`"),
        ('match = "a"\naccept = [{reason = "r", runtime = 2.20}]', "text in quotes"),
        ('match = "a"\naccept = [{reason = "r", loader = "java"}]', "one of python"),
    ],
)
def test_a_wrong_config_is_refused_by_name(tree, text, cause):
    with pytest.raises(BadInputError, match=f"fleet.toml, model 1: .*{cause}"):
        config_of(text)


SKEW = """
from harness.models.loaders import session
call = session.SessionLoader.call
session.SessionLoader.call = lambda *given: {name: value + 0.01 for name, value in call(*given).items()}
"""
CONFIG = """
schema = 1
[[model]]
match = "skewed/*"
imports = ["skew"]
[[model]]
match = "tolerant"
tolerances = {output_0 = {atol = 0.02}, scores = {atol = 1}}
[[model]]
match = "accepted"
accept = [{output = "output_0", loader = "session", runtime = ">=2.20", reason = "It is known."}]
[[model]]
match = "unaccepted"
accept = [{runtime = "2.15", reason = "It is about another runtime."}]
[[model]]
match = "picky"
inputs = "picky.json"
[[model]]
match = "retired"
"""


def test_a_config_gives_each_model_its_own_settings_and_shards_merge(user):
    for name in ("plain", "skewed/accepted", "skewed/tolerant", "skewed/unaccepted"):
        shutil.copytree(user.folder / "more/noise", user.folder / "fleet" / name)
    shutil.copytree(user.folder / "more/picky", user.folder / "fleet/picky/3")
    user.write("skew.py", SKEW)
    user.write("config/fleet.toml", CONFIG)
    user.write("config/picky.json", '{"instances": [[42, 42]]}')
    options = ["--tf", "2.22", "--loader", "python,session", "--config", "config/fleet.toml"]
    first = user.run("check", "fleet", *options, "--shard", "1/2", "--out", "shards/1")
    assert [line.split("  ")[0] for line in first.out.splitlines()[:3]] == ["changes its answers", "fine", "fine"]
    assert "Accepted: It is known." in first.out
    assert "`retired` matches none" in first.out
    assert "No results came from shard 2/2" in user.run("report", "shards").err

    second = user.run("check", "fleet", *options, "--shard", "2/2", "--out", "shards/2")
    assert (first.code, second.code, "has the output `scores`" in second.out) == (1, 0, True)
    results = json.loads(user.run("report", "shards", "--json").out)["results"]
    unused = [each["detail"] for each in results if each["subject"]["kind"] == "run"]
    assert ["`retired`" in detail for detail in unused] == [True, False]
    of_models = [each for each in results if "model" in each]
    assert {each["subject"]["model"]["label"]: (each["status"], "advisory" in each) for each in of_models} == {
        "picky/3": ("ok", False),
        "plain": ("ok", False),
        "skewed/accepted": ("differs", True),
        "skewed/tolerant": ("ok", False),
        "skewed/unaccepted": ("differs", False),
    }
