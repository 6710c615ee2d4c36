import json
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harness.report import junit, markdown, terminal
from harness.report.grid import rows_by_suite
from harness.report.timings import duration
from harness.results import store
from harness.results.errors import BadInputError
from harness.results.merge import merge
from harness.results.model import Result, Run
from harness.results.subject import CaseFile, WholeRun

from .samples import RUN


def test_grid_finds_the_first_change_and_the_differences_from_upstream():
    rows = rows_by_suite(RUN)["suite"]
    assert [row.first_change for row in rows] == [None, None, "2.15", None, None]
    assert [row.differs_from_upstream for row in rows] == [False, False, False, True, True]


def test_junit_counts_only_passes_as_passes():
    root = ElementTree.fromstring(junit.render(RUN))
    assert root.attrib == {"name": "conformance", "tests": "15", "failures": "2", "errors": "0"}
    assert [suite.get("skipped") for suite in root] == ["1", "1", "2"]
    assert "<script>" in root.find(".//failure").text


@given(st.text(), st.text("`|<b>\n *[]()"))
def test_any_text_stays_text(anything, markup):
    run = Run("conformance", [Result(CaseFile(f"{markup}a"), f"{markup}b", "failed", f"{anything}\n{markup}<b>")])
    assert len(ElementTree.fromstring(junit.render(run)).findall(".//testcase")) == 1
    assert "<b>" not in MarkdownIt().enable("table").render(markdown.render(run))


def test_terminal_obeys_no_escape_in_a_detail(capsys):
    terminal.show(RUN)
    out = capsys.readouterr().out
    assert ("\x1b" in out, "Rerun: tfharness" in out, "2 problems" in out) == (False, True, True)


@pytest.mark.parametrize(
    ("statuses", "code"),
    [("passed unsupported expected_failure", 0), ("failed environment_failed", 3), ("environment_failed bad_input", 2)],
)
def test_the_gravest_status_sets_the_exit_code(statuses, code):
    assert Run("conformance", [Result(WholeRun(), "2.15", status) for status in statuses.split()]).exit_code == code


def test_results_survive_the_store(tmp_path):
    (tmp_path / "results.json").write_text(store.dumps(RUN))
    assert store.load(tmp_path / "results.json") == RUN


def test_two_runs_of_one_runtime_are_not_merged():
    with pytest.raises(BadInputError, match="--against"):
        merge([RUN, RUN])


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3), lambda inner: st.lists(inner, max_size=2), max_leaves=3
)


@given(st.data())
def test_a_damaged_file_is_refused_or_reported_on(tmp_path_factory, data):
    document = json.loads(store.dumps(RUN))
    target = data.draw(st.sampled_from([document, document["parts"][0], document["results"][6]]))
    target[data.draw(st.sampled_from(sorted(target)))] = data.draw(JSON)
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps(document))
    try:
        run = merge([store.load(path)])
    except BadInputError:
        return
    assert markdown.render(run).startswith("##")


def test_a_locale_that_lacks_a_character_prints_its_escape(project):
    project.write("results.json", store.dumps(Run("check", [Result(CaseFile("Zoë"), "2.22", "differs")])))
    project.variables["PYTHONIOENCODING"] = "ascii"
    assert "Zo\\xeb on 2.22" in project.run("report", "results.json").out


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(0.0009996, "1 ms"), (0.9999, "1 s"), (1234.5, "1230 s"), (0.00235, "2.35 ms"), (5e-8, "0.05 us")],
)
def test_a_duration_has_three_digits_and_the_unit_that_fits(seconds, shown):
    assert duration(seconds) == shown
