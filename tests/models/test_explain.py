"""`explain` names the op, the weight or the table at fault, and blames nothing else."""

import contextlib
import json
import shlex
import subprocess
from pathlib import Path

import pytest

from harness.compare.tolerance import Override
from harness.matrix.targets import Target
from harness.models.explain.command import explain_command
from harness.models.explain.sessions import ModelSession
from harness.models.explain.signature import explain_signature
from harness.models.runs.plan import plan_pairs
from harness.models.runs.runner import RunSettings
from harness.models.savedmodel.read import read_model
from harness.models.worker.client import ModelWorker, launch_in
from harness.workers.environment import Environment
from harness.workers.jobs import Job
from harness.workers.worker_process import start_worker

from .warm import WarmProject


@pytest.fixture(scope="module")
def pairs(tmp_path_factory, python_of):
    project = WarmProject(tmp_path_factory.mktemp("explain"))
    script = Path(__file__).with_name("explain_models.py")
    subprocess.run([python_of("2.22"), "-B", script], cwd=project.folder, check=True, capture_output=True)
    return project


@pytest.fixture(scope="module")
def explain(pairs, python_of):
    """Gives the judgement on a signature of a pair of models. One pair of workers does them all."""
    launch = launch_in(Environment(python_of("2.22")))

    def explain_pair(name, signature="serve"):
        old, new = (
            ModelSession(side, read_model(str(pairs.folder / side / name)), launch, worker)
            for side, worker in zip(("old", "new"), workers, strict=True)
        )
        plans = plan_pairs(old.model, new.model, {}, allow_writes=False)[signature]
        return explain_signature(old, new, plans, {}, Job())

    with contextlib.ExitStack() as stack:
        started = [stack.enter_context(start_worker(launch, Job())) for _ in range(2)]
        workers = [ModelWorker.when_ready(worker, timeout=300) for worker in started]
        yield explain_pair


@pytest.fixture(scope="module")
def by_hand(pairs):
    """Amplified rounding is a difference only on a real request."""
    width = read_model(str(pairs.folder / "old/by_hand")).input_specs("folded")["x"].shape[1]
    rows = [[row + column / 7 for column in range(width)] for row in range(3)]
    lines = [json.dumps({"signature_name": name, "instances": rows}) for name in ("rounding", "folded")]
    options = "--inputs", pairs.write("real.jsonl", "\n".join(lines)), "--tf", "2.22", "--json", "--out", "report"
    finished = pairs.run("explain", "old/by_hand", "new/by_hand", *options)
    assert finished.code == 1
    return {name.partition("::")[2].removesuffix("[session]"): result for name, result in finished.results.items()}


def names_the_change(judgement, truth):
    variables = [finding.facts["variable"] for finding in judgement.findings if "variable" in finding.facts]
    is_in_the_layer = any(f"/{truth['layer'][3:]}/" in layer_of(finding) for finding in judgement.findings[:1])
    return judgement.status == "diverges" and is_in_the_layer and variables == [*filter(None, [truth["variable"]])]


def layer_of(finding):
    return finding.node.replace("/old", "/").replace("/new", "/")


def test_it_names_the_one_change_in_generated_models(pairs, explain):
    truths = json.loads((pairs.folder / "seeded.json").read_text())
    names = [f"changed_{seed}" for seed in range(30)]
    missed = [name for name in names if not names_the_change(explain(name), truths[name])]
    assert len(missed) <= 2, missed


def test_it_finds_nothing_between_models_that_are_equal_but_for_names_and_structure(explain):
    assert [explain(f"equal_{seed}").status for seed in range(30, 40)] == ["same"] * 10


def test_in_a_deep_model_it_names_the_one_change_once_and_plots_every_layer(explain):
    judgement = explain("deep")
    named = [finding for finding in judgement.findings if finding.kind in ("first_difference", "also_differs")]
    assert [(finding.facts["layer"], finding.op) for finding in named] == [("block_2", "Elu")]
    errors = [point["error"] for point in judgement.measures["errors"] if point["node"].endswith("/add")]
    assert len(errors) == 100
    assert max(errors[:2]) < 1e-5 < 1e-4 < min(errors[2:])


