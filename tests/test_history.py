"""What kept runs say together."""

import math
import random

import pytest

from harness.cli.main import main
from harness.report import folder
from harness.report.trend_plot import HEIGHT, TrendPlot
from harness.results.history import History
from harness.results.model import Part, Result, Run
from harness.results.subject import Benchmark, Case


def day(number):
    return f"2026-{number // 28 + 1:02}-{number % 28 + 1:02}T00:00:00+00:00"


def timed(number, baseline, candidate, ratio, margin=1.02, runtime="2.22"):
    side = {"seconds": 1.0, "first_seconds": 1.0, "peak_bytes": 0, "counts": {}}
    measures = {"ratio": ratio, "low": ratio / margin, "high": ratio * margin, "baseline": side, "candidate": side}
    result = Result(Benchmark("test_<a>", "b.py"), "2.22", "same", measures=measures | {"fingerprint": "f"})
    context = {
        "baseline": {"side": f"git:spelled-{number}", "commit": baseline, "runtime": runtime},
        "candidate": {"side": "git:HEAD", "commit": candidate, "runtime": "2.22"},
    }
    return Run("bench", [result], created=day(number), context=context)


def levels(*runs):
    return [[(point.commit, round(point.ratio, 3)) for point in trend.points] for trend in History.of(runs).trends]


def test_ratios_are_chained_by_commit_in_any_order_and_only_a_real_change_is_a_step():
    runs = [timed(3, "a", "b", 1.01), timed(2, "b", "c", 1.2), timed(1, "c", "d", 0.99)]
    assert levels(*runs) == [[("a", 1), ("b", 1.01), ("c", 1.212), ("d", 1.2)]]
    (trend,) = History.of(runs).trends
    assert [(point.commit, point.step) for point in trend.steps] == [("c", pytest.approx(1.2))]
    assert trend.points[-1].high / trend.points[-1].ratio == pytest.approx(1.02 ** math.sqrt(3))


def test_commits_that_were_all_timed_against_one_baseline_have_their_step_once():
    (trend,) = History.of(timed(n, "v1", f"c{n}", ratio) for n, ratio in enumerate([1.0, 1.3, 1.31])).trends
    assert [point.commit for point in trend.steps] == ["c1"]


def test_a_gap_starts_a_new_trend_and_no_loop_or_other_runtime_is_a_link():
    others = [timed(3, "b", "a", 2.0), timed(4, "b", "b", 2.0), timed(5, "b", "c", 2.0, runtime="2.15")]
    assert levels(timed(1, "a", "b", 1.0), timed(2, "c", "d", 1.0), *others) == [
        [("a", 1), ("b", 1)],
        [("c", 1), ("d", 1)],
    ]


def test_noise_is_drawn_flat_and_is_no_drift():
    generator = random.Random(0)
    (trend,) = History.of(timed(n, f"{n}", f"{n + 1}", generator.gauss(1, 0.005)) for n in range(40)).trends
    heights = [height for _, height in TrendPlot.of(trend).places]
    assert (trend.steps, trend.has_drifted, max(heights) - min(heights) < HEIGHT / 6) == ([], False, True)


def runs_of(commits, **marks_by_case):
    statuses = {".": "passed", "x": "failed", "k": "expected_failure", " ": "unsupported"}
    for number, commit in enumerate(commits):
        results = [Result(Case("a.py", name), "2.22", statuses[marks[number]]) for name, marks in marks_by_case.items()]
        yield Run("conformance", results, [Part("2.22", commit=commit)], day(number))


def test_a_case_has_the_commit_at_which_it_began_to_fail_and_whether_it_flips():
    runs = runs_of("abccd", broke=".x xx", fixed=".xxx.", known="kkkkk", flaky="..x..", restless="x.xx.", old="xxxxx")
    stories = {
        case.id[6:]: (
            case.first_failure and case.first_failure.commit,
            case.last_pass and case.last_pass.commit,
            case.flips,
        )
        for case in History.of(runs).cases
    }
    assert stories == {
        "broke": ("b", "a", False),
        "flaky": (None, "d", True),
        "restless": (None, "d", True),
        "old": ("a", None, False),
    }


def test_the_folder_of_kept_runs_is_reported_with_its_history(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for run in [timed(1, "a", "b", 1.2), timed(2, "b", "c", 1.0), *runs_of("abc", broke=".xx")]:
        folder.archive(run)
    assert main(["report", "reports/runs", "--out", "history"]) == 1
    for text in (
        capsys.readouterr().out,
        *((tmp_path / "history" / name).read_text() for name in ("summary.md", "index.html")),
    ):
        assert ("1.2 times at b" in text, "b 2026-01-02" in text) == (True, True)
    assert "test_<a>" not in text
    assert main(["report", "reports/runs", "history"]) == 2
