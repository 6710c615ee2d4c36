"""The task that measures the power of `diff` edits the nodes that it says, and counts rightly."""

import argparse
import random
import subprocess
import sys

import pytest

from harness.matrix.targets import select_targets
from harness.models.loaders import LoaderName
from harness.models.runs.runner import RunSettings
from harness.models.savedmodel.read import read_model
from harness.results.errors import BadInputError, EnvironmentFailedError
from harness.workers.jobs import Job, Scheduler
from maintenance import task
from maintenance.power import changes, published, rewrites, summary
from maintenance.power.__main__ import main
from maintenance.power.edit import Edit, slimmed
from maintenance.power.flow import Flow
from maintenance.power.trials import Trial, Verdict, try_edit

MODEL = """
import sys, tensorflow as tf
@tf.function
def inner(x, offset):
    return tf.nn.relu(tf.subtract(x, offset, "shift"), "relu"), tf.tanh(x, "unused")
def serve(x):
    with tf.control_dependencies([tf.Assert(tf.reduce_all(tf.not_equal(x, 12345.0, "asserted")), [x])]):
        y = inner(x, tf.constant(0.25, name="offset"))[0]
    y = tf.nn.bias_add(tf.divide(tf.multiply(y, tf.constant(1.0, name="one"), "neutral"), 4.0), [1.0, 2.0], name="bias")
    y = tf.where(tf.less(x, 0.5, "test"), y, -y, "choice")
    rows = tf.add(tf.shape(x)[0], 0, "of_shape")
    return {"y": tf.reduce_sum(tf.reshape(y, [rows, 1, 2]), 1, name="single")}
root = tf.Module()
root.serve = tf.function(serve, [tf.TensorSpec([None, 2], name="x")], autograph=False)
tf.saved_model.save(root, sys.argv[1], root.serve)
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory, python_of):
    folder = tmp_path_factory.mktemp("power") / "model"
    subprocess.run([python_of("2.22"), "-c", MODEL, folder], check=True, capture_output=True)
    return slimmed(read_model(str(folder)), folder.with_name("slimmed"))


@pytest.fixture(scope="module")
def verdict_on(model):
    targets = select_targets("2.22", [], needs_tools=False)
    settings = RunSettings(targets, Scheduler(), timeout=300, loaders=[LoaderName.SESSION])
    return lambda edit: try_edit("model", model, edit, settings).verdict


def all_changes(model):
    edits = changes.draw(Flow(model.graph), 1000, random.Random(0))
    return {(edit.kind, place.name): edit for edit in edits for place in edit.places}


def test_changes_lie_on_the_way_of_the_data_and_none_is_equivalent_by_construction(model):
    names = {kind: {name for each, name in all_changes(model) if each == kind} for kind in changes.KINDS}
    assert names == {
        "constant": {"offset", "one", "truediv/y", "bias/bias", "test/y"},
        "op": {"shift", "relu", "neutral", "truediv"},
        "comparison": {"test"},
        "dropped step": {"shift", "relu", "truediv", "bias", "Neg", "choice"},
    }


def test_the_kinds_take_turns_and_a_seed_repeats_its_draw(model):
    first, second = (changes.draw(Flow(model.graph), 4, random.Random(3)) for _ in range(2))
    assert {edit.kind for edit in first} == set(changes.KINDS)
    assert [edit.text for edit in first] == [edit.text for edit in second]


@pytest.mark.parametrize("change", [("constant", "offset"), ("op", "shift"), ("dropped step", "relu")])
def test_a_plain_change_loads_and_is_caught(model, verdict_on, change):
    assert verdict_on(all_changes(model)[change]) is Verdict.CHANGED


def test_each_rewrite_edits_the_graph_and_keeps_the_answers(model, verdict_on, tmp_path):
    edits = rewrites.draw(model.graph, Flow(model.graph), 1000, random.Random(0))
    assert len(edits) == 8
    for number, edit in enumerate(edits):
        assert edit.made_in_copy(model, tmp_path / str(number)).proto != model.proto, edit.kind
        assert verdict_on(edit) in (Verdict.SAME, Verdict.INCONCLUSIVE), edit.kind


def test_a_copy_that_does_not_load_is_not_counted(model, verdict_on):
    places = all_changes(model)["op", "relu"].places
    edit = Edit.of_each("op", "", places, lambda body, node: setattr(node, "op", "NoSuchOp"))
    assert verdict_on(edit) is Verdict.BROKEN


def trials(**counts):
    edit = Edit("op", "text", set(), print)
    return [Trial("model", edit, Verdict(word)) for word, count in counts.items() for _ in range(count)]


@pytest.mark.parametrize(
    ("changed", "rewritten", "said"),
    [
        (trials(changed=90, inconclusive=8, same=2, broken=50), trials(same=1, inconclusive=1), []),
        (trials(changed=89, inconclusive=11), [], ["89.0% of the changes were caught"]),
        (trials(changed=97, same=3), [], ["3.0% of the changes were called `same`"]),
        (trials(changed=1), trials(changed=1, broken=1), ["A false alarm", "A rewrite broke"]),
        (trials(broken=3), [], ["No change was counted"]),
    ],
)
def test_each_missed_target_is_a_problem(changed, rewritten, said):
    for problem, start in zip(summary.problems(changed, rewritten), said, strict=True):
        assert problem.startswith(start)


def test_a_table_gives_shares_of_what_was_counted():
    *_, total = summary.table("", trials(changed=2, inconclusive=1, same=1, broken=6), lambda trial: trial.model)
    assert total == "| All | 4 | 2 (50%) | 1 (25%) | 1 (25%) | 6 |"


def test_a_model_is_fetched_at_its_pinned_commit(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    repository = tmp_path / "repository"
    (repository / "models/a").mkdir(parents=True)

    def git(*words):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
        return subprocess.run(command, cwd=repository, check=True, capture_output=True, text=True).stdout.strip()

    git("init")
    for content in ("pinned", "later"):
        (repository / "models/a/saved_model.pb").write_text(content)
        git("add", ".")
        git("commit", "--message", content)
    source = {"name": "a", "path": "models/a", "repository": repository.as_uri()}
    folder = published.Published(**source, commit=git("rev-parse", "HEAD~")).fetch(Job())
    assert (folder / "saved_model.pb").read_text() == "pinned"
    with pytest.raises(EnvironmentFailedError, match="Cannot fetch a from"):
        published.Published(**source, commit="1" * 40).fetch(Job())


def test_the_docs_name_each_model():
    page = (task.ROOT / "docs/power.md").read_text(encoding="utf-8")
    assert [model.name for model in published.listed() if f"| `{model.name}` |" not in page] == []


def test_a_name_that_selects_nothing_is_refused(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["power", "-k", "no such model"])
    with pytest.raises(BadInputError, match="No model has"):
        main(argparse.ArgumentParser())
