"""What happens on going from one runtime to another."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harness.cli.main import main
from harness.findings import Finding
from harness.report import markdown
from harness.report.consequences import Consequence, Effect, Upgrade
from harness.report.upgrade import Upgrades
from harness.results import store
from harness.results.model import WRONG_RESULT, Result, Run
from harness.results.subject import Benchmark, Case, CaseFile, Model, Signature

from .samples import FLEET, row

MOVED = {"findings": [WRONG_RESULT.at()], "reason": "Moved.", "workaround": "Pin."}
CASES = Run(
    "conformance",
    [
        *row("test_steady", "passed passed passed"),
        *row("test_steady", "passed passed unsupported", "upstream", detail="it is gone"),
        *row("test_crash", "passed crashed crashed", detail="Signal 11"),
        *row("test_a", "passed passed expected_failure", **MOVED),
        *row("test_b", "passed passed expected_failure", **MOVED),
        *row("test_fixed", "failed passed passed", detail="ValueError: old"),
    ],
)
SIDES = {"baseline": {"tensorflow": "2.15.1"}, "candidate": {"tensorflow": "2.22.0"}}
BENCH = Run("bench", [Result(Benchmark("test_load", "b.py"), "2.22", "slower", "Twice the time.")], context=SIDES)


def account(runs, start, end):
    return [(each.effect.name, each.subject, each.since) for each in Upgrades(runs).between(start, end).consequences]


def test_a_move_lists_what_gets_worse_once_for_each_cause_with_its_first_release():
    assert account([CASES], "2.9", "2.22") == [
        ("BREAKS", "crash", "2.15"),
        ("BREAKS", "suite", "2.22"),
        ("CHANGES", "a, b", "2.22"),
    ]
    assert account([CASES], "2.22", "2.9") == [("BREAKS", "fixed", "2.9")]


@pytest.mark.parametrize(
    ("between", "first_on"), [(None, "one of 2.15 to 2.22"), ("unsupported", "one of 2.15 to 2.22"), ("passed", "2.22")]
)
def test_a_release_that_left_a_case_out_may_be_the_first(between, first_on):
    results = row("test_a", f"passed {between or 'passed'} crashed", detail="Signal 11")
    kept = [result for result in results if between or result.runtime != "2.15"]
    run = Run("conformance", [*kept, *row("test_steady", "passed passed passed")])
    (entry,) = Upgrades([run]).between("2.9", "2.22").consequences
    assert entry.first_on == first_on


RANKER = Signature(Model("ranker", "models/ranker"), "serve", "cpp")


@pytest.mark.parametrize(
    "run",
    [
        Run(
            "conformance", [Result(Case("a.py", "test_b"), "2.9", "passed"), Result(CaseFile("a.py"), "2.22", "failed")]
        ),
        Run("check", [Result(RANKER, "2.9", "ok"), Result(RANKER, "2.22", "load_failed")]),
    ],
    ids=["file", "model"],
)
def test_a_release_that_left_a_file_or_a_model_out_may_be_the_first(run):
    on_all_three = Run("conformance", list(row("test_steady", "passed passed passed")))
    (entry,) = Upgrades([run, on_all_three]).between("2.9", "2.22").consequences
    assert entry.first_on == "one of 2.15 to 2.22"


def swept(about, *values, **fields):
    """A sweep's case on 2.15, 2.16 and 2.22, which expects 1 and gives those values."""
    for runtime, value in zip(("2.15", "2.16", "2.22"), values, strict=True):
        subject = Case("a.py", "test_same", f"{about}-default", about=about)
        pin = {"text": f"float32[] {value:.1f}", "rtol": 1e-4, "atol": 1e-5}
        wrong = WRONG_RESULT.at(place="value", actual=str(value), expected="1", pin=pin)
        if value == 1:
            yield Result(subject, runtime, "passed")
        else:
            yield Result(subject, runtime, "expected_failure", findings=[wrong], reason="The slope moved.", **fields)


SWEEP = Run("conformance", [*swept("GRU", 1, 1, 4), *swept("LSTM", 1, 2, 3, example="lstm(x)"), *swept("Add", 1, 1, 1)])


