"""A SavedModel with a graph for each mode, over one set of variables."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from harness.reference.estimator._export_folders import publish
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._outputs.by_mode import export_outputs_for_mode
from harness.reference.estimator._program import Program
from harness.reference.estimator._signatures import signatures
from harness.reference.estimator._spec import EstimatorSpec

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
        builder = _v1.saved_model.Builder(folder)
        for mode in modes:
            with program.new_graph():
                spec, graph = _describe(program, mode, receivers[mode]())
                with _v1.Session(config=program.config.session_config) as session:
                    if source:
                        _restore(graph["saver"], session, source, mode)
                    else:
                        session.run(_v1.global_variables_initializer(), spec.scaffold.init_feed_dict)
                    if mode == modes[0]:
                        builder.add_meta_graph_and_variables(session, strip_default_attrs=strip_default_attrs, **graph)
                    else:
                        builder.add_meta_graph(strip_default_attrs=strip_default_attrs, **graph)
        builder.save(as_text)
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


def _describe(program: Program, mode: str, receiver: Any) -> tuple[EstimatorSpec, dict[str, Any]]:
    """Build one mode in the current graph, and give what the SavedModel builder needs to know of it."""
    spec = program.spec(receiver.features, getattr(receiver, "labels", None), mode)
    outputs = export_outputs_for_mode(spec.mode, spec.export_outputs, spec.predictions, spec.loss, spec.eval_metric_ops)
    if spec.train_op is not None:
        _v1.add_to_collection("saved_model_train_op", spec.train_op)
    initializer = spec.scaffold.local_init_op
    return spec, {
        "tags": [_TAGS[mode]],
        "signature_def_map": signatures(receiver, outputs, mode == ModeKeys.PREDICT, program.tell),
        "assets_collection": _v1.get_collection(_v1.GraphKeys.ASSET_FILEPATHS),
        "main_op": _v1.train.Scaffold.default_local_init_op() if initializer is None else initializer,
        "saver": spec.scaffold.saver or _v1.train.Saver(sharded=True),
    }


def _restore(saver: Any, session: tf.compat.v1.Session, checkpoint: str, mode: str) -> None:
    try:
        saver.restore(session, checkpoint)
    except tf.errors.NotFoundError as error:
        raise ValueError(
            f"The {mode!r} graph has a variable that {checkpoint} lacks. "
            "Make the same variables, with the same names, in every mode."
        ) from error
