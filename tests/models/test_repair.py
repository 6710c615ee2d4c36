"""`repair`, and the command that `inspect` and `check` offer."""

import json
import os
import pkgutil
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.cli.main import main
from harness.models.repair import rewrites
from harness.models.repair.rewrites import device_pins
from harness.models.savedmodel.read import read_model
from harness.portability.compiled import compiled_calls

from .warm import WarmProject

SCRIPT = Path(__file__).with_name("repair_models.py")


@pytest.fixture(scope="module")
def broken(tmp_path_factory, python_of):
    project = WarmProject(tmp_path_factory.mktemp("repair"))

    def run_script(*words):
        variables = {**os.environ, "TF_ENABLE_ONEDNN_OPTS": "0"}
        command = [python_of("2.22"), "-P", SCRIPT, *words]
        done = subprocess.run(command, cwd=project.folder, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    project.run_script = run_script
    run_script("write")
    return project


def repair(project, *words):
    """Return the exit code, the one result, and the kinds of its findings."""
    finished = project.run("repair", *words, "--json")
    (result,) = json.loads(finished.out)["results"]
    return finished.code, result, [finding["kind"] for finding in result.get("findings", [])]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_model_is_freed_from_its_machine_and_its_source_is_untouched(broken):
    before = contents(broken.folder / "tied")
    code, result, kinds = repair(broken, "tied", "served/tied/1", "--tf", "2.22")
    assert (code, result["status"]) == (0, "repaired"), result
    changes = {"cleared_pins", "moved_channels", "added_asset", "embedded_file"}
    assert set(kinds) == {*changes, "compared", "reached", "written"}
    assert result["measures"]["elements_compared"] > 1000
    assert contents(broken.folder / "tied") == before
    assets = contents(broken.folder / "served/tied/1/assets")
    assert assets == {Path("words.txt"): b"a\nb\n", Path("_words.txt"): b"b\nc\na\n"}
    shutil.rmtree(broken.folder / "outside")
    assert broken.run("inspect", "served/tied", "--tf", "all", "--strict").code == 0


def test_a_model_is_rewritten_for_an_older_runtime(broken):
    code, result, kinds = repair(broken, "too_new", "older", "--tf", "2.12", "--inputs", "too_new.json")
    assert (code, result["status"]) == (0, "repaired"), result
    assert kinds[:4] == ["grown_lists", "cast_top_k", "masked_indices", "dropped_defaults"]
    assert result["measures"] == {"requests_compared": 1, "elements_compared": 5 * 4 + 2 + 2 + 5 * 4 + 5}


def test_where_the_source_runs_nowhere_it_says_so_and_the_values_are_right(broken):
    code, result, _ = repair(broken, "runs_nowhere", "runs", "--tf", "2.22")
    assert (code, result["status"]) == (0, "repaired"), result
    uncompared = {finding["signature"] for finding in result["findings"] if finding["kind"] == "source_runs_nowhere"}
    assert uncompared == {"layouts", "text", "tiled"}
    graph = read_model(str(broken.folder / "runs")).graph
    assert [name for name, uses in graph.by_signature.items() if list(compiled_calls(graph, uses))] == ["sound"]
    broken.run_script("compare", "runs")


def test_a_keras_3_model_is_saved_again_by_the_command_that_inspect_prints(user):
    source = shutil.copytree(user.folder / "models/2.22/keras_3_by_saved_model", user.folder / "my ranker")
    user.write("my ranker/assets.extra/notes.txt", "kept")
    offers = [line for line in user.run("inspect", source).out.splitlines() if "tfharness repair" in line]
    (offer,) = offers
    code, result, kinds = repair(user, *shlex.split(offer.partition("tfharness repair")[2]))
    assert (code, result["runtime"], kinds) == (0, "2.22", ["saved_again", "compared", "reached", "written"]), result
    assert (user.folder / "repaired/my ranker/assets.extra/notes.txt").read_text() == "kept"


def test_a_copy_that_gives_other_answers_is_never_written(hazards, tmp_path, monkeypatch, capsys):
    def apply_wrongly(draft, findings, apply=device_pins.apply):
        draft.model.graph.nodes["Sin"].op = "Cos"
        return apply(draft, findings)

    monkeypatch.setattr(device_pins, "apply", apply_wrongly)
    words = [hazards.model("pinned_to_gpu"), str(tmp_path / "out/copy"), "--tf", "2.22", "--json"]
    assert main(["repair", *words, "--out", str(tmp_path / "report")]) == 1
    (result,) = json.loads(capsys.readouterr().out)["results"]
    assert (result["status"], result["findings"][1]["kind"]) == ("unrepairable", "values_differ")
    assert [path.name for path in tmp_path.iterdir()] == ["report"]


def test_a_sound_model_is_run_and_left_alone(hazards):
    code, result, _ = repair(hazards, hazards.model("pinned_to_first_cpu"), "unneeded", "--tf", "2.22")
    assert (code, result["status"], (hazards.folder / "unneeded").exists()) == (0, "ok", False)


@pytest.mark.parametrize(
    ("name", "cause"), [("module_for_gpu", "other_platform"), ("outside_vocabulary_missing", "missing_outside_file")]
)
def test_what_has_no_repair_is_refused_with_its_cause_and_gets_no_offer(hazards, name, cause):
    code, result, kinds = repair(hazards, hazards.model(name), "refused", "--tf", "2.22")
    assert (code, result["status"], kinds) == (1, "unrepairable", ["nothing_written", cause])
    assert not (hazards.folder / "refused").exists()
    assert "tfharness repair" not in hazards.run("inspect", hazards.model(name), "--tf", "2.22").out


def test_check_offers_the_repair_of_a_break_and_of_a_doubt(hazards):
    models = map(hazards.model, ("pinned_to_gpu", "outside_vocabulary"))
    printed = hazards.run("check", *models, "--tf", "2.22", "--loader", "session,cpp").out
    assert "repaired/pinned_to_gpu --tf 2.22" in printed
    assert "repaired/outside_vocabulary --tf 2.22" in printed


@pytest.mark.parametrize(
    ("destination", "tf", "said"),
    [
        ("models", "2.22", "exists already"),
        ("models/2.22/pinned_to_gpu/copy", "2.22", "own folder"),
        ("copy", "2.15,2.22", "Name only one"),
    ],
)
def test_bad_input(hazards, destination, tf, said):
    finished = hazards.run("repair", hazards.model("pinned_to_gpu"), destination, "--tf", tf)
    assert (finished.code, said in finished.err) == (2, True)


def test_every_file_of_rewrites_is_registered():
    registered = sorted(rewrite.__name__.rpartition(".")[2] for rewrite in rewrites.REWRITES)
    assert registered == sorted(module.name for module in pkgutil.iter_modules(rewrites.__path__))
