"""The models of `tfharness grid`. Each function writes one, and may return a request that it must answer."""

import functools
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

from harness.compat import registries
from harness.compat.keras import load_keras
from harness.reference import ensemble, estimator, serialization

v1 = tf.compat.v1
MODELS = {}
OBJECTS = {}
VECTOR, TEXT = tf.TensorSpec([None], name="x"), tf.TensorSpec([None], tf.string, "x")


class AbsentError(Exception):
    """This runtime cannot write the model."""


def require(condition):
    if not condition:
        raise AbsentError


def attribute_values(op, name):
    """What an attribute of a raw op allows here, or None if there is no such attribute."""
    attributes = [each for definition in registries.ops() if definition.name == op for each in definition.attr]
    return next((list(each.allowed_values.list.type) for each in attributes if each.name == name), None)


def model(write):
    MODELS[write.__name__] = write
    return write


def served(*specs, request=None):
    """A model from a function that attaches what it needs to a root, and gives the serving function."""

    def register(make):
        def build():
            root = tf.Module()
            function = make(root)
            root.serve = tf.function(lambda *inputs: {"y": function(*inputs)}, specs)
            return root

        def write(save, folder):
            root = build()
            save(root, folder, root.serve)
            return request

        OBJECTS[make.__name__] = build
        MODELS[make.__name__] = functools.partial(write, tf.saved_model.save)
        MODELS[f"{make.__name__}_by_reference"] = functools.partial(write, serialization.save)
        return make

    return register


@served(tf.TensorSpec([None, 3], name="x"))
def dense(root):
    root.kernel = tf.Variable(np.float32([[1, 2], [3, 4], [5, 6]]))
    return lambda x: tf.nn.softmax(x @ root.kernel)


@served(VECTOR)
def counter(root):
    root.calls = tf.Variable(0.0)
    return lambda x: x + root.calls.assign_add(1.0)


@served(VECTOR)
def control_flow(root):
    return lambda x: tf.cond(
        x[0] > 0, lambda: tf.while_loop(lambda y: y[0] < 9, lambda y: (y + 2,), (x,))[0], lambda: -x
    )


@served(TEXT)
def table(root):
    root.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["north", "south"], [0, 1]), 7)
    return lambda x: tf.gather([10.0, 20.0], root.table.lookup(x))


@served(TEXT)
def vocabulary_file(root):
    root.words = tempfile.NamedTemporaryFile("w", suffix=".txt")  # noqa: SIM115
    root.words.write("east\nwest\n")
    root.words.flush()
    index = tf.lookup.TextFileIndex
    lines = tf.lookup.TextFileInitializer(root.words.name, tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER)
    root.table = tf.lookup.StaticHashTable(lines, 7)
    return lambda x: tf.gather([10.0, 20.0], root.table.lookup(x))


@served(tf.TensorSpec([None, None], tf.int32, "x"))
def embedding(root):
    root.rows = tf.Variable(tf.eye(2))
    return lambda x: tf.reduce_sum(tf.gather(root.rows, x), 1)


@served(TEXT)
def parsed_example(root):
    root.rows = tf.Variable(tf.eye(2))
    features = {
        "id": tf.io.FixedLenFeature([1], tf.int64),
        "tags": tf.io.VarLenFeature(tf.string),
        "image": tf.io.FixedLenFeature([], tf.string),
    }

    def serve(x):
        parsed = tf.io.parse_example(x, features)
        pixels = tf.map_fn(
            lambda image: tf.reduce_mean(tf.cast(tf.io.decode_jpeg(image, 3), tf.float32)),
            parsed["image"],
            fn_output_signature=tf.float32,
        )
        return tf.gather(root.rows, parsed["id"][:, 0]) * pixels[:, None]

    return serve


@served(TEXT)
def csv(root):
    return lambda x: tf.add_n(tf.io.decode_csv(x, [0.0, 0.0, 0.0]))


@served(tf.RaggedTensorSpec([None, None], tf.float32))
def ragged(root):
    return lambda rows: rows.to_tensor()


@served(tf.SparseTensorSpec([None, None], tf.float32))
def sparse(root):
    return tf.sparse.to_dense


@served(tf.TensorSpec([4], name="x"))
def compiled(root):
    return tf.function(lambda x: tf.math.approx_max_k(tf.concat([x, x], 0), 1)[0], jit_compile=True)


