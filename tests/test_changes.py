"""What became of a result, and what a command that fails leaves in its report."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.cli import inspect
from harness.cli.main import main
from harness.findings import Finding
from harness.report import folder, junit, markdown, page, terminal
from harness.report.wording import verdict
from harness.results import store
from harness.results.changes import changes_since
from harness.results.merge import merge
from harness.results.model import Part, Result, Run
from harness.results.subject import Model, Signature, WholeRun

from .samples import FLEET, model


def check(label, **status_by_signature):
    """A run of one version of a model, beside a model that stays as it is."""
    results = []
    for name, status in status_by_signature.items():
        subject = Signature(Model(label, "ranker"), name, "cpp")
        if status == "accepted":
            results.append(Result(subject, "2.15", "differs", advisory=True, reason="Known."))
        else:
            results.append(Result(subject, "2.15", status))
    return Run("check", [*results, *model("steady", cpp="ok")])


@pytest.mark.parametrize(
    ("now", "kinds", "headline", "code"),
    [
        ({"a": "ok"}, ["broke"], "1 broke", 1),
        ({"a": "ok", "b": "differs"}, ["changed"], "1 changed", 1),
        ({"a": "ok", "b": "inconclusive"}, ["vanished"], "1 can no longer be judged", 1),
        ({"a": "ok", "b": "unsupported"}, ["vanished"], "1 can no longer be judged", 1),
        ({"a": "ok", "b": "no_inputs"}, ["broke"], "1 broke", 1),
        ({"a": "ok", "b": "accepted"}, [], "Nothing failed, with 1 to note", 0),
        ({}, ["vanished"], "Nothing failed, with 2 vanished", 0),  # The model was retired.
    ],
)
def test_a_new_version_of_a_model_against_the_last(now, kinds, headline, code):
    after = check("ranker/2", **now)
    changes = changes_since(check("ranker/1", a="ok", b="ok"), after)
    assert [kind for kind, found in changes.by_kind().items() if found] == kinds
    assert (verdict(after, changes), changes.exit_code(strict=False)) == (headline, code)
    assert (ElementTree.fromstring(junit.render(after, changes)).get("failures") != "0") == bool(code)


def test_each_models_verdict_is_stored():
    assert [(each["name"], each["outcome"]) for each in json.loads(store.dumps(FLEET))["verdicts"]] == [
        ("ranker/7", "breaks"),
        ("ads/ctr", "changes"),
        ("pinned", "already_broken"),
        ("search", "fine"),
    ]


def test_the_runtimes_of_a_run_are_not_worked_out_again_for_each_model(monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(Run, "runtimes", property(lambda run: calls.append(run) or ["2.15", "2.22"]))

    def count(models):
        calls.clear()
        run = Run("check", [result for number in range(models) for result in model(f"m{number}", cpp="ok ok")])
        folder.write(merge([run]), tmp_path, changes_since(run, run))
        return len(calls)

    assert count(2) == count(20)


def test_a_configs_unused_table_shows_once_in_every_form_and_fails_a_strict_run(capsys):
    unused = Result(WholeRun(), "", "inconclusive").with_findings([Finding("unused_config", "rnker matches none")])
    run = merge([Run("check", [unused, *model(f"m{n}", cpp="ok")], [Part("2.15", n, 2)]) for n in (1, 2)])
    terminal.show(run)
    forms = [capsys.readouterr().out, markdown.render(run), page.render(run)]
    assert [form.count("rnker matches none") for form in forms] == [1, 1, 1]
    assert (run.strict_exit_code(False), run.strict_exit_code(True)) == (0, 1)
    (failure,) = ElementTree.fromstring(junit.render(run, strict=True)).iter("failure")
    assert failure.text == "rnker matches none"


@pytest.fixture
def green(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for place in ("out", "reports/latest"):
        folder.write(Run("check", model("ranker", cpp="ok")), Path(place))


def passes(place):
    return main(["report", place, "--out", "again"]) == 0


@pytest.mark.usefixtures("green")
@pytest.mark.parametrize(
    ("words", "stays_green"),
    [
        ("inspect m --tf 1.0 --out out", ["reports/latest"]),
        ("inspect m --typo --out=out", ["reports/latest"]),
        ("inspect", ["out"]),
        ("inspect m --out", ["out", "reports/latest"]),
        ("report absent.json --out out", ["reports/latest"]),
        ("report out --tf 1.0 --out out", ["out", "reports/latest"]),
        ("report --tf 1.0", ["out", "reports/latest"]),
        ("report absent.json --against reports/latest/results.json", ["out", "reports/latest"]),
        ("report out --from 1.0", ["out", "reports/latest"]),
    ],
)
def test_a_refusal_replaces_the_report_that_the_run_would_have_unless_that_is_its_input(words, stays_green):
    assert main(words.split()) == 2
    for place in ("out", "reports/latest"):
        looks_green = ["All is well" in Path(place, name).read_text() for name in (folder.PAGE, folder.SUMMARY)]
        looks_green.append("<error" not in Path(place, folder.JUNIT).read_text())
        assert [passes(place), *looks_green] == [place in stays_green] * 4


@pytest.mark.usefixtures("green")
def test_a_refusal_makes_no_folder_and_leaves_a_users_file():
    Path("out/summary.md").write_text("Mine.")
    assert [main(["inspect", "m", "--tf", "1.0", "--out", place]) for place in ("out", "new")] == [2, 2]
    assert (Path("out/summary.md").read_text(), passes("out"), Path("new").exists()) == ("Mine.", False, False)


@pytest.mark.usefixtures("green")
def test_a_run_that_is_interrupted_before_any_result_leaves_no_pass(monkeypatch):
    def interrupt(paths):
        raise KeyboardInterrupt

    monkeypatch.setattr(inspect, "read_fleet", interrupt)
    assert (main(["inspect", "m", "--out", "out"]), passes("out")) == (130, False)


def test_only_a_cases_own_check_is_a_wrong_result(project):
    project.write("library.py", "def load(): assert 1 == 2, 'loud'")
    project.write(
        "cases/test_kinds.py",
        """
        import library, numpy as np, pytest
        def test_assert(): assert 1 == 2
        def test_numpy(): np.testing.assert_allclose([1], [2])
        def test_fixture(assert_matches): assert_matches([1], [2])
        def test_no_refusal():
            with pytest.raises(ValueError): pass
        def test_another_refusal():
            with pytest.raises(ValueError, match="absent"): int("x")
        def test_library(): library.load()
        def test_error(): {}["key"]
        """,
    )
    results = project.conformance().results.values()
    assert {each["status"] for each in results} == {"failed"}
    wrong = [each["subject"]["function"] for each in results if each.get("findings")]
    assert wrong == ["test_assert", "test_numpy", "test_fixture", "test_no_refusal"]
