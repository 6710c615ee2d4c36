"""Writes the pairs of models that test_explain.py has explained, under `old` and `new`. It runs in a runtime's Python.

`seeded.json` says what was changed in each generated pair.
"""

import json
import random
from pathlib import Path

import numpy as np
import tensorflow as tf

WIDTH = 6
ROWS = tf.TensorSpec([None, WIDTH], name="x")
TEXTS = tf.TensorSpec([None], tf.string, "x")
UNARY = [tf.tanh, tf.sigmoid, tf.nn.softplus, tf.nn.elu, tf.sin, tf.nn.softsign, tf.nn.softmax]
BINARY = [tf.add, tf.subtract, tf.multiply, tf.maximum]


def variable(root, name, value):
    created = tf.Variable(np.float32(value), name=name)
    root.held.append(created)
    return created


def layer(root, name, seed, is_changed):
    """Return a random layer of the latest tensor and an earlier one, and the variable that was changed, if one was."""
    choices, numbers = random.Random(seed), np.random.default_rng(seed)
    kind = choices.choice(["dense", "dense", "unary", "binary", "slope", "scale", "loop", "normalize"])
    if kind in ("dense", "normalize"):
        values = numbers.normal(0, 0.7, (WIDTH, WIDTH)), numbers.uniform(0.5, 1.5, WIDTH)
        which = choices.randrange(2)
        values[which].flat[3] += 0.5 * is_changed
        kernel, bias = variable(root, f"{name}_0", values[0]), variable(root, f"{name}_1", values[1])
        if kind == "normalize":
            return lambda x, earlier: x @ kernel * tf.math.rsqrt(bias + 1e-3), f"{name}_{which}"
        return lambda x, earlier: tf.nn.bias_add(x @ kernel, bias), f"{name}_{which}"
    unary, binary = choices.sample(UNARY, 2)[is_changed], choices.sample(BINARY, 2)[is_changed]
    layers = {
        "unary": lambda x, earlier: unary(x),
        "binary": lambda x, earlier: binary(tf.cos(x), earlier),
        "slope": lambda x, earlier: tf.nn.leaky_relu(
            tf.concat([x[:, :3], -x[:, :3]], 1) + x / 9, 0.2 + 0.1 * is_changed
        ),
        "scale": lambda x, earlier: x * (1.5 + 0.1 * is_changed),
        "loop": lambda x, earlier: tf.while_loop(lambda n, y: n < 2, lambda n, y: (n + 1, y + unary(y)), (0, x))[1],
    }
    return layers[kind], None


def generated(root, seed, is_new, changed):
    """Return a network of 4 to 9 layers, some in functions. NEW's have other names, and harmless ops between them."""
    choices = random.Random(seed)
    depth = choices.randint(4, 9)
    place = choices.randrange(depth)
    layers = []
    for number in range(depth):
        name = f"{'new' if is_new else 'old'}{seed}_{number}"
        compute, weight = layer(root, name, 100 * seed + number, is_new and changed and number == place)
        if number == place:
            truth = {"layer": name, "variable": weight}
        if random.Random(name).random() < 0.4:
            compute = tf.function(compute, autograph=False)
        layers.append((name, compute, choices.randrange(number + 1), is_new and choices.random() < 0.3))
        choices.seed(1000 * seed + number)

    def network(x):
        tensors = [x]
        for name, compute, earlier, is_padded in layers:
            with tf.name_scope(name):
                y = compute(tensors[-1], tensors[earlier])
            tensors.append(tf.reshape(tf.reshape(y * 2, [-1]) / 2, [-1, WIDTH]) if is_padded else y)
        return {"y": tensors[-1]}

    return network, truth


def deep(root, is_new):
    """Return 100 residual layers. NEW names and scales each otherwise, and has another activation in the third."""
    kernels = variable(root, "kernels", np.random.default_rng(0).normal(0, 0.1, (100, WIDTH, WIDTH)))

    def network(x):
        for number, kernel in enumerate(tf.unstack(kernels)):
            with tf.name_scope(f"{'block' if is_new else 'layer'}_{number}"):
                branch = tf.nn.elu(x @ kernel) if is_new and number == 2 else tf.tanh(x @ kernel)
                x += branch / 4 if is_new else branch * 0.25
        return {"y": x}

    return network


