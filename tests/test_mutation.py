"""Drawing faults, choosing their cases, and the gates of a mutation run."""

import ast

import coverage
import pytest

from maintenance.mutation import drawing, reach, summary, table
from maintenance.mutation.changes import changes_by_statement
from maintenance.mutation.trials import Trial

CHANGES = {
    "x = a < b": ["a <= b"],
    "x = a - b": ["a + b"],
    "x = a and b": ["a or b"],
    "x = 0.5": ["1.5"],
    "x = f(a, b=c)": ["f(a)"],
    "x = [a for a in b if c]": ["not c"],
    "x += a": ["pass", "x -= a"],
    "self.x = True": ["pass"],
    "if a:\n    f()": ["not a", "pass"],
    "raise ValueError('a' + str(b - 1))": ["pass"],
    "def f(a: Literal[1]) -> Literal[2]:\n    'A docstring.'": [],
    "tf.get_logger().info('%d', a + 1)": [],
    "warnings.warn(a, stacklevel=2)": [],
    "x = f'{a + 1}'": [],
}


@pytest.mark.parametrize("source", CHANGES)
def test_code_is_changed_but_not_its_messages_or_annotations(source):
    changes = [change for of_statement in changes_by_statement(ast.parse(source)) for change in of_statement]
    assert [ast.unparse(change.new) for change in changes] == CHANGES[source]


def test_a_seed_gives_its_own_faults_and_each_changes_the_code_where_it_says():
    faults = drawing.draw(50, seed=1)
    assert faults == drawing.draw(50, seed=1) != drawing.draw(50, seed=2)
    assert len(set(faults)) == 50
    for fault in faults:
        original = table.read_source(fault.file)
        assert original.startswith(fault.old, fault.start)
        assert f"{fault.file}:{fault.lines.start}," in fault.name
        assert ast.dump(ast.parse(fault.source)) != ast.dump(ast.parse(original))


def test_a_drawn_fault_meets_the_cases_that_start_within_a_minute():
    assert list(drawing.affordable({"a": 1, "b": 178, "c": 100, "d": 1})) == ["a", "b", "c"]


SOURCE = """LIMIT = 3
def clipped(x):
    if x > LIMIT:
        return LIMIT
    if x is None:
        return 0
    return x
"""


@pytest.fixture
def cases_for(tmp_path, monkeypatch):
    for module in (table, reach):
        monkeypatch.setattr(module, "REFERENCE", tmp_path)
    (tmp_path / "clip.py").write_text(SOURCE)
    data = coverage.CoverageData(no_disk=True)
    # A case that starts a Python runs the lines of the import again.
    for case, lines in {"": [1, 2], "low": [3, 5, 7], "alike": [3, 5, 7], "high": [3, 4], "child": [1, 2]}.items():
        data.set_context(case)
        data.add_lines({str(tmp_path / "clip.py"): lines})
    traced = reach.Reach(data, {"low": 1.0, "alike": 1.1, "high": 1.5, "child": 9.0}, 0, [])
    return lambda old: list(traced.cases_for(table.Fault("", "clip.py", "", SOURCE.index(old), old, "")))


@pytest.mark.parametrize(
    ("text", "cases"),
    [("return x", ["low", "alike"]), ("return 0", ["low", "high", "alike"]), ("LIMIT = 3", ["low", "high", "alike"])],
    ids=["reached", "not_seen", "on_import"],
)
def test_a_fault_meets_the_cases_that_reach_it_the_quick_and_unlike_first(cases_for, text, cases):
    assert cases_for(text) == cases


def trial(case="", survives="", problem="", error=""):
    return Trial(table.Fault("system", "file.py", "fault", 0, "a", "b", survives), case, problem, error)


@pytest.mark.parametrize(
    ("others", "missed_branches", "problem"),
    [
        ([trial(survives="It is the same.")], 5, None),
        ([], 6, "of the branches"),
        ([trial(survives="It is the same.")] * 2, 0, "of the faults"),
        ([trial()], 0, "survives"),
        ([trial("case", survives="It is the same.")], 0, "Remove the reason"),
        ([trial(problem="It is not valid.")], 0, "not valid"),
    ],
)
def test_the_gates(others, missed_branches, problem):
    traced = reach.Reach(coverage.CoverageData(no_disk=True), {}, 100, ["branch"] * missed_branches)
    problems = list(summary.problems([trial("case")] * 19 + others, traced))
    assert [problem in each for each in problems] == [True] * bool(problem)


def test_a_drawn_fault_that_is_not_valid_code_counts_on_neither_side():
    trials = [trial("case"), trial(), trial(problem="It is not valid.")]
    trials.append(trial("case", error="TypeError: f() missing 1 required positional argument: 'a'"))
    *_, share = summary.of_draw(trials, {trials[0].fault: {"case": 1.0}}, seed=1)
    assert share == "1 of 2 (50.0%) drawn faults caught, and 2 not counted"