def test_a_cause_is_one_entry_with_its_layers_its_values_and_its_example():
    upgrade = Upgrades([SWEEP]).between("2.15", "2.22")
    (entry,) = upgrade.consequences
    assert (entry.subjects, entry.since, entry.old, entry.new) == (("GRU", "LSTM"), "2.16", "1", "3")
    page = markdown.render_upgrade(upgrade)
    assert page.index("in silence") < page.index("```python\nlstm(x)\n```") < page.index("What breaks")
    assert "3 results and 0 benchmarks on both releases, which cover 3 layers" in page


def test_the_first_release_is_that_of_the_cause_and_not_of_an_earlier_failure_of_the_case():
    passing, earlier, later = swept("LSTM", 1, 2, 3)
    run = Run("conformance", [passing, replace(earlier, reason="A bug of one release."), later])
    assert account([run], "2.15", "2.22") == [("CHANGES", "LSTM", "2.22")]


def test_a_value_that_moves_again_or_moves_back_changes_too():
    upgrades = Upgrades([Run("conformance", list(swept("LSTM", 1, 2, 3)))])
    (again,), (back,) = (upgrades.between("2.16", end).consequences for end in ("2.22", "2.15"))
    assert [(each.effect, each.old, each.new) for each in (again, back)] == [
        (Effect.CHANGES, "2", "3"),
        (Effect.CHANGES, "2", "1"),
    ]


def test_a_case_file_that_no_longer_imports_breaks():
    results = [Result(Case("a.py", name), "2.15", "passed") for name in ("test_b", "test_c")]
    results.append(Result(CaseFile("a.py"), "2.22", "failed", "a.py:1: in <module>\nE   ImportError: no estimator"))
    (found,) = Upgrades([Run("conformance", results)]).between("2.15", "2.22").consequences
    assert (found.effect, found.subject) == (Effect.BREAKS, "a.py")
    assert found.cause == "It no longer imports: ImportError: no estimator"


def test_a_case_is_named_once_with_its_parameters():
    subjects = ("saves[lstm]", "loads", "saves[shape[0]]", "saves[lookup]")
    consequence = Consequence(Effect.BREAKS, "Gone.", "Pin.", "2.22", subjects=subjects)
    assert consequence.subject == "saves[lstm, shape[0]], loads and 1 more"


def test_the_reference_is_the_remedy_for_an_upstream_that_is_gone():
    gone, _ = Upgrades([CASES]).between("2.15", "2.22").consequences
    assert "harness.reference" in gone.remedy


def test_keras_3_is_compared_with_the_keras_2_of_a_runtime_that_lacks_it():
    statuses = {("2", "2.15"): "passed", ("2", "2.22"): "passed", ("3", "2.15"): "unsupported", ("3", "2.22"): "failed"}
    results = [
        Result(Case("a.py", "test_export", keras=keras), runtime, status, "KeyError")
        for (keras, runtime), status in statuses.items()
    ]
    (found,) = Upgrades([Run("conformance", results)]).between("2.15", "2.22").consequences
    assert (found.cause, found.remedy) == ("With Keras 3: KeyError", "Stay on Keras 2, with tf-keras.")


def test_the_users_models_stand_first_and_one_that_was_broken_before_is_not_listed():
    assert account([CASES, BENCH, FLEET], "2.15", "2.22") == [
        ("CHANGES", "ads/ctr", "2.22"),
        ("BREAKS", "ranker/7", "2.22"),
        ("BREAKS", "suite", "2.22"),
        ("CHANGES", "a, b", "2.22"),
        ("SLOWER", "load", "2.22"),
    ]


def test_two_runtimes_that_differ_alike_from_the_first_do_not_differ_from_each_other():
    def result(runtime, example):
        facts = {"against": "2.12", "example": example}
        differs = Result(Signature(Model("m", "m"), "s", "cpp"), runtime, "differs")
        return differs.with_findings([Finding("values_differ", "It differs.", output="y", facts=facts)])

    run = Run(
        "check", [result("2.15", "1, expected 0"), result("2.16", "1, expected 0"), result("2.22", "2, expected 0")]
    )
    assert (account([run], "2.15", "2.16"), account([run], "2.15", "2.22")) == ([], [("CHANGES", "m", "2.22")])


