"""The one judge of two runs, on runs that are written out here. No worker is needed."""

from dataclasses import replace

import numpy as np
import pytest

from harness.cli.main import main
from harness.compare.tolerance import Override
from harness.models.agreement import Outcome, Policy, agree
from harness.models.check_signature import check_run
from harness.models.inputs.choose import Origin
from harness.models.inputs.examples import serialize_example
from harness.models.loaders import LoaderName
from harness.models.runs.plan import RequestId, SignaturePlan
from harness.models.runs.run import Backend, SignatureRun
from harness.models.savedmodel.read import read_model
from harness.portability.protos import message

REQUESTS = [{"x": np.float32([1, 2])}, {"x": np.float32([3, 4])}]
FIRST, SECOND = RequestId(0, 0), RequestId(0, 1)
NAN = np.nan


@pytest.fixture
def model_with(tmp_path):
    """Writes the outline of a model whose output `y` comes from one op, beside some bytes as its weights."""

    def write(weights=b"1", op="Neg"):
        proto = message("SavedModel")()
        graph = proto.meta_graphs.add(meta_info_def={"tags": ["serve"]})
        graph.graph_def.node.add(name="x", op="Placeholder")
        graph.graph_def.node.add(name="y", op=op, input=["x"])
        for name, tensors in (("x", graph.signature_def["serve"].inputs), ("y", graph.signature_def["serve"].outputs)):
            tensors[name].name, tensors[name].dtype = f"{name}:0", 1
        folder = tmp_path / f"{op}-{weights.hex()}"
        (folder / "variables").mkdir(parents=True, exist_ok=True)
        (folder / "variables/variables.data-00000-of-00001").write_bytes(weights)
        (folder / "saved_model.pb").write_bytes(proto.SerializeToString())
        return read_model(str(folder))

    return write


def run_of(model, *values, origin=Origin.GENERATED, runtime="2.22", dtype=np.float32, **fields):
    """A run with a value for each request. Text stands for an error."""
    by_request = dict(zip((FIRST, SECOND), values, strict=True))
    answers = {key: {"y": np.array(value, dtype)} for key, value in by_request.items() if not isinstance(value, str)}
    errors = {key: value for key, value in by_request.items() if isinstance(value, str)}
    plan = SignaturePlan(model, "serve", [REQUESTS], origin)
    return SignatureRun(plan, Backend(runtime, LoaderName.PYTHON), answers=answers, errors=errors, **fields)


def judged(old, new, **policy):
    agreement = agree(old, new, Policy("OLD", **policy))
    return agreement.outcome, [finding.kind for finding in agreement.findings]


@pytest.mark.parametrize(
    ("old", "new", "outcome", "kinds"),
    [
        (([1, 2], [3, 4]), ([1, 2], [3, 4.0001]), Outcome.SAME, []),
        (([1, 2], [3, 4]), ([1, 2], [3, 4.01]), Outcome.DIFFERS, ["values_differ", "shown_by"]),
        (([1, 2], [3, 4]), ([1, 2], "Bad"), Outcome.FAILS, ["new_fails"]),
        (([1, 2], "Bad"), ([1, 2], "Bad"), Outcome.SAME, []),
        (([1, 2], [NAN, 4]), ([1, 2], [NAN, 4]), Outcome.SAME, ["nan_output"]),
        (([[1, NAN]], [[2, NAN]]), ([[1, NAN]], [[2, NAN]]), Outcome.GIVES_NAN, ["nan_answer", "nan_output"]),
        (([0, 0], [0, 0]), ([0, 0], [0, 0]), Outcome.SAME, ["constant_answer"]),
        (("Bad", [3, 4]), ([1, 2], [3, 4]), Outcome.SAME, []),
    ],
)
def test_two_runs_of_equal_weights(model_with, old, new, outcome, kinds):
    assert judged(run_of(model_with(), *old), run_of(model_with(), *new)) == (outcome, kinds)


def test_other_weights_that_no_input_reached_are_inconclusive(model_with):
    old, new = (run_of(model_with(weights), [0, 0], [0, 0]) for weights in (b"1", b"2"))
    assert judged(old, new) == (Outcome.INCONCLUSIVE, ["weights_differ", "constant_answer"])


