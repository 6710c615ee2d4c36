"""One verdict for each model, in each form of the report."""

import pytest
from markdown_it import MarkdownIt

from harness.report import markdown, terminal
from harness.report.wording import verdict
from harness.results.changes import changes_since
from harness.results.model import Run
from harness.results.model_verdicts import model_verdicts

from .samples import FLEET, model


@pytest.mark.parametrize(
    ("python", "cpp", "outcome", "where"),
    [
        ("ok ok", "ok ok", "fine", ""),
        ("ok ok", "unsupported ok", "fine", ""),
        ("ok differs", "ok differs", "changes its answers", "On 2.22"),
        ("ok differs", "ok crashed", "breaks", "On 2.22 through cpp"),
        ("ok ok", "load_failed load_failed", "already broken", "On 2.15, 2.22 through cpp"),
        ("run_failed ok", "run_failed ok", "already broken", "On 2.15"),
        ("load_failed load_failed", "ok run_failed", "breaks", "On 2.22 through cpp"),
        ("load_failed load_failed", "ok differs", "changes its answers", "On 2.22 through cpp"),
        ("ok inconclusive", "ok ok", "not judged", "On 2.22 through python"),
        ("no_inputs no_inputs", "no_inputs no_inputs", "not judged", "On 2.15, 2.22"),
        ("ok unsupported", "ok unsupported", "not judged", "On 2.22"),
        ("ok ok", "ok", "not judged", "On 2.22"),
    ],
)
def test_the_verdict_follows_from_all_the_results(python, cpp, outcome, where):
    (judged,) = model_verdicts(Run("check", model("ranker", python=python, cpp=cpp)))
    assert (judged.outcome.of_one, judged.where) == (outcome, where)


def test_a_downgrade_is_held_to_the_runtime_that_was_named_first():
    run = Run("check", model("ranker", cpp="run_failed ok"), context={"first_runtime": "2.22"})
    assert verdict(run) == "1 model: 1 breaks"


def test_the_terminal_has_one_line_for_each_model_and_the_gravest_first(capsys):
    terminal.show(FLEET)
    assert capsys.readouterr().out.splitlines() == [
        "breaks               ranker/7  On 2.22 through cpp: It is <b>load_failed</b>. Fix it.",
        "changes its answers  ads/ctr   On 2.22: It is <b>differs</b>. Fix it.",
        "already broken       pinned    On 2.15, 2.22: It is <b>load_failed</b>. Fix it.",
        "fine                 search",
        "",
        "4 models: 1 breaks, 1 changes its answers, 1 already broken, 1 fine.",
    ]


def test_the_summary_leads_with_models_and_their_text_stays_text():
    html = MarkdownIt().enable("table").render(markdown.render(FLEET))
    assert html.index("ranker/7") < html.index("search") < html.index("Runtime")
    assert ("<b>" in html, "Fix it." in html) == (False, True)


def test_the_next_version_of_a_model_in_a_tree_takes_the_place_of_the_last():
    before, after = (
        Run("check", results) for results in (model("ads/ctr/1", cpp="ok"), model("ads/ctr/2", cpp="crashed"))
    )
    changes = changes_since(before, after)
    assert ([(change.before, change.after) for change in changes.broke], changes.vanished) == ([("ok", "crashed")], [])
