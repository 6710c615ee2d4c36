"""`tfharness report`: a merge loses no result, and a comparison hides no break."""

import dataclasses
import json
from pathlib import Path

import pytest

from harness.report import junit
from harness.report.wording import verdict
from harness.results import store
from harness.results.changes import changes_since
from harness.results.errors import BadInputError
from harness.results.evidence import require_evidence
from harness.results.merge import merge
from harness.results.model import Part, Result, Run
from harness.results.subject import Benchmark, Case, Model, Signature, UntestedModel, WholeRun

STORED = Path(__file__).with_name("stored") / "1" / "results"


def result(name, status, runtime="2.22", implementation=""):
    return Result(Case(name, implementation=implementation), runtime, status)


def bench(created, *results, baseline="git:main", machine="laptop"):
    context = {"machine": {"processor": machine}, "baseline": {"side": baseline}, "candidate": {"side": "tf:2.22"}}
    results = [dataclasses.replace(each, subject=Benchmark(each.id)) if each.case else each for each in results]
    return Run("bench", results, created=created, context=context)


def statuses(run):
    return {result.id: result.status for result in run.results}


@pytest.mark.parametrize("file", sorted(STORED.iterdir()), ids=lambda file: file.stem)
def test_a_merge_keeps_every_stored_result(file):
    stored = store.load(file)
    assert merge([stored]).results[: len(stored.results)] == stored.results


@pytest.mark.parametrize("name", ["absent", "absent 1/2", "absenteeism::serving_default[python]"])
def test_a_merge_keeps_a_model_whatever_its_name(name):
    runs = [Run("check", [result(name, "load_failed")]), Run("check", [result("churn", "ok")])]
    assert statuses(merge(runs)) == {name: "load_failed", "churn": "ok"}


def test_a_merge_keeps_the_description_of_every_model():
    runs = [Run("inspect", [result(name, "ok")], context={"models": {name: {}}}) for name in "ab"]
    assert list(merge(runs).context["models"]) == ["a", "b"]


def test_a_merge_keeps_the_verdicts_of_every_bench_job():
    merged = merge([bench("2", result("b", "same")), bench("1", result("a", "slower"))])
    assert (merged.exit_code, statuses(merged)) == (1, {"a": "slower", "b": "same"})


@pytest.mark.parametrize(
    ("other", "name"),
    [({"baseline": "tf:2.15"}, "a (tf:2.22 against tf:2.15)"), ({"machine": "server"}, "a (on server)")],
)
def test_a_benchmark_of_another_comparison_does_not_replace_a_slower_one(other, name):
    merged = merge([bench("1", result("a", "slower"), **other), bench("2", result("a", "same"))])
    assert statuses(merged) == {name: "slower", "a": "same"}


def test_a_benchmark_that_was_run_again_stands_and_warns_of_the_earlier_verdict():
    (newest,) = merge([bench("1", result("a", "slower")), bench("2", result("a", "same"))]).results
    assert (newest.status, newest.warnings) == ("same", ["It was `slower` in the run of 1."])


@pytest.mark.parametrize(
    ("status", "context"), [("unsupported", {}), ("inconclusive", {}), ("same", {"least_effect": 0.5})]
)
def test_a_slower_verdict_stays_until_the_same_comparison_answers_it(status, context):
    later = bench("2", result("a", status))
    later.context.update(context)
    assert statuses(merge([bench("1", result("a", "slower")), later])) == {"a (at 1)": "slower", "a": status}


def test_a_merge_keeps_the_error_that_ended_each_bench_job():
    jobs = [bench(status, Result(WholeRun(), "", status)) for status in ("bad_input", "environment_failed")]
    assert [result.status for result in merge(jobs).results] == ["bad_input", "environment_failed"]


def test_an_implementation_needs_a_tested_case_in_some_shard():
    def shard(number, status):
        results = [result(f"free {number}", "passed"), result(f"port {number}", status, implementation="port")]
        return require_evidence(Run("conformance", results, [Part("2.22", number, 2, implementations=["port"])]))

    assert merge([shard(1, "passed"), shard(2, "unsupported")]).exit_code == 0
    assert merge([shard(1, "unsupported"), shard(2, "unsupported")]).exit_code == 2


def test_a_runtime_that_no_bench_job_ran_is_absent():
    assert merge([bench("1", result("a", "same"))], ["2.15", "2.22"]).exit_code == 3


@pytest.mark.parametrize(
    ("stale", "named"),
    [
        ({"commit": "b" * 40}, "different commits"),
        ({"commit": "b" * 40, "runtime": "2.15"}, "different commits"),
        ({"code_digest": "2"}, "versions of the suites"),
        ({"commit": "", "code_digest": ""}, "more than one run"),
        ({"implementations": ["port"]}, "more than one run"),
        ({"versions": {"tensorflow": "2.22.1"}}, "tensorflow: 2.22.0, 2.22.1"),
        ({"device": "gpu"}, "device: cpu, gpu"),
        ({"extras": ["pandas==2.2.0"]}, "--with: none, pandas==2.2.0"),
        ({"versions": {"lock": "2"}}, "lock: 1, 2"),
    ],
)
def test_a_shard_of_another_run_is_refused(stale, named):
    first = Part("2.22", 1, 2, "", "cpu", {"tensorflow": "2.22.0", "lock": "1"}, ["reference"], [], "a" * 40, "1")

    def shards(**changed):
        second = dataclasses.replace(first, shard=2, **changed)
        return [
            Run("conformance", [result(str(part.shard), "passed", part.runtime)], [part]) for part in (first, second)
        ]

    assert merge(shards()).exit_code == 0
    with pytest.raises(BadInputError, match=named):
        merge(shards(**stale))


