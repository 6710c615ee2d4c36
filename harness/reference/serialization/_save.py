"""From an object to the files that a server loads."""

import os

import tensorflow as tf

from harness.compat import trackables
from harness.compat.protos import saved_model
from harness.compat.types import PathLike, Proto, Trackable
from harness.portability import snapshot
from harness.portability.verdicts import verdicts
from harness.reference._files import Assets, write_variables
from harness.reference._unsupported import refuse
from harness.reference.serialization._debug_info import write_debug_info
from harness.reference.serialization._function_library import FunctionLibrary
from harness.reference.serialization._gradients import add_custom_gradients
from harness.reference.serialization._meta_info import finish_meta_graph
from harness.reference.serialization._object_graph import checkpoint_index, fill_object_graph
from harness.reference.serialization._objects import Node, NodeKind, Objects
from harness.reference.serialization._options import checked_options
from harness.reference.serialization._serving_graph import CHECKPOINT_INDEX_KEY, ServingGraph
from harness.reference.serialization._signatures import Signatures
from harness.reference.serialization._staging_folder import staging_folder


def save(
    obj: Trackable,
    export_dir: PathLike,
    signatures: Signatures | None = None,
    options: tf.saved_model.SaveOptions | None = None,
    *,
    oldest_runtime: str | None = None,
) -> None:
    """Write `obj` as a SavedModel.

    Args:
        obj: The root of the model: a `tf.Module`, a Keras model, or a model that was loaded.
        export_dir: A folder, at any path that `tf.io.gfile` can write. A model there is written over, and other files
            are kept. If the save fails, the folder stays as it was.
        signatures: A function with fixed inputs, or a dict of them by name. The default is a loaded model's own
            signatures, or else the root's function if it has just one.
        options: What `tf.saved_model.save` takes. A sharding callback and the image format are refused.
        oldest_runtime: A TensorFlow release, such as "2.12". A model that would break there is refused before anything
            is written.

    Raises:
        ValueError: A function uses a variable or table that `obj` does not lead to, a signature cannot be served, an
            asset is missing, `export_dir` is a file, or the model would break on `oldest_runtime`.
        NotImplementedError: The model has state other than plain variables and static tables, an option is refused, or
            the call is inside a graph.

    Example:
        >>> model = tf.Module()
        >>> model.double = tf.function(lambda x: 2 * x, input_signature=[tf.TensorSpec([None])])
        >>> save(model, "doubler/1", oldest_runtime="2.12")
    """
    if not tf.executing_eagerly():
        refuse("Saving from inside a graph", "Call save eagerly.")
    options = checked_options(options)
    objects = Objects(obj, signatures)
    index = checkpoint_index(objects)
    assets = Assets()
    asset_names = {node.id: assets.name_for(_asset_source(node)) for node in objects.of_kind(NodeKind.ASSET)}
    library = FunctionLibrary(objects)

    model = saved_model.SavedModel(saved_model_schema_version=1)
    meta_graph = model.meta_graphs.add()
    ServingGraph(meta_graph, objects, library).fill(asset_names, index)
    fill_object_graph(meta_graph.object_graph_def, objects, library)
    if options.experimental_custom_gradients:
        add_custom_gradients(meta_graph, objects, library)
    finish_meta_graph(meta_graph, library, options)
    if oldest_runtime is not None:
        _require_portable(meta_graph, oldest_runtime)

    with staging_folder(os.fsdecode(export_dir)) as folder:
        values = {**_variable_values(objects), CHECKPOINT_INDEX_KEY: tf.constant(index)}
        with tf.device(options.experimental_io_device):
            write_variables(folder, values)
        assets.copy_to(folder)
        if options.save_debug_info:
            write_debug_info(folder, library.graphs())
        _write_graph(folder, model)


def _write_graph(folder: str, model: Proto) -> None:
    """Write `saved_model.pb`, and then the fingerprint, which is worked out from the other files."""
    serialized = model.SerializeToString(deterministic=True)
    with tf.io.gfile.GFile(tf.io.gfile.join(folder, "saved_model.pb"), "wb") as file:
        file.write(serialized)
    with tf.io.gfile.GFile(tf.io.gfile.join(folder, "fingerprint.pb"), "wb") as file:
        file.write(trackables.fingerprint_of(folder, serialized))


def _asset_source(asset: Node) -> str:
    source = os.fsdecode(asset.value.asset_path.numpy())
    if not tf.io.gfile.exists(source) or tf.io.gfile.isdir(source):
        raise ValueError(f"The asset at {asset.location} is {source}, which is not a file. Restore it.")
    return source


def _variable_values(objects: Objects) -> dict[str, tf.Tensor]:
    """Return the variables' values by checkpoint key. They share the variables' memory."""
    return {
        node.checkpoint_key: tf.raw_ops.ReadVariableOp(resource=node.value.handle, dtype=node.value.dtype)
        for node in objects.of_kind(NodeKind.VARIABLE)
    }


def _require_portable(meta_graph: Proto, release: str) -> None:
    if release not in snapshot.releases():
        raise ValueError(f"oldest_runtime is {release!r}. Give one of {', '.join(snapshot.releases())}, as text.")
    verdict = verdicts(meta_graph, snapshot.releases())[release]
    if verdict.status == "breaks":
        raise ValueError(f"This model would break on TF {release}. {verdict.detail}")
