"""From an object to the files that a server loads."""

import os
from pathlib import Path
from typing import Any

import tensorflow as tf

from harness.compat import trackables
from harness.compat.protos import saved_model
from harness.portability import snapshot
from harness.portability.verdicts import verdicts
from harness.reference._files import Assets, write_variables
from harness.reference._unsupported import refuse
from harness.reference.serialization._library import Library
from harness.reference.serialization._object_graph import checkpoint_index, fill_object_graph
from harness.reference.serialization._objects import Node, Objects
from harness.reference.serialization._replacing import replacing
from harness.reference.serialization._serving_graph import CHECKPOINT_INDEX, ServingGraph


def save(obj: Any, export_dir: Any, signatures: Any = None, *, oldest_runtime: str | None = None) -> None:
    """Write `obj` as a SavedModel, in a new or empty folder or over another model.

    `signatures` is a function with fixed inputs, or a dict of them. With `oldest_runtime`, such as "2.12", a model that
    would break on that release is refused before anything is written.
    """
    if not tf.executing_eagerly() or "://" in os.fsdecode(export_dir):
        refuse("Saving from inside a graph, or to a remote path,", "Call save eagerly, on a local folder.")
    objects = Objects(obj, signatures)
    files, index = Assets(), checkpoint_index(objects)
    assets = {node.id: files.name_for(_source_of(node)) for node in objects.of_kind("asset")}
    model = saved_model.SavedModel(saved_model_schema_version=1)
    meta_graph = model.meta_graphs.add(
        meta_info_def={
            "tags": ["serve"],
            "tensorflow_version": tf.__version__,
            "tensorflow_git_version": tf.version.GIT_VERSION,
        }
    )
    library = Library(objects)
    ServingGraph(meta_graph, objects, library).fill(assets, index)
    fill_object_graph(meta_graph.object_graph_def, objects, library, {node: place for place, node in enumerate(assets)})
    if oldest_runtime is not None:
        _require_portable(meta_graph, oldest_runtime)

    with replacing(Path(os.fsdecode(export_dir)).resolve()) as folder:
        write_variables(str(folder), {**_values(objects), CHECKPOINT_INDEX: tf.constant(index)})
        files.copy_to(str(folder))
        serialized = model.SerializeToString(deterministic=True)
        (folder / "saved_model.pb").write_bytes(serialized)
        (folder / "fingerprint.pb").write_bytes(trackables.fingerprint_of(str(folder), serialized))


def _source_of(asset: Node) -> str:
    source = os.fsdecode(asset.value.asset_path.numpy())
    if not tf.io.gfile.exists(source) or tf.io.gfile.isdir(source):
        raise ValueError(f"The asset at {asset.place} is {source}, which is not a file. Restore it.")
    return source


def _values(objects: Objects) -> dict[str, tf.Tensor]:
    """These share the variables' memory."""
    read = tf.raw_ops.ReadVariableOp
    return {
        node.checkpoint_key: read(resource=node.value.handle, dtype=node.value.dtype)
        for node in objects.of_kind("variable")
    }


def _require_portable(meta_graph: Any, release: str) -> None:
    if release not in snapshot.releases():
        raise ValueError(f"oldest_runtime is {release!r}. Give one of {', '.join(snapshot.releases())}, as text.")
    verdict = verdicts(meta_graph, snapshot.releases())[release]
    if verdict.status == "breaks":
        raise ValueError(f"This model would break on TF {release}. {verdict.detail}")
