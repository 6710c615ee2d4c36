import dataclasses

import pytest

from harness.bundled import bundled_suites
from harness.conformance import expectations
from harness.conformance.expectation_updates import update
from harness.conformance.expectations import Expectation, with_expectations
from harness.conformance.layout import expectations_files
from harness.results.errors import BadInputError
from harness.results.model import LEFT_TO_FULL, Part, Result, Run
from harness.results.subject import Case

CASE = "s/test_a.py::test_b[x]"


def part(runtime):
    return Part(runtime, device="cpu", versions={"tensorflow": f"{runtime}.1", "keras3": "3.3.3", "onednn": "off"})


def result(status, runtime="2.16", case=CASE):
    return Result(Case.from_pytest(case, case, "upstream", "3"), runtime, status, "ValueError: no")


@pytest.mark.parametrize(
    ("conditions", "applies"),
    [
        ({}, True),
        ({"case": "s/test_a.py::test_b"}, True),
        ({"case": "s/*[x]"}, True),
        ({"case": "s/test_a.py::test_"}, False),
        ({"case": "s/test_a.py::test_b[y]"}, False),
        ({"runtime": "<=2.16"}, True),
        ({"runtime": ">2.16"}, False),
        ({"keras": "3"}, True),
        ({"keras": ">=3.4"}, False),
        ({"keras": "2"}, False),
        ({"implementation": "reference"}, False),
        ({"device": "gpu"}, False),
        ({"onednn": "off"}, True),
        ({"onednn": "on"}, False),
    ],
)
def test_an_entry_applies_only_where_all_its_conditions_hold(conditions, applies):
    entries = [Expectation(**{"case": CASE, "reason": "why", **conditions})]
    judged = [with_expectations(result(status), part("2.16"), entries).status for status in ("failed", "passed")]
    assert judged == (["expected_failure", "unexpected_pass"] if applies else ["failed", "passed"])


@pytest.mark.parametrize(("status", "match"), [("crashed", ""), ("failed", "TypeError")])
def test_another_kind_of_failure_is_not_excused(status, match):
    assert with_expectations(result(status), part("2.16"), [Expectation(CASE, "why", match=match)]).status == status


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[[expectation]]\ncase='a'\nreason='b'", "schema"),
        ("schema=2", "Upgrade"),
        ("schema=1\n[[expectations]]", "expectations"),
        ("schema=1\n[expectation]\ncase='a'", r"\[\[expectation\]\]"),
        ("schema=1\n[[expectation]]\ncase='a'", "reason"),
        ("schema=1\n[[expectation]]\ncase='a'\nreason='b'\nruntimes='2.15'", "use runtime"),
        ("schema=1\n[[expectation]]\ncase='a'\nreason='b'\nruntime=2.20", "quotes"),
        ("schema=1\n[[expectation]]\ncase='a'\nreason='b'\nruntime='2.15, 2.16'", "never hold"),
        ("schema=1\n[[expectation]]\ncase='a'\nreason='b'\ndevice='tpu'", "cpu, gpu"),
        ("schema = = 1", "TOML"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, named):
    (tmp_path / "known.toml").write_text(text)
    with pytest.raises(BadInputError, match=named):
        expectations.load(tmp_path / "known.toml")


def test_no_bundled_entry_excuses_the_reference_alone():
    entries = [entry for file in expectations_files(bundled_suites()) for entry in expectations.load(file)]
    assert [entry.case for entry in entries if entry.implementation == "reference"] == []


def test_update_narrows_an_entry_and_keeps_what_still_fails(tmp_path):
    path = tmp_path / "known.toml"
    path.write_text("# Mine.\nschema = 1\n\n[[expectation]]\ncase = 's/*'\nreason = 'why' # Kept.\n")
    statuses = {("2.16", CASE): "failed", ("2.17", CASE): "passed", ("2.17", "s/other"): "failed"}

    def run():
        entries = expectations.load(path)
        results = [with_expectations(result(status, *key), part(key[0]), entries) for key, status in statuses.items()]
        return Run("conformance", results, [part("2.16"), part("2.17")])

    assert run().exit_code == 1
    update(path, run(), "")
    assert run().exit_code == 0
    assert ["# Mine." in path.read_text(), "# Kept." in path.read_text()] == [True, True]
    assert update(path, run(), "") == []


def test_the_command_adds_failures_and_removes_what_is_no_longer_true(project):
    project.write("cases/test_x.py", "def test_a(): assert False\ndef test_b(): assert False")
    assert project.conformance().code == 1
    assert project.run("expectations", "update", "--file", "known.toml").code == 2
    assert project.run("expectations", "update", "--file", "known.toml", "--reason", 'a "quoted" why').code == 0
    assert set(project.conformance("--expectations", "known.toml").statuses.values()) == {"expected_failure"}

    project.write("cases/test_x.py", "def test_a(): assert True")
    finished = project.conformance("--expectations", "known.toml")
    assert (finished.code, finished.statuses) == (1, {"test_a": "unexpected_pass", "test_b": "failed"})
    assert project.run("expectations", "update", "--file", "known.toml").code == 0
    assert expectations.load(project.folder / "known.toml") == []


def test_update_does_not_narrow_an_entry_whose_slow_cases_were_left_out(tmp_path):
    path = tmp_path / "known.toml"
    path.write_text("schema = 1\n\n[[expectation]]\ncase = 's/*'\nreason = 'why'\n")
    passed = with_expectations(result("passed", "2.17", CASE), part("2.17"), expectations.load(path))
    left_out = dataclasses.replace(result("unsupported", "2.17", "s/slow"), findings=[LEFT_TO_FULL.at()])
    with pytest.raises(BadInputError, match="--full"):
        update(path, Run("conformance", [passed, left_out], [part("2.17")]), "")


def test_a_variants_failures_are_not_booked_to_its_release(tmp_path):
    name = "2.16+keras==3.7.0"
    run = Run("conformance", [result("failed", name)], [dataclasses.replace(part("2.16"), runtime=name)])
    with pytest.raises(BadInputError, match="is a variant"):
        update(tmp_path / "known.toml", run, "Why.")
