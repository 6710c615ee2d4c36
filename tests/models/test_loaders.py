"""Each loader gives the same answers, and the C++ one refuses what a server would."""

import subprocess

import pytest

from harness.cli.main import main

from .warm import WarmProject

MODELS = """
import tensorflow as tf
v1, ROWS, TEXTS = tf.compat.v1, tf.TensorSpec([None, 3]), tf.TensorSpec([None], tf.string)

def save(name, **functions):
    traced = {
        key: tf.function(function, autograph=False).get_concrete_function(spec)
        for key, (spec, function) in functions.items()
    }
    tf.saved_model.save(tf.Module(), name, traced)

def save_v1(name, build):
    with tf.Graph().as_default(), v1.Session() as session:
        builder = v1.saved_model.Builder(name)
        signature = v1.saved_model.predict_signature_def(*build())
        builder.add_meta_graph_and_variables(session, ["serve"], {"serving_default": signature})
        builder.save()

def pinned():
    x = v1.placeholder(tf.float32, [None, 3])
    with tf.device("/GPU:0"):
        return {"x": x}, {"y": x * 2}

def sparse():
    x = v1.sparse_placeholder(tf.float32, [None, 3])
    return {"x": x}, {"sum": tf.sparse.reduce_sum(x, 1), "wider": tf.sparse.concat(1, [x, x])}

def echo():
    x = v1.placeholder(tf.float32, [None, 3])
    return {"x": x}, {"x": x}

def unfed():
    x = v1.placeholder(tf.float32, [None, 3])
    return {"x": x}, {"y": x * v1.placeholder(tf.float32, [])}

def only_42(x):
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(x == 42), ["not 42"])]):
        return tf.identity(x)

save("sound",
    strings=(TEXTS, lambda x: {"long": x + b"\\0\\xff" * 40, "short": x, "one": x[0], "none": x[:0]}),
    ragged=(TEXTS, lambda x: {"letters": tf.strings.bytes_split(x).flat_values}),
    dtypes=(ROWS, lambda x: {name: tf.cast(tf.abs(x), name) for name in ("bfloat16", "half", "uint8", "complex64")}),
    bfloat16=(tf.TensorSpec([None], tf.bfloat16), lambda x: {"y": x + 1, "is_positive": x > 0}),
    scalar=(tf.TensorSpec([], tf.int64), lambda x: {"y": x + 1}),
)
save("stuck",
    unsorted=(ROWS, lambda x: tf.raw_ops.Bucketize(input=x, boundaries=[2.0, 1.0])),
    picky=(ROWS, only_42),
)
for build in (pinned, sparse, echo, unfed):
    save_v1(build.__name__, build)
"""


@pytest.fixture(scope="module")
def user(tmp_path_factory, python_of):
    project = WarmProject(tmp_path_factory.mktemp("loaders"))
    subprocess.run([python_of("2.15"), "-c", MODELS], cwd=project.folder, check=True, capture_output=True)
    return project


@pytest.fixture(scope="module")
def checked(user):
    models = ["sound", "stuck", "pinned", "sparse", "echo", "unfed"]
    return user.run("check", *models, "--tf", "2.22", "--json").results


@pytest.mark.parametrize(
    "name",
    ["sparse::serving_default", *(f"sound::{key}" for key in ("strings", "ragged", "dtypes", "bfloat16", "scalar"))],
)
def test_the_cpp_loader_gives_the_answers_of_the_python_loaders(checked, name):
    session, cpp = checked[f"{name}[session]"], checked[f"{name}[cpp]"]
    assert cpp["status"] == "ok"
    assert cpp["measures"]["elements_compared"] == session["measures"]["elements_compared"] > 0


def test_the_cpp_loader_moves_no_op_to_another_device(checked):
    result = checked["pinned::serving_default[cpp]"]
    assert (result["status"], "GPU" in result["detail"]) == ("load_failed", True)
    assert checked["pinned::serving_default[session]"]["status"] == "ok"


def test_the_cpp_loader_does_not_hand_back_an_input_as_the_session_loader_does(checked):
    result = checked["echo::serving_default[cpp]"]
    assert (result["status"], "both fed and fetched" in result["detail"]) == ("run_failed", True)


@pytest.mark.parametrize(
    ("name", "status"),
    [("stuck::unsorted", "run_failed"), ("unfed::serving_default", "run_failed"), ("stuck::picky", "no_inputs")],
)
def test_a_model_that_no_request_could_run_is_told_from_one_that_needs_a_real_request(checked, name, status):
    assert [checked[f"{name}[{loader}]"]["status"] for loader in ("session", "cpp")] == [status, status]


def test_only_the_loaders_named_run_and_a_build_with_no_c_library_is_unsupported(user):
    user.write("no_library.py", "import tensorflow as tf\ntf.sysconfig.get_lib = lambda: '.'")
    finished = user.run("check", "sparse", "--tf", "2.22", "--loader", "cpp,session", "--import=no_library", "--json")
    assert finished.statuses == {"serving_default[cpp]": "unsupported", "serving_default[session]": "inconclusive"}


@pytest.mark.parametrize("text", ["", "python,serving"])
def test_an_unknown_loader_is_refused_with_the_choices(text, capsys):
    assert main(["check", "model", "--loader", text]) == 2
    assert "python,session,cpp" in capsys.readouterr().err
