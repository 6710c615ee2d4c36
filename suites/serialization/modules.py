"""Small objects to save, and readers of what was written."""

from pathlib import Path

import tensorflow as tf

from harness.compat.protos import saved_model

from ..loaders import session_loader

RENAME = "harness.reference.serialization._file_switch._gfile.rename"
"""What to patch to watch the reference move a model's files."""


def holding(**children):
    """A module with those attributes."""
    holder = tf.Module()
    for name, child in children.items():
        setattr(holder, name, child)
    return holder


def endpoint(compute, shape=(1,), dtype=tf.float32):
    """A function with the one input `x` and the one output `y`."""
    return tf.function(lambda x: {"y": compute(x)}, [tf.TensorSpec(shape, dtype, "x")])


def scaler(factor=2.0, **options):
    root = holding(factor=tf.Variable(factor, **options))
    root.serve = endpoint(lambda x: x * root.factor)
    return root


def static_table(entries):
    """A table from text to int32, which gives -1 for what it lacks."""
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(list(entries), list(entries.values())), -1)


def served(folder):
    """The factor of a saved `scaler`, as a server finds it."""
    with session_loader(folder) as call:
        return float(call(x=[1.0])["y"][0])


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def meta_graph_of(folder):
    (meta_graph,) = saved_model.SavedModel.FromString(Path(folder, "saved_model.pb").read_bytes()).meta_graphs
    return meta_graph


def checkpoint_of(folder):
    return f"{folder}/variables/variables"


def stored_values(folder):
    """The tensors of a model's checkpoint by key, less the checkpoint's own object graph."""
    reader = tf.train.load_checkpoint(checkpoint_of(folder))
    keys = set(reader.get_variable_to_shape_map()) - {"_CHECKPOINTABLE_OBJECT_GRAPH"}
    return {key: reader.get_tensor(key) for key in sorted(keys)}