def test_state_or_a_failure_that_shows_only_on_a_second_call_is_a_change(model_with):
    old, new = (run_of(model_with(weights), [1, 2], [3, 4]) for weights in (b"1", b"2"))
    counting, failing = replace(new, changed_on_repeat={"y"}), replace(new, errors={FIRST: "Used up"})
    assert judged(old, counting) == (Outcome.DIFFERS, ["now_stateful"])
    assert judged(old, failing) == (Outcome.FAILS, ["new_fails"])
    assert (judged(failing, failing)[0], check_run(failing, [failing]).status) == (Outcome.SAME, "run_failed")


def test_a_nan_that_came_in_an_example_is_no_break(model_with):
    run = run_of(model_with(), [1, 2], [NAN, 4], origin=Origin.GIVEN)
    example = {"x": np.array([serialize_example({"age": ("float32", [NAN])})], object)}
    run = replace(run, plan=replace(run.plan, groups=[[example, example]]))
    assert judged(run, run) == (Outcome.SAME, ["nan_output"])


def test_one_nan_for_a_real_request_is_a_break(model_with):
    run = run_of(model_with(), [1, 2], [NAN, 4], origin=Origin.GIVEN)
    assert judged(run, run) == (Outcome.GIVES_NAN, ["nan_answer", "nan_output"])


def test_a_real_request_that_the_baseline_fails_on_is_not_passed_over(model_with):
    run = run_of(model_with(), [1, 2], "Bad", origin=Origin.GIVEN)
    assert judged(run, run) == (Outcome.SAME, ["request_not_compared"])


def test_the_users_tolerance_decides(model_with):
    old, new = run_of(model_with(), [1, 2], [3, 4]), run_of(model_with(), [1, 2], [3, 4.01])
    assert judged(old, new, tolerances={"y": Override(atol=0.1)}) == (Outcome.SAME, [])
    assert judged(old, old, tolerances={"y": Override(0, 0)}) == (Outcome.SAME, [])


def test_text_that_may_echo_a_real_request_is_not_quoted(model_with):
    old, new = (run_of(model_with(), [b"a"], [text], origin=Origin.GIVEN, dtype=object) for text in (b"Ada", b"ADA"))
    causes = agree(old, new, Policy("OLD")).causes
    assert (causes[0].kind, "ada" in repr(causes).lower()) == ("values_differ", False)


def test_a_failure_by_chance_is_no_change_unless_the_baseline_draws_nothing(model_with):
    drawing = model_with(op="RandomShuffle")
    unlucky = run_of(drawing, [1, 2], "Unlucky", flaky_errors={SECOND: "Unlucky"})
    assert judged(run_of(drawing, [1, 2], [3, 4]), unlucky) == (Outcome.SAME, ["fails_by_chance"])
    assert judged(run_of(model_with(), [1, 2], [3, 4]), unlucky)[0] is Outcome.FAILS


def test_check_sends_a_model_that_fails_by_chance_to_no_other_runtime(model_with):
    model = model_with(op="RandomShuffle")
    runs = [
        run_of(model, "Unlucky", [3, 4], runtime="2.15", flaky_errors={FIRST: "Unlucky"}),
        run_of(model, [1, 2], "Unlucky", runtime="2.22", flaky_errors={SECOND: "Unlucky"}),
    ]
    for run in runs:
        judgement = check_run(run, runs)
        assert (judgement.status, [finding.kind for finding in judgement.findings]) == (
            "run_failed",
            ["fails_by_chance"],
        )


@pytest.mark.parametrize("command", ["check", "diff", "explain"])
@pytest.mark.parametrize(
    ("tolerance", "said"), [("Y:atol=1", "no output"), ("y:tol=1", "not a"), ("y:atol=-1", "not a")]
)
def test_a_mistyped_tolerance_is_refused(model_with, tmp_path, capsys, command, tolerance, said):
    path = model_with().path_as_given
    assert main([command, path, path, "--tolerance", tolerance, "--out", str(tmp_path / "report")]) == 2
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("drift", "on_gpu", "outcome"),
    [(1e-3, False, Outcome.DIFFERS), (1e-3, True, Outcome.SAME), (3e-2, True, Outcome.DIFFERS)],
)
def test_only_a_run_on_a_gpu_may_round_as_tensorfloat_32_does(model_with, drift, on_gpu, outcome):
    model = model_with()
    new = run_of(model, [1 + drift, 2], [3, 4], on_gpu=on_gpu)
    assert judged(run_of(model, [1, 2], [3, 4]), new)[0] is outcome
