"""The search of `bisect`, and how it reads trials. Nothing here starts a worker."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.bench.plan import BenchPlan
from harness.bench.sides import SideSettings, parse_side
from harness.bisect.benchmarks import BenchmarkTrials
from harness.bisect.cases import CaseTrials
from harness.bisect.commands import with_bisect_commands
from harness.bisect.journal import Journal, file_for
from harness.bisect.run import Bisect
from harness.bisect.search import Mark, Search
from harness.bisect.steps import Span, Step, span_between
from harness.conformance.plan import Plan
from harness.report import markdown, page
from harness.results.errors import BadInputError, EnvironmentFailedError
from harness.results.model import WRONG_RESULT, Part, Result, Run
from harness.results.subject import Benchmark, Case, CaseFile, WholeRun
from harness.workers.jobs import Scheduler


def line(count):
    return [[step - 1] if step else [] for step in range(count)]


def search_to_the_end(parents, mark_of):
    search, marks = Search(parents), {}
    while (step := search.next_step(marks)) is not None:
        assert step not in marks
        marks[step] = mark_of(step)
    return search.suspects(marks), len(marks)


@pytest.mark.parametrize("count", [1, 2, 3, 31, 32, 100])
def test_any_step_of_a_line_is_found_in_the_fewest_trials(count):
    for culprit in range(count):
        suspects, trials = search_to_the_end(line(count), lambda step: Mark.BAD if step >= culprit else Mark.GOOD)  # noqa: B023
        assert suspects == [culprit]
        assert trials <= math.ceil(math.log2(count))


@given(st.data())
def test_with_merges_and_skips_the_culprit_is_always_among_the_suspects(data):
    count = data.draw(st.integers(2, 40))
    parents = [data.draw(st.lists(st.integers(0, step - 1), max_size=2)) if step else [] for step in range(count - 1)]
    parents.append(list(range(count - 1)))
    culprit = data.draw(st.integers(0, count - 1))
    broken = data.draw(st.sets(st.integers(0, count - 2), max_size=4))
    bad = {culprit}
    for step, its_parents in enumerate(parents):
        if bad.intersection(its_parents):
            bad.add(step)

    def mark_of(step):
        return Mark.SKIPPED if step in broken else Mark.BAD if step in bad else Mark.GOOD

    suspects, _ = search_to_the_end(parents, mark_of)
    assert culprit in suspects
    assert set(suspects[:-1]) <= broken


@pytest.mark.parametrize(("culprit", "suspects"), [(40, [40]), (990, [990]), (500, list(range(100, 901)))])
def test_a_long_broken_stretch_is_not_tried_step_by_step(culprit, suspects):
    def mark_of(step):
        return Mark.SKIPPED if 100 <= step < 900 else Mark.BAD if step >= culprit else Mark.GOOD

    found, trials = search_to_the_end(line(1000), mark_of)
    assert found == suspects
    assert trials <= 30


def step_names(good, bad):
    span = span_between(parse_side(good), parse_side(bad))
    return [step.name.removeprefix("tf:") for step in (span.good, *span.steps)]


def test_the_steps_between_two_runtimes(monkeypatch):
    assert step_names("tf:2.15", "tf:2.18") == ["2.15", "2.16", "2.17", "2.18"]
    assert step_names("tf:nightly+A=1", "tf:2.21+A=1")[-2:] == ["2.22+A=1", "2.21+A=1"]
    assert step_names("tf:2.16.1", "tf:2.17") == ["2.16.1", "2.16", "2.17"]
    assert step_names("tf:2.22", "tf:2.22+python==3.13") == [f"2.22+python==3.{minor}" for minor in (11, 12, 13)]

    monkeypatch.setattr("harness.matrix.index.subprocess.run", lambda *_, **__: PipAnswer)
    keras = [name.removeprefix("2.22+keras==") for name in step_names("tf:2.22+keras==3.9", "tf:2.22")]
    assert keras == ["3.9", "3.9.2", "3.10.0", "3.16.0"]


class PipAnswer:
    stdout = "keras (3.17.0)\nAvailable versions: 3.17.0, 3.16.0, 3.10.0, 3.9.2, 3.9.0, 3.8.0\n"


@pytest.mark.parametrize(
    ("good", "bad", "words"),
    [
        ("tf:2.22", "tf:2.22.0", "are the same"),
        ("tf:2.22+keras==3.16", "tf:2.22", "both have keras 3.16"),
        ("tf:2.21+keras==3.9.0", "tf:2.22", "Nothing lies between"),
        ("tf:2.22+A=1", "tf:2.22", "Nothing lies between"),
        ("tf:2.22+pandas==2.0", "tf:2.22", "no exact version of pandas"),
        ("tf:all", "tf:2.22", "one runtime"),
        ("python:a", "python:b", "two interpreters"),
    ],
)
def test_sides_that_do_not_differ_in_one_thing_are_refused(good, bad, words):
    with pytest.raises(BadInputError, match=words):
        step_names(good, bad)


def span_of(count):
    good, *steps = (Step(f"git:{number}", SideSettings(git=str(number))) for number in range(count))
    return Span(good, steps, line(count - 1))


def bisect(tmp_path, kind, results_at, repeats=1):
    """Bisect steps 0 to 15, whose results come from a function of the step and of how often it was tried before."""
    tried = []

    class Scripted(kind):
        def run(self, span, step, differences):
            number = int(step.side.git)
            results = results_at(number, tried.count(number))
            tried.append(number)
            return Run("conformance", results)

    if kind is CaseTrials:
        trials = Scripted(Plan(tmp_path), (), repeats, Scheduler())
    else:
        trials = Scripted(BenchPlan([tmp_path]), Scheduler())
    run = Bisect(span_of(16), trials, Journal(tmp_path / "journal"), repeats, lambda text: None).run()
    return {result.subject.short_name: result for result in run.results}, tried


def case(name, status, detail="", runtime="2.22", **fields):
    findings = [WRONG_RESULT.at()] if status == "failed" and not detail else []
    return Result(Case("test_a.py", name), runtime, status, detail, findings=findings, **fields)


def fails_from(name, culprit, step):
    return case(name, "failed" if step >= culprit else "passed")


def kinds(result):
    return [finding.kind for finding in result.findings if finding.kind not in ("first_bad", "wrong_result")]


def test_each_case_that_differs_has_its_own_answer_and_they_share_trials(tmp_path):
    def results_at(step, _):
        fixed = case("fixed", "passed" if step >= 12 else "failed")
        return [*(fails_from(*pair, step) for pair in (("a", 3), ("b", 3), ("c", 9), ("never", 99))), fixed]

    results, tried = bisect(tmp_path, CaseTrials, results_at)
    answers = {name: (result.first_bad, result.status) for name, result in results.items()}
    assert answers == {
        **dict.fromkeys("ab", ("git:3", "failed")),
        "c": ("git:9", "failed"),
        "fixed": ("git:12", "passed"),
    }
    assert len(tried) == len(set(tried))


@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        (Result(WholeRun(), "2.22", "environment_failed", "No wheel."), "cannot be built or run: No wheel."),
        (Result(CaseFile("test_a.py"), "2.22", "failed", "SyntaxError"), "test_a.py does not import: SyntaxError."),
        (case("a", "failed", "NameError: x"), "NameError: x."),
    ],
)
def test_a_broken_step_is_skipped_and_blurs_only_an_answer_beside_it(tmp_path, broken, reason):
    def found(culprit):
        return bisect(
            tmp_path, CaseTrials, lambda step, _: [broken if step in (7, 8) else fails_from("a", culprit, step)]
        )

    assert [(each.first_bad, each.warnings) for each in (found(3)[0]["a"], found(12)[0]["a"])] == [
        ("git:3", []),
        ("git:12", []),
    ]
    blurred = found(8)[0]["a"]
    assert (blurred.first_bad, blurred.findings[1].facts["sides"]) == ("git:9", ["git:7", "git:8", "git:9"])
    assert blurred.warnings[0].endswith(reason)


def test_a_known_failure_that_is_found_fails_the_command_all_the_same(tmp_path):
    results, _ = bisect(tmp_path, CaseTrials, lambda step, _: [case("a", "expected_failure" if step > 4 else "passed")])
    assert (results["a"].first_bad, results["a"].status) == ("git:5", "failed")


def test_a_transient_break_of_another_kind_is_not_taken_for_the_one_sought(tmp_path):
    def results_at(step, _):
        error = "TypeError: y" if step >= 13 else "NameError: x" if 5 < step < 10 else ""
        return [case("a", "failed" if error else "passed", error)]

    assert bisect(tmp_path, CaseTrials, results_at)[0]["a"].first_bad == "git:13"


def test_a_timeout_that_does_not_come_again_misleads_nothing(tmp_path):
    def results_at(step, attempt):
        return [case(name, "timed_out") if not attempt else fails_from(name, at, step) for name, at in cases.items()]

    cases = {"a": 11, "never": 99}
    results, _ = bisect(tmp_path, CaseTrials, results_at)
    assert {name: (each.first_bad, each.warnings) for name, each in results.items()} == {"a": ("git:11", [])}


def test_a_flaky_case_is_found_with_repeats_unless_it_was_always_flaky(tmp_path):
    def results_at(step, attempt):
        return [fails_from(name, at if attempt == 2 else 99, step) for name, at in (("a", 6), ("always", 0))]

    results, _ = bisect(tmp_path, CaseTrials, results_at, repeats=3)
    assert (results["a"].first_bad, results["unsettled"].status) == ("git:6", "inconclusive")
    assert results["unsettled"].findings[0].facts["ids"] == ["test_a.py::always"]


@pytest.mark.parametrize(
    ("status", "answer"), [("passed", "same"), ("failed", "bad_input"), ("unsupported", "bad_input")]
)
def test_sides_that_are_alike_pass_only_if_something_passed_on_both(tmp_path, status, answer):
    results, tried = bisect(tmp_path, CaseTrials, lambda *_: [case("a", status)])
    assert ([result.status for result in results.values()], tried) == ([answer], [0, 15])


def test_a_file_that_imports_on_neither_side_is_not_passed_over(tmp_path):
    broken = Result(CaseFile("test_b.py"), "2.22", "failed")
    results, _ = bisect(tmp_path, CaseTrials, lambda *_: [case("a", "passed"), broken])
    assert (results["run"].status, "test_b.py" in results["run"].detail) == ("bad_input", True)


def test_a_value_that_changes_twice_gives_the_first_change_and_says_so(tmp_path):
    def results_at(step, _):
        pin = {"text": f"float32[] {2.0 if step < 12 else 3.0}", "rtol": 0.0, "atol": 0.0}
        wrong = WRONG_RESULT.at(place="value", actual="", expected="", pin=pin)
        return [fails_from("a", 5, step).with_findings([wrong] if step >= 5 else [])]

    result = bisect(tmp_path, CaseTrials, results_at)[0]["a"]
    assert (result.first_bad, kinds(result)) == ("git:5", ["changed_again"])


def test_a_release_is_named_with_the_sides_that_would_find_its_keras(tmp_path):
    class Scripted(CaseTrials):
        def run(self, span, step, differences):
            return Run("conformance", [case("a", "failed" if step.side.tf >= "2.20" else "passed")])

    span = span_between(parse_side("tf:2.15"), parse_side("tf:2.22"))
    (result,) = Bisect(span, Scripted(Plan(tmp_path), (), 1, Scheduler()), Journal(tmp_path / "j")).run().results
    assert result.first_bad == "tf:2.20"
    assert "--good tf:2.20+keras==3.9.2 --bad tf:2.20" in result.detail


def test_a_stopped_bisect_is_taken_up_only_for_the_same_command_and_cases(tmp_path):
    def file(keyword=""):
        return file_for(span_of(4), CaseTrials(Plan(tmp_path, keyword=keyword), (), 1, Scheduler()))

    first = file()
    (tmp_path / "output.log").write_text("Written by a case.")
    assert first == file() != file("other")
    (tmp_path / "conftest.py").write_text("")
    assert first != file()


def test_an_end_that_cannot_be_built_stops_it(tmp_path):
    with pytest.raises(EnvironmentFailedError, match=r"git:0.*No wheel"):
        bisect(tmp_path, CaseTrials, lambda *_: [Result(WholeRun(), "", "environment_failed", "No wheel.")])


def timing(ratio, spread=1.02):
    low, high = ratio / spread, ratio * spread
    status = "slower" if low > 1 else "faster" if high < 1 else "same" if spread < 1.03 else "inconclusive"
    measures = {"status": status, "ratio": ratio, "low": low, "high": high}
    return [Result(Benchmark("a", "bench_a.py"), "2.22", status, measures=measures)]


@pytest.mark.parametrize("ratio", [1.2, 0.5])
def test_a_noisy_timing_is_made_again(tmp_path, ratio):
    def results_at(step, attempt):
        return timing(ratio if step >= 5 else 1) if attempt else timing(1.15, spread=3)

    results, tried = bisect(tmp_path, BenchmarkTrials, results_at)
    assert (results["a"].first_bad, kinds(results["a"])) == ("git:5", [])
    assert {tried.count(step) for step in tried} == {2}


def test_a_timing_that_stays_noisy_blurs_the_answer(tmp_path):
    results, tried = bisect(
        tmp_path, BenchmarkTrials, lambda step, _: timing(1.2 if step >= 5 else 1, 3 if step == 5 else 1.02)
    )
    assert (results["a"].first_bad, kinds(results["a"]), tried.count(5)) == ("git:6", ["blurred"], 3)


@pytest.mark.parametrize(("ratios", "first_bad"), [((1, 1.2, 3), "git:10"), ((1, 2.5, 3), "git:4")])
def test_a_slowdown_in_two_steps_names_the_larger_and_says_so(tmp_path, ratios, first_bad):
    results, _ = bisect(tmp_path, BenchmarkTrials, lambda step, _: timing(ratios[(step >= 4) + (step >= 10)]))
    assert (results["a"].first_bad, kinds(results["a"])) == (first_bad, ["in_several_steps"])


@pytest.mark.parametrize(("culprit", "answer"), [(6, ("failed", "git:6")), (0, ("bad_input", ""))])
def test_a_benchmark_that_fails_is_sought_only_if_it_ran_on_the_good_side(tmp_path, culprit, answer):
    failure = [Result(Benchmark("a", "bench_a.py"), "2.22", "failed")]
    results, _ = bisect(tmp_path, BenchmarkTrials, lambda step, _: failure if step >= culprit else timing(1))
    assert [(result.status, result.first_bad) for result in results.values()] == [answer]


def cases_run(commit="", **statuses):
    results = [
        case("a", status, runtime=runtime, rerun=f"tfharness conformance --tf {runtime} --case 'a b'")
        for runtime, status in statuses.items()
    ]
    return Run("conformance", results, [Part(runtime, commit=commit) for runtime in statuses])


def commands(run, earlier=None):
    found = [result.bisect for result in with_bisect_commands(run, earlier).results if result.bisect]
    return [command.removeprefix("tfharness bisect ").removesuffix(" --case 'a b'") for command in found]


def test_a_report_has_the_command_beside_each_regression_of_a_case():
    releases = cases_run(**{"2.12": "failed", "2.15": "passed", "2.16": "passed", "2.22": "failed"})
    assert commands(releases) == ["--good tf:2.16 --bad tf:2.22"]
    for text in (form.render(with_bisect_commands(releases)) for form in (markdown, page)):
        assert "Bisect: tfharness bisect --good tf:2.16" in text
    variants = cases_run(**{"2.22": "failed", "2.22+A=1": "passed", "2.22+keras==3.9.0": "passed"})
    assert commands(variants) == ["--good tf:2.22+keras==3.9.0 --bad tf:2.22"]

    now = cases_run("b", **{"2.22": "failed"})
    assert commands(now, cases_run("a", **{"2.22": "passed"})) == ["--good git:a --bad git:b --tf 2.22"]
    assert commands(now, cases_run("b", **{"2.15": "passed"})) == ["--good tf:2.15 --bad tf:2.22"]
    assert commands(now, cases_run("a", **{"2.22": "failed"})) == []


@pytest.mark.parametrize(
    ("baseline", "candidate", "sides"),
    [
        (("git:main", "2.22", "a"), ("tf:2.22", "2.22", ""), ["--good git:a --bad tf:2.22,git:HEAD"]),
        (("tf:2.15", "2.15", ""), ("tf:2.22", "2.22", ""), ["--good tf:2.15 --bad tf:2.22"]),
        (("tf:2.15,git:main", "2.15", "a"), ("tf:2.22", "2.22", ""), []),
        (("impl:upstream", "2.15", ""), ("impl:reference", "2.15", ""), []),
        (("python:a", "2.15", ""), ("python:b", "2.22", ""), []),
    ],
)
def test_and_of_a_benchmark_if_steps_lie_between_its_sides(baseline, candidate, sides):
    context = {"options": ["--benchmarks", "b"]}
    for role, side in (("baseline", baseline), ("candidate", candidate)):
        context[role] = dict(zip(("side", "runtime", "commit"), side, strict=True))
    expected = [f"{each} --benchmarks b --case bench_a.py::a" for each in sides]
    assert commands(Run("bench", timing(1.2), context=context)) == expected
    assert commands(Run("bench", timing(1), context=context)) == []
