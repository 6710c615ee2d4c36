"""A verdict rests on a comparison, and says what that left out."""

import subprocess

import pytest

from .warm import WarmProject

MODELS = """
import sys, tensorflow as tf
from pathlib import Path
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
v1, ROWS = tf.compat.v1, tf.TensorSpec([None, 3], name="x")

def save(name, weight=2.0, **functions):
    root = tf.Module()
    root.w = tf.Variable(weight)
    def signature(function):
        return tf.function(lambda x: function(x, root.w), autograph=False).get_concrete_function(ROWS)
    tf.saved_model.save(root, name, {key: signature(function) for key, function in functions.items()})

def edit(name, change):
    file = Path(name, "saved_model.pb")
    proto = SavedModel.FromString(file.read_bytes())
    change(proto.meta_graphs[0].signature_def)
    file.write_bytes(proto.SerializeToString())
    Path(name, "fingerprint.pb").unlink()

def toss(chance):
    return tf.random.uniform([]) < chance

def fails_by_chance(x, w):
    with tf.control_dependencies([tf.debugging.Assert(toss(0.7), ["unlucky"])]):
        return {"y": tf.identity(x)}

shared = dict(
    sound=lambda x, w: {"y": x * 2},
    labels=lambda x, w: {"label": tf.gather(["red", "green", "blue"], tf.argmax(x, 1))},
    all_nan=lambda x, w: {"y": x * float("nan")},
    partly_nan=lambda x, w: {"y": x * [1, float("nan"), 1]},
    logarithms=lambda x, w: {"y": tf.math.log(tf.concat([x, x + 0.09, 0.95 - x], 1))},
    overflows=lambda x, w: {"y": (tf.abs(x) + 1) * w * w * float("inf")},
    unreached=lambda x, w: {"y": tf.where(tf.sin(x) > 2, w, 0.0)},
    empty=lambda x, w: {"y": x[:, :0]},
    dropout=lambda x, w: {"y": tf.nn.dropout(x, 0.5) * w},
    partly_random=lambda x, w: {"y": x + 1, "noisy": tf.nn.dropout(x, 0.5) * w},
    coins=lambda x, w: {f"coin_{n}": toss(0.5) for n in range(16)},
    rare_coins=lambda x, w: {f"coin_{n}": toss(0.02) for n in range(64)},
    fails_by_chance=fails_by_chance,
)
save("old", **shared,
    precision=lambda x, w: {"y": tf.sigmoid(tf.cast(x, tf.float64))},
    turns_nan=lambda x, w: {"y": x + 0},
    turns_random=lambda x, w: {"y": x + 0},
    noise_turned_up=lambda x, w: {"y": x + tf.random.uniform([]) * (w - 2)},
    steady_beside_a_draw=lambda x, w: {"y": x * w, "coin": toss(0.5)},
)
save("new", -700.0, **shared,
    precision=lambda x, w: {"y": tf.sigmoid(tf.cast(x, tf.float16))},
    turns_nan=lambda x, w: {"y": x * float("nan")},
    turns_random=lambda x, w: {"y": x + tf.cast(toss(0.5), tf.float32)},
    noise_turned_up=lambda x, w: {"y": x + tf.random.uniform([]) * (w - 2)},
    steady_beside_a_draw=lambda x, w: {"y": x * w, "coin": toss(0.5)},
)

def swap(signatures):
    outputs = signatures["pair"].outputs
    outputs["low"].name, outputs["high"].name = outputs["high"].name, outputs["low"].name
save("rewired", pair=lambda x, w: {"low": x - 1, "high": x + 1})
edit("rewired", swap)

def set_defaults(**values):
    def change(signatures):
        for key, value in values.items():
            signatures[key].defaults["x"].CopyFrom(tf.make_tensor_proto([[value] * 3]))
    return change

def save_v1(name, inputs):
    with tf.Graph().as_default(), v1.Session() as session:
        named = inputs(v1.placeholder(tf.float32, [None], "x"))
        v1.saved_model.simple_save(session, name, named, {"y": tf.multiply(*named.values())})

defaults = {"defaults_old": dict(kept=1.0, moved=1.0, lost=1.0), "defaults_new": dict(kept=1.0, moved=5.0)}
for name, values in defaults.items():
    save(name, **dict.fromkeys(["kept", "moved", "lost"], shared["sound"]))
    edit(name, set_defaults(**values))
save_v1("v1_default", lambda x: {"x": x, "scale": v1.placeholder_with_default(2.0, [])})
save_v1("v1_no_default", lambda x: {"x": x, "scale": v1.placeholder(tf.float32, [])})
with tf.Graph().as_default(), v1.Session() as session:
    x, drawn = v1.placeholder(tf.float32, [None]), v1.get_local_variable("v", [])
    session.run(v1.get_variable("stored", []).initializer)
    builder = v1.saved_model.Builder("drawn_at_load")
    signatures = {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": x * drawn})}
    builder.add_meta_graph_and_variables(session, ["serve"], signatures, main_op=v1.local_variables_initializer())
    builder.save()
for name, weight in (("unreached_old", 1.0), ("unreached_new", 2.0)):
    save(name, weight, unreached=shared["unreached"], **({"dropped": shared["sound"]} if weight == 1 else {}))
save("no_values", empty=shared["empty"])
save_v1("session_only", lambda x: {"x": x, "again": x})
"""
ORDINARY_ROWS = 1 + 3 + 256  # Three generated batches. The probes come after them.


