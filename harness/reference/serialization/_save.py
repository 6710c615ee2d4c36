"""From an object to the files that a server loads."""

import os
from pathlib import Path

import tensorflow as tf

from harness.compat import trackables
from harness.compat.protos import saved_model
from harness.compat.types import PathLike, Proto, Trackable
from harness.portability import snapshot
from harness.portability.verdicts import verdicts
from harness.reference._files import Assets, write_variables
from harness.reference._unsupported import refuse
from harness.reference.serialization._function_library import FunctionLibrary
from harness.reference.serialization._object_graph import checkpoint_index, fill_object_graph
from harness.reference.serialization._objects import Node, NodeKind, Objects
from harness.reference.serialization._serving_graph import CHECKPOINT_INDEX_KEY, ServingGraph
from harness.reference.serialization._signatures import Signatures
from harness.reference.serialization._staging_folder import staging_folder


def save(
    obj: Trackable, export_dir: PathLike, signatures: Signatures | None = None, *, oldest_runtime: str | None = None
) -> None:
    """Write `obj` as a SavedModel.

    Args:
        obj: The root of the model: a `tf.Module`, a Keras model, or a model that was loaded.
        export_dir: A local folder that is new, is empty, or holds a model to write over. Files there that are not the
            old model's are kept. If the save fails, the folder stays as it was.
        signatures: A function with fixed inputs, or a dict of them by name. The default is a loaded model's own
            signatures, or else the root's function if it has just one.
        oldest_runtime: A TensorFlow release, such as "2.12". A model that would break there is refused before anything
            is written.

    Raises:
        ValueError: A function uses a variable or table that `obj` does not lead to, a signature cannot be served, an
            asset is missing, the folder holds something else, or the model would break on `oldest_runtime`.
        NotImplementedError: The model has state other than plain variables and static tables, the folder is remote, or
            the call is inside a graph.

    Example:
        >>> model = tf.Module()
        >>> model.double = tf.function(lambda x: 2 * x, input_signature=[tf.TensorSpec([None])])
        >>> save(model, "doubler/1", oldest_runtime="2.12")
    """
    if not tf.executing_eagerly() or "://" in os.fsdecode(export_dir):
        refuse("Saving from inside a graph, or to a remote path,", "Call save eagerly, on a local folder.")
    objects = Objects(obj, signatures)
    index = checkpoint_index(objects)
    assets = Assets()
    asset_names = {node.id: assets.name_for(_asset_source(node)) for node in objects.of_kind(NodeKind.ASSET)}
    library = FunctionLibrary(objects)

    model = saved_model.SavedModel(saved_model_schema_version=1)
    meta_graph = model.meta_graphs.add(
        meta_info_def={
            "tags": ["serve"],
            "tensorflow_version": tf.__version__,
            "tensorflow_git_version": tf.version.GIT_VERSION,
        }
    )
    ServingGraph(meta_graph, objects, library).fill(asset_names, index)
    fill_object_graph(meta_graph.object_graph_def, objects, library)
    if oldest_runtime is not None:
        _require_portable(meta_graph, oldest_runtime)

    with staging_folder(Path(os.fsdecode(export_dir)).resolve()) as folder:
        write_variables(str(folder), {**_variable_values(objects), CHECKPOINT_INDEX_KEY: tf.constant(index)})
        assets.copy_to(str(folder))
        serialized = model.SerializeToString(deterministic=True)
        (folder / "saved_model.pb").write_bytes(serialized)
        (folder / "fingerprint.pb").write_bytes(trackables.fingerprint_of(str(folder), serialized))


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