def test_a_v1_loop_is_one_op_and_hides_nothing_before_it(explain):
    in_the_loop, before_it = (explain("v1", signature).findings for signature in ("rows", "scaled"))
    assert (in_the_loop[0].facts["layer"], in_the_loop[1].kind) == ("rows/while", "block_differs")
    assert (before_it[0].node, before_it[1].facts["variable"]) == ("scaling", "scale")


@pytest.mark.parametrize(
    ("signature", "node", "variable", "said"),
    [
        ("nested", "outer/block/inner/leak", None, "`alpha` is 0.2 in OLD, and 0.3 in NEW"),
        ("removed", "/squash", None, "which only OLD has"),
        ("swapped", "/sub", None, "compute the same tensors"),
        ("gelu", "Gelu/Pow", None, "OLD computes the exact gelu, and NEW computes the approximate gelu"),
        ("table", "LookupTableFindV2", None, "gave 0, and gives 1.\nThe vocabulary assets/True.txt has changed"),
        ("file", "ReadFile", None, "assets/note.txt"),
        ("weight_after_dropout", "<lambda>/mul", "weight", "differ by up to 1.0"),
        ("nudged", "<lambda>/mul", "nudged", "grows past rounding at"),
        ("rounding", "<lambda>/mul", None, "This is rounding"),
        ("compiled", "/compiled", None, "vanishes when XLA is off"),
        ("folded", "/add_1", None, "vanishes when Grappler is off"),
    ],
)
def test_each_kind_of_cause(by_hand, signature, node, variable, said):
    result = by_hand[signature]
    assert (result["status"], result.get("variable")) == ("diverges", variable)
    assert result["node"].endswith(node)
    assert said in result["detail"]


def test_random_ops_are_named_and_not_blamed(by_hand):
    assert [by_hand[name]["status"] for name in ("dropout", "sampled")] == ["same", "inconclusive"]
    assert "(RandomUniform) is random" in by_hand["dropout"]["warnings"][0]
    assert "(Multinomial) is random" in by_hand["sampled"]["warnings"][-1]


def test_the_error_is_nothing_up_to_the_first_difference_and_the_page_plots_it(pairs, by_hand):
    errors = by_hand["nested"]["measures"]["errors"]
    first = [point["is_first"] for point in errors].index(True)
    assert [point["error"] > 0 for point in errors] == [place >= first for place in range(len(errors))]
    page = (pairs.folder / "report/index.html").read_text()
    assert 'alt="The error along the graph of by_hand::nested[session]" src="data:image/svg+xml' in page


def test_diff_prints_the_command_that_points_at_hard_sigmoid(user):
    values = user.run("diff", "models/2.15/keras_2", "models/2.22/keras_3", "--json").results[
        "values of serving_default[session]"
    ]
    _, *words = shlex.split(values["findings"][-1]["facts"]["command"])
    (result,) = user.run(*words, "--json").results.values()
    assert "/score/" in result["node"]
    assert "OLD computes hard_sigmoid as in Keras 2" in result["detail"]
    assert "NEW computes hard_sigmoid as in Keras 3" in result["detail"]


def test_the_command_keeps_the_runtimes_packages_and_inputs():
    targets = [Target(name, ("--tf", name, "--with", "a>=1"), None) for name in ("2.15", "2.22")]
    settings = RunSettings(targets, None, 1, imports=["a"], tolerances={"y": Override(atol=0.5)})
    assert (
        explain_command(["my model"], Path("a.jsonl"), settings)
        == "tfharness explain 'my model' --tf 2.15,2.22 --with 'a>=1' --import a --inputs a.jsonl "
        "--tolerance=y:atol=0.5"
    )


@pytest.mark.parametrize("words", [["more/noise"], ["a", "b", "--tf", "2.15,2.22"]])
def test_it_takes_two_models_or_two_runtimes(user, words):
    finished = user.run("explain", *words)
    assert (finished.code, "Name" in finished.err) == (2, True)
