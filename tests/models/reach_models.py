"""Pairs of models for test_reach.py, which runs this in a runtime with a folder and the names to write."""

import sys

import numpy as np
import tensorflow as tf

FLOATS = {"x": tf.TensorSpec([None, 4])}
TWO = {"a": tf.TensorSpec([None]), "b": tf.TensorSpec([None])}
IDS = {"x": tf.TensorSpec([None, None], tf.int64)}
TEXT = {"x": tf.TensorSpec([None], tf.string)}
W = np.random.RandomState(0).randn(4, 3).astype("float32")
PAIRS = {}


def pair(specs, old, new):
    """Registers a function of a module, a setting and the inputs. OLD and NEW differ only in that setting."""

    def register(function):
        PAIRS[function.__name__] = function, specs, (old, new)
        return function

    return register


def kept(root, name, make):
    if not hasattr(root, name):
        with tf.init_scope():
            setattr(root, name, make())
    return getattr(root, name)


def table(root, words):
    filled = lambda: tf.lookup.KeyValueTensorInitializer(words, tf.range(1, len(words) + 1))  # noqa: E731
    return kept(root, "_".join(words), lambda: tf.lookup.StaticHashTable(filled(), 0))


def flag(condition):
    return tf.cast(condition, tf.float32)


# Changes that only some requests show.


@pair(FLOATS, tf.nn.relu, tf.nn.relu6)
def changed_activation(root, activation, x):
    return activation(x @ (W / 1e5) + 1) > 6.5


@pair(FLOATS, 2.5, 2.51)
def changed_threshold_behind_stored_statistics(root, bound, x):
    mean, variance = (kept(root, name, lambda v=v: tf.Variable([v, 1, 2, 3])) for name, v in (("m", 9e3), ("v", 4e4)))
    return flag(((x - mean) / tf.sqrt(variance))[:, 0] > bound)


@pair(FLOATS, tf.greater, tf.greater_equal)
def changed_comparison(root, compare, x):
    return flag(compare(x, 65.0))


@pair(FLOATS, 700.0, 700.5)
def changed_threshold_behind_a_layer(root, bound, x):
    return flag((x @ W)[:, 0] > bound)


@pair(FLOATS, -999.0, -9999.0)
def changed_marker(root, marker, x):
    return tf.where(x == marker, 0.0, x)


@pair(FLOATS, True, False)
def changed_missing_values(root, fills, x):
    return tf.where(tf.math.is_nan(x), 0.0, x) if fills else x + 0


@pair(TWO, 1.0, 2.0)
def changed_where_two_conditions_meet(root, bonus, a, b):
    return tf.where((a == 123.0) & (b < -4000.0), bonus, 0.0)


@pair(FLOATS, 2.0, 3.0)
def changed_branch_inside_a_loop(root, factor, x):
    return tf.map_fn(lambda row: tf.cond(tf.reduce_sum(row * W[:, 0]) > 5e7, lambda: row * factor, lambda: row), x)


@pair(IDS, 1_000_003, 1_000_033)
def changed_modulus(root, modulus, x):
    return x % modulus


@pair({"x": tf.TensorSpec([None, 12], tf.int64)}, tf.nn.relu, tf.nn.relu6)
def changed_activation_that_only_rare_ids_reach(root, activation, x):
    embedding = np.random.RandomState(0).uniform(-1, 1, 900).astype("float32")
    return activation(0.7 * tf.reduce_sum(tf.gather(embedding, x) * ([1, -1] * 6), axis=1))


@pair(IDS, 512, 513)
def changed_slice_end(root, end, x):
    return tf.reduce_sum(x[:, :end] + 1, axis=1)


@pair(IDS, True, False)
def changed_padding(root, skips, x):
    steps = tf.gather(np.linspace(1, 2, 50_000, dtype="float32"), x)
    return tf.reduce_sum(steps * flag(x != 0) if skips else steps, axis=1)


@pair(TEXT, tf.strings.lower, tf.identity)
def changed_case(root, tidy, x):
    return table(root, ["lisbon", "oslo"])[tidy(x)]


@pair(TEXT, r"SKU-\d{4}", r"SKU-\d{5}")
def changed_pattern(root, pattern, x):
    return tf.strings.regex_full_match(x, pattern)


@pair(TEXT, 1.0, 2.0)
def changed_for_one_word_of_a_second_vocabulary(root, weight, x):
    features = tf.io.parse_example(x, {name: tf.io.FixedLenFeature([], tf.string) for name in ("city", "pet")})
    city, pet = table(root, ["lisbon", "oslo"])[features["city"]], table(root, ["newt", "yak"])[features["pet"]]
    return flag(city) + weight * flag(pet == 2)


@pair(TEXT, -1.0, 0.0)
def changed_default_of_a_feature(root, default, x):
    return tf.io.parse_example(x, {"age": tf.io.FixedLenFeature([], tf.float32, default)})["age"]


