"""From an object to the files that a server loads."""

import os

import numpy as np
import tensorflow as tf

from harness.compat import trackables
from harness.compat.protos import saved_model
from harness.compat.types import PathLike, Proto, Trackable
from harness.portability import snapshot
from harness.portability.compatibility import compatibility_by_release
from harness.reference._files import Assets, variables_prefix
from harness.reference.serialization._checkpoint import Checkpoint
from harness.reference.serialization._debug_info import write_debug_info
from harness.reference.serialization._errors import FolderAsAssetError, InsideFunctionError
from harness.reference.serialization._function_library import FunctionLibrary
from harness.reference.serialization._gradients import add_custom_gradients
from harness.reference.serialization._meta_info import finish_meta_graph
from harness.reference.serialization._node import Node, NodeKind
from harness.reference.serialization._numbering import renumber_functions
from harness.reference.serialization._object_graph import fill_object_graph
from harness.reference.serialization._objects import objects_of
from harness.reference.serialization._options import checked_options
from harness.reference.serialization._resource_graph import ResourceGraph
from harness.reference.serialization._serving_graph import ServingGraph
from harness.reference.serialization._signatures import Signatures
from harness.reference.serialization._staging_folder import staging_folder, users_asset_names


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
            signatures, or a Keras model's call, or else the root's function if just one can be served.
        options: What `tf.saved_model.save` takes. A sharding callback and the image format are refused.
        oldest_runtime: A TensorFlow release, such as "2.12". A model that would break there is refused before anything
            is written.

    Raises:
        ValueError: A function uses a variable or table that `obj` does not lead to, a signature cannot be served, an
            asset is missing, `export_dir` is a file, or the model would break on `oldest_runtime`.
        NotImplementedError: An option is refused, or the call is inside a `tf.function`.

        Each is also of the type that `tf.saved_model.save` raises for the same cause.

    Example:
        >>> model = tf.Module()
        >>> model.double = tf.function(lambda x: 2 * x, input_signature=[tf.TensorSpec([None])])
        >>> save(model, "doubler/1", oldest_runtime="2.12")
    """
    if tf.inside_function():
        raise InsideFunctionError("A model cannot be saved from inside a tf.function. Call save outside it.")
    export_dir = os.fsdecode(export_dir)
    options = checked_options(options)
    with trackables.saving(options):
        objects = objects_of(obj, signatures)
        resources = ResourceGraph(objects, options)
        objects.add_constants()
        library = FunctionLibrary(objects)
    checkpoint = Checkpoint(objects.nodes)  # Outside that context, where a distributed variable is read whole.
    assets = Assets(taken=users_asset_names(export_dir))
    asset_names = {node.id: assets.name_for(_asset_source(node)) for node in objects.of_kind(NodeKind.ASSET)}

    model = saved_model.SavedModel(saved_model_schema_version=1)
    meta_graph = model.meta_graphs.add()
    with trackables.saving(options):
        serving_graph = ServingGraph(meta_graph, objects, resources, library, options)
        serving_graph.fill(asset_names, checkpoint)
        fill_object_graph(meta_graph.object_graph_def, objects, library, serving_graph.names, options)
        if options.experimental_custom_gradients:
            add_custom_gradients(meta_graph, objects, library)
        finish_meta_graph(meta_graph, library, options)
    function_names = renumber_functions(meta_graph)
    if oldest_runtime is not None:
        _require_portable(meta_graph, oldest_runtime)

    with staging_folder(export_dir) as folder:
        with tf.device(options.experimental_io_device):
            checkpoint.write(variables_prefix(folder))
        assets.copy_to(folder)
        if options.save_debug_info:
            write_debug_info(
                folder, {function_names.get(name, name): graph for name, graph in library.graphs().items()}
            )
        _write_graph(folder, model)


def _write_graph(folder: str, model: Proto) -> None:
    """Write `saved_model.pb`, and then the fingerprint, which is worked out from the other files."""
    serialized = model.SerializeToString(deterministic=True)
    with tf.io.gfile.GFile(tf.io.gfile.join(folder, "saved_model.pb"), "wb") as file:
        file.write(serialized)
    with tf.io.gfile.GFile(tf.io.gfile.join(folder, "fingerprint.pb"), "wb") as file:
        file.write(trackables.fingerprint_of(folder, serialized))


def _asset_source(asset: Node) -> str:
    source = os.fsdecode(tf.compat.as_bytes(np.asarray(tf.get_static_value(asset.value.asset_path)).item()))
    message = f"The asset at {asset.location} is {source}, which is not a file. Restore it."
    if not tf.io.gfile.exists(source):
        raise ValueError(message)
    if tf.io.gfile.isdir(source):
        raise FolderAsAssetError(None, None, message)
    return source


def _require_portable(meta_graph: Proto, release: str) -> None:
    if release not in snapshot.releases():
        raise ValueError(f"oldest_runtime is {release!r}. Give one of {', '.join(snapshot.releases())}, as text.")
    verdict = compatibility_by_release(meta_graph, snapshot.releases())[release]
    if verdict.status == "breaks":
        raise ValueError(f"This model would break on TF {release}. {verdict.detail}")