def test_what_was_never_timed_is_not_called_as_fast():
    upgrades = Upgrades([CASES, BENCH])
    assert "Nothing was timed" in markdown.render_upgrade(upgrades.between("2.9", "2.22"))
    assert "Twice the time" in markdown.render_upgrade(upgrades.between("2.15", "2.22"))


@given(st.text("`|<b>\n *[]()\\"))
def test_any_text_stays_text(markup):
    text = f"{markup}<b>[a](b)"
    upgrade = Upgrade(
        text, text, [Consequence(Effect.BREAKS, text, text, text, text, (), (), text, text, text, text)], 1, 0
    )
    html = MarkdownIt().enable("table").render(markdown.render_upgrade(upgrade))
    assert ("<b>" in html, "<a " in html, html.count("<li>")) == (False, False, 3)


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for run in (CASES, BENCH, FLEET):
        (tmp_path / f"{run.command}.json").write_text(store.dumps(run))
    return lambda *words: main(["report", "conformance.json", "bench.json", "check.json", *words])


def test_the_command_joins_the_results_of_several_commands(report, tmp_path, capsys):
    assert report("--from", "2.15", "--json") == 0
    effects = [each["effect"] for each in json.loads(capsys.readouterr().out)["consequences"]]
    assert sorted(effects) == ["breaks", "breaks", "changes", "changes", "slower"]
    assert (tmp_path / "reports/latest/upgrade.md").read_text().startswith("# From TensorFlow 2.15 to 2.22")
    assert report("--from", "2.15", "--strict") == 1


@pytest.mark.parametrize("words", ["--to 2.22", "--from 2.22", "--from 2.16", "--from 2.15 --against check.json"])
def test_a_move_that_the_results_do_not_hold_is_bad_input(report, words):
    assert report(*words.split()) == 2


def test_a_variants_timing_is_not_booked_to_its_release():
    name = "2.22+keras==3.7.0"
    timing = replace(BENCH, context={**SIDES, "candidate": {**SIDES["candidate"], "runtime": name}})
    assert (name in Upgrades([timing]).runtimes, "2.22" in Upgrades([timing]).runtimes) == (True, False)


def timing(start, end, **ratios):
    side = {"seconds": 1.0, "first_seconds": 1.0, "peak_bytes": 0, "counts": {}}
    results = []
    for name, ratio in ratios.items():
        measures = {
            "ratio": ratio,
            "low": ratio,
            "high": ratio,
            "baseline": side,
            "candidate": side,
            "fingerprint": "f",
        }
        findings = [
            Finding("time_ratio", f"{name} is slow."),
            Finding("time_moved", "", facts={"where": "op A", "share": 0.9}),
        ]
        results.append(
            Result(Benchmark(name), end, "slower" if ratio > 1 else "same", measures=measures, findings=findings)
        )
    return Run("bench", results, context={"baseline": {"tensorflow": start}, "candidate": {"tensorflow": end}})


def test_slowdowns_are_ranked_by_size_with_their_cause_and_what_is_known_of_their_first_release():
    runs = [
        timing("2.15", "2.22", unknown=1.1, bisected=1.2, next_to_a_good_one=3.0, narrowed=2.0),
        timing("2.15", "2.18", next_to_a_good_one=1.0, narrowed=2.0),
        timing("2.18", "2.19", next_to_a_good_one=3.0),
        Run("bisect", [Result(Benchmark("bisected"), "2.22", "slower", first_bad="tf:2.20")]),
    ]
    slowdowns = Upgrades(runs).between("2.15", "2.22").consequences
    assert [(each.subject, each.first_on) for each in slowdowns] == [
        ("next_to_a_good_one", "2.19"),
        ("narrowed", "one of 2.16 to 2.18"),
        ("bisected", "2.20"),
        ("unknown", "one of 2.16 to 2.22"),
    ]
    assert slowdowns[1].cause == "narrowed is slow. Of the difference: 90% in `op A`."