@pair(TEXT, 30.0, 31.0)
def changed_clip_of_the_steps_of_a_sequence_example(root, most, x):
    context = {"user": tf.io.FixedLenFeature([], tf.int64)}
    user, steps, _ = tf.io.parse_sequence_example(x, context, {"price": tf.io.FixedLenSequenceFeature([], tf.float32)})
    return flag(user["user"])[:, None] + tf.minimum(steps["price"], most)


@pair(FLOATS, 1.0, 1.01)
def changed_small_values(root, factor, x):
    return tf.sigmoid(x) * 1e-7 * factor


@pair(FLOATS, 0, 1)
def changed_top_class_within_the_tolerance(root, top, x):
    return tf.sigmoid(x[:, :1]) * (1 + 4e-5 * tf.one_hot(top, 2))


# Rewrites that change nothing.


@pair(FLOATS, lambda x: x / 10, lambda x: x * 0.1)
def same_before_an_ill_conditioned_op(root, tenth, x):
    return tf.concat([tf.tan(1000 * tenth(x)), flag(tenth(x) > 1.3), tf.tanh(x)], axis=1)


@pair(FLOATS, lambda x: x / 10, lambda x: x * 0.1)
def same_before_an_ill_conditioned_op_with_state(root, tenth, x):
    calls = kept(root, "calls", lambda: tf.Variable(0.0)).assign_add(1.0)
    return tf.tan(1000 * tenth(x)) + calls


@pair(FLOATS, lambda x: x / 10, lambda x: x * 0.1)
def same_before_an_ill_conditioned_op_with_an_idle_draw(root, tenth, x):
    return tf.tan(1000 * tenth(x)) + tf.floor(tf.random.uniform([]) / 2)


@pair(FLOATS, 1.0, 1.01)
def changed_step_of_a_state(root, step, x):
    return tf.tanh(x) + kept(root, "calls", lambda: tf.Variable(0.0)).assign_add(step)


@pair(FLOATS, lambda x: x > 40, lambda x: tf.less(40.0, x))
def same_comparison_turned_round(root, is_large, x):
    return tf.where(is_large(x), x, -x)


@pair(FLOATS, lambda x: x, lambda x: tf.maximum(x, 0.0))
def same_where_a_root_is_defined(root, guard, x):
    return tf.sqrt(guard(x))


@pair({"x": tf.TensorSpec([None, 4]), "keep": tf.TensorSpec([None, 4], tf.int32)}, True, False)
def same_for_a_mask_of_zeros_and_ones(root, adds, x, keep):
    x = tf.tanh(x)
    return tf.nn.softmax(x + (1 - flag(keep)) * -1e4 if adds else tf.where(keep == 1, x, x - 1e4))


@pair({"x": tf.TensorSpec([None, None, 2])}, 0, 0)
def same_at_the_one_length_that_it_takes(root, _, x):
    halved = tf.nn.conv1d(x, np.ones((1, 2, 2), "float32"), 2, "SAME")
    return halved + kept(root, "positions", lambda: tf.Variable(tf.ones([333, 2])))


@pair(FLOATS, 0, 0)
def same_with_a_loop_that_a_large_float_would_keep_going(root, _, x):
    (rest,) = tf.while_loop(lambda rest: tf.reduce_max(rest) > 1, lambda rest: [rest - 1], [x])
    return tf.where(rest < -1e9, 0.0, rest)


@pair(TWO, 0, 0)
def same_with_an_input_that_never_matters(root, _, a, b):
    return tf.raw_ops.Bucketize(input=a + 0 * b, boundaries=[18.0, 65.0])


# Changes that no request can be found for.


@pair(TEXT, 1.0, 2.0)
def unreached_branch(root, bonus, x):
    return tf.where(tf.strings.to_hash_bucket_fast(x, 10**9) == 5, bonus, flag(tf.strings.length(x)))


@pair(FLOATS, -1e4, -1e9)
def unshown_constant(root, floor, x):
    return tf.nn.softmax(tf.tanh(x) + floor * tf.one_hot(0, 4))


@pair(FLOATS, 1e-7, 1e-12)
def unshown_epsilon(root, epsilon, x):
    return tf.tanh(x) / (tf.cos(tf.tanh(x)) + epsilon)


@pair(FLOATS, tf.reduce_sum, tf.reduce_max)
def unshown_op(root, reduce, x):
    return reduce(x[:, :1], axis=1)


if __name__ == "__main__":
    for name, (function, specs, settings) in PAIRS.items():
        for side, setting in zip(("old", "new"), settings, strict=True):
            root = tf.Module()
            serve = tf.function(lambda **inputs: {"y": function(root, setting, **inputs)}, autograph=False)  # noqa: B023
            named = {key: tf.TensorSpec(spec.shape, spec.dtype, key) for key, spec in specs.items()}
            tf.saved_model.save(root, f"{sys.argv[1]}/{name}/{side}", serve.get_concrete_function(**named))
