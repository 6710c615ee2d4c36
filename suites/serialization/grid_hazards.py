"""The models of `tfharness grid` that a server may be unable to serve, each beside a near miss that it can.

Each function writes one, and returns a request that it must answer.
"""

import shutil
from pathlib import Path

import numpy as np
import tensorflow as tf

from harness.compat import xla
from harness.compat.keras import load_keras

v1 = tf.compat.v1
MODELS = {}
NUMBERS, WORDS = np.float32([1, 4, 2, 3]), np.array(["east", "west"])
IMAGES = np.random.default_rng(0).normal(size=(2, 4, 4, 4)).astype(np.float32)


class AbsentError(Exception):
    """This runtime cannot write the model."""


def model(write):
    MODELS[write.__name__] = write
    return write


def save(folder, function, x=NUMBERS, **tracked):
    """Write a TF 2 model whose input is shaped like `x`."""
    root = tf.Module()
    root.tracked = tracked
    spec = tf.TensorSpec(x.shape, tf.constant(x).dtype, "x")
    tf.saved_model.save(root, folder, tf.function(lambda x: {"y": function(x)}, [spec], autograph=False))
    return {"x": x.tolist()}


def save_graph(folder, build, x=NUMBERS, output_name=None):
    """Write a TF 1 model whose input is shaped like `x`."""
    with tf.Graph().as_default(), v1.Session() as session:
        placeholder = v1.placeholder(tf.constant(x).dtype, x.shape, "x")
        signature = v1.saved_model.predict_signature_def({"x": placeholder}, {"y": build(placeholder)})
        signature.outputs["y"].name = output_name or signature.outputs["y"].name
        main_op = v1.tables_initializer() if v1.get_collection(v1.GraphKeys.TABLE_INITIALIZERS) else None
        builder = v1.saved_model.Builder(folder)
        builder.add_meta_graph_and_variables(session, ["serve"], {"serving_default": signature}, main_op=main_op)
        builder.save()
    return {"x": x.tolist()}


def function_model(name, function, x=NUMBERS):
    MODELS[name] = lambda folder: save(folder, function, x)


def graph_model(name, build, **options):
    MODELS[name] = lambda folder: save_graph(folder, build, **options)


# Devices.


def sine_on(device):
    def sine(x):
        with tf.device(device):
            return tf.sin(x)

    return sine


on_gpu = sine_on("/GPU:0")
graph_model("pinned_to_gpu", on_gpu)
graph_model("pinned_to_second_cpu", sine_on("/CPU:1"))
graph_model("pinned_to_first_cpu", sine_on("/job:localhost/replica:0/task:0/device:CPU:0"))
graph_model("pinned_and_unused", lambda x: (on_gpu(x), -x)[1])
graph_model("pinned_in_branch", lambda x: tf.cond(x[0] > 0, lambda: on_gpu(x), lambda: x))
graph_model("pinned_in_tiny_graph", lambda x: tf.function(on_gpu)(x))
function_model("pinned_in_function", on_gpu)
function_model("pinned_to_parameter_server", sine_on("/job:ps/task:0"))

# Settings that a CPU kernel refuses.

KERNEL = np.arange(64, dtype=np.float32).reshape(2, 2, 4, 4) / 64
function_model("channels_first_convolution", lambda x: tf.nn.conv2d(x, KERNEL, [1, 2], "SAME", "NCHW"), IMAGES)
function_model("channels_first_pool", lambda x: tf.nn.avg_pool2d(x, 2, 2, "VALID", "NCHW"), IMAGES)
function_model("channels_first_blocks", lambda x: tf.nn.depth_to_space(x, 2, "NCHW"), IMAGES)
function_model("channels_first_bias", lambda x: tf.nn.bias_add(x, NUMBERS, "NCHW"), IMAGES)
function_model("dilated_convolution", lambda x: tf.nn.conv2d(x, KERNEL, 1, "SAME", dilations=2), IMAGES)
function_model(
    "dilated_transposed_convolution",
    lambda x: tf.nn.conv2d_transpose(x, KERNEL, IMAGES.shape, 1, dilations=2),
    IMAGES,
)
function_model(
    "pool_across_batch",
    lambda x: tf.raw_ops.MaxPool(input=x, ksize=[2, 1, 1, 1], strides=[1, 1, 1, 1], padding="SAME"),
    IMAGES,
)

# jit_compile.


def compiled_model(name, function, x=NUMBERS):
    MODELS[name] = lambda folder: save(folder, tf.function(function, jit_compile=True, autograph=False), x)


def through_text(x):
    return tf.strings.to_number(tf.as_string(x))


compiled_model("compiled_text_op", through_text)
compiled_model("compiled_text_argument", tf.size, WORDS)
compiled_model("compiled_text_constant", lambda x: x + through_text(2.0))
compiled_model("compiled_unused_text_op", lambda x: (through_text(x), -x)[1])
compiled_model("compiled_assertion", lambda x: (tf.debugging.assert_positive(x), -x)[1])
compiled_model("compiled_determinant", lambda x: tf.linalg.det(tf.reshape(x, [2, 2])))
compiled_model("compiled_channels_first", lambda x: tf.nn.conv2d(x, KERNEL, 1, "SAME", "NCHW"), IMAGES)

# Modules of StableHLO, as JAX exports them.


def module_model(name, op="stablehlo.tanh %x : tensor<4xf32>", release="0.9.0", version=5, platforms=("CPU",)):
    text = f"func.func public @main(%x: tensor<4xf32>) -> tensor<4xf32> {{ %y = {op} return %y : tensor<4xf32> }}"

    def write(folder):
        module = xla.portable_artifact(text, release)
        if module is None:
            raise AbsentError
        return save(folder, lambda x: xla.call_module(x, module, version, platforms))

    MODELS[name] = write


