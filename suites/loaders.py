"""The two ways that a SavedModel is loaded, each giving a function from a signature's inputs to its outputs."""

import contextlib
import os
from pathlib import Path

import numpy as np
import tensorflow as tf

from harness.compat.protos import saved_model

v1 = tf.compat.v1


@contextlib.contextmanager
def session_loader(folder, tag="serve"):
    """Graph and Session, as TF Serving loads."""
    graph = tf.Graph()
    with contextlib.closing(v1.Session(graph=graph)) as session:
        with graph.as_default():
            signatures = v1.saved_model.load(session, [tag], os.fsdecode(folder)).signature_def

        def call(signature="serving_default", /, **inputs):
            found = signatures[signature]
            feeds = {found.inputs[name].name: value for name, value in inputs.items()}
            return session.run({name: info.name for name, info in found.outputs.items()}, feeds)

        yield call


@contextlib.contextmanager
def python_loader(folder, tag="serve"):
    loaded = tf.saved_model.load(os.fsdecode(folder), tags=[tag])

    def call(signature="serving_default", /, **inputs):
        function = loaded.signatures[signature]
        specs = (function.structured_input_signature or ((), {}))[1]
        tensors = {name: tf.constant(value, getattr(specs.get(name), "dtype", None)) for name, value in inputs.items()}
        return {name: np.asarray(value) for name, value in function(**tensors).items()}

    yield call


LOADERS = {"session": session_loader, "python": python_loader}


def signatures_of(folder, tag="serve"):
    """What a client sees of each signature: its method, and the name, dtype and shape of each tensor."""

    def described(infos):
        return {name: f"{tf.as_dtype(i.dtype).name} {tf.TensorShape(i.tensor_shape)}" for name, i in infos.items()}

    model = saved_model.SavedModel.FromString(Path(os.fsdecode(folder), "saved_model.pb").read_bytes())
    (signatures,) = (each.signature_def for each in model.meta_graphs if tag in each.meta_info_def.tags)
    return {
        name: {"method": found.method_name, "inputs": described(found.inputs), "outputs": described(found.outputs)}
        for name, found in sorted(signatures.items())
        if not name.startswith("__")
    }


def serialized(**features):
    """A `tf.Example`."""
    example = tf.train.Example()
    for name, values in features.items():
        kind = {float: "float_list", int: "int64_list", bytes: "bytes_list"}[type(values[0])]
        getattr(example.features.feature[name], kind).value.extend(values)
    return example.SerializeToString()