def by_hand(root, is_new):
    """Return the signatures that each show one kind of cause."""
    weight = variable(root, "weight", 3.0 if is_new else 2.0)
    large, nudged = variable(root, "large", 1e5), variable(root, "nudged", 1 + 1e-6 * is_new)
    Path("words.txt").write_text("red\nblue\n" if is_new else "blue\nred\n")
    Path("note.txt").write_text("longer" if is_new else "short")
    index = tf.lookup.TextFileIndex
    words = Path("words.txt").rename(Path(f"{is_new}.txt"))
    root.table = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(str(words), tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER), -1
    )
    root.note = tf.saved_model.Asset("note.txt")

    def inner(x):
        return tf.nn.leaky_relu(-tf.abs(x), 0.3 if is_new else 0.2, name="leak")

    def outer(x):
        with tf.name_scope("block"):
            return tf.function(inner, autograph=False)(tf.sin(x)) + 1

    def chaos(x):
        x = tf.sigmoid(x)
        x = x * 0.1 * 7.0 * 1.3 if is_new else x * 0.91
        for _ in range(30):
            x = 3.99 * x * (1 - x)
        return x

    def compiled(x):
        return tf.sin(1e5 * (tf.tanh(x) + tf.sigmoid(x) + tf.exp(x)))

    def swapped(x):
        return tf.sin(x) - tf.cos(x) if is_new else tf.cos(x) - tf.sin(x)

    signatures = {
        "nested": lambda x: tf.exp(tf.function(outer, autograph=False)(x)),
        "rounding": chaos,
        "compiled": tf.function(compiled, autograph=False, jit_compile=is_new),
        "folded": lambda x: (tf.sin(x) + (large if is_new else 1e5)) + (-large if is_new else -1e5),
        "nudged": lambda x: tf.sin(x * nudged * 1e4),
        "dropout": lambda x: tf.nn.dropout(x, 0.5) * 2,
        "weight_after_dropout": lambda x: tf.nn.dropout(x, 0.5) * weight,
        "sampled": lambda x: tf.random.categorical(x, 9),
        "removed": lambda x: tf.exp(tf.sin(x) if is_new else tf.tanh(tf.sin(x), name="squash")),
        "swapped": swapped,
        "gelu": lambda x: tf.nn.gelu(x * 2, approximate=is_new),
        "file": lambda x: x * tf.cast(tf.strings.length(tf.io.read_file(root.note)), tf.float32),
    }
    return {name: (function, ROWS) for name, function in signatures.items()} | {"table": (root.table.lookup, TEXTS)}


def save(root, folder, functions):
    signatures = {
        name: tf.function(lambda x, function=function: function(x), autograph=False).get_concrete_function(spec)
        for name, (function, spec) in functions.items()
    }
    tf.saved_model.save(root, folder, signatures)


def save_v1(folder, is_new):
    """Write a model with TensorFlow 1's branches and loops: `rows` differs inside a loop, and `scaled` before one."""
    v1 = tf.compat.v1
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, WIDTH], "x")
        scale = v1.get_variable("scale", initializer=2.0 + is_new, use_resource=False)
        chosen = tf.cond(tf.reduce_sum(x) > 0, lambda: x * 2, lambda: x - 1)
        outputs = {
            "rows": tf.exp(tf.map_fn(tf.sin if is_new else tf.cos, chosen, name="rows")),
            "scaled": tf.map_fn(tf.sin, tf.multiply(chosen, scale, "scaling")),
        }
        session.run(scale.initializer)
        signatures = {name: v1.saved_model.predict_signature_def({"x": x}, {"y": y}) for name, y in outputs.items()}
        builder = v1.saved_model.Builder(folder)
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()


def new_root():
    root = tf.Module()
    root.held = []
    return root


if __name__ == "__main__":
    truths = {}
    for side, is_new in (("old", False), ("new", True)):
        root = new_root()
        save(root, f"{side}/by_hand", by_hand(root, is_new))
        root = new_root()
        save(root, f"{side}/deep", {"serve": (deep(root, is_new), ROWS)})
        for seed in range(40):
            root, name = new_root(), f"changed_{seed}" if seed < 30 else f"equal_{seed}"
            network, truths[name] = generated(root, seed, is_new, changed=seed < 30)
            save(root, f"{side}/{name}", {"serve": (network, ROWS)})
    for side in ("old", "new"):
        save_v1(f"{side}/v1", is_new=side == "new")
    Path("seeded.json").write_text(json.dumps(truths))
