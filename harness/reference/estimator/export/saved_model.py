"""A SavedModel with a graph for each mode, over one set of variables."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import text_format

from harness.compat.graphs import strip_defaults
from harness.compat.protos import saved_model
from harness.reference._files import Assets
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator.export.folders import publish
from harness.reference.estimator.export.outputs.by_mode import export_outputs_for_mode
from harness.reference.estimator.export.signatures import signatures
from harness.reference.estimator.export.variables import ExportedVariables

_v1 = tf.compat.v1
# The first mode present supplies the variables, so train, which has the most, comes first.
_TAGS = {ModeKeys.TRAIN: "train", ModeKeys.EVAL: "eval", ModeKeys.PREDICT: "serve"}


def export(
    program: Program,
    base: Any,
    receivers: Mapping[str, Callable[[], Any]],
    assets_extra: Mapping[str, Any] | None,
    as_text: bool,
    checkpoint: str | None,
    strip_default_attrs: bool = True,
) -> bytes:
    modes = [mode for mode in _TAGS if receivers.get(mode)]
    if not modes or set(receivers) - set(_TAGS):
        raise ValueError(f"Asked to export {dict(receivers)}. Give an input receiver for any of {list(_TAGS)}.")
    source = checkpoint or _default_checkpoint(program)

    def write(folder: str) -> None:
        model, assets = saved_model.SavedModel(saved_model_schema_version=1), Assets()
        variables = ExportedVariables(source, folder, program.config.session_config)
        for mode in modes:
            with program.new_graph():
                model.meta_graphs.append(_meta_graph(program, mode, receivers[mode](), variables, assets))
            if strip_default_attrs:
                strip_defaults(model.meta_graphs[-1])
        variables.finish()
        assets.copy_to(folder)
        with tf.io.gfile.GFile(
            tf.io.gfile.join(folder, "saved_model.pbtxt" if as_text else "saved_model.pb"), "wb"
        ) as file:
            file.write(text_format.MessageToString(model) if as_text else model.SerializeToString(deterministic=True))
        for name, original in (assets_extra or {}).items():
            copy = tf.io.gfile.join(folder, "assets.extra", os.fsdecode(name))
            tf.io.gfile.makedirs(os.path.dirname(copy))  # noqa: PTH120
            tf.io.gfile.copy(original, copy)

    return os.fsencode(publish(os.fsdecode(base), write))


def _default_checkpoint(program: Program) -> str | None:
    if program.starts_trained:
        return None
    if program.warm_start_settings is None:
        raise ValueError(f"{program.config.model_dir} has no checkpoint to export. Train first, or check model_dir.")
    source = program.warm_start_settings.ckpt_to_initialize_from
    return tf.train.latest_checkpoint(source) if tf.io.gfile.isdir(source) else source


def _meta_graph(program: Program, mode: str, receiver: Any, variables: ExportedVariables, assets: Assets) -> Any:
    """Build one mode in the current graph."""
    spec = program.call_model_fn(receiver.features, getattr(receiver, "labels", None), mode)
    outputs = export_outputs_for_mode(spec.mode, spec.export_outputs, spec.predictions, spec.loss, spec.eval_metric_ops)
    by_name = signatures(receiver, outputs, mode == ModeKeys.PREDICT, program.warn_once)
    if spec.train_op is not None:
        _v1.add_to_collection("saved_model_train_op", spec.train_op)
    initializer = spec.scaffold.local_init_op
    _v1.add_to_collection(
        "saved_model_main_op",
        _v1.train.Scaffold.default_local_init_op() if initializer is None else tf.group(initializer),
    )
    meta_graph = variables.meta_graph(spec.scaffold, mode)
    meta_graph.meta_info_def.tags.append(_TAGS[mode])
    for name, signature in by_name.items():
        meta_graph.signature_def[name].CopyFrom(signature)
    for path in _v1.get_collection(_v1.GraphKeys.ASSET_FILEPATHS):
        if (source := tf.get_static_value(path)) is None:
            raise TypeError(f"The asset path {path.name} is computed in the graph. Make it a constant.")
        filename = assets.name_for(os.fsdecode(np.asarray(source, object).item()))
        meta_graph.asset_file_def.add(filename=filename, tensor_info={"name": path.name})
    return meta_graph