@pytest.fixture(scope="module")
def user(tmp_path_factory, python_of):
    project = WarmProject(tmp_path_factory.mktemp("evidence"))
    subprocess.run([python_of("2.22"), "-c", MODELS], cwd=project.folder, check=True, capture_output=True)
    return project


@pytest.fixture(scope="module")
def checked(user):
    return user.run("check", "old", "rewired", "session_only", "--tf", "2.22", "--json").results


@pytest.fixture(scope="module")
def diffed(user):
    return user.run("diff", "old", "new", "--tf", "2.22", "--json").results


@pytest.fixture(scope="module")
def diffed_from_itself(user):
    return user.run("diff", "old", "old", "--tf", "2.22", "--json")


def kinds(result):
    return {finding["kind"] for finding in result.get("findings", [])}


@pytest.mark.parametrize("loader", ["python", "session"])
@pytest.mark.parametrize(
    ("signature", "status", "columns", "left_out"),
    [
        ("sound", "ok", 3, set()),
        ("labels", "ok", 1, set()),
        ("partly_random", "ok", 3, {"random_output"}),
        ("overflows", "inconclusive", 0, set()),
        ("empty", "inconclusive", 0, {"empty_output"}),
        ("dropout", "inconclusive", 0, {"random_output"}),
        ("coins", "inconclusive", 0, {"random_output"}),
    ],
)
def test_check_and_diff_count_what_they_compared(
    checked, diffed_from_itself, loader, signature, status, columns, left_out
):
    results = checked[f"old::{signature}[{loader}]"], diffed_from_itself.results[f"values of {signature}[{loader}]"]
    assert [result["status"] for result in results] == [status, status.replace("ok", "same")]
    for result in results:
        rows, remainder = divmod(result["measures"]["elements_compared"], columns or 1)
        assert (rows > ORDINARY_ROWS, remainder) == (bool(columns), 0)
        assert (result["measures"]["requests_compared"] > 3) == bool(columns) == bool(rows)
        assert kinds(result) & {"nan_output", "random_output", "empty_output"} == left_out


@pytest.mark.parametrize(("signature", "share_compared"), [("all_nan", 0), ("partly_nan", 2 / 3)])
def test_a_model_with_nan_in_every_example_is_broken(checked, diffed_from_itself, signature, share_compared):
    diffed = diffed_from_itself.results[f"values of {signature}[python]"]
    for result in (checked[f"old::{signature}[python]"], diffed):
        assert (result["status"], kinds(result) - {"constant_answer"}) == ("run_failed", {"nan_answer", "nan_output"})
    (left_out,) = [finding["facts"] for finding in diffed["findings"] if finding["kind"] == "nan_output"]
    assert left_out["elements"] - left_out["nan_elements"] == left_out["elements"] * share_compared
    assert bool(diffed["measures"]["elements_compared"]) == bool(share_compared)


