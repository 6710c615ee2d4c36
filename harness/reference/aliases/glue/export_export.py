"""The helpers of upstream's `export.export` module."""

import os
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import cast

import tensorflow as tf

from harness.compat.types import AnyTensor, PathLike, Tensors
from harness.reference.estimator import ModeKeys
from harness.reference.estimator._program import as_inputs
from harness.reference.estimator._types import InputFn
from harness.reference.estimator.export import ExportOutput, ServingInputReceiver, SupervisedInputReceiver
from harness.reference.estimator.export.folders import next_version
from harness.reference.estimator.export.outputs.base import SignatureDef
from harness.reference.estimator.export.receivers import (
    FEATURE_KEY_TYPES,
    InputReceiver,
    build_raw_supervised_input_receiver_fn,
    checked_dict,
)
from harness.reference.estimator.export.signatures import build_signatures

__all__ = [
    "SINGLE_FEATURE_DEFAULT_NAME",
    "SINGLE_LABEL_DEFAULT_NAME",
    "SINGLE_RECEIVER_DEFAULT_NAME",
    "UnsupervisedInputReceiver",
    "build_all_signature_defs",
    "build_supervised_input_receiver_fn_from_input_fn",
    "get_temp_export_dir",
    "get_timestamped_export_dir",
    "wrap_and_check_input_tensors",
]

SINGLE_FEATURE_DEFAULT_NAME = "feature"
SINGLE_LABEL_DEFAULT_NAME = "label"
SINGLE_RECEIVER_DEFAULT_NAME = "input"


class UnsupervisedInputReceiver(ServingInputReceiver):
    """The input of an exported train or eval graph that has no labels."""

    def __new__(cls, features: Tensors, receiver_tensors: Tensors) -> "UnsupervisedInputReceiver":
        return cast(UnsupervisedInputReceiver, super().__new__(cls, features, receiver_tensors))


def build_supervised_input_receiver_fn_from_input_fn(
    input_fn: InputFn, **input_fn_args: object
) -> Callable[[], SupervisedInputReceiver]:
    """Return a receiver function that takes features and labels like those of an `input_fn`."""
    with tf.Graph().as_default():
        inputs = as_inputs(input_fn(**input_fn_args))
    return build_raw_supervised_input_receiver_fn(inputs.features, inputs.labels)


def wrap_and_check_input_tensors(
    tensors: Tensors, field_name: str, allow_int_keys: bool = False
) -> dict[str, AnyTensor]:
    """Return one field of a receiver as a dict of tensors, or raise ValueError."""
    default_name = SINGLE_RECEIVER_DEFAULT_NAME
    if field_name in (SINGLE_FEATURE_DEFAULT_NAME, SINGLE_LABEL_DEFAULT_NAME):
        default_name = field_name
    if allow_int_keys:
        return checked_dict(tensors, default_name, FEATURE_KEY_TYPES)
    return checked_dict(tensors, default_name)


def build_all_signature_defs(
    receiver_tensors: Tensors,
    export_outputs: Mapping[str, ExportOutput],
    receiver_tensors_alternatives: Mapping[str, Tensors] | None = None,
    serving_only: bool = True,
) -> dict[str, SignatureDef]:
    """Return the signatures that an export of the current graph would have."""
    if not isinstance(export_outputs, dict):
        raise ValueError(f"export_outputs is a {type(export_outputs).__name__}. Give a dict of outputs by name.")
    receiver = SimpleNamespace(
        receiver_tensors=receiver_tensors, receiver_tensors_alternatives=receiver_tensors_alternatives
    )
    mode = ModeKeys.PREDICT if serving_only else ModeKeys.EVAL
    return build_signatures(cast(InputReceiver, receiver), export_outputs, mode, tf.get_logger().warning)


def get_timestamped_export_dir(export_dir_base: PathLike) -> bytes:
    """Return the path for the next export in a folder. Nothing is made."""
    base = os.fsdecode(export_dir_base)
    return os.fsencode(tf.io.gfile.join(base, str(next_version(base))))


def get_temp_export_dir(timestamped_export_dir: PathLike) -> bytes:
    """Return the path beside an export's at which to write it, before it is renamed."""
    base, version = os.path.split(os.fsdecode(timestamped_export_dir))
    return os.fsencode(tf.io.gfile.join(base, f"temp-{version}"))