def test_jobs_that_check_their_own_models_merge_unless_their_runtimes_disagree():
    def job(model, numpy):
        return Run("check", [result(model, "ok")], [Part("2.22", versions={"numpy": numpy}, extras=[model])])

    assert statuses(merge([job("a", "2.1.3"), job("b", "2.1.3")])) == {"a": "ok", "b": "ok"}
    with pytest.raises(BadInputError, match=r"numpy: 1\.26\.4, 2\.1\.3"):
        merge([job("a", "2.1.3"), job("b", "1.26.4")])


def test_the_command_tells_the_shards_of_two_commits_apart(project):
    project.write("cases/test_two.py", "def test_a(): assert True\ndef test_b(): assert True")
    for shard in (1, 2):
        project.write("port.py", f"VERSION = {shard}")
        project.commit()
        project.conformance("--shard", f"{shard}/2", "--out", f"parts/{shard}")
    finished = project.run("report", "parts")
    assert (finished.code, "different commits" in finished.err) == (2, True)


def test_results_at_the_top_of_a_folder_hide_none_below_and_count_once(project):
    project.write("jobs/results.json", store.dumps(Run("check", [result("churn", "ok")])))
    project.write("jobs/later/results.json", store.dumps(Run("check", [result("ranker", "load_failed")])))
    for _ in range(2):  # The second time, the top holds the merge.
        finished = project.run("report", "jobs", "--out", "jobs", "--json")
        assert (finished.code, finished.statuses) == (1, {"churn": "ok", "ranker": "load_failed"})


def changed(before, after):
    runs = [Run("check", [*results, result("steady", "ok")]) for results in (before, after)]
    changes = changes_since(*runs)
    return {kind: [change.id for change in found] for kind, found in changes.by_kind().items() if found}, verdict(
        runs[1], changes
    )


@pytest.mark.parametrize("part_of", [lambda model: model, lambda model: Signature(model, "serve", "python")])
def test_a_models_next_version_that_breaks_is_a_break_even_if_advisory(part_of):
    before = Result(part_of(Model("ranker/1", "ranker")), "2.22", "ok")
    after = Result(part_of(Model("ranker/2", "ranker")), "2.22", "breaks", advisory=True)
    assert changed([before], [after]) == ({"broke": [after.id]}, "1 broke")


def test_a_model_that_can_no_longer_be_read_is_a_break():
    unreadable = Result(UntestedModel("ranker", "models/ranker"), "", "bad_input")
    assert changed([Result(Model("ranker/1", "models/ranker"), "2.22", "ok")], [unreadable]) == (
        {"broke": ["ranker/1"]},
        "1 broke",
    )


def test_a_case_that_now_fails_as_expected_is_a_break():
    assert changed([result("a", "passed")], [result("a", "expected_failure")]) == ({"broke": ["a"]}, "1 broke")


@pytest.mark.parametrize("was", ["ok", "differs"])
def test_a_verdict_that_became_inconclusive_vanished_and_is_no_fix(was):
    assert changed([result("a", was)], [result("a", "inconclusive")]) == (
        {"vanished": ["a"]},
        "Nothing failed, with 1 vanished and 1 inconclusive",
    )


def test_a_model_that_differed_and_now_does_not_load_is_a_break():
    assert changed([result("a", "differs")], [result("a", "load_failed")]) == ({"broke": ["a"]}, "1 broke")


@pytest.mark.parametrize("before", [result("a", "ok"), result("b", "unsupported")])
def test_runs_with_nothing_in_common_are_not_compared(before):
    with pytest.raises(BadInputError, match="nothing was compared"):
        changes_since(Run("check", [before]), Run("check", [result("b", "ok")]))


def test_every_form_of_the_report_leads_with_a_break(project):
    project.write("old.json", store.dumps(Run("conformance", [result("a", "passed")])))
    project.write("new.json", store.dumps(Run("conformance", [result("a", "expected_failure")])))
    finished = project.run("report", "new.json", "--against", "old.json")
    forms = [
        finished.out,
        *((project.folder / "reports/latest" / name).read_text() for name in ("summary.md", "index.html")),
    ]
    assert finished.code == 1
    assert [("1 broke" in form, "All is well" in form) for form in forms] == [(True, False)] * 3


def test_an_inconclusive_result_is_no_pass():
    run = Run("check", [result("a", "inconclusive")])
    assert (verdict(run), run.exit_code, run.strict_exit_code(True)) == ("Nothing failed, with 1 inconclusive", 0, 1)
    assert "<skipped" in junit.render(run)


def test_a_fault_of_ours_in_a_report_is_no_traceback_and_keeps_the_results(project):
    run = Run("inspect", [result("a", "ok")], context={"models": {"a": {"tags": 7}}})
    project.write("in.json", store.dumps(run))
    assert project.run("report", "in.json").code in (0, 3)
    assert json.loads((project.folder / "reports/latest/results.json").read_text())["results"][0]["id"] == "a"