@served(VECTOR)
def compiled_of_any_length(root):
    function = compiled(root)
    try:
        function.get_concrete_function(VECTOR)
    except ValueError:
        raise AbsentError from None
    return function


@served(tf.TensorSpec([], tf.string, "x"))
def new_op(root):
    require(hasattr(tf.raw_ops, "DecodeWebP"))
    return lambda x: tf.raw_ops.DecodeWebP(contents=x)


@served(TEXT)
def new_dtype(root):
    require(tf.uint64.as_datatype_enum in attribute_values("StringToNumber", "out_type"))
    return lambda x: tf.strings.to_number(x, tf.uint64)


@served(tf.TensorSpec([4], name="x"))
def new_kernel(root):
    return lambda x: tf.math.approx_max_k(x, 2)[0]


@served(VECTOR)
def dynamic_tensor_array(root):
    def serve(x):
        _, items = tf.while_loop(
            lambda i, _: i < 3,
            lambda i, items: (i + 1, items.write(i, x)),
            (0, tf.TensorArray(tf.float32, 0, dynamic_size=True)),
        )
        return items.stack()

    return serve


@served(tf.TensorSpec([None, 1], tf.int32, "x"), request={"x": [[0], [9]]})
def ignored_index(root):
    require(registries.gathers_past_bad_indices())
    return lambda x: tf.raw_ops.GatherNd(params=[1.0, 2.0], indices=x, bad_indices_policy="IGNORE")


@served(VECTOR)
def tensor_default(root):
    require(tf.__version__ >= "2.13")
    shift = tf.constant(1.0)
    root.shifted = tf.function(lambda x, by=shift: x + by)
    return root.shifted


@served(VECTOR)
def index_dtype(root):
    require(attribute_values("TopKV2", "index_type") is not None)
    return lambda x: tf.raw_ops.TopKV2(input=x, k=1, index_type=tf.int64).indices


@served(VECTOR)
def calls_python(root):
    return lambda x: tf.numpy_function(np.negative, [x], tf.float32)


def keras_model(major):
    keras = load_keras(major)
    require(keras)
    keras.utils.set_random_seed(0)
    x = keras.Input((3, 2), name="x")
    scores = keras.layers.Dense(4, "hard_sigmoid", name="score")(keras.layers.LSTM(2)(x * 8))
    built = keras.Model(x, scores)
    # The same weights under either Keras.
    built.set_weights([np.random.default_rng(0).normal(0, 3, each.shape) for each in built.get_weights()])
    return built


@model
def keras_2(folder):
    keras_model(2).save(folder)


@model
def keras_3(folder):
    keras_model(3).export(folder)


@model
def keras_3_by_saved_model(folder):
    tf.saved_model.save(keras_model(3), folder)


def exported(make, folder):
    with tempfile.TemporaryDirectory() as scratch:
        trained = make(scratch).train(lambda: ({"x": tf.ones([2, 2])}, tf.ones([2, 1])), steps=2)
        receiver = estimator.export.build_parsing_serving_input_receiver_fn(
            {"x": tf.io.FixedLenFeature([2], tf.float32)}
        )
        Path(folder).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(os.fsdecode(trained.export_saved_model(scratch, receiver)), folder)


def descend(loss):
    return v1.train.GradientDescentOptimizer(0.1).minimize(loss, v1.train.get_global_step())


def linear(features):
    return features["x"] @ v1.get_variable("kernel", initializer=[[1.0], [-2.0]])


@model
def estimator_export(folder):
    def model_fn(features, labels, mode):
        return estimator.BinaryClassHead().create_estimator_spec(
            features, mode, linear(features), labels, train_op_fn=descend
        )

    exported(lambda scratch: estimator.Estimator(model_fn, scratch), folder)


@model
def ensemble_export(folder):
    class Linear(ensemble.Builder):
        name = "linear"

        def build_subnetwork(self, features, **_):
            return ensemble.Subnetwork(features["x"], linear(features), 1.0)

        def build_subnetwork_train_op(self, loss, **_):
            return descend(loss)

    exported(
        lambda scratch: ensemble.Estimator(
            estimator.RegressionHead(), ensemble.SimpleGenerator([Linear()]), 1, model_dir=scratch
        ),
        folder,
    )
