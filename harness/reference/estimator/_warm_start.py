"""The settings for starting from another model's variables."""

import collections
import os
from collections.abc import Mapping, Sequence

import tensorflow as tf

from harness.compat.types import PathLike

_Fields = collections.namedtuple(
    "_Fields", "ckpt_to_initialize_from vars_to_warm_start var_name_to_vocab_info var_name_to_prev_var_name"
)


class WarmStartSettings(_Fields):
    """Which variables start from another model's values: the arguments of `tf.compat.v1.train.warm_start`.

    Args:
        ckpt_to_initialize_from: A checkpoint, or a folder whose newest checkpoint to use.
        vars_to_warm_start: A pattern for the names of trainable variables, or a list of patterns or variables.
            Only a list reaches those that are not trainable.
        var_name_to_vocab_info: A VocabInfo for each variable whose vocabulary has changed.
        var_name_to_prev_var_name: The old name of each variable that has been renamed.

    Raises:
        ValueError: `ckpt_to_initialize_from` is empty.
    """

    def __new__(
        cls,
        ckpt_to_initialize_from: PathLike,
        vars_to_warm_start: str | Sequence[str | tf.Variable] | None = ".*",
        var_name_to_vocab_info: Mapping[str, tf.compat.v1.train.VocabInfo] | None = None,
        var_name_to_prev_var_name: Mapping[str, str] | None = None,
    ) -> "WarmStartSettings":
        if not ckpt_to_initialize_from:
            raise ValueError("A warm start has nothing to start from. Give a checkpoint, or a folder that has one.")
        source = os.fsdecode(ckpt_to_initialize_from)
        return super().__new__(
            cls, source, vars_to_warm_start, var_name_to_vocab_info or {}, var_name_to_prev_var_name or {}
        )


def as_warm_start_settings(source: PathLike | WarmStartSettings | None) -> WarmStartSettings | None:
    """Return the settings that an Estimator's `warm_start_from` stands for. A SavedModel stands for its variables."""
    if source is None or isinstance(source, WarmStartSettings):
        return source
    if not isinstance(source, str | bytes | os.PathLike):
        raise ValueError(f"warm_start_from is a {type(source).__name__}. Give a path, or WarmStartSettings.")
    exported_variables = tf.io.gfile.join(os.fsdecode(source), "variables", "variables")
    if tf.io.gfile.exists(f"{exported_variables}.index"):
        return WarmStartSettings(exported_variables)
    return WarmStartSettings(source)
