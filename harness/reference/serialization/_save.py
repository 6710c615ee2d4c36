"""From an object to the files that a server loads."""

import os
from pathlib import Path
from typing import Any

import tensorflow as tf

from harness.compat import trackables
from harness.compat.protos import saved_model
from harness.portability import snapshot
from harness.portability.verdicts import verdicts
from harness.reference._unsupported import refuse
from harness.reference.serialization._library import Library
from harness.reference.serialization._object_graph import checkpoint_index, fill_object_graph
from harness.reference.serialization._objects import Objects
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
    assets, index = _asset_files(objects), checkpoint_index(objects)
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
        _write_variables(objects, index, folder / "variables")
        (folder / "assets").mkdir()
        for node, name in assets.items():
            tf.io.gfile.copy(
                objects.nodes[node].value.asset_path.numpy(), str(folder / "assets" / name), overwrite=True
            )
        serialized = model.SerializeToString(deterministic=True)
        (folder / "saved_model.pb").write_bytes(serialized)
        (folder / "fingerprint.pb").write_bytes(trackables.fingerprint_of(str(folder), serialized))


def _asset_files(objects: Objects) -> dict[int, str]:
    """The name in assets/ of each asset node. Different files of one name get a number."""
    names: dict[str, str] = {}
    sources = {node.id: os.fsdecode(node.value.asset_path.numpy()) for node in objects.of_kind("asset")}
    for node, source in sources.items():
        if not tf.io.gfile.exists(source) or tf.io.gfile.isdir(source):
            raise ValueError(f"The asset at {objects.nodes[node].place} is {source}, which is not a file. Restore it.")
        candidates = (f"{Path(source).name}{number or ''}" for number in range(len(sources)))
        names[source] = names.get(source) or next(name for name in candidates if name not in names.values())
    return {node: names[source] for node, source in sources.items()}


def _write_variables(objects: Objects, index: bytes, folder: Path) -> None:
    nodes = objects.of_kind("variable")
    keys = [*(node.checkpoint_key for node in nodes), CHECKPOINT_INDEX]
    values = [tf.raw_ops.ReadVariableOp(resource=node.value.handle, dtype=node.value.dtype) for node in nodes]
    folder.mkdir()
    with tf.device("CPU:0"):
        tf.raw_ops.SaveV2(
            prefix=str(folder / "variables"),
            tensor_names=keys,
            shape_and_slices=[""] * len(keys),
            tensors=[*values, tf.constant(index)],
        )


def _require_portable(meta_graph: Any, release: str) -> None:
    if release not in snapshot.releases():
        raise ValueError(f"oldest_runtime is {release!r}. Give one of {', '.join(snapshot.releases())}, as text.")
    verdict = verdicts(meta_graph, snapshot.releases())[release]
    if verdict.status == "breaks":
        raise ValueError(f"This model would break on TF {release}. {verdict.detail}")