module_model("module_of_old_stablehlo")
module_model("module_of_own_stablehlo", release=None)
module_model("module_of_version_3", version=3)
module_model("module_of_version_10", version=10)
module_model("module_for_gpu", platforms=["CUDA"])
module_model("module_with_lapack", "stablehlo.custom_call @lapack_spotrf_ffi(%x) : (tensor<4xf32>) -> tensor<4xf32>")

# Files.


def table_of(file, size=None):
    index = tf.lookup.TextFileIndex
    lines = tf.lookup.TextFileInitializer(file, tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER, size)
    return tf.lookup.StaticHashTable(lines, -1)


def words_beside(folder):
    file = Path(f"{folder}.txt")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("west\neast\n")
    return file


def asset_model(name, change, size=None):
    def write(folder):
        words = words_beside(folder)
        table = table_of(str(words), size)
        request = save(folder, table.lookup, WORDS, table=table)
        words.unlink()
        change(Path(folder, "assets", words.name))
        return request

    MODELS[name] = write


asset_model("asset_missing", Path.unlink)
asset_model("asset_empty", lambda file: file.write_text(""))
asset_model("asset_cut_short", lambda file: file.write_text("west\n"), size=2)
asset_model("asset_with_blank_line", lambda file: file.write_text("west\neast\n\n"))
asset_model("asset_with_repeated_word", lambda file: file.write_text("west\neast\nwest\n"))
asset_model("asset_with_faults_past_its_size", lambda file: file.write_bytes(b"west\r\neast\r\n\r\nwest"), size=2)


@model
def asset_missing_and_unused(folder):
    words = words_beside(folder)
    request = save(folder, tf.negative, asset=tf.saved_model.Asset(str(words)))
    Path(folder, "assets", words.name).unlink()
    return request


@model
def outside_vocabulary(folder):
    return save_graph(folder, lambda x: table_of(str(words_beside(folder))).lookup(x), WORDS)


@model
def outside_file(folder):
    words = words_beside(folder)
    return save(folder, lambda x: x + tf.io.read_file(str(words)), WORDS)


@model
def outside_vocabulary_missing(folder):
    request = outside_vocabulary(folder)
    words_beside(folder).unlink()
    return request


def save_weights(folder, name):
    weights = tf.Variable(tf.ones([4, 100]))
    return save(folder, lambda x: x[None] @ weights, **{name: weights})


@model
def variables_cut_short(folder):
    request = save_weights(folder, "kernel")
    data = Path(folder, "variables/variables.data-00000-of-00001")
    data.write_bytes(data.read_bytes()[:-1])
    return request


@model
def variables_of_another_model(folder):
    request = save_weights(folder, "kernel")
    save_weights(f"{folder}.other", "weights")
    shutil.copytree(f"{folder}.other/variables", f"{folder}/variables", dirs_exist_ok=True)
    shutil.rmtree(f"{folder}.other")
    return request


# Graphs that were built for training, or edited.


def next_of_dataset(x):
    return x + v1.data.make_initializable_iterator(tf.data.Dataset.from_tensors(1.0).repeat()).get_next()


graph_model("local_variable", lambda x: x + v1.get_local_variable("v", []))
graph_model("input_pipeline", next_of_dataset)
graph_model("renamed_output", tf.negative, output_name="import/Neg:0")

# Packages that a server may lack.


def save_with_optimizer(folder, has_trained):
    weight, optimizer = tf.Variable(2.0), load_keras(2).optimizers.legacy.Adam()
    if has_trained:
        optimizer.apply_gradients([(tf.constant(0.0), weight)])
    return save(folder, lambda x: x * weight, weight=weight, optimizer=optimizer)


MODELS["legacy_optimizer"] = lambda folder: save_with_optimizer(folder, has_trained=True)
MODELS["legacy_optimizer_without_slots"] = lambda folder: save_with_optimizer(folder, has_trained=False)

# Causes that public reports of failures to serve give.


def looped(x, from_inside):
    """Return the result of a TF 1 loop, or else a tensor of its body."""
    steps = []

    def step(y):
        steps.append(y + 2)
        return (steps[0],)

    v1.disable_control_flow_v2()
    try:
        (result,) = tf.while_loop(lambda y: y[0] < 9, step, (x,))
    finally:
        v1.enable_control_flow_v2()
    return steps[0] if from_inside else result


def through_cudnn(x):
    state = tf.zeros([1, 1, 1])
    return tf.raw_ops.CudnnRNN(input=tf.reshape(x, [4, 1, 1]), input_h=state, input_c=state, params=tf.zeros(16))[0]


def list_into_compiled(x):
    def stack(items):
        return tf.raw_ops.TensorListStack(input_handle=items, element_shape=[4], element_dtype=tf.float32)

    return tf.function(stack, jit_compile=True)(tf.TensorArray(tf.float32, 1).write(0, x).flow)


graph_model("input_as_output", lambda x: x)
graph_model("output_inside_loop", lambda x: looped(x, from_inside=True))
graph_model("output_after_loop", lambda x: looped(x, from_inside=False))
graph_model("dropout_placeholder", lambda x: x * v1.placeholder(tf.float32, [], "keep_prob"))
function_model("cudnn_only", through_cudnn)
function_model("grouped_convolution", lambda x: tf.nn.conv2d(x, KERNEL[:, :, :2], 1, "SAME"), IMAGES)
function_model("list_into_compiled", list_into_compiled)
compiled_model("compiled_repeat", lambda x: tf.repeat(x, tf.cast(x, tf.int32)))
# No rule finds this one.
compiled_model("compiled_random_length", lambda x: tf.tile(x, tf.random.uniform([1], 1, 2, tf.int32)))
