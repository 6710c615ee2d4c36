"""Generated requests: what they find with no help, what raises no alarm, and what a pass says that it reached."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness.models.search.budget import Budget

from .warm import WarmProject

pytestmark = pytest.mark.xdist_group("reach")

SOURCE = Path(__file__).with_name("reach_models.py")


def named(start):
    return re.findall(rf"^def ({start}_\w+)", SOURCE.read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def pairs(tmp_path_factory, python_of):
    project = WarmProject(tmp_path_factory.mktemp("reach"))
    subprocess.run([python_of("2.22"), SOURCE, project.folder], check=True, capture_output=True)
    return project


def values(pairs, name, *words, command="diff"):
    """The result about the values of a pair, and its findings by kind."""
    finished = pairs.run(command, f"{name}/old", f"{name}/new", "--tf", "2.22", "--json", *words)
    result = next(result for key, result in finished.results.items() if "[session]" in key)
    return result, {finding["kind"]: finding for finding in result.get("findings", [])}


@pytest.mark.parametrize("name", named("changed"))
def test_a_change_is_found_with_no_request_given(pairs, name):
    result, findings = values(pairs, name)
    assert (result["status"], "values_differ" in findings) == ("changed", True), result["detail"]


@pytest.mark.parametrize("name", named("same"))
def test_a_rewrite_that_changes_nothing_is_the_same(pairs, name):
    result, _ = values(pairs, name)
    assert result["status"] == "same", result["detail"]
    assert result["measures"]["elements_compared"] > 100


def test_a_difference_comes_with_a_request_of_one_example_that_shows_it(pairs):
    _, findings = values(pairs, "changed_comparison")
    assert json.loads(findings["shown_by"]["facts"]["request"])["inputs"] == {"x": [[65.0] * 4]}


def test_explain_gets_the_same_requests(pairs):
    result, findings = values(pairs, "changed_marker", command="explain")
    assert (result["status"], findings["first_difference"]["op"]) == ("diverges", "Equal")


def test_a_difference_that_no_request_reached_is_inconclusive_and_named(pairs):
    result, findings = values(pairs, "unreached_branch")
    assert result["status"] == "inconclusive"
    assert "(SelectV2, in <lambda>) when true" in findings["difference_not_reached"]["message"]
    assert result["measures"]["reached"] < result["measures"]["reachable"]


@pytest.mark.parametrize(
    ("name", "words"),
    [("unshown_constant", "constant -1.e+09"), ("unshown_epsilon", "constant 1.e-12"), ("unshown_op", "Sum is Max")],
)
def test_an_edit_whose_effect_no_request_showed_is_inconclusive_and_named(pairs, name, words):
    result, findings = values(pairs, name)
    assert (result["status"], words in findings["edit_not_shown"]["message"]) == ("inconclusive", True), result[
        "detail"
    ]


def test_real_requests_that_stay_clear_of_a_moved_threshold_prove_nothing(pairs):
    rows = pairs.write("rows.json", '{"instances": [[1.0, 2.0, 3.0, 4.0], [90.0, 0.0, 0.0, 0.0]]}')
    result, findings = values(pairs, "changed_comparison", "--inputs", rows)
    assert result["status"] == "inconclusive"
    assert "exactly on 65" in findings["difference_not_reached"]["message"]


def test_a_pass_says_what_it_reached_and_which_input_never_mattered(pairs):
    finished = pairs.run("check", "same_with_an_input_that_never_matters/old", "--tf", "2.22", "--strict")
    assert finished.code == 0
    assert "reached: 3 of 3" in finished.out.splitlines()[0]
    assert "No request made `b` matter." in finished.out


@pytest.mark.parametrize(("seconds", "width", "batch"), [(0.001, 4, 256), (0.5, 4, 2), (0.001, 500_000, 2)])
def test_a_slow_or_a_wide_model_gets_small_batches(seconds, width, batch):
    assert Budget.of({"x": np.zeros((1, 4))}, {"y": np.zeros((1, width))}, seconds).batch == batch
