"""Runs in a runtime. `write` makes models that need many repairs at once, and `compare` judges the repaired copy."""

import functools
import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
random = np.random.default_rng(0)
IMAGES = random.normal(size=(2, 4, 6, 10)).astype(np.float32)
KERNEL = random.normal(size=(2, 3, 4, 4)).astype(np.float32)
KERNEL_3D = random.normal(size=(2, 3, 2, 4, 4)).astype(np.float32)


def channels_first(x):
    """Each op that is rewritten, with no two axes alike."""
    volumes = tf.reshape(x, [2, 4, 3, 4, 5])
    ops, flat, deep = tf.raw_ops, {"data_format": "NCHW"}, {"data_format": "NCDHW"}
    window = {"ksize": [1, 1, 2, 3], "strides": [1, 1, 1, 2], "padding": "SAME", **flat}
    window_3d = {"ksize": [1, 1, 2, 3, 1], "strides": [1, 1, 1, 2, 3], "padding": "SAME", **deep}
    paddings = [[0, 0], [0, 0], [1, 2], [3, 0]]
    return {
        "padded": tf.nn.conv2d(x, KERNEL, [1, 2], paddings, "NCHW"),
        "dilated": tf.nn.conv2d(x, KERNEL, 1, "VALID", "NCHW", [2, 1]),
        "doubles": tf.nn.conv2d(tf.cast(x, tf.float64), KERNEL.astype(float), 1, "SAME", "NCHW"),
        "transposed": tf.nn.conv2d_transpose(x, KERNEL, [2, 4, 6, 20], [1, 2], **flat),
        "depthwise": tf.nn.depthwise_conv2d(x, KERNEL, [1, 1, 2, 2], "SAME", **flat),
        "depthwise_transposed": tf.nn.depthwise_conv2d_backprop_input(
            [2, 4, 12, 20], KERNEL[..., :1], x, [1, 1, 2, 2], "SAME", **flat
        ),
        "conv_3d": tf.nn.conv3d(volumes, KERNEL_3D, [1, 1, 1, 2, 3], "SAME", **deep),
        "transposed_3d": tf.nn.conv3d_transpose(volumes, KERNEL_3D, [2, 4, 3, 8, 5], [1, 1, 1, 2, 1], **deep),
        "max": ops.MaxPool(input=x, **window),
        "max_v2": ops.MaxPoolV2(input=x, **window),
        "mean": ops.AvgPool(value=x, **window),
        "max_3d": ops.MaxPool3D(input=volumes, **window_3d),
        "mean_3d": ops.AvgPool3D(input=volumes, **window_3d),
        "to_space": tf.nn.depth_to_space(x, 2, **flat),
        "to_depth": tf.nn.space_to_depth(x, 2, **flat),
    }


def uncompilable(x, compile_it=tf.function):
    """Once the outer function is no longer compiled, the inner one is, and fails in its turn."""

    def inner(x):
        return tf.strings.to_number(tf.as_string(x, precision=2))

    return {"y": compile_it(inner)(x) + 1}


def write_runs_nowhere(folder):
    compiled = functools.partial(tf.function, jit_compile=True, autograph=False)
    specs = [tf.TensorSpec(IMAGES.shape, name="x")]
    root = tf.Module()
    root.layouts = tf.function(channels_first, specs)
    root.text = compiled(lambda x: uncompilable(x, compiled), specs)
    root.sound = compiled(lambda x: {"y": tf.tanh(x)}, specs)
    # Only a run shows that this one does not compile.
    root.tiled = compiled(lambda x: {"y": tf.tile(x, tf.random.uniform([4], 1, 2, tf.int32))}, specs)
    tf.saved_model.save(root, folder, {name: getattr(root, name) for name in ("layouts", "text", "sound", "tiled")})


def write_too_new(folder):
    params, shift = np.arange(1, 25, dtype=np.float32).reshape(2, 3, 4), tf.constant(1.0)

    def serve(x, at, shift=shift):
        def write(i, items):
            return i + 2, items.write(i, x * tf.cast(i, tf.float32))

        growing = tf.TensorArray(tf.float32, 1, dynamic_size=True, element_shape=[4])
        top = tf.raw_ops.TopKV2(input=x, k=tf.constant(2, tf.int64), index_type=tf.int16)
        return {
            "items": tf.while_loop(lambda i, _: i < 5, write, (0, growing))[1].stack() + shift,
            "top": top.values,
            "places": top.indices,
            "slices": tf.raw_ops.GatherNd(params=params, indices=at, bad_indices_policy="IGNORE"),
            "words": tf.raw_ops.GatherNd(params=[["a", "b", "c"]], indices=at, bad_indices_policy="IGNORE"),
        }

    root = tf.Module()
    root.serve = tf.function(serve, [tf.TensorSpec([4]), tf.TensorSpec([None, 2], tf.int32), tf.TensorSpec([])])
    tf.saved_model.save(root, folder, root.serve)
    request = {"x": [3, 1, 4, 2], "at": [[0, 1], [1, 2], [2, 0], [0, 3], [-1, 1]], "shift": 2}
    Path(f"{folder}.json").write_text(json.dumps({"inputs": request}))


def write_tied_to_its_machine(folder):
    """A TF 1 graph with a pin, a loop, an asset, and two outside files, one of which has the asset's name."""
    for name, words in (("inside/words.txt", "a\nb\n"), ("outside/words.txt", "b\nc\na\n"), ("outside/end.txt", "!")):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(words)

    def table(file):
        lines = tf.lookup.TextFileInitializer(str(Path(file).resolve()), tf.string, -2, tf.int64, -1)
        return tf.lookup.StaticHashTable(lines, -1)

    def pool(i, images):
        return i + 1, tf.nn.avg_pool2d(images, [2, 3], 1, "SAME", "NCHW")

    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.string, [None], "x")
        inside = table("inside/words.txt").lookup(x)
        assets = v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS)
        with tf.device("/GPU:0"):
            outside = table("outside/words.txt").lookup(x) * 2
        images = IMAGES * tf.cast(tf.size(x), tf.float32)
        outputs = {
            "inside": inside,
            "outside": outside,
            "ended": x + tf.io.read_file(str(Path("outside/end.txt").resolve())),
            "pooled": tf.while_loop(lambda i, _: i < 2, pool, (0, images))[1],
        }
        signatures = {"serving_default": v1.saved_model.predict_signature_def({"x": x}, outputs)}
        builder = v1.saved_model.Builder(folder)
        builder.add_meta_graph_and_variables(session, ["serve"], signatures, assets, main_op=v1.tables_initializer())
        builder.save()


def write():
    write_runs_nowhere("runs_nowhere")
    write_too_new("too_new")
    write_tied_to_its_machine("tied")


def compare(folder):
    """XLA takes the channels first on a CPU, and eager code needs no compiling, so each gives the right values."""
    copy, x = tf.saved_model.load(folder), tf.constant(IMAGES)
    expected = {"layouts": tf.function(channels_first, jit_compile=True)(x), "text": uncompilable(x, lambda f: f)}
    expected["tiled"] = {"y": x}
    for name, outputs in expected.items():
        for actual in (copy.signatures[name](x=x), getattr(copy, name)(x)):
            assert actual.keys() == outputs.keys()
            for key, values in outputs.items():
                np.testing.assert_allclose(actual[key], values, rtol=1e-4, atol=1e-5, err_msg=key)


if __name__ == "__main__":
    {"write": write, "compare": compare}[sys.argv[1]](*sys.argv[2:])
