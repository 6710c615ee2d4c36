"""A SavedModel with a graph for each mode, over one set of variables."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from google.protobuf import text_format

from harness.compat.graphs import strip_defaults
from harness.compat.protos import saved_model
from harness.compat.types import PathLike, Proto
from harness.reference._files import Assets
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator.export.folders import publish_version
from harness.reference.estimator.export.outputs.by_mode import export_outputs_for_mode
from harness.reference.estimator.export.receivers import InputReceiver, InputReceiverFn
from harness.reference.estimator.export.signatures import build_signatures
from harness.reference.estimator.export.variables import ExportedVariables

_v1 = tf.compat.v1
# The first mode present supplies the variables, so train, which has the most, comes first.
TAG_BY_MODE: dict[str, str] = {ModeKeys.TRAIN: "train", ModeKeys.EVAL: "eval", ModeKeys.PREDICT: "serve"}


@dataclass(frozen=True)
class ExportOptions:
    """The arguments of the Estimator's export methods that say what to write."""

    assets_extra: Mapping[str, PathLike] | None
    as_text: bool
    strip_default_attrs: bool = True


def export(
    program: Program,
    export_dir_base: PathLike,
    receiver_fns: Mapping[str, InputReceiverFn],
    checkpoint: str | None,
    options: ExportOptions,
) -> bytes:
    """Export each mode of `receiver_fns` to one new folder in `export_dir_base`, and return that folder."""
    modes = [mode for mode in TAG_BY_MODE if receiver_fns.get(mode)]
    unknown_modes = set(receiver_fns) - set(TAG_BY_MODE)
    if not modes or unknown_modes:
        raise ValueError(
            f"Asked to export {dict(receiver_fns)}. Give an input receiver for any of {list(TAG_BY_MODE)}."
        )
    checkpoint = checkpoint or _checkpoint_before_training(program)

    def write(folder: str) -> None:
        model = saved_model.SavedModel(saved_model_schema_version=1)
        assets = Assets()
        variables = ExportedVariables(checkpoint, folder, program.config.session_config)
        for mode in modes:
            with program.new_graph():
                receiver = receiver_fns[mode]()
                meta_graph = _build_meta_graph(program, mode, receiver, variables, assets)
            if options.strip_default_attrs:
                strip_defaults(meta_graph)
            model.meta_graphs.append(meta_graph)
        variables.finish()
        assets.copy_to(folder)
        _write_model(model, folder, options.as_text)
        _copy_extra_assets(options.assets_extra or {}, folder)

    export_dir = publish_version(os.fsdecode(export_dir_base), write)
    tf.get_logger().info("SavedModel written to: %s", tf.io.gfile.join(export_dir, _model_filename(options.as_text)))
    return os.fsencode(export_dir)


def _checkpoint_before_training(program: Program) -> str | None:
    """Return the warm start's checkpoint, or None if the initial values are fit to export."""
    if program.starts_trained:
        return None
    if program.warm_start_settings is None:
        raise ValueError(f"{program.config.model_dir} has no checkpoint to export. Train first, or check model_dir.")
    source = program.warm_start_settings.ckpt_to_initialize_from
    if tf.io.gfile.exists(f"{source}.index") or not tf.io.gfile.isdir(source):
        return source
    checkpoint = tf.train.latest_checkpoint(source)
    if not checkpoint:
        raise ValueError(
            f"Neither {program.config.model_dir} nor the warm start's {source} has a checkpoint to export. "
            "Train first, or check both paths."
        )
    return checkpoint


def _build_meta_graph(
    program: Program, mode: str, receiver: InputReceiver, variables: ExportedVariables, assets: Assets
) -> tf.compat.v1.MetaGraphDef:
    """Build one mode in the current graph, and return it with its tag, signatures and assets."""
    spec = program.call_model_fn(receiver.features, getattr(receiver, "labels", None), mode)
    outputs = export_outputs_for_mode(spec.mode, spec.export_outputs, spec.predictions, spec.loss, spec.eval_metric_ops)
    signatures = build_signatures(receiver, outputs, mode, program.warn_once)
    if spec.train_op is not None:
        _v1.add_to_collection("saved_model_train_op", spec.train_op)
    _v1.add_to_collection("saved_model_main_op", _main_op(spec))

    meta_graph = variables.meta_graph_with_saver(spec.scaffold, mode)
    meta_graph.meta_info_def.tags.append(TAG_BY_MODE[mode])
    for name, signature in signatures.items():
        meta_graph.signature_def[name].CopyFrom(signature)
    for path_tensor in _v1.get_collection(_v1.GraphKeys.ASSET_FILEPATHS):
        filename = assets.name_for(_constant_path(path_tensor))
        meta_graph.asset_file_def.add(filename=filename, tensor_info={"name": path_tensor.name})
    return meta_graph


def _main_op(spec: EstimatorSpec) -> tf.Operation:
    """Return the op that a loader runs to fill the tables and the local variables."""
    if spec.scaffold.local_init_op is None:
        return _v1.train.Scaffold.default_local_init_op()
    return tf.group(spec.scaffold.local_init_op)


def _constant_path(path_tensor: tf.Tensor) -> str:
    path = tf.get_static_value(path_tensor)
    if path is None:
        raise TypeError(f"The asset path {path_tensor.name} is computed in the graph. Make it a constant.")
    return os.fsdecode(np.asarray(path, object).item())


def _model_filename(as_text: bool) -> str:
    if as_text:
        return "saved_model.pbtxt"
    return "saved_model.pb"


def _write_model(model: Proto, folder: str, as_text: bool) -> None:
    if as_text:
        contents = text_format.MessageToString(model)
    else:
        contents = model.SerializeToString(deterministic=True)
    with tf.io.gfile.GFile(tf.io.gfile.join(folder, _model_filename(as_text)), "wb") as file:
        file.write(contents)


def _copy_extra_assets(assets_extra: Mapping[str, PathLike], folder: str) -> None:
    for name, source in assets_extra.items():
        destination = tf.io.gfile.join(folder, "assets.extra", os.fsdecode(name))
        tf.io.gfile.makedirs(os.path.dirname(destination))  # noqa: PTH120
        tf.io.gfile.copy(source, destination)