def test_nan_outside_a_models_domain_is_only_left_out(checked):
    result = checked["old::logarithms[session]"]
    assert (result["status"], kinds(result)) == ("ok", {"nan_output"})


def test_a_failure_by_chance_is_blamed_on_no_runtime_or_loader(checked):
    for loader in ("python", "session", "cpp"):
        result = checked[f"old::fails_by_chance[{loader}]"]
        assert (result["status"], result["findings"][0]["kind"]) == ("run_failed", "fails_by_chance")


def test_inconclusive_fails_only_a_strict_run(user):
    assert user.run("check", "no_values", "--tf", "2.22").code == 0
    assert user.run("diff", "no_values", "no_values", "--tf", "2.22", "--strict").code == 1


def test_check_holds_the_loaders_to_each_other(checked):
    result = checked["rewired::pair[session]"]
    assert (checked["rewired::pair[python]"]["status"], result["status"]) == ("ok", "differs")
    assert [(finding["output"], finding["facts"]["largest_gap"]) for finding in result["findings"][:2]] == [
        ("high", 2),
        ("low", 2),
    ]
    assert "Against the python loader" in result["detail"]


def test_the_only_loader_that_answers_is_compared_with_nothing(checked):
    result = checked["session_only::serving_default[session]"]
    assert (result["status"], kinds(result)) == ("inconclusive", {"no_other_answers"})


def test_a_random_model_never_changes_from_itself(diffed_from_itself):
    statuses = {result["status"] for name, result in diffed_from_itself.results.items() if "_nan" not in name}
    assert statuses <= {"same", "inconclusive", "no_inputs"}


@pytest.mark.parametrize(
    ("signature", "status", "kind"),
    [
        ("dropout", "inconclusive", "no_values"),
        ("partly_random", "inconclusive", "weights_differ"),
        ("overflows", "inconclusive", "infinite_output"),
        ("unreached", "inconclusive", "difference_not_reached"),
        ("precision", "changed", "values_differ"),
        ("turns_nan", "changed", "values_differ"),
        ("turns_random", "changed", "now_random"),
        ("noise_turned_up", "changed", "now_random"),
        ("steady_beside_a_draw", "changed", "values_differ"),
    ],
)
def test_diff_of_values(diffed, signature, status, kind):
    for loader in ("python", "session"):
        result = diffed[f"values of {signature}[{loader}]"]
        assert (result["status"], kind in kinds(result)) == (status, True)


def test_diff_sees_a_default_that_is_lost_or_moved(user):
    finished = user.run("diff", "defaults_old", "defaults_new", "--tf", "2.22", "--json")
    found = [kinds(finished.results[f"signature {name}"]) for name in ("kept", "moved", "lost")]
    assert (finished.code, found) == (1, [set(), {"default_changed"}, {"default_gone"}])


def test_diff_sees_a_placeholder_that_lost_its_default(user):
    result = user.run("diff", "v1_default", "v1_no_default", "--tf", "2.22", "--json").results[
        "signature serving_default"
    ]
    assert (result["status"], "`scale` has lost its default" in result["detail"]) == ("changed", True)


def test_explain_calls_nothing_the_same_that_diff_does_not(user):
    finished = user.run("explain", "unreached_old", "unreached_new", "--tf", "2.22", "--jobs", "2", "--json")
    assert (finished.code, finished.statuses) == (
        1,
        {"dropped[session]": "diverges", "unreached[session]": "inconclusive"},
    )
    finished = user.run("explain", "drawn_at_load", "drawn_at_load", "--tf", "2.22", "--json")
    assert finished.statuses == {"serving_default[session]": "inconclusive"}


@pytest.mark.parametrize("command", ["diff", "explain"])
def test_jobs_are_shared_among_workers(user, command):
    finished = user.run(command, "defaults_old", "defaults_new", "--tf", "2.22", "--jobs", "2")
    assert "2.22 (2): done" in finished.err
